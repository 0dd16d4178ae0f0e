"""Whether a sentence is in its side's language: CLD2's verdict, and a subword model that CLD2 teaches."""

import logging
import re
from collections import Counter
from collections.abc import Sequence

import numpy as np
import pycld2

from data_prep.scoring.pairs import Side

logger = logging.getLogger(__name__)

UNKNOWN = "un"
_RENAMED = {"iw": "he", "jw": "jv", "zh-Hant": "zh", "nb": "no"}


def _base_code(code: str) -> str:
    base = re.split("[-_]", code)[0].lower()
    return _RENAMED.get(base, base)


def identify(sentences: Sequence[str]) -> list[str]:
    found = []
    for sentence in sentences:
        try:
            code = pycld2.detect(sentence, isPlainText=True, bestEffort=True)[2][0][1]
        except pycld2.error:  # it refuses control characters
            code = UNKNOWN
        found.append(_RENAMED.get(code, code))
    return found


def expected_languages(code: str, found: Sequence[str], trusted: bool) -> set[str]:
    """What CLD2 calls this side's language, given its verdicts on trusted text or else on the corpus.

    File suffixes such as ``src`` name no language, and CLD2 takes a language that it lacks for its neighbours.
    """
    shares = {language: count / len(found) for language, count in Counter(found).most_common()}
    named, commonest = _base_code(code), next(iter(shares))
    if not trusted and shares.get(named, 0) >= 0.1:
        return {named}
    if named != commonest:
        known = named in {known_code for _, known_code in pycld2.LANGUAGES}
        text = "trusted text" if trusted else "corpus"
        message = "Most of the %s's .%s side looks like the language %r, which the scorer takes to be right."
        logger.log(logging.WARNING if known else logging.INFO, message, text, code, commonest)
    return {commonest} | {language for language, share in shares.items() if share >= 0.1}


class LanguageModel:
    """Naive Bayes over subwords: this side's language against the other side's and any third one in the corpus."""

    def __init__(self, side: Side, opposite: Side, found: Sequence[str], expected: set[str], vocabulary: int) -> None:
        self.expected = expected
        right = np.repeat([language in expected for language in found], side.lengths)
        own = np.bincount(side.ids[right], minlength=vocabulary) + 0.1
        rivals = [np.bincount(ids, minlength=vocabulary) + 0.1 for ids in (side.ids[~right], opposite.ids)]
        rival = sum(counts / counts.sum() for counts in rivals) / 2
        self.surprisal = -np.log(own / own.sum()).astype(np.float32)
        self.log_odds = np.log(own / own.sum() / rival).clip(-4, 4).astype(np.float32)

    def mean_log_odds(self, side: Side) -> np.ndarray:
        return np.add.reduceat(self.log_odds[side.ids], side.starts) / side.lengths

    def features(self, side: Side, unseen: np.ndarray) -> dict[str, np.ndarray]:
        """``unseen`` is each sentence's share of new words. CLD2 is spared sentences that leave no doubt."""
        odds = self.mean_log_odds(side)
        doubtful = np.flatnonzero((odds < 1) | (unseen > 0.25)).tolist()
        wrong = np.zeros(len(odds), bool)
        wrong[doubtful] = [language not in self.expected for language in identify([side.text[i] for i in doubtful])]
        return {
            "wrong language": wrong,
            "language odds": odds,
            "foreign stretch": np.log1p(-np.add.reduceat(np.minimum(self.log_odds[side.ids], 0), side.starts)),
            "strangest subword": np.maximum.reduceat(self.surprisal[side.ids], side.starts),
        }
