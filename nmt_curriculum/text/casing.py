"""Brings capitals and title case back to ordinary case. A word takes the case that has the fewest subwords."""

from collections.abc import Sequence

import regex

from nmt_curriculum.text.spans import Span, blanked, find_spans
from nmt_curriculum.text.vocabulary import Vocabulary

CAPITAL_NOUNS = ("de", "lb", "gsw", "nds")
DOTLESS_I = ("tr", "az")
LONGEST_ACRONYM = 4
LONGEST_SMALL_WORD = 3  # English title case leaves words such as "of" and "the" alone
LETTERS_PER_PIECE = 3  # in a word that the model knows

_CASED_WORD = regex.compile(r"[\p{Lu}\p{Ll}][\p{Lu}\p{Ll}\p{M}]*")


def _lower(word: str, language: str) -> str:
    return (word.replace("I", "ı") if language in DOTLESS_I else word).replace("İ", "i").lower()


def in_capitals(text: str, language: str) -> str:
    """URLs, tags and the like keep their case."""
    parts, done = [], 0
    for span in [*find_spans(text), Span(len(text), len(text), "code", "")]:
        words = text[done : span.start]
        parts += [(words.replace("i", "İ") if language in DOTLESS_I else words).upper(), span.text]
        done = span.stop
    return "".join(parts)


class Recaser:
    def __init__(self, vocabulary: Vocabulary, language: str) -> None:
        self._cost, self._language = vocabulary.cost, language

    def _usual(self, word: regex.Match[str], first: bool) -> str:
        lower = _lower(word[0], self._language)
        capitalised, after_space = word[0][0] + lower[1:], first or word.string[word.start() - 1] == " "
        if first or (word[0] == "I" and self._language == "en"):
            choices = [capitalised]
        elif self._language in CAPITAL_NOUNS and after_space and self._cost(lower) > 1:
            choices = [capitalised, lower]
        else:
            choices = [lower, capitalised]
        return min([*choices, word[0]], key=lambda choice: self._cost(choice, after_space))

    def _is_known(self, word: str) -> bool:
        lower = _lower(word, self._language)
        return LETTERS_PER_PIECE * min(self._cost(lower), self._cost(lower.capitalize())) <= len(word)

    def _is_title(self, words: Sequence[regex.Match[str]]) -> bool:
        """Names and German nouns have capitals too, so most of the capitals must be on words known without one."""
        later = [word[0] for word in words[1:] if word.string[word.start() - 1] == " "]
        capitalised = [word for word in later if word.istitle()]
        if len(capitalised) < max(2, 0.6 * len(later)) or any(
            len(w) > LONGEST_SMALL_WORD for w in later if w.islower()
        ):
            return False
        common = [self._cost(word.lower()) < max(2, self._cost(word)) for word in capitalised]
        return 2 * sum(common) >= len(common)

    def _stressed(self, words: Sequence[regex.Match[str]]) -> list[regex.Match[str]]:
        """Words in capitals among others, unless they may be acronyms."""
        upper = [False, *(word[0].isupper() and len(word[0]) > 1 for word in words), False]
        known = [
            False,
            *(is_upper and self._is_known(w[0]) for w, is_upper in zip(words, upper[1:], strict=False)),
            False,
        ]
        return [
            word
            for at, word in enumerate(words, 1)
            if (known[at] and len(word[0]) > LONGEST_ACRONYM) or (upper[at] and (known[at - 1] or known[at + 1]))
            if known[at] or self._cost(word[0].lower()) == 1
        ]

    def __call__(self, sentence: str, spans: Sequence[Span]) -> tuple[str, bool]:
        """The sentence in ordinary case, at the same length, and whether it was all in capitals."""
        words = list(_CASED_WORD.finditer(blanked(sentence, spans, "_")))
        letters = "".join(word[0] for word in words).replace("ß", "")
        # A few capitals in a script without case, or alone, are an acronym.
        all_capitals = letters.isupper() and 2 * len(letters) > sum(map(str.isalpha, blanked(sentence, spans)))
        all_capitals = all_capitals and (len(letters) > LONGEST_ACRONYM or self._is_known(letters) or len(words) > 1)
        if all_capitals:
            changing = words
        elif self._is_title(words):
            changing = [word for word in words if word[0].istitle()]
        else:
            changing = self._stressed(words)
        characters = list(sentence)
        for word in changing:
            characters[word.start() : word.end()] = self._usual(word, word is words[0])
        return "".join(characters), all_capitals
