"""What differs between writing systems. Patterns that use these sets need ``regex.V1``."""

import regex

_CJK = r"\p{Han}\p{Hiragana}\p{Katakana}ー"
_SOUTH_EAST_ASIAN = r"\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}\p{Tibetan}"
SPACED = rf"[[\p{{L}}\p{{M}}\p{{N}}]--[{_CJK}{_SOUTH_EAST_ASIAN}]]"  # a letter or digit of a script with spaces
# Without spaces, a run of one script is the nearest thing to a word.
WORD = regex.compile(rf"{SPACED}+|\p{{Han}}+|\p{{Hiragana}}+|[\p{{Katakana}}ー]+|[{_SOUTH_EAST_ASIAN}]+", regex.V1)
_TAKES_NO_SPACE = regex.compile(rf"[{_CJK}\u3000-\u303f\uff01-\uff65]")


def join_sentences(sentences: list[str]) -> str:
    """With spaces, except after Chinese and Japanese."""
    return "".join(text if _TAKES_NO_SPACE.match(text[-1]) else f"{text} " for text in sentences if text).rstrip(" ")
