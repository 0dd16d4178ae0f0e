"""Which input pairs stay, and why each other one goes."""

from dataclasses import dataclass

import numpy as np

from data_prep.corpus import Corpus
from data_prep.errors import InputError
from data_prep.scoring.columns import KIND, NOISE_KINDS
from data_prep.store.reasons import HELD_FOR_VALIDATION, KEPT, REASONS

NOISE_ABOVE = 0.5  # a probability
# A verdict is a place in this list: a reason for which `prepare` dropped the pair, or else one for rejecting it.
VERDICTS = (*REASONS, "beyond the cut", *NOISE_KINDS[1:])
FIRST_REJECTED = len(REASONS)


@dataclass(frozen=True)
class Cut:
    """At most one of these is given. With none, every scored pair stays."""

    keep: float | None = None
    max_score: float | None = None
    min_score: float | None = None

    def __post_init__(self) -> None:
        given = [value for value in (self.keep, self.max_score, self.min_score) if value is not None]
        if len(given) > 1:
            raise InputError("Give only one of --keep, --max-score and --min-score.")
        if self.keep is not None and not 0 < self.keep <= 1:
            raise InputError(f"--keep must be above 0 and at most 1, as in 0.33, not {self.keep:g}.")

    def _limit(self, corpus: Corpus) -> float:
        """On the stored scale, where higher is noisier."""
        if corpus.manifest["negated"] and self.max_score is not None:
            raise InputError(f"In {corpus.path} a higher score is cleaner, so give --min-score, not --max-score.")
        if not corpus.manifest["negated"] and self.min_score is not None:
            raise InputError(f"In {corpus.path} a higher score is noisier, so give --max-score, not --min-score.")
        if corpus.calibrated and not 0 <= (self.max_score or 0) <= 1:
            raise InputError(f"--max-score is a probability of noise, from 0 to 1, not {self.max_score:g}.")
        return -self.min_score if self.min_score is not None else np.inf if self.max_score is None else self.max_score

    def verdicts(self, corpus: Corpus) -> np.ndarray:
        """(input pairs,) places in ``VERDICTS``. Corpora that are bins of their own are not cleaned."""
        count = corpus.manifest["input_pairs"]
        scores, verdicts = corpus.input_scores()[:count], corpus.reasons()[:count].copy()
        if self.keep is None:
            stays = scores <= scores.dtype.type(self._limit(corpus))
        else:
            best = max(1, round(self.keep * corpus.scored))
            stays = (verdicts == HELD_FOR_VALIDATION) & (scores <= corpus.ranked_scores[best - 1])
            stays[corpus.input_rows()[corpus.order[:best]]] = True
        verdicts[verdicts == HELD_FOR_VALIDATION] = KEPT
        rejected = (verdicts == KEPT) & ~stays
        verdicts[rejected] = FIRST_REJECTED
        if corpus.calibrated and (kinds := corpus.input_column(KIND)) is not None:
            noisy = rejected & (scores > NOISE_ABOVE)
            verdicts[noisy] += kinds[:count][noisy]
        return verdicts
