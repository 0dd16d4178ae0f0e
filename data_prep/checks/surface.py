"""Whether one text was segmented, tokenised or lower-cased and another was not."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from data_prep.made.noise import UNSPACED

_FEWEST_SENTENCES = 10
_UNSPACED_NEIGHBOURS = re.compile(f"[{UNSPACED}]( ?)(?=[{UNSPACED}])")
# French puts a space before other marks.
_STOPS = re.compile(r"\w( ?)(?:,(?= )|\.$)")


def _subword_marks(sentence: str) -> bool:
    return "@@ " in sentence or "▁" in sentence


def _segmented(sentence: str) -> bool | None:
    gaps = _UNSPACED_NEIGHBOURS.findall(sentence)
    return gaps.count(" ") > 0.12 * len(gaps) if len(gaps) >= 6 else None  # Thai has spaces between phrases


def _tokenised(sentence: str) -> bool | None:
    gaps = _STOPS.findall(sentence.rstrip())
    return 2 * gaps.count(" ") >= len(gaps) if gaps else None


def _lower_cased(sentence: str) -> bool | None:
    """Most text in a script without case has a stray Latin word, which tells nothing."""
    cased = sum(a != b for a, b in zip(sentence.lower(), sentence.upper(), strict=False))
    return sentence.islower() if cased >= max(8, len(sentence) / 2) else None


@dataclass(frozen=True)
class _Treatment:
    name: str
    shows: Callable[[str], bool | None]  # None where a sentence cannot tell
    nearly_all: float = 0.9
    hardly_any: float = 0.2

    def share(self, sentences: Sequence[str]) -> float | None:
        verdicts = [verdict for verdict in map(self.shows, sentences) if verdict is not None]
        return sum(verdicts) / len(verdicts) if len(verdicts) >= max(_FEWEST_SENTENCES, len(sentences) / 10) else None


_TREATMENTS = (
    _Treatment("segmented into subwords", _subword_marks, 0.5, 0.01),  # common words need no mark
    _Treatment("segmented into words by spaces", _segmented),
    _Treatment("tokenised, with spaces before punctuation", _tokenised),
    _Treatment("lower-cased", _lower_cased, 0.95, 0.5),
)


class Surface:
    """The share of one side's sentences that shows each treatment."""

    def __init__(self, sentences: Sequence[str]) -> None:
        self.shares = {treatment: treatment.share(sentences) for treatment in _TREATMENTS}

    def beyond(self, other: "Surface") -> tuple[str, float, float] | None:
        """A treatment that nearly all of this text has had and ``other`` has not, with its share in each."""
        for treatment, share in self.shares.items():
            theirs = other.shares[treatment]
            if share and theirs is not None and share >= treatment.nearly_all and theirs <= treatment.hardly_any:
                return treatment.name, share, theirs
        return None
