"""Teaches a model to copy: the same short code or number goes into matching places on both sides of a pair.

Most are the stand-ins that translation puts in the place of URLs, tags and placeholders. Long spans would cost a small
model more than it could learn from them.
"""

import string
from collections import Counter
from collections.abc import Sequence
from random import Random

import numpy as np

from nmt_curriculum.augmentation.edits import Pair
from nmt_curriculum.text.scripts import WORD, join_sentences
from nmt_curriculum.text.stand_ins import CODE, set_apart

LEAST_COUNT, LEAST_DICE = 3, 0.35
MOST_SHARE = 0.02  # of sentences; commoner words are the grammar that a span should leave whole
MOST_WORDS = 40  # of a sentence, for the lexicon


def learn_lexicon(pairs: Sequence[Pair]) -> dict[str, str]:
    """Words that translate each other: each is the other's best partner by Dice's coefficient."""
    sides = [[list(dict.fromkeys(WORD.findall(pair[side])))[:MOST_WORDS] for pair in pairs] for side in (0, 1)]
    counts = [Counter(word for sentence in side for word in sentence) for side in sides]
    most = max(MOST_SHARE * len(pairs), 10 * LEAST_COUNT)
    words = [[word for word, count in counted.items() if LEAST_COUNT <= count <= most] for counted in counts]
    source_ids, target_ids = ({word: number for number, word in enumerate(side)} for side in words)
    keys = [
        first * len(target_ids) + second
        for source, target in zip(*sides, strict=True)
        for seconds in [[target_ids[word] for word in target if word in target_ids]]
        for first in [source_ids[word] for word in source if word in source_ids]
        for second in seconds
    ]
    unique, together = np.unique(np.array(keys, np.int64), return_counts=True)
    firsts, seconds = np.divmod(unique, max(1, len(target_ids)))
    totals = [np.array([counted[word] for word in side]) for counted, side in zip(counts, words, strict=True)]
    dice = 2 * together / (totals[0][firsts] + totals[1][seconds])
    good = np.flatnonzero((together >= LEAST_COUNT) & (dice >= LEAST_DICE))
    lexicon, taken = {}, set()
    for place in good[np.argsort(-dice[good], kind="stable")].tolist():
        source, target = words[0][firsts[place]], words[1][seconds[place]]
        if source not in lexicon and target not in taken:
            lexicon[source] = target
            taken.add(target)
    return lexicon


def _matching_words(pair: Pair, lexicon: dict[str, str]) -> list[tuple[tuple[int, int], tuple[int, int]]]:
    """The places of words that occur once a side, and are translations or the same name or number."""
    places: list[dict[str, list[tuple[int, int]]]] = [{}, {}]
    for found, text in zip(places, pair, strict=True):
        for word in WORD.finditer(text):
            found.setdefault(word[0], []).append(word.span())
    matches = {}
    for word, own in places[0].items():
        alike = word if word.isdigit() or (len(word) > 2 and not word.islower()) else ""
        if len(own) == len(other := places[1].get(lexicon.get(word, alike), [])) == 1:
            matches[other[0]] = own[0]
    return [(own, other) for other, own in matches.items()]


def _literal(rng: Random) -> str:
    digits = str(rng.randrange(10 ** rng.randint(2, 5)))
    return digits if rng.random() < 0.7 else "".join(rng.choices(string.ascii_uppercase, k=rng.randint(1, 2))) + digits


def copy(pair: Pair, rng: Random, lexicon: dict[str, str]) -> Pair:
    """Spans replace matching words, as a name would, or enclose them, as tags would. Else one goes at an end."""
    matches = _matching_words(pair, lexicon)
    chosen = sorted(rng.sample(matches, min(len(matches), rng.choice((1, 1, 2, 3)))))
    literal = rng.random() < 0.2
    # Translation numbers its stand-ins from the left. A later start lets the rarer ones be seen too.
    spans = (_literal(rng) if literal else CODE.format(number) for number in range(rng.choice((1, 1, 1, 1, 2, 4)), 10))
    if not chosen:
        span, first = next(spans), rng.random() < 0.5
        source, target = (join_sentences([span, text] if first else [text, span]) for text in pair)
        return source, target
    inserted = [(next(spans), next(spans) if rng.random() < 0.25 else None) for _ in chosen]
    sides = list(pair)
    for side in (0, 1):
        for (start, stop), (span, closing) in sorted(zip([m[side] for m in chosen], inserted, strict=True))[::-1]:
            text = sides[side]
            if closing:
                text = set_apart(text[:stop], closing, text[stop:])
            sides[side] = set_apart(text[:start], span, text[start if closing else stop :])
    return sides[0], sides[1]
