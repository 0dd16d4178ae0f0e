"""A scorer of your own: how unusual a pair's ratio of lengths is in its corpus.

nmt-curriculum prepare ... --scorer examples/scorer.py:LengthRatio
"""

import numpy as np


def log_ratios(pairs):
    return np.log(pairs.source.lengths / pairs.target.lengths)


class LengthRatio:
    calibrated = False  # the scores only rank pairs; True says that they are probabilities of noise

    def __init__(self, evidence):
        self.usual = np.median(log_ratios(evidence.trusted or evidence.sample))

    def score(self, pairs):
        """A number for each pair; higher is noisier."""
        return np.abs(log_ratios(pairs) - self.usual)
