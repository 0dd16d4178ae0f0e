from dataclasses import replace
from itertools import pairwise, product

import numpy as np
import pytest
import torch
from gensim.models import KeyedVectors

from nmt_curriculum.words.options import NetworkOptions, VectorOptions
from nmt_curriculum.words.tasks.crf import CRF
from nmt_curriculum.words.tasks.data import Sentence
from nmt_curriculum.words.tasks.loading import load_tasks
from nmt_curriculum.words.tasks.lookup import look_up
from nmt_curriculum.words.tasks.sequences import EntityTask, entity_spans
from nmt_curriculum.words.tasks.trees import best_heads, spanning_tree
from nmt_curriculum.words.vectors import new_model, train_vectors


@pytest.mark.parametrize("length", [1, 2, 4])
def test_the_crf_agrees_with_listing_every_path(length):
    torch.manual_seed(length)
    crf, emissions = CRF(3), (3 * torch.randn(length, 2, 3)).requires_grad_()
    for parameter in crf.parameters():
        torch.nn.init.normal_(parameter)
    paths = list(product(range(3), repeat=length))
    scores = torch.stack(
        [
            sum(emissions[step, :, tag] for step, tag in enumerate(path))
            + sum(crf.transitions[pair] for pair in pairwise(path))
            + (crf.ends[0, path[0]] + crf.ends[1, path[-1]])
            for path in paths
        ]
    )
    expected = -scores.log_softmax(dim=0)[[1, 2], [0, 1]].sum()
    loss = crf.loss(emissions, torch.tensor(paths[1:3]).T)
    inputs = [emissions, *crf.parameters()]
    torch.testing.assert_close(loss, expected)
    gradients = [torch.autograd.grad(value, inputs, materialize_grads=True) for value in (loss, expected)]
    torch.testing.assert_close(*gradients)
    assert crf.decode(emissions).T.tolist() == [list(paths[index]) for index in scores.argmax(dim=0)]


def is_tree(heads):
    nodes = np.arange(len(heads) + 1)
    for _ in heads:
        nodes = np.array([0, *heads])[nodes]
    return not nodes.any()


def test_the_spanning_tree_is_the_best_of_all_trees():
    rng = np.random.default_rng(0)
    trees = np.array([heads for heads in product(range(6), repeat=5) if is_tree(heads)])
    for _ in range(200):
        scores = rng.normal(size=(6, 6)) - 2 * (np.arange(6) == 0)  # a costly root makes nested cycles
        np.fill_diagonal(scores, -np.inf)
        assert spanning_tree(scores)[1:].tolist() == trees[scores[np.arange(1, 6), trees].sum(axis=1).argmax()].tolist()


@pytest.mark.parametrize("length", [1, 2, 30])
def test_a_parse_is_a_tree_with_one_root(length):
    heads = best_heads(np.random.default_rng(0).normal(size=(length, length + 1)) + (np.arange(length + 1) == 0))
    assert is_tree(heads)
    assert (heads == 0).sum() == 1


@pytest.mark.parametrize(
    "tags", ["B-A I-A B-A O B-C-D", "I-A I-A B-A O I-C-D", "B-A E-A S-A O S-C-D", "B-A L-A U-A O U-C-D"]
)
def test_every_scheme_gives_the_same_entities(tags):
    assert entity_spans(tags.split()) == {(0, 2, "A"), (2, 3, "A"), (4, 5, "C-D")}


def test_f1_counts_whole_entities_within_sentences():
    task = EntityTask({"train": [Sentence(tuple("xyz"), ("O", "B-A", "I-A"))]}, NetworkOptions())
    gold, predicted = np.array([[0, 1, 2], [1, 0, 1]]).T, np.array([[0, 1, 2], [2, 2, 0]]).T
    assert task.score([gold], [predicted]) == pytest.approx(40)  # precision 1/2, recall 1/3


def test_words_fall_back_to_lower_case_and_then_to_unk():
    vectors = KeyedVectors(2)
    vectors.add_vectors(["UNK", "cat", "Rome", "DGDG"], np.random.default_rng(0).normal(size=(4, 2)))
    assert look_up(vectors, ["cat", "CAT", "Rome", "rome", "42", "dog"], 6)[1].tolist() == [1, 1, 2, 0, 3, 0]


@pytest.fixture(scope="module")
def trained(example):
    features, options = example
    settings = VectorOptions(dimensions=16, passes=8, sample=0, window=2)
    vectors = train_vectors(features.corpus, np.arange(len(features.corpus)), settings)
    tasks = load_tasks(replace(options, network=NetworkOptions(hidden_size=16, epochs=3)))
    return tasks, vectors, new_model(features.corpus, settings, 1).wv


@pytest.mark.parametrize("name", ["sentiment", "ner", "pos", "parsing"])
def test_a_task_gains_from_trained_vectors_and_from_tuning_random_ones(trained, name):
    tasks, vectors, random = trained
    before, generator = random.vectors.copy(), torch.get_rng_state()
    good, frozen, tuned = (
        tasks[name](v, "dev", 1, tune) for v, tune in ((vectors, False), (random, False), (random, True))
    )
    assert good > frozen + 5
    assert tuned > frozen
    assert np.array_equal(random.vectors, before)
    assert torch.equal(torch.get_rng_state(), generator)


def test_the_seed_decides_a_networks_score(trained):
    tasks, _, random = trained
    first, again, other = (tasks["pos"](random, "dev", seed, False) for seed in (1, 1, 2))
    assert first == again != other
