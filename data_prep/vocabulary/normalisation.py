"""The rewriting that gives equivalent text the same subwords. It is compiled into the SentencePiece model.

The usual NFKC would also rewrite …, ½ and ，, which a translation should keep. So this is NFC, with plain spaces and
without invisible characters. The joiners U+200C and U+200D stay: Persian and Sinhala spell words with them.
"""

import re
import unicodedata
from collections.abc import Iterable, Iterator
from functools import cache
from itertools import permutations

_CONTROLS = (*range(1, 0x20), *range(0x7F, 0xA0))
_BREAK_HINTS = (0xAD, 0x200B, 0x2060, 0xFEFF)  # the soft hyphen, and spaces of no width
_DIRECTION_MARKS = (0x61C, 0x200E, 0x200F, *range(0x202A, 0x202F), *range(0x2066, 0x206A))
_SPACES = "▁\t\n\v\f\r\x1c\x1d\x1e\x1f\x85\xa0\u1680\u2028\u2029\u202f\u205f\u3000"
REWRITTEN = {
    **dict.fromkeys(map(chr, (*_CONTROLS, *_BREAK_HINTS, *_DIRECTION_MARKS)), ""),
    **dict.fromkeys((*_SPACES, *map(chr, range(0x2000, 0x200B))), " "),
    "\u2011": "-",  # the no-break hyphen
}
_LAST_COMPOSED = 0x2FA1D


def _spellings(letter: str) -> Iterator[str]:
    """A letter with its marks in every order, and with any number of them composed, where that is equivalent."""
    decomposed = unicodedata.normalize("NFD", letter)
    base, *marks = list(decomposed)
    yield letter
    for order in permutations(marks):
        spelling = base + "".join(order)
        if unicodedata.normalize("NFD", spelling) == decomposed:
            for composed in range(1, len(spelling) + 1):
                yield unicodedata.normalize("NFC", spelling[:composed]) + spelling[composed:]


def _to_nfc(letters: Iterable[str]) -> dict[str, str]:
    spellings = (spelling for letter in letters for spelling in _spellings(letter))
    return {spelling: nfc for spelling in spellings if (nfc := unicodedata.normalize("NFC", spelling)) != spelling}


@cache
def _composed_letters() -> dict[str, str]:
    return _to_nfc(c for c in map(chr, range(_LAST_COMPOSED + 1)) if not unicodedata.is_normalized("NFD", c))


def rules(text: str, characters: Iterable[str]) -> list[tuple[str, str]]:
    """What to replace by what, longest match first. ``characters`` are the distinct ones of ``text``.

    A table cannot list every stack of marks, so it lists those that Unicode composes and those of ``text``.
    """
    marks = "".join(filter(unicodedata.combining, characters))
    stacked = set(re.findall(f"[^\\s{marks}][{marks}]{{1,3}}", text)) if marks else set()
    visible = (letter for letter in stacked if letter[0] not in REWRITTEN)
    return sorted({**_composed_letters(), **_to_nfc(visible), **REWRITTEN}.items())
