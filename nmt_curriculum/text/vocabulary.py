"""What a model's subwords say about the text that it knows."""

import unicodedata
from collections import Counter
from collections.abc import Iterable

import regex

from data_prep.vocabulary.codec import Codec
from nmt_curriculum.text.scripts import WORD
from nmt_curriculum.text.spans import Span

WORD_START = "▁"
LONGEST_PIECE = 16
LEAST_LETTERS = 10  # of a script that the model reads

_WORD_OR_SYMBOL = regex.compile(rf"{WORD.pattern}|\p{{S}}", regex.V1)


def is_segmented(codec: Codec) -> bool:
    """Whether the model reads text that other tools have cut into subwords. A pretrained model's codec cuts its own."""
    return type(codec) is Codec and not codec.model


def _script(letter: str) -> str:
    return unicodedata.name(letter, "").partition(" ")[0]


class Vocabulary:
    def __init__(self, pieces: Iterable[str]) -> None:
        self._pieces = set(pieces)
        self._alphabet = set("".join(self._pieces))
        counts = Counter(map(_script, filter(str.isalpha, self._alphabet)))
        self._scripts = {script for script, count in counts.items() if count >= LEAST_LETTERS}

    def cost(self, word: str, after_space: bool = True) -> int:
        """The fewest pieces that spell ``word``."""
        text, costs = WORD_START * after_space + word, [0]
        for stop in range(1, len(text) + 1):
            starts = range(max(0, stop - LONGEST_PIECE), stop - 1)
            costs.append(1 + min([costs[-1], *(costs[at] for at in starts if text[at:stop] in self._pieces)]))
        return costs[-1]

    def _is_foreign(self, word: str) -> bool:
        unknown = [letter for letter in word if not self._alphabet.intersection(letter + letter.lower())]
        if not unknown or not any(map(str.isalpha, word)):
            return bool(unknown)
        return word.istitle() or not self._scripts.intersection(map(_script, word))

    def foreign_words(self, text: str) -> list[Span]:
        """Symbols, names and words of other scripts that have characters without a piece of their own."""
        # Subwords that are not SentencePiece's may spell letters in other ways.
        if WORD_START not in self._alphabet or self._alphabet.issuperset(text.replace(" ", "")):
            return []
        words = _WORD_OR_SYMBOL.finditer(text)
        return [Span(word.start(), word.end(), "foreign", word[0]) for word in words if self._is_foreign(word[0])]
