"""Noise of known kinds, after Khayrallah and Koehn (2018), for made corpora and for teaching the default scorer."""

import random
import re
from collections.abc import Sequence

from data_prep.errors import InputError

Pair = tuple[str, str]

KINDS = (
    "misaligned",
    "copy",
    "wrong-language",
    "shuffled",
    "truncated",
    "extended",
    "spliced",
    "gapped",
    "mixed",
    "garbled",
    "replaced",
    "repeated",
)

# Thai, Lao, Tibetan, Myanmar, Khmer, kana and Han put no spaces between words, so two characters stand for a word.
UNSPACED = "\u0e00-\u109f\u1780-\u17ff\u3001-\u30ff\u3400-\u9fff"
_WORD = re.compile(rf"[{UNSPACED}]{{1,2}}\s*|[^\s{UNSPACED}]+\s*")
_FINAL_MARKS = ".!?…。！？؟।"
_DEBRIS = "0123456789#%&*+/<=>@_|~§¤\ufffd"
_TRIES = 20


def _split(sentence: str) -> tuple[list[str], str]:
    """The words, each with the space after it, and the closing punctuation."""
    body = sentence.rstrip().rstrip(_FINAL_MARKS)
    spaced = body + " " if " " in body else body
    return _WORD.findall(spaced), sentence[len(body) :].strip()


class NoiseMaker:
    """Spoils one side of a pair.

    ``pool`` supplies unrelated sentences. ``foreign`` supplies a third language; without it, an enciphered sentence
    stands in. Closing punctuation mostly stays in place, so that it does not give the noise away.
    """

    def __init__(self, pool: Sequence[Pair], seed: int, foreign: Sequence[str] = (), target_share: float = 0.5) -> None:
        self.pool, self.foreign, self.target_share = pool, foreign, target_share
        self.random = random.Random(seed)

    def spoil(self, pair: Pair, kind: str) -> Pair | None:
        """A noisy pair, or ``None`` where this kind cannot change the pair, as in shuffling one word."""
        if kind not in KINDS:
            raise InputError(f"{kind!r} is not a kind of noise. Choose from {', '.join(KINDS)}.")
        side = int(self.random.random() < self.target_share)
        for _ in range(_TRIES):
            text = self._rewrite(pair, side, kind)
            if text and text != pair[side]:
                return (pair[0], text) if side else (text, pair[1])
        return None

    def _rewrite(self, pair: Pair, side: int, kind: str) -> str:
        sentence, opposite, other = pair[side], pair[1 - side], self.random.choice(self.pool)[side]
        if kind == "copy":
            return opposite
        if kind == "misaligned":
            return other
        if kind == "wrong-language":
            return self.random.choice(self.foreign) if self.foreign else self._encipher(sentence)
        if kind == "extended":
            space = " " if " " in sentence + other else ""
            return space.join(self.random.sample([sentence, other], 2))
        if kind == "garbled":
            return self._garble(sentence, opposite + other)
        words, mark = _split(sentence)
        if len(words) < 3:
            return ""
        kept = min(max(1, round(len(words) * self.random.uniform(0.3, 0.65))), len(words) - 1)
        if kind in ("shuffled", "truncated") and self.random.random() < 0.35:
            words[-1], mark = re.sub(r"\S+", rf"\g<0>{mark}", words[-1]), ""  # the mark goes with its word
        if kind == "shuffled":
            changed = self.random.sample(words, len(words))
        elif kind == "truncated":
            changed = words[:kept]
        elif kind == "replaced":
            others = [word for _ in range(3) for word in _split(self.random.choice(self.pool)[side])[0]] or words
            places = self.random.sample(range(len(words)), kept)
            changed = [self.random.choice(others) if place in places else word for place, word in enumerate(words)]
        elif kind == "repeated":
            start = self.random.randrange(len(words))
            phrase = words[start : start + self.random.randint(1, 3)]
            changed = words[:start] + phrase * self.random.randint(2, 4) + words[start:]
        elif kind == "gapped":
            start = self.random.randrange(kept)
            changed = words[:start] + words[start + len(words) - kept :]
        else:
            others, _ = _split(opposite if kind == "mixed" else other)
            middle = len(others) // 2
            changed = words[:kept] + others[middle:] if self.random.random() < 0.5 else others[:middle] + words[-kept:]
        return "" if changed == words else "".join(changed).rstrip() + mark

    def _garble(self, sentence: str, alphabet: str) -> str:
        letters = list(sentence)
        for place in self.random.sample(
            range(len(letters)), max(1, round(len(letters) * self.random.uniform(0.08, 0.25)))
        ):
            letters[place] = self.random.choice(alphabet if self.random.random() < 0.8 else _DEBRIS)
        return "".join(letters).strip()

    def _encipher(self, sentence: str) -> str:
        letters = sorted({character for character in sentence if character.isalpha() and not character.isupper()})
        return sentence.translate(dict(zip(map(ord, letters), self.random.sample(letters, len(letters)), strict=True)))
