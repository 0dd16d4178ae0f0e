"""The changes to one pair of sentences. Those that OpusTrainer has too follow its meaning and its settings."""

import string
import unicodedata
from random import Random

import regex

Pair = tuple[str, str]

_KEY_ROWS = ("qwertyuiop", "asdfghjkl", "zxcvbnm", "йцукенгшщзхъ", "фывапролджэ", "ячсмитьбю")
_NEAR_KEYS = {key: row[max(0, at - 1) : at] + row[at + 1 : at + 2] for row in _KEY_ROWS for at, key in enumerate(row)}
_LOOKALIKES = dict(zip("oOlIiSBgmnuvec", "00I1l589nmvuce", strict=True))
_LETTER = regex.compile(r"\p{L}")
_TYPO_PLACES = {
    "char_swap": regex.compile(r"\p{L}\p{L}"),
    "skipped_space": regex.compile(" "),
    "unichar": regex.compile(r"(\p{L})\1"),
}
_END_MARKS = (".。．।۔။።։", "!！", "?？؟", ",，、،", ":：", ";；؛", "…")
_ONE_END_MARK = regex.compile(rf"(.*[^\s{''.join(_END_MARKS)}])\s*([{''.join(_END_MARKS)}])")
_ALPHABETS = (
    string.ascii_letters + string.digits,
    string.ascii_letters + string.digits + string.punctuation,
    *(
        "".join(filter(str.isalpha, map(chr, range(first, last + 1))))
        for first, last in ((0xC0, 0x17F), (0x3B1, 0x3C9), (0x410, 0x44F), (0x627, 0x63A), (0x4E00, 0x9FA5))
    ),
    "".join(map(chr, range(0x1F600, 0x1F650))),
)


def upper(pair: Pair) -> Pair:
    return pair[0].upper(), pair[1].upper()


def title(pair: Pair) -> Pair:
    source, target = (" ".join(word[0].upper() + word[1:] for word in text.split()) for text in pair)
    return source, target


def end_punctuation(pair: Pair) -> Pair:
    """Drop the last mark, where both sides end in a single one of the same kind."""
    source, target = map(_ONE_END_MARK.fullmatch, pair)
    if source and target and any(source[2] in marks and target[2] in marks for marks in _END_MARKS):
        return source[1], target[1]
    return pair


def _typo(text: str, kind: str, rng: Random) -> str:
    """Digits are left alone: a model that saw them mistyped would learn to change numbers."""
    if not (places := list(_TYPO_PLACES.get(kind, _LETTER).finditer(text))):
        return text
    place = rng.choice(places)
    old = place[0]
    near = rng.choice(_NEAR_KEYS.get(old.lower(), old))
    near = near.upper() if old.isupper() else near
    new = {
        "char_swap": old[::-1],
        "extra_char": old + near,
        "nearby_char": near,
        "similar_char": _LOOKALIKES.get(old) or unicodedata.normalize("NFD", old)[0],
        "random_space": f" {old}",
        "repeated_char": old * 2,
        "unichar": old[0],
    }.get(kind, "")
    return text[: place.start()] + new + text[place.end() :]


def typos(pair: Pair, rng: Random, chances: dict[str, float]) -> Pair:
    """In the source alone. Each kind of typo has its own chance."""
    source = pair[0]
    for kind, chance in chances.items():
        if rng.random() < chance:
            source = _typo(source, kind, rng)
    return source, pair[1]


def noise(rng: Random, min_word_length: int, max_word_length: int, max_words: int) -> Pair:
    """A new pair: the same random words on both sides."""
    alphabet = rng.choice(_ALPHABETS)
    lengths = [rng.randint(min_word_length, max_word_length) for _ in range(rng.randint(1, max_words))]
    text = " ".join("".join(rng.choices(alphabet, k=length)) for length in lengths)
    return text, text
