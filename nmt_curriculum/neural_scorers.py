"""Noise scores from translation models."""

from data_prep.scoring.base import Fitter

NEURAL_FITTERS: dict[str, Fitter] = {}
