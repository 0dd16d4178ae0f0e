"""Hashed words, put together from subword ids by array operations."""

import re
import unicodedata
from dataclasses import dataclass, fields
from functools import cached_property
from typing import Any
from zlib import crc32

import numpy as np

from data_prep.made.noise import UNSPACED
from data_prep.runtime.spans import spans
from data_prep.scoring.default.counts import FOLDS, mix
from data_prep.scoring.pairs import Side

STEM_LETTERS = 5
LETTERS, DIGITS, CHARACTERS, PUNCTUATION, SYMBOLS, SPACE = range(6)  # CHARACTERS: of a script without spaces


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

    @cached_property
    def starts(self) -> np.ndarray:
        return np.cumsum(self.lengths) - self.lengths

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


def _stem_codes(piece: str) -> list[int]:
    letters = re.sub("[\u0300-\u036f]", "", unicodedata.normalize("NFD", piece.lower()))
    return [unicodedata.decimal(letter, ord(letter)) + 1 for letter in letters[:STEM_LETTERS]]


class WordSplitter:
    def __init__(self, subwords: Any) -> None:
        raw = [
            "\ufffd" if subwords.is_unknown(piece) or subwords.is_byte(piece) else subwords.id_to_piece(piece)
            for piece in range(subwords.get_piece_size())
        ]
        pieces = [piece.lstrip("▁") for piece in raw]
        self.opens = np.array([piece.startswith("▁") for piece in raw])
        self.kinds = np.array([_kind(piece) for piece in pieces], np.int8)
        self.sizes = np.array([len(piece) for piece in pieces], np.int32)
        self.capitals = np.array([sum(map(str.isupper, piece)) for piece in pieces], np.int32)
        self.forms = np.array([crc32(piece.encode()) if piece else 0 for piece in pieces], np.uint32)
        self.endings = np.array([crc32(piece[-2:].encode()) for piece in pieces], np.uint32)

        # A stem's hash is a sum over its letters, so it is the same however the word was cut into subwords.
        codes = [_stem_codes(piece) for piece in pieces]
        self.stem_sizes = np.array([len(row) for row in codes], np.int32)
        padded = np.array([row + [0] * (STEM_LETTERS - len(row)) for row in codes])
        self.stem_parts = np.zeros((len(pieces), STEM_LETTERS + 1), np.uint32)  # by the letters before the piece
        for offset in range(STEM_LETTERS):
            for place, letters in enumerate(padded.T[: STEM_LETTERS - offset]):
                self.stem_parts[:, offset] += mix(letters, offset + place + 1) * (letters > 0)

    def split(self, side: Side) -> Words:
        ids = side.ids.astype(np.intp)
        kinds = self.kinds[ids]
        opens = self.opens[ids]
        opens[1:] |= ((kinds[1:] != kinds[:-1]) | (kinds[1:] > DIGITS)) & (kinds[:-1] != SPACE)
        opens[side.starts] = True
        first = np.flatnonzero(opens)
        last = np.append(first[1:], len(ids)) - 1

        def per_word(values: np.ndarray) -> np.ndarray:
            return np.diff(np.cumsum(values, dtype=values.dtype)[last], prepend=values.dtype.type(0))

        stem_sizes = self.stem_sizes[ids]
        before = np.cumsum(stem_sizes) - stem_sizes
        offsets = before - np.maximum.accumulate(before * opens)
        stems = mix(per_word(self.stem_parts.take(ids * (STEM_LETTERS + 1) + np.minimum(offsets, STEM_LETTERS))))
        forms = mix(per_word(self.forms[ids] * (2 * offsets + 1).astype(np.uint32)))
        capitals = per_word(self.capitals[ids])
        word_kinds = kinds[last]
        endings = mix(self.endings[ids[last]] * (word_kinds != DIGITS) + (capitals > 0), 1)

        starts = np.searchsorted(first, side.starts)
        # Word order and punctuation do not change the fold, so variants of a sentence cannot vouch for each other.
        folds = mix(np.add.reduceat(stems * (word_kinds < PUNCTUATION), starts)) % FOLDS
        lengths = np.diff(starts, append=len(first))
        sizes = per_word(self.sizes[ids])
        return Words(lengths, folds.astype(np.int32), forms, stems, endings, word_kinds, sizes, capitals)
