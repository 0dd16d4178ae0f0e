from collections import Counter
from math import log

import numpy as np
import pytest
import spacy
from spacy.tokens import Doc

from data_prep.errors import InputError
from nmt_curriculum.words import features
from nmt_curriculum.words.annotation import measure_syntax
from nmt_curriculum.words.features import ALL_FEATURES, FEATURES, LEXICONS, compute_features
from nmt_curriculum.words.measures import formulas
from nmt_curriculum.words.measures.lexicons import read_first_senses, read_ratings, read_titles
from nmt_curriculum.words.options import SYNTAX, FeatureOptions
from nmt_curriculum.words.vectors import train_vectors


def values(corpus, name, **options):
    return compute_features(corpus, FeatureOptions(**options), [name]).values(name).tolist()


def test_the_groups_have_the_papers_sizes():
    assert [len(names) for names in FEATURES.values()] == [5, 9, 7]
    assert len(set(ALL_FEATURES)) == 21


def test_diversity_matches_hand_computed_values(corpus_of):
    corpus = corpus_of("x x y", "x y z w x")  # p(x) = 1/2, p(y) = 1/4, p(z) = p(w) = 1/8
    assert values(corpus, "types") == [2, 4]
    assert values(corpus, "type_token_ratio") == pytest.approx([2 / 3, 4 / 5])
    assert values(corpus, "entropy") == pytest.approx([log(2), 1.75 * log(2)])
    assert values(corpus, "simpson_index") == pytest.approx([5 / 16, 11 / 32])
    assert values(corpus, "simpson_index", probabilities="paragraph") == pytest.approx([5 / 9, 7 / 25])
    vectors = train_vectors(corpus, np.random.default_rng(0).permutation(2), seed=0)
    p = {"x": 1 / 2, "y": 1 / 4, "z": 1 / 8, "w": 1 / 8}
    pairs = [sum(vectors.similarity(i, j) * p[i] * p[j] for i in words for j in words) for words in ("xy", "xyzw")]
    assert values(corpus, "quadratic_entropy") == pytest.approx(pairs, rel=1e-5)


def test_the_word_model_equals_one_fitted_without_each_token(corpus_of, monkeypatch):
    monkeypatch.setattr(formulas, "BLOCK_TOKENS", 4)
    texts = ["x y z x y", "y x", "z z w y x y", "x y"]
    pairs = [list(zip(["^", *text.split()], text.split(), strict=False)) for text in texts]

    def log_probability(previous, word):
        rest = Counter(pair for paragraph in pairs for pair in paragraph) - Counter([(previous, word)])
        unigram = (sum(count for pair, count in rest.items() if pair[1] == word) + 1) / (rest.total() + 4)
        after = [count for pair, count in rest.items() if pair[0] == previous]
        return log(
            (max(rest[previous, word] - 0.75, 0) + 0.75 * len(after) * unigram) / sum(after) if after else unigram
        )

    expected = [np.mean([log_probability(*pair) for pair in paragraph]) for paragraph in pairs]
    assert values(corpus_of(*texts), "word_lm") == pytest.approx(expected)


def test_the_character_model_prefers_common_spellings(corpus_of):
    *_, familiar, strange = values(corpus_of(*["singing ringing bringing"] * 5, "ringing", "rgnigin"), "character_lm")
    assert 0 > familiar > strange + 0.5


def test_syntax_is_read_from_a_dependency_tree():
    words = ["The", "farm", "dog", "has", "slept", "in", "barns", "It", "barked"]
    tags = ["DT", "NN", "NN", "VBZ", "VBN", "IN", "NNS", "PRP", "VBD"]
    deps = ["det", "compound", "nsubj", "aux", "ROOT", "prep", "pobj", "nsubj", "ROOT"]
    doc = Doc(spacy.blank("en").vocab, words, tags=tags, deps=deps, heads=[2, 2, 4, 4, 4, 4, 5, 8, 8])
    assert measure_syntax(doc) == pytest.approx([4.5, 3 / 9, 3 / 9, 2.5, 3, 2, 1])


@pytest.mark.skipif(not spacy.util.is_package("en_core_web_sm"), reason="needs spaCy's en_core_web_sm")
def test_the_english_model_gives_every_syntactic_feature(corpus_of):
    corpus = corpus_of("She slept.", "The man in the house saw a dog that barked at the moon.", model="en_core_web_sm")
    found = compute_features(corpus, names=SYNTAX)
    assert not found.left_out
    assert [found.values(name).tolist() for name in ("verb_phrases", "prep_phrases")] == [[1, 2], [0, 2]]
    assert found.values("tree_depth")[1] > found.values("tree_depth")[0] == 2


def test_ratings_are_averaged_with_the_papers_values_for_unknown_words(corpus_of, write):
    corpus = corpus_of("Dog idea", "dog zzz", "zzz")
    aoa = write("aoa.tsv", "Word\tNsyll\tAoA_Kup_lem\ndog\t1\t3\nidea\t3\t7\nzzz\tNA\tNA\n")
    assert values(corpus, "age_of_acquisition", aoa=aoa) == [5, 14, 25]
    assert values(corpus, "syllables", aoa=aoa) == [2, 3, 5]
    found = compute_features(corpus, FeatureOptions(concreteness=write("c.csv", "dog,5\nidea,1")), ["concreteness"])
    assert found.standardised("concreteness").tolist() == [-1, 1, 0]


def test_imageability_reaches_unrated_words(corpus_of, write):
    rng = np.random.default_rng(0)
    kinds = [[f"{stem}{letter}" for letter in "abcdefghijklmnopqrst"] for stem in ("thing", "notion")]
    corpus = corpus_of(kinds[0][0], kinds[1][0], *(" ".join(rng.choice(kinds[n % 2], 40)) for n in range(300)))
    rows = [f"{word},{rating}" for words, rating in zip(kinds, (6, 2), strict=True) for word in words[1:]]
    thing, notion, *_ = values(corpus, "imageability", imageability=write("mrc.csv", "WORD,IMAG\n" + "\n".join(rows)))
    assert thing > 0.8 > 0.2 > notion


def test_titles_are_counted_within_paragraphs(corpus_of, write):
    corpus = corpus_of("New York City is in New", "York is old", "Paris, Texas or new york")
    titles = write("titles.txt", "New_York\nNew York City\nYork\nParis, Texas\nNew Delhi\nYork\n")
    assert values(corpus, "conventionalisation", titles=titles) == [3, 1, 1]


def test_relative_frequencies_come_from_wordnet_and_the_corpus(corpus_of, write):
    senses = ["car%1:06:00:: 01 1 71", "car%1:06:01:: 09 2 2", "auto%1:06:00:: 01 1 2", "bus%1:06:00:: 02 1 5"]
    corpus, wordnet = corpus_of("car Car car the", "auto", "bus bus bus bus"), write("index.sense", "\n".join(senses))
    assert values(corpus, "synset_frequency", wordnet=wordnet) == [3 / 4, 1 / 4, 1]
    assert values(corpus, "supersense_frequency", wordnet=wordnet) == [3 / 8, 1 / 8, 4 / 8]


def test_features_without_a_source_or_a_spread_are_left_out_by_name(corpus_of, write, caplog):
    found = compute_features(corpus_of("x y", "x z y"), FeatureOptions(synsets=write("s.tsv", "x\t1.0\ny\t1.0\n")))
    assert set(found.left_out) == {*LEXICONS, *SYNTAX[1:], "type_token_ratio"}
    assert not set(found.left_out) & set(found.files)
    assert "Left out: concreteness, which needs --concreteness" in caplog.text
    assert "synset_frequency, which is the same for every paragraph; check --synsets" in caplog.text


def test_a_feature_is_computed_once_for_each_lexicon(corpus_of, write, monkeypatch):
    corpus = corpus_of("x", "y")
    assert values(corpus, "concreteness", concreteness=write("c.tsv", "x\t1\ny\t2")) == [1, 2]
    assert values(corpus, "concreteness", concreteness=write("c.tsv", "x\t4\ny\t2")) == [4, 2]
    monkeypatch.delattr(features._Measures, "build")
    assert values(corpus, "concreteness", concreteness=write("moved.tsv", "x\t1\ny\t2")) == [1, 2]


def test_blocks_and_threads_change_no_value(example, corpus_of, monkeypatch):
    found, _ = example
    monkeypatch.setattr(formulas, "BLOCK_TOKENS", 3000)
    again = corpus_of(*(found.corpus.text(index) for index in range(len(found.corpus))), min_count=2)
    blocked = compute_features(again, workers=2)
    assert len(blocked.files) == 8
    for name in blocked.files:
        np.testing.assert_allclose(blocked.values(name), found.values(name))


@pytest.mark.parametrize(
    "text",
    [
        "Word\tConc.M\ndog\t4.5\nidea\t\n",
        '\ufeff"","Conc.M","Word"\r\n"1",4.5,"dog"\r\n,,\r\n',
        "word;conc.m\ndog;4,5\nidea;#N/A",
        "dog\t4.5\tnoun.animal",
    ],
)
def test_ratings_are_read_as_spreadsheets_save_them(write, text):
    assert read_ratings(write("table", text), ("Conc.M",)) == {"dog": 4.5}


@pytest.mark.parametrize(("last", "kept"), [(7.5, {}), (2.0, {"Total": 2.0})])
def test_a_row_that_sums_the_ratings_is_no_word(write, last, kept):
    path = write("table", f"Word,Conc.M\ndog,4.5\nidea,1\nplan,2\nTotal,{last}")
    assert read_ratings(path, ("Conc.M",)) == {"dog": 4.5, "idea": 1, "plan": 2} | kept


@pytest.mark.parametrize("read", [read_first_senses, read_titles])
def test_an_empty_lexicon_is_refused(write, read):
    with pytest.raises(InputError, match="is empty"):
        list(read(write("lexicon", "")))


@pytest.mark.parametrize(
    ("text", "line"), [("Word,Conc.M\ndog,high", 2), ("Word,Conc.M\ndog,4,5", 2), ("Term,Score\ndog,4", 1)]
)
def test_a_bad_rating_is_reported_by_line(write, text, line):
    with pytest.raises(InputError, match=f"table, line {line}"):
        read_ratings(write("table", text), ("Conc.M",))
