"""A small German-English grammar, so that a corpus can be made with no download.

German phrases agree in case, gender and number. The finite verb comes second in main clauses, first in questions and
last in subordinate and relative clauses, so a model must learn to reorder. Each German sentence has one translation.
"""

import random
import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from itertools import accumulate
from typing import Literal, TypeVar

from data_prep.made import lexicon
from data_prep.made.noise import Pair

T = TypeVar("T")
Order = Literal["main", "inverted", "final", "question"]

NOMINATIVE, ACCUSATIVE, DATIVE = range(3)
# By gender (p: plural), then by case.
_DEFINITE = {"m": "der den dem", "f": "die die der", "n": "das das dem", "p": "die die den"}
_STRONG = {"m": "er en em", "f": "e e er", "n": "es es em", "p": "e e en"}
_WEAK = {"m": "e en en", "f": "e e en", "n": "e e en", "p": "en en en"}
_CONTRACTIONS = {" in dem ": " im ", " bei dem ": " beim "}


@dataclass(frozen=True)
class Phrase:
    german: str
    english: str
    gender: str = "m"


@cache
def _zipf(size: int) -> list[float]:
    return list(accumulate(1 / (rank + 3) for rank in range(size)))


def _third_person(verb: str) -> str:
    first, *rest = verb.split()
    return _join(re.sub(r"(?<=[^aeiou])y$", "ie", re.sub(r"(sh|ch)$", r"\1e", first)) + "s", *rest)


def _join(*words: str) -> str:
    return " ".join(word for word in words if word)


def _sentence(words: str, mark: str) -> str:
    words = words.replace(",,", ",").rstrip(",")
    return words[0].upper() + words[1:] + mark


class Grammar:
    def __init__(self, seed: int) -> None:
        self.random = random.Random(seed)

    def pair(self) -> Pair:
        """A German sentence and its translation."""
        shape = self.random.choices(["plain", "fronted", "question", "because", "if"], [5, 2, 1, 1.5, 1])[0]
        if shape == "fronted":
            time, clause = self._draw(lexicon.TIMES), self._clause("inverted", timed=False)
            german, english = _join(time[0], clause.german), _join(time[1], clause.english)
        elif shape in ("plain", "question"):
            clause = self._clause("main" if shape == "plain" else "question")
            german, english = clause.german, clause.english
        else:
            conjunction = self._draw(lexicon.CONJUNCTIONS)
            main, minor = self._clause("main" if shape == "because" else "inverted", 0.4), self._clause("final", 0.4)
            minor = Phrase(_join(conjunction[0], minor.german), _join(conjunction[1], minor.english))
            first, second = (main, minor) if shape == "because" else (minor, main)
            german = f"{first.german}, {second.german}"
            english = first.english + (" " if shape == "because" else ", ") + second.english
        for long, short in _CONTRACTIONS.items():
            german = german.replace(long, short)
        mark = "?" if shape == "question" else "."
        return _sentence(german, mark), _sentence(english, mark)

    def french(self) -> str:
        """An unrelated sentence in a third language."""
        return " ".join(self._draw(part)[0] for part in lexicon.FRENCH) + "."

    def _draw(self, words: Sequence[T]) -> T:
        return self.random.choices(words, cum_weights=_zipf(len(words)))[0]

    def _chance(self, probability: float) -> bool:
        return self.random.random() < probability

    def _noun_phrase(self, category: str, case: int, detail: float) -> Phrase:
        gender, noun, plural, english, *irregular = self._draw(lexicon.NOUNS[category])
        if category != "place" and self._chance(0.25):
            gender, english = "p", irregular[0] if irregular else english + "s"
            noun = plural + "n" if case == DATIVE and plural[-1] not in "ns" else plural
        elif gender == "w":
            gender, noun = "m", noun if case == NOMINATIVE else plural
        strong, ending = _STRONG[gender].split()[case], _WEAK[gender].split()[case]
        adjective = self._draw(lexicon.ADJECTIVES[category]) if self._chance(0.45 * detail) else None
        english = _join(adjective[1], english) if adjective else english

        kind = self.random.choices(["the", "a", "my", "this"], [5, 3.5, 1.5, 0.7])[0]
        if kind == "the":
            determiner, translated = _DEFINITE[gender].split()[case], "the"
        elif kind == "this":
            determiner, translated = "dies" + strong, "these" if gender == "p" else "this"
        elif kind == "a" and gender == "p":
            (determiner, translated), ending = self._draw(lexicon.NUMBERS), strong
            determiner += "n" if case == DATIVE and determiner.endswith("e") else ""
        else:
            article = ["ein", "an" if english[0] in "aeiou" or english.startswith("honest") else "a"]
            determiner, translated = article if kind == "a" else self._draw(lexicon.POSSESSIVES)
            if strong == "es" or (gender, case) == ("m", NOMINATIVE):
                ending = strong  # "ein" shows no gender here, so the adjective does
            else:
                determiner += strong
        german = _join(determiner, adjective[0] + ending if adjective else "", noun)
        return Phrase(german, _join(translated, english), gender)

    def _subject(self, detail: float) -> Phrase:
        if self._chance(0.15):
            return self._draw([Phrase("er", "he"), Phrase("sie", "she"), Phrase("wir", "we", "p")])
        subject = self._noun_phrase("person", NOMINATIVE, detail)
        if detail == 1 and self._chance(0.1):
            pronoun = Phrase(_DEFINITE[subject.gender].split()[NOMINATIVE], "who", subject.gender)
            clause = self._clause("final", 0.3, subject=pronoun)
            return Phrase(f"{subject.german}, {clause.german},", _join(subject.english, clause.english), subject.gender)
        return subject

    def _complements(self, objects: str, detail: float, timed: bool) -> Phrase:
        """German has time, place, object; English has them the other way round."""
        parts = []
        if timed and self._chance(0.2 * detail):
            parts.append(Phrase(*self._draw(lexicon.TIMES)))
        if self._chance(0.8 if objects == "-" else 0.3 * detail):
            preposition, place = self._draw(lexicon.PREPOSITIONS), self._noun_phrase("place", DATIVE, detail)
            parts.append(Phrase(_join(preposition[0], place.german), _join(preposition[1], place.english)))
        if objects != "-":
            category = self.random.choice(objects.lstrip("+").split("/"))
            parts.append(self._noun_phrase(category, DATIVE if objects[0] == "+" else ACCUSATIVE, detail))
        return Phrase(_join(*(part.german for part in parts)), _join(*(part.english for part in reversed(parts))))

    def _clause(self, order: Order, detail: float = 1, timed: bool = True, subject: Phrase | None = None) -> Phrase:
        """``detail`` scales the chance of each optional part."""
        subject = subject or self._subject(detail)
        plural = subject.gender == "p"
        infinitive, third, participle, base, past, objects = self._draw(lexicon.VERBS)
        prefix, _, stem = infinitive.rpartition("|")
        rest = self._complements(objects, detail, timed)

        tense = self.random.choices(["present", "past", "modal", "future"], [5, 2.5, 2, 1])[0]
        if tense == "present":
            finite, closing = stem if plural else third, prefix
            verb, asking = base if plural else _third_person(base), "do" if plural else "does"
        elif tense == "past":
            finite, closing, verb, asking = "haben" if plural else "hat", participle, past, "did"
        else:
            modal = self._draw(lexicon.MODALS) if tense == "modal" else ["wird", "werden", "will", "will"]
            finite, closing = modal[plural], prefix + stem
            verb, asking = _join(modal[2 + plural], base), modal[3]
            if asking == "want to":
                base, asking = _join(asking, base), "do" if plural else "does"

        if order == "main":
            german = _join(subject.german, finite, rest.german, closing)
        elif order == "final":
            german = _join(
                subject.german, rest.german, closing + finite if tense == "present" else f"{closing} {finite}"
            )
        else:
            german = _join(finite, subject.german, rest.german, closing)
        english = _join(asking, subject.english, base) if order == "question" else _join(subject.english, verb)
        return Phrase(german, _join(english, rest.english))
