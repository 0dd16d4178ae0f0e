"""The three parts of a pair's utility, and how they add up."""

from dataclasses import dataclass

import numpy as np

# The columns of an array of parts, whose rows are the training pairs and then the trusted ones.
PARTS = (
    "translation",  # ln of the probability that the pair is one
    "literalness",  # its place among the translations, from 0 for the loosest to 1
    "relevance",  # ln of how much likelier it is in the wanted text than in the corpus; at most 0, for typical text
)
TRANSLATION, LITERALNESS, RELEVANCE = range(len(PARTS))
LEAST_PROBABILITY = 1e-4
FEWEST_WANTED, MOST_WANTED = 40, 2000  # examples of the wanted text, from one file, that relevance is fitted on


@dataclass(frozen=True)
class Weights:
    """Utility is on a log scale, on which trusted text of the wanted kind has about 0, the most."""

    translation: float = 2.0
    literalness: float = 1.5
    floor: float = 0.02  # text on any subject is worth this share of the wanted text

    def utility(self, parts: np.ndarray) -> np.ndarray:
        translation, literalness, relevance = (column.astype(np.float32) for column in parts.T)
        subject = np.log(self.floor + np.exp(relevance))
        return self.translation * translation + self.literalness * (literalness - 1) + subject


def log_probability(scores: np.ndarray) -> np.ndarray:
    """That pairs are translations, from their probabilities of being noise."""
    return np.log(np.clip(1 - scores, LEAST_PROBABILITY, 1))


def fitting_lines(size: int) -> np.ndarray:
    """The lines of a validation set of this size that relevance may be fitted on."""
    return np.arange(0, size if size >= 2 * FEWEST_WANTED else 0, 2)[:MOST_WANTED]
