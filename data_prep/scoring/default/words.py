"""Hashed words, put together from subword ids by array operations."""

import re
import unicodedata
from dataclasses import dataclass, fields
from functools import cached_property
from typing import Any
from zlib import crc32

import numpy as np
from anyascii import anyascii

from data_prep.made.noise import UNSPACED
from data_prep.runtime.spans import spans
from data_prep.scoring.default.counts import FOLDS, mix
from data_prep.scoring.pairs import Side

STEM_LETTERS = 5
SHAPES, LOWER_CASE = 5, 1
# CHARACTERS are of a script without spaces. CONTINUATION is a later byte of a character that has no subword.
LETTERS, DIGITS, CHARACTERS, PUNCTUATION, SYMBOLS, SPACE, CONTINUATION = range(7)
_SOUND_ALIKE = str.maketrans("kqzyjw", "ccsiiv", "h")


@dataclass(frozen=True)
class Words:
    """Sentences as words and punctuation marks. In a script without spaces, each subword counts as a word."""

    lengths: np.ndarray  # (sentences,)
    folds: np.ndarray  # (sentences,)
    forms: np.ndarray  # (words,) hash of the whole word
    stems: np.ndarray  # hash of its first letters, without case or accents
    endings: np.ndarray  # hash of its last letters and whether it has a capital
    kinds: np.ndarray
    sizes: np.ndarray  # characters
    capitals: np.ndarray
    spellings: np.ndarray  # its bigrams of romanised letters, hashed to the bits of a uint64
    pieces: np.ndarray  # subwords

    @cached_property
    def starts(self) -> np.ndarray:
        return np.cumsum(self.lengths) - self.lengths

    @cached_property
    def shapes(self) -> np.ndarray:
        """From 0 to ``SHAPES`` - 1: no word, lower case, a capital that opens a sentence, one elsewhere, several."""
        shapes = np.array([1, 3, 4], np.int8).take(self.capitals, mode="clip") * (self.kinds == LETTERS)
        shapes[self.starts] -= shapes[self.starts] == 3
        return shapes

    def total(self, values: np.ndarray) -> np.ndarray:
        """Sum a value of each word over each sentence."""
        return np.add.reduceat(values, self.starts, dtype=np.float32)

    def spread(self, values: np.ndarray) -> np.ndarray:
        """Give each word its sentence's value."""
        return np.repeat(values, self.lengths)

    def take(self, rows: np.ndarray) -> "Words":
        words = spans(self.starts[rows], self.lengths[rows])
        per_word = (getattr(self, field.name)[words] for field in fields(self)[2:])
        return Words(self.lengths[rows], self.folds[rows], *per_word)


def _kind(piece: str) -> int:
    if not piece:
        return SPACE
    category = unicodedata.category(piece[0])[0]
    if category in "LM":
        return CHARACTERS if re.match(f"[{UNSPACED}]", piece) else LETTERS
    return {"N": DIGITS, "P": PUNCTUATION}.get(category, SYMBOLS)


def _byte_kind(byte: int) -> int:
    """What a character most likely is, by its first byte in UTF-8."""
    if byte < 0xC0:
        return _kind(chr(byte)) if byte < 0x80 else CONTINUATION
    if 0xE3 <= byte <= 0xE9:
        return CHARACTERS
    return SYMBOLS if byte in (0xC2, 0xE2) or byte >= 0xEE else LETTERS


def _stem_codes(piece: str) -> list[int]:
    letters = re.sub("[\u0300-\u036f]", "", unicodedata.normalize("NFD", piece.lower()))
    return [unicodedata.decimal(letter, ord(letter)) + 1 for letter in letters[:STEM_LETTERS]]


def _bigram_bits() -> np.ndarray:
    """(128, 128): a bit for each two ASCII letters, where 0 stands for the start of a word."""
    bits = np.uint64(1) << (mix(np.arange(128 * 128), 5) % 64).astype(np.uint64).reshape(128, 128)
    bits[:, 0] = 0
    np.fill_diagonal(bits, 0)
    return bits


class WordSplitter:
    def __init__(self, subwords: Any) -> None:
        numbers = range(subwords.get_piece_size())
        raw = ["\ufffd" if subwords.is_unknown(piece) else subwords.id_to_piece(piece) for piece in numbers]
        byte_values = {piece: int(raw[piece][1:-1], 16) for piece in numbers if subwords.is_byte(piece)}
        utf8 = [piece.lstrip("▁").lower().encode() for piece in raw] + [b" "]
        self.kinds = np.array([_kind(piece.lstrip("▁")) for piece in raw], np.int8)
        for piece, byte in byte_values.items():
            raw[piece] = chr(byte if byte < 0x80 else 0xE000 + byte)  # a private character, which has no case
            utf8[piece], self.kinds[piece] = bytes([byte]), _byte_kind(byte)
        pieces = [piece.lstrip("▁") for piece in raw]
        self.opens = np.array([piece.startswith("▁") for piece in raw])
        self.sizes = np.array([len(piece) for piece in pieces], np.int32) * (self.kinds != CONTINUATION)
        self.capitals = np.array([sum(map(str.isupper, piece)) for piece in pieces], np.int32)
        self.forms = np.array([crc32(piece.encode()) if piece else 0 for piece in pieces], np.uint32)
        self.endings = np.array([crc32(piece[-2:].encode()) for piece in pieces], np.uint32)
        self.utf8 = np.frombuffer(b"".join(utf8), np.uint8)
        self.utf8_sizes = np.array([len(piece) for piece in utf8])

        # A stem's hash is a sum over its letters, so it is the same however the word was cut into subwords.
        codes = [_stem_codes(piece) for piece in pieces]
        self.stem_sizes = np.array([len(row) for row in codes], np.int32)
        padded = np.array([row + [0] * (STEM_LETTERS - len(row)) for row in codes])
        self.stem_parts = np.zeros((len(pieces), STEM_LETTERS + 1), np.uint32)  # by the letters before the piece
        for offset in range(STEM_LETTERS):
            for place, letters in enumerate(padded.T[: STEM_LETTERS - offset]):
                self.stem_parts[:, offset] += mix(letters, offset + place + 1) * (letters > 0)

        self.bigrams = _bigram_bits()
        romanised = [
            list(anyascii(piece).lower().translate(_SOUND_ALIKE).encode() if kind == LETTERS else b"") or [0]
            for piece, kind in zip(pieces, self.kinds, strict=True)
        ]
        self.first_letters, self.last_letters = (np.array([row[end] for row in romanised]) for end in (0, -1))
        self.spellings = np.array([np.bitwise_or.reduce(self.bigrams[row[:-1], row[1:]]) for row in romanised])

    def split(self, side: Side) -> Words:
        ids = side.ids.astype(np.intp)
        kinds = self.kinds.take(ids)
        continuing = np.flatnonzero(kinds == CONTINUATION)
        for _ in range(3):
            kinds[continuing] = kinds[continuing - 1]
        opens = self.opens.take(ids)
        opens[1:] |= ((kinds[1:] != kinds[:-1]) | (kinds[1:] > DIGITS)) & (kinds[:-1] != SPACE)
        opens[continuing] = False
        opens[side.starts] = True
        first = np.flatnonzero(opens)
        last = np.append(first[1:], len(ids)) - 1

        def per_word(values: np.ndarray) -> np.ndarray:
            return np.diff(np.cumsum(values, dtype=values.dtype).take(last), prepend=values.dtype.type(0))

        stem_sizes = self.stem_sizes.take(ids)
        before = np.cumsum(stem_sizes) - stem_sizes
        offsets = before - np.maximum.accumulate(before * opens)
        stems = mix(per_word(self.stem_parts.take(ids * (STEM_LETTERS + 1) + np.minimum(offsets, STEM_LETTERS))))
        forms = mix(per_word(self.forms.take(ids) * (2 * offsets + 1).astype(np.uint32)))
        capitals = per_word(self.capitals.take(ids))
        word_kinds = kinds.take(last)
        endings = mix(self.endings.take(ids.take(last)) * (word_kinds != DIGITS) + (capitals > 0), 1)
        joints = np.roll(self.last_letters.take(ids), 1) * ~opens * 128 + self.first_letters.take(ids)
        spellings = np.bitwise_or.reduceat(self.spellings.take(ids) | self.bigrams.take(joints), first)

        starts = np.searchsorted(first, side.starts)
        # Word order and punctuation do not change the fold, so variants of a sentence cannot vouch for each other.
        folds = (mix(np.add.reduceat(stems * (word_kinds < PUNCTUATION), starts)) % FOLDS).astype(np.int32)
        lengths = np.diff(starts, append=len(first))
        sizes, pieces = per_word(self.sizes.take(ids)), (last - first + 1).astype(np.int32)
        return Words(lengths, folds, forms, stems, endings, word_kinds, sizes, capitals, spellings, pieces)

    def spell(self, side: Side, words: Words, chosen: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The chosen words in lower-case UTF-8, each between spaces, and their lengths in bytes."""
        counts = words.pieces[chosen] + 2
        ends = np.cumsum(counts)
        ids = side.ids.take(spans((np.cumsum(words.pieces) - words.pieces)[chosen] - 1, counts), mode="clip")
        ids[ends - counts] = ids[ends - 1] = len(self.kinds)
        sizes = self.utf8_sizes.take(ids)
        starts = np.cumsum(self.utf8_sizes) - self.utf8_sizes
        return self.utf8.take(spans(starts.take(ids), sizes)), np.add.reduceat(sizes, ends - counts)
