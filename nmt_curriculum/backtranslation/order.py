"""Chooses the monolingual sentences, and puts them at the end of a run's order as bins of their own."""

import math
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from itertools import pairwise
from typing import Any

import numpy as np

from data_prep.corpus import Corpus, Monolingual
from data_prep.errors import InputError
from data_prep.store.bins import Bin
from data_prep.utility.measuring import fit_wanted
from data_prep.utility.order import TRUSTED, Order
from data_prep.utility.parts import LITERALNESS, PARTS, RELEVANCE, TRANSLATION
from nmt_curriculum.batches import Ints

SYNTHETIC = "synthetic"
# A synthetic pair counts as a loose translation that may be none. This puts its utility 1.9 below a trusted pair's.
AS_TRANSLATION, AS_LITERAL = 0.6, 0.4
FIRST_BIN = 0.25  # the most relevant share of the sentences


def monolingual_text(corpus: Corpus) -> Monolingual:
    if not (text := corpus.monolingual()):
        raise InputError(
            f"--back-translate needs monolingual text, and {corpus.path} has none: no rejected pair had a sound "
            "target side. Prepare the data with --monopref."
        )
    return text


def choose_sentences(corpus: Corpus, fitting: np.ndarray, most: int) -> tuple[Ints, np.ndarray]:
    """The ``most`` relevant of the monolingual sentences that are ``fitting``, best first, and their relevance."""
    clean = np.zeros(len(corpus.split("train")), np.float32)
    clean[corpus.order] = 1
    if corpus.calibrated:
        clean[corpus.order[: corpus.scored]] -= corpus.ranked_scores[: corpus.scored]
    relevance = fit_wanted(corpus, clean, sides=("target",)).relevance([monolingual_text(corpus).tokens])
    # Many sentences tie at the highest relevance, and their order in the file should not decide among them.
    shuffled = np.random.default_rng(0).permutation(np.flatnonzero(fitting))
    if not len(shuffled):
        raise InputError("--back-translate: every monolingual sentence is too long. Raise --max-tokens.")
    chosen = shuffled[np.argsort(-relevance[shuffled], kind="stable")[:most]]
    return chosen, relevance[chosen]


@dataclass(frozen=True, eq=False, kw_only=True)
class SyntheticOrder(Order):
    """The ``real`` order, then a rank for each chosen sentence. Their indices follow those of the trusted text."""

    real: Order
    relevance: np.ndarray = field(repr=False)
    synthetic_text: Callable[[Ints], list[tuple[str, str]]]  # by place among the chosen sentences

    @classmethod
    def after(
        cls, real: Order, relevance: np.ndarray, text: Callable[[Ints], list[tuple[str, str]]]
    ) -> "SyntheticOrder":
        corpus, count = real.corpus, len(relevance)
        first = len(corpus.split("train")) + (len(corpus.split(TRUSTED)) if corpus.has_split(TRUSTED) else 0)
        edges = (len(real.indices) + np.unique([0, int(FIRST_BIN * count), count])).tolist()
        bins = [Bin(f"{SYNTHETIC}{n}", *span, math.nan, None, True) for n, span in enumerate(pairwise(edges))]
        indices = np.concatenate([real.indices, first + np.arange(count)])
        fields = (corpus, real.name, indices, [*real.bins, *bins], real.weights)
        return cls(*fields, real=real, relevance=relevance, synthetic_text=text)

    def parts(self, ranks: np.ndarray) -> np.ndarray:
        places = ranks - len(self.real.indices)
        parts = np.empty((len(ranks), len(PARTS)), np.float32)
        parts[:, TRANSLATION], parts[:, LITERALNESS] = math.log(AS_TRANSLATION), AS_LITERAL
        parts[:, RELEVANCE] = self.relevance[places.clip(min=0)]
        parts[places < 0] = self.real.parts(ranks[places < 0])
        return parts

    def describe(self) -> list[dict[str, Any]]:
        described = super().describe()
        for one in described[len(self.real.bins) :]:
            one[SYNTHETIC] = True
        return described

    def text(self, ranks: Iterable[int] | np.ndarray) -> list[tuple[str, str]]:
        ranks = np.fromiter(ranks, np.int64)
        places = ranks - len(self.real.indices)
        real, synthetic = iter(self.real.text(ranks[places < 0])), iter(self.synthetic_text(places[places >= 0]))
        return [next(real if place < 0 else synthetic) for place in places]
