"""What a bin holds, in words."""

from collections.abc import Mapping
from typing import Any

# For each part, the least mean that earns each phrase.
_PHRASES = {
    "translation": ((0.9, "translations"), (0.6, "mostly translations"), (0.2, "much noise"), (0, "noise")),
    "literalness": ((0.7, "literal"), (0.3, "fairly literal"), (0, "loose")),
    "relevance": (
        (0.6, "like the wanted text"),
        (0.15, "somewhat like the wanted text"),
        (0, "unlike the wanted text"),
    ),
}


def bin_in_words(described: Mapping[str, Any]) -> str:
    """``described`` is an entry of ``Order.describe``. Parts that nothing is known of are left out."""
    if described["name"] == "trusted" or described.get("noise") is None:
        parts = ["relevance"]
    else:
        parts = ["translation"] if described.get("translation", 1) < 0.2 else list(_PHRASES)
    known = ((part, described[part]) for part in parts if described.get(part) is not None)
    phrases = [next(words for least, words in _PHRASES[part] if mean >= least) for part, mean in known]
    return ", ".join(["back-translated"] * described.get("synthetic", False) + phrases)
