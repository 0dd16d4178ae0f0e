"""Training images in the order that a policy sees them, cut into bins."""

from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from agents.policy import Bins, Grades, grade_edges
from data_prep.errors import InputError
from data_prep.options.bins import BinOptions
from data_prep.pipeline.binning import DEFAULT_BINS, cut, rank
from data_prep.store.bins import Bin
from data_prep.utility.order import NOISE, NOISE_AND_TRUSTED, TRUSTED, UTILITY
from data_prep.utility.parts import Weights, log_probability
from nmt_curriculum.batches import Ints
from nmt_curriculum.images.data.dataset import ImageSet, Split

Batch = tuple[NDArray[np.uint8], Ints]  # pixels and labels


@dataclass(frozen=True, eq=False)
class Pictures:
    images: ImageSet
    split: Split

    def __len__(self) -> int:
        return len(self.split)

    def batch(self, chosen: Any) -> Batch:
        return self.images.pixels()[self.split.rows[chosen]], self.split.labels[chosen]


def balanced_order(scores: NDArray[np.float64], labels: Ints) -> Ints:
    """Best first by each image's place within its class, so that every interval has the data's class shares."""
    ranked = rank(scores)
    by_class, sizes = np.argsort(labels[ranked], kind="stable"), np.bincount(labels)
    grouped, places = labels[ranked][by_class], np.empty(len(labels))
    places[by_class] = (np.arange(len(labels)) - grouped.searchsorted(grouped) + 0.5) / sizes[grouped]
    return ranked[np.argsort(places, kind="stable")]


class RankedImages:
    """``scores`` are probabilities of a wrong label if they are ``calibrated``, and otherwise only an order.

    As in translation, trusted images are the first bin, or for the policies that go by noise alone the last or none.
    """

    def __init__(
        self,
        train: Pictures,
        trusted: Pictures | None,
        scores: NDArray[np.float64],
        calibrated: bool,
        order: str,
        bins: int | None = None,
        balance: bool = True,
    ) -> None:
        if len(train) < (bins or DEFAULT_BINS):
            raise InputError(f"{len(train)} training images are too few for {bins or DEFAULT_BINS} bins. Lower --bins.")
        if order == NOISE_AND_TRUSTED and not trusted:
            raise InputError("This policy trains on trusted images. Name their folder with --trusted.")
        order = UTILITY if order == "auto" else order
        ranked = balanced_order(scores, train.split.labels) if balance else rank(scores)
        edges = cut(np.sort(scores), BinOptions(bins=bins), calibrated)
        # Each group has its name, its images, and their scores. The trusted images' labels are taken to be right.
        self._pixels = [part.images.pixels() for part in (train, trusted) if part]
        first = int(bool(trusted) and order == UTILITY)
        groups = [
            (f"bin{number}", 0, train.split[part], scores[part])
            for number, part in enumerate(np.split(ranked, edges[1:-1]), first)
        ]
        if trusted and order != NOISE:
            groups.insert(0 if first else len(groups), (TRUSTED, 1, trusted.split, np.zeros(len(trusted))))
        names, sources, splits, group_scores = zip(*groups, strict=True)
        self.names: tuple[str, ...] = names
        sizes = list(map(len, splits))
        self._sources, ranked_scores = np.repeat(sources, sizes), np.concatenate(group_scores)
        self._rows, self.labels = (np.concatenate([getattr(s, name) for s in splits]) for name in ("rows", "labels"))

        edges = np.cumsum([0, *sizes])
        self._scores = np.array([values.mean() for values in group_scores])
        noise = self._scores if calibrated else np.where(sources, 0, np.nan)
        scored = len(train) + first * len(trusted or ())
        self.bins = Bins(edges, scored, noise, self._grades(edges, ranked_scores, calibrated), order)

    def _grades(self, edges: Ints, scores: NDArray[np.float64], calibrated: bool) -> Grades:
        """Utility is on translation's scale: that of a pair's chance of being one, or else of its place by score."""
        edges, weights, trained = grade_edges(edges), Weights(), self._sources == 0
        values = scores if calibrated else trained * np.cumsum(trained) / trained.sum()
        means = np.add.reduceat(values, edges[:-1]) / np.diff(edges)
        utility = weights.translation * log_probability(means) if calibrated else -weights.literalness * means
        return Grades(edges, utility, np.ones(len(means)))

    def batch(self, ranks: Ints) -> Batch:
        rows, sources = self._rows[ranks], self._sources[ranks]
        pixels = self._pixels[0][np.where(sources, 0, rows)]
        if sources.any():
            pixels[sources == 1] = self._pixels[1][rows[sources == 1]]
        return pixels, self.labels[ranks]

    def record(self) -> dict[str, Any]:
        """What a run's configuration says of the bins."""
        bins, described = self.bins, []
        for index, (start, stop) in enumerate(pairwise(bins.edges.tolist())):
            noise = None if np.isnan(bins.noise[index]) else float(bins.noise[index])
            one = Bin(self.names[index], start, stop, float(self._scores[index]), noise, start >= bins.scored)
            holds = {} if noise is None else {"holds": f"about {noise:.0%} wrong labels"}
            described.append(one.record() | holds | {"utility": float(bins.mean(bins.grades.utility)[index])})
        return {"order": {"name": bins.order, "weights": {}}, "bins": described}
