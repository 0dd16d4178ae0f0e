"""Utility on a corpus of two subjects, of which the user wants the rare one."""

import random

import numpy as np
import pytest

from data_prep.corpus import Corpus
from data_prep.made.corpus import write_corpus
from data_prep.made.grammar import Grammar
from data_prep.utility.order import fitted_lines, open_order
from data_prep.utility.parts import RELEVANCE, Weights
from data_prep.utility.words import bin_in_words
from nmt_curriculum.cli.main import main

MARKS = {"wanted": ("Tablette", "tablet"), "other": ("Artikel", "article"), "third": ("Fenster", "window")}


def pairs_on(subject, count, grammar):
    return [tuple(f"{m}: {side}" for m, side in zip(MARKS[subject], grammar.pair(), strict=True)) for _ in range(count)]


def prepared(folder, trusted, *flags):
    grammar = Grammar(3)
    sizes = {"wanted": 100, "other": 700, "third": 200}
    train = [(pair, subject) for subject, size in sizes.items() for pair in pairs_on(subject, size, grammar)]
    random.Random(0).shuffle(train)
    held_out = {"valid": pairs_on("wanted", 100, grammar)}
    held_out |= {"trusted": pairs_on(trusted, 60, grammar)} if trusted else {}
    write_corpus(folder, train, held_out, "")
    prefixes = [f"--{split}pref={folder / split}" for split in ("train", *held_out)]
    words = ["prepare", "-s", "de", "-t", "en", *prefixes, "--vocab-size=400", f"--destdir={folder / 'data'}"]
    assert main([*words, "--workers=1", *flags]) == 0
    return Corpus.open(folder / "data")


def wanted_share(order, ranks):
    return np.mean([target.startswith("tablet") for _, target in order.text(ranks)])


@pytest.fixture(scope="module")
def corpus(tmp_path_factory):
    return prepared(tmp_path_factory.mktemp("subjects"), "wanted")


def test_the_trusted_text_comes_first_and_then_the_wanted_subject(corpus):
    order = open_order(corpus)
    assert [one.name for one in order.bins] == ["trusted", "bin1", "bin2", "bin3", "bin4", "bin5"]
    assert len(set(order.indices.tolist())) == len(order.indices) == len(corpus.order) + 60
    assert wanted_share(order, range(60, 140)) > 0.9
    words = [bin_in_words(one) for one in order.describe()]
    assert words[0] == "like the wanted text" and words[4].endswith("unlike the wanted text")


def test_the_parts_can_be_weighed_afresh(corpus):
    # The scorer also finds text like the trusted pairs more literal, so this order prefers the loose ones.
    assert wanted_share(open_order(corpus, "utility", Weights(0, -1, 1e6)), range(60, 140)) < 0.3


def test_half_of_the_validation_text_is_kept_for_the_reward(corpus):
    assert len(fitted_lines(corpus, "valid")) == 50


@pytest.mark.parametrize("trusted", [None, "third"])
def test_the_validation_text_decides_where_trusted_text_is_absent_or_of_another_subject(tmp_path, trusted):
    order = open_order(prepared(tmp_path, trusted))
    start = 60 if trusted else 0
    assert wanted_share(order, range(start, start + 80)) > 0.9
    assert (order.parts(np.arange(start))[:, RELEVANCE] < -2).all()


def test_labels_are_bins_and_equal_bins_go_by_noise(tmp_path):
    corpus = prepared(tmp_path, None, f"--labels={tmp_path / 'train.kind'}")
    described = open_order(corpus).describe()
    assert {one["name"] for one in described} == set(MARKS)
    assert max(described, key=lambda one: one["utility"])["name"] == "wanted"
    assert main(["bin", str(corpus.path), "--bins=6"]) == 0
    order = open_order(Corpus.open(corpus.path))
    assert order.name == "noise" and np.ptp(np.diff(order.edges)) <= 1
