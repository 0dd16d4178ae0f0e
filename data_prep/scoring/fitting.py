"""Fits the scorers that the options name."""

from collections.abc import Mapping
from typing import Any

from data_prep.options.scoring import ScorerOptions
from data_prep.scoring.base import Evidence, Fitter, Scorer, chosen_scorers
from data_prep.scoring.pairs import Pairs
from data_prep.scoring.simple import Combination


def fit_scorer(
    options: ScorerOptions,
    sample: Pairs,
    trusted: Pairs | None,
    languages: tuple[str, str],
    subwords: Any,
    seed: int = 1,
    extra: Mapping[str, Fitter] | None = None,
) -> Scorer:
    """Fit on a random sample of the corpus, or all of it. The same arguments give the same scorer.

    ``extra`` adds scorers by name, such as those that train a translation model.
    """
    evidence = Evidence(sample, trusted, languages, subwords, seed)
    parts = [(fit(options, evidence), weight) for fit, weight in chosen_scorers(options, extra)]
    return parts[0][0] if len(parts) == 1 else Combination.fit(parts, evidence)
