"""The tries of a sweep, and what they say about curricula."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray
from scipy.stats import t as student

from nmt_curriculum.images.options import Curriculum
from nmt_curriculum.reports.spread import Spread
from nmt_curriculum.reports.table import Table


@dataclass(frozen=True, eq=False)
class Run:
    valid_accuracy: float
    test_correct: NDArray[np.bool_]


@dataclass(eq=False)
class Try:
    """One configuration and its runs by seed. Standard tries differ in their seeds, and perhaps their rate."""

    curriculum: Curriculum
    lr: float
    first_seed: int
    runs: dict[int, Run] = field(default_factory=dict)
    error: str | None = None

    @property
    def valid(self) -> Spread:
        return Spread.of(run.valid_accuracy for run in self.runs.values())

    @property
    def test(self) -> Spread:
        return Spread.of(100 * self.test_correct.mean(axis=1))

    @property
    def test_correct(self) -> NDArray[np.bool_]:
        """Shape (seeds, test images)."""
        return np.array([run.test_correct for _, run in sorted(self.runs.items())])

    @property
    def setting(self) -> str:
        if self.curriculum.order == "standard":
            return f"lr={self.lr:g}, seeds from {self.first_seed}"
        return str(self.curriculum).partition(", ")[2]


@dataclass(frozen=True)
class Gain:
    """Points of test accuracy over standard training, with the half-width of a 95% interval given two seeds."""

    points: float
    margin: float | None

    def __str__(self) -> str:
        if self.margin is None:
            return f"{self.points:+.2f}"
        return f"{self.points:+.2f} ({self.points - self.margin:+.2f} to {self.points + self.margin:+.2f})"


def measure_gain(correct: NDArray[np.bool_], baseline: NDArray[np.bool_]) -> Gain:
    """Both have the shape (seeds, test images). Welch's interval over seeds, widened by the draw of the test images.

    Without that second term, seeds that happen to agree would make one test image a significant gain.
    """
    sides = [100.0 * correct, 100.0 * baseline]
    differences = sides[0].mean(axis=0) - sides[1].mean(axis=0)
    if min(*correct.shape, *baseline.shape) < 2:
        return Gain(float(differences.mean()), None)
    terms = [(side.mean(axis=1).var(ddof=1) / len(side), len(side) - 1) for side in sides]
    # The part of each image's difference that is chance between seeds is in the terms above already.
    chance = sum(side.var(axis=0, ddof=1).mean() / len(side) for side in sides)
    terms.append((max(0.0, differences.var(ddof=1) - chance) / len(differences), len(differences) - 1))
    if not (variance := sum(term for term, _ in terms)):
        return Gain(float(differences.mean()), 0.0)
    freedom = variance**2 / sum(term**2 / count for term, count in terms)
    return Gain(float(differences.mean()), float(student.ppf(0.975, freedom) * variance**0.5))


def best_on_validation(tries: Sequence[Try], count: int) -> list[Try]:
    return sorted((entry for entry in tries if not entry.error), key=lambda entry: -entry.valid.mean)[:count]


@dataclass(frozen=True, eq=False)
class Verdict:
    """``winners`` has each order's best finalist on validation data, and that of standard training."""

    tries: Sequence[Try]
    winners: dict[str, Try]
    steps: int

    def of_order(self, order: str) -> list[Try]:
        return [entry for entry in self.tries if entry.curriculum.order == order]

    def gain(self, order: str) -> Gain:
        return measure_gain(self.winners[order].test_correct, self.winners["standard"].test_correct)

    @property
    def best(self) -> Try:
        return best_on_validation([entry for order, entry in self.winners.items() if order != "standard"], 1)[0]

    @property
    def sentence(self) -> str:
        best, standard = self.best, self.winners["standard"]
        gain, order = self.gain(best.curriculum.order), best.curriculum.order
        if gain.margin is None:
            answer = "One seed cannot tell whether a curriculum helps"
        elif gain.points > gain.margin:
            answer = {"curriculum": "Yes, a curriculum helps", "anti-curriculum": "An anti-curriculum helps"}.get(
                order, "Pacing helps, even in random order,"
            )
        else:
            answer = (
                "No, standard training is better" if gain.points < -gain.margin else "No clear gain from a curriculum"
            )
        interval = "" if gain.margin is None else f" (95% interval: ±{gain.margin:.2f})"
        failed = sum(entry.error is not None for entry in self.tries)
        return (
            f"{answer} at {self.steps:,} steps: the best schedule on validation data ({best.curriculum}) reaches "
            f"{best.test.mean:.2f}% on test data, against {standard.test.mean:.2f}% for the best of "
            f"{len(self.of_order('standard'))} standard tries, a difference of {gain.points:+.2f} points{interval}"
            + (f"; {failed} of {len(self.tries)} tries failed." if failed else ".")
        )

    @property
    def table(self) -> Table:
        header = ["order", "best try", "seeds", "valid %", "test %", "gain (95% interval)"]
        rows: list[list[object]] = []
        for order, entry in self.winners.items():
            gain = None if order == "standard" else self.gain(order)
            rows.append([order, entry.setting, len(entry.runs), f"{entry.valid:.2f}", f"{entry.test:.2f}", gain])
        runs = [run for entry in self.of_order("standard") for run in entry.runs.values()]
        valid, test = (
            Spread.of(run.valid_accuracy for run in runs),
            Spread.of(100 * run.test_correct.mean() for run in runs),
        )
        rows.append(["standard", "mean of all its runs", len(runs), f"{valid:.2f}", f"{test:.2f}", None])
        return Table(header, rows, highlight=[list(self.winners).index(self.best.curriculum.order)])
