"""Which language a text is in."""

from collections import Counter
from collections.abc import Sequence

from data_prep.languages import language_code
from data_prep.scoring.default.language import identify

SURVEYED_SENTENCES = 500


def language_shares(sentences: Sequence[str]) -> dict[str, float]:
    """Each language's share of up to 500 evenly spaced sentences, commonest first, by its ``language_code``."""
    found = identify(sentences[:: -(-len(sentences) // SURVEYED_SENTENCES) or 1])
    return {language_code(code): count / len(found) for code, count in Counter(found).most_common()}


def same_language(first: dict[str, float], second: dict[str, float]) -> bool:
    """Whether two texts with these ``language_shares`` may be in one language, or in two that are close."""
    return sum(min(share, second.get(code, 0)) for code, share in first.items()) >= 0.15
