import numpy as np
import pytest
from gensim.models import KeyedVectors, word2vec

from data_prep.errors import InputError
from nmt_curriculum.words.example import write_example
from nmt_curriculum.words.features import compute_features
from nmt_curriculum.words.options import VectorOptions
from nmt_curriculum.words.orders import Order, SavedWeights
from nmt_curriculum.words.vectors import save_vectors, train_vectors, write_vectors_once


def test_gensims_kernel_gets_every_word_once_and_in_order(corpus_of, monkeypatch):
    rng = np.random.default_rng(0)
    paragraphs = [rng.choice(list("bcdfghjk"), size).tolist() for size in [25_000, *rng.integers(1, 400, 150)]]
    corpus, order = corpus_of(*map(" ".join, paragraphs)), rng.permutation(len(paragraphs))
    seen, rates, trained, kernel = [], [], [], word2vec.train_batch_cbow

    def watched(model, texts, alpha, *rest):
        rates.append((len(seen), alpha))
        seen.extend(word for text in texts for word in text)
        trained.append(kernel(model, texts, alpha, *rest))
        return trained[-1]

    monkeypatch.setattr(word2vec, "train_batch_cbow", watched)
    train_vectors(corpus, order, VectorOptions(dimensions=4, sample=0))
    assert seen == [word for index in order for word in paragraphs[index]]
    assert sum(trained) == len(seen)
    assert len(rates) > 5
    assert [rate for _, rate in rates] == pytest.approx([0.05 * (1 - read / len(seen)) for read, _ in rates], abs=2e-4)


def test_only_the_order_and_the_seed_change_the_vectors(example):
    corpus = example[0].corpus
    order = np.arange(len(corpus))
    first, again, backwards, reseeded = (
        train_vectors(corpus, o, seed=seed).vectors
        for o, seed in ((order, 1), (order, 1), (order[::-1], 1), (order, 2))
    )
    assert np.array_equal(first, again)
    assert not np.allclose(first, backwards)
    assert not np.allclose(first, reseeded)


@pytest.mark.parametrize("name", ["v.txt", "v.bin", "v.txt.gz"])
def test_saved_vectors_read_back_whole(tmp_path, name):
    vectors = KeyedVectors(3)
    vectors.add_vectors(["New York", "1\u00a0000", "猫"], np.random.default_rng(0).normal(size=(3, 3)))
    save_vectors(vectors, tmp_path / name, binary="bin" in name)
    loaded = KeyedVectors.load_word2vec_format(str(tmp_path / name), binary="bin" in name)
    assert loaded.index_to_key == ["New_York", "1_000", "猫"]
    assert np.array_equal(loaded.vectors, vectors.vectors)


def test_a_file_in_the_place_of_the_vectors_record_is_kept(tmp_path, corpus_of, write):
    mine = write("wiki.json", '{"text": "my corpus"}')
    with pytest.raises(InputError, match=r"wiki\.json would be overwritten"):
        write_vectors_once(tmp_path / "wiki", corpus_of("x y z"), np.arange(1), VectorOptions(), 1)
    assert mine.read_text() == '{"text": "my corpus"}'


def test_the_example_replaces_no_other_file(tmp_path, write):
    write("corpus.txt", "my corpus")
    with pytest.raises(InputError, match=r"corpus\.txt would be overwritten"):
        write_example(tmp_path, 10, 10)


def test_orders_put_the_highest_score_first_and_keep_ties_in_place(corpus_of):
    found = compute_features(corpus_of("x x", "x y z", "y", "z z"), names=["types"])
    assert Order("long_to_short").paragraphs(found).tolist() == [1, 0, 3, 2]
    assert Order("short_to_long").paragraphs(found).tolist() == [2, 0, 3, 1]
    assert Order("original").paragraphs(found).tolist() == [0, 1, 2, 3]
    assert Order("weights", {"types": -0.1}).paragraphs(found).tolist() == [0, 2, 3, 1]
    with pytest.raises(InputError, match="entropy"):
        Order("weights", {"entropy": 1}).paragraphs(found)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('{"weights": {"typos": 1}}', "'typos' is unknown"),
        ('{"weights": {"types": NaN}}', "must be a number"),
        ('{"weights": {"types": 0}}', "no feature a weight"),
        ('{"weights": {"types": 1}, "format_version": 2}', "format version"),
        ('{\n"weights": {"types": 1,}}', "line 2"),
        ("[]", 'no "weights"'),
    ],
)
def test_bad_weights_are_refused(write, text, message):
    with pytest.raises(InputError, match=message):
        SavedWeights.load(write("w.json", text))
