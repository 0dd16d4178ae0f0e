"""How likely each label is to be wrong, from predictions that were made without it.

A label is modelled as the true class passed through a matrix of confusions (Sukhbaatar et al. 2015). The matrix and the
calibration of the predictions are fitted together, by the likelihood of the given labels. Bayes' rule does the rest.
"""

from dataclasses import dataclass, replace
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import minimize
from scipy.special import softmax

Floats: TypeAlias = NDArray[np.floating]
Labels: TypeAlias = NDArray[np.int64]

# Standard deviations of the priors, on a log scale. They matter only where there are few images of a class.
_CONFUSION_SPREAD, _SCALE_SPREAD = 0.7, 5.0
_RIGHT_BEFOREHAND = 4.0  # labels' worth of belief that labels are right
_LEAST_GAIN = 3.0  # nats
_MOST_CELLS = 1_000_000  # images times classes that a fit looks at
_LEVELS, _FOR_FULL_LEVEL = np.linspace(0.05, 1, 20), 3.0  # of another split's noise; the prior's nats for all of it
_TINY = 1e-12


@dataclass(frozen=True, eq=False)
class NoiseModel:
    """``logits`` have the shape (images, classes), and come from classifiers that never saw those images."""

    scale: float
    bias: Floats
    confusions: Floats  # [true class, given label]; rows sum to 1

    def prior(self, logits: Floats) -> Floats:
        """The probability of each true class, before the label is looked at."""
        return softmax(self.scale * logits.astype(np.float64) + self.bias, axis=1)

    def posterior(self, logits: Floats, labels: Labels) -> Floats:
        """The same, given the label too."""
        joint = self.prior(logits) * self.confusions.T[labels] + _TINY
        return joint / joint.sum(axis=1, keepdims=True)

    def for_split(self, logits: Floats, labels: Labels) -> "NoiseModel":
        """With as much of the noise as these other images show: a test split is often labelled with more care."""
        prior = self.prior(logits)
        clean, noisy = prior[np.arange(len(labels)), labels], (prior * self.confusions.T[labels]).sum(axis=1)
        likelihoods = np.log(np.outer(1 - _LEVELS, clean) + np.outer(_LEVELS, noisy) + _TINY).sum(axis=1)
        level = _LEVELS[np.argmax(likelihoods + _FOR_FULL_LEVEL * _LEVELS)]
        return replace(self, confusions=(1 - level) * np.eye(len(self.bias)) + level * self.confusions)


def fit_noise(logits: Floats, labels: Labels) -> NoiseModel:
    classes = logits.shape[1]
    chosen = np.random.default_rng(0).permutation(len(labels))[: max(_MOST_CELLS // classes, 10 * classes)]
    logits, labels, identity = logits[chosen].astype(np.float64), labels[chosen], np.eye(classes)
    given, means = identity[labels], logits.mean(axis=0)
    centred = logits - means - (logits - means).mean(axis=1, keepdims=True)
    spread, frequencies = centred.std() + _TINY, np.log(given.sum(axis=0) + 1)

    def model_of(values: Floats) -> NoiseModel:
        (scale, level), bias, deviations = np.split(values, [2, 2 + classes])
        confusions = softmax(level * identity + deviations.reshape(classes, classes), axis=1)
        return NoiseModel(scale / spread, frequencies + bias - scale / spread * means, confusions)

    precisions = np.concatenate([[_SCALE_SPREAD**-2, 0], np.ones(classes), np.full(classes**2, _CONFUSION_SPREAD**-2)])

    def loss(values: Floats) -> tuple[float, Floats]:
        model = model_of(values)
        prior = model.prior(logits)
        joint = prior * model.confusions.T[labels]
        likelihoods = joint.sum(axis=1, keepdims=True) + _TINY
        posterior = joint / likelihoods
        by_logit, counts = prior - posterior, posterior.T @ given
        by_confusion = counts.sum(axis=1, keepdims=True) * model.confusions - counts
        odds = (classes - 1) * np.exp(-values[1])  # of a wrong label
        common = np.vdot(centred, by_logit) / spread, np.trace(by_confusion) - _RIGHT_BEFOREHAND * odds / (1 + odds)
        gradient = np.concatenate([common, by_logit.sum(axis=0), by_confusion.ravel()])
        penalty = precisions @ values**2 / 2 + _RIGHT_BEFOREHAND * np.log1p(odds)
        return penalty - np.log(likelihoods).sum(), gradient + precisions * values

    start = np.concatenate([[2, np.log(4 * classes)], np.zeros(classes + classes**2)])
    # A label is likelier to be its true class than any one other.
    bounds = [(0, None), (1, None), *[(None, None)] * (len(start) - 2)]
    fit = minimize(loss, start, jac=True, method="L-BFGS-B", bounds=bounds, options={"ftol": 1e-7})
    guessing = -np.log(given.mean(axis=0)[labels]).sum()
    # Predictions that are no better than chance say nothing of the labels, though a fit to their accidents would.
    return model_of(fit.x) if fit.fun < guessing - _LEAST_GAIN else NoiseModel(0.0, frequencies, identity)
