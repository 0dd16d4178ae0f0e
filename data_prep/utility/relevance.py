"""How like the wanted text a sentence or a pair is: a density ratio, from logistic regression on subword n-grams."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy import sparse

BUCKETS = 1 << 18  # for each side's hashed unigrams and bigrams
FOLDS = 4
EVIDENCE = 1000  # the summed weight of each class, which sets the strength of the regularisation

Side = tuple[np.ndarray, np.ndarray]  # token ids back to back, and each sentence's size


def _ngrams(side: Side) -> sparse.csr_matrix:
    """A row for each sentence, with an entry for each token and for each token with the one before it."""
    tokens = side[0].astype(np.uint32)
    buckets = np.empty((len(tokens), 2), np.int32)
    buckets[:, 0] = tokens & np.uint32(BUCKETS - 1)
    buckets[:, 1] = (np.roll(tokens, 1) * np.uint32(0x9E3779B1) + tokens) * np.uint32(0x85EBCA6B) >> np.uint32(14)
    bounds = np.concatenate([[0], 2 * np.cumsum(side[1])])
    return sparse.csr_matrix((np.ones(buckets.size, np.float32), buckets.ravel(), bounds), (len(side[1]), BUCKETS))


def _norms(ngrams: sparse.csr_matrix, idf: np.ndarray) -> np.ndarray:
    """Of tf-idf vectors, taking repeated n-grams as different ones, which saves sorting each row."""
    return np.sqrt(ngrams @ idf**2 + 1)


@dataclass(frozen=True)
class Relevance:
    idfs: np.ndarray  # (sides, BUCKETS)
    weights: np.ndarray  # likewise
    offset: float
    median: float  # what the wanted examples get from models that were fitted without them

    def __call__(self, sides: Sequence[Side]) -> np.ndarray:
        """The log density ratio of wanted text to the corpus."""
        parts = zip(map(_ngrams, sides), self.idfs, self.weights, strict=True)
        return (
            np.sum([ngrams @ (idf * weights) / _norms(ngrams, idf) for ngrams, idf, weights in parts], 0) + self.offset
        )


def fit_relevance(sides: Sequence[Side], wanted: np.ndarray) -> Relevance:
    """``wanted`` marks the examples of the wanted text. The others are a sample of the corpus."""
    from sklearn.linear_model import LogisticRegression  # slow to import, and training seldom needs it

    counts = [_ngrams(side) for side in sides]
    found = np.array([np.bincount(ngrams.indices, minlength=BUCKETS) for ngrams in counts])
    idfs = np.where(found >= 2, np.log(np.e + len(wanted) / (1 + found)), 0).astype(np.float32)
    used = np.flatnonzero(idfs)
    tf_idf = [n.multiply(idf).multiply(1 / _norms(n, idf)[:, None]) for n, idf in zip(counts, idfs, strict=True)]
    features = sparse.hstack(tf_idf, "csr")[:, used]
    balance = EVIDENCE / np.where(wanted, wanted.sum(), (~wanted).sum())
    folds, held_out = np.arange(len(wanted)) % FOLDS, np.zeros(len(wanted))
    weights, intercept = np.zeros_like(idfs), 0.0
    for fold in range(FOLDS):
        rows = folds != fold
        model = LogisticRegression(solver="newton-cg")
        model.fit(features[rows], wanted[rows], balance[rows])
        held_out[~rows] = model.decision_function(features[~rows])
        weights.flat[used] += model.coef_[0] / FOLDS
        intercept += model.intercept_[0] / FOLDS
    # Regularisation shrinks the log odds, so their scale is fitted again on examples that were held out.
    calibration = LogisticRegression().fit(held_out[:, None], wanted, 10 * balance)
    slope, shift = max(0.0, float(calibration.coef_[0, 0])), float(calibration.intercept_[0])
    median = float(np.median(held_out[wanted]))
    return Relevance(idfs, slope * weights, slope * intercept + shift, slope * median + shift)
