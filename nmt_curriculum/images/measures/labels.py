"""The likely wrong labels of every split."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from nmt_curriculum.images.data.dataset import Split
from nmt_curriculum.images.measures.noise import Floats, fit_noise
from nmt_curriculum.images.task import Task

SPLITS = ("train", "valid", "test")
LIKELY = 0.5


def every_image(task: Task) -> Split:
    """The training images, then those of validation, then those of testing."""
    parts = [getattr(task, name) for name in SPLITS]
    return Split(*(np.concatenate([getattr(part, field) for part in parts]) for field in ("rows", "labels", "names")))


@dataclass(frozen=True, eq=False)
class LabelCheck:
    """``posterior`` is the probability of each true class, for each of ``images``. The first are ``task.train``."""

    images: Split
    splits: NDArray[np.str_]
    posterior: Floats
    losses: Floats  # of the labels, under the calibrated predictions
    informed: bool  # whether those were better than chance

    @property
    def wrong(self) -> Floats:
        """The probability that each label is wrong."""
        return self._others().sum(axis=1)

    @property
    def suggested(self) -> NDArray[np.int64]:
        """The likeliest class other than the label."""
        return self._others().argmax(axis=1)

    @property
    def suspects(self) -> NDArray[np.int64]:
        """The images whose labels are more likely wrong than right, surest first."""
        wrong = self.wrong
        return np.argsort(-wrong, kind="stable")[: np.count_nonzero(wrong > LIKELY)]

    @property
    def confusions(self) -> Floats:
        """[given label, true class]: the expected number of wrong labels."""
        counts = np.zeros((self.posterior.shape[1],) * 2)
        np.add.at(counts, self.images.labels, self._others())
        return counts

    def share(self, split: str) -> float:
        """The expected share of wrong labels."""
        return float(self.wrong[self.splits == split].mean())

    def _others(self) -> Floats:
        return np.where(np.arange(self.posterior.shape[1]) == self.images.labels[:, None], 0, self.posterior)


def check_labels(task: Task, logits: Floats) -> LabelCheck:
    """``logits`` are for ``every_image``, each from classifiers that did not train on it."""
    images, splits = every_image(task), np.repeat(SPLITS, [len(getattr(task, name)) for name in SPLITS])
    trained = fit_noise(logits[: len(task.train)], task.train.labels)
    posteriors = []
    for name in SPLITS:
        own = logits[splits == name], images.labels[splits == name]
        posteriors.append((trained if name == "train" else trained.for_split(*own)).posterior(*own))
    likelihoods = trained.prior(logits)[np.arange(len(images)), images.labels]
    return LabelCheck(images, splits, np.concatenate(posteriors), -np.log(likelihoods.clip(1e-30)), bool(trained.scale))
