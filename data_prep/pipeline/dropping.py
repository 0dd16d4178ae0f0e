"""Why a pair is left out of training, and the tests for it that need no subwords."""

from collections.abc import Sequence

import numpy as np
from xxhash import xxh3_64_intdigest

from data_prep.checks.overlap import SentenceSet
from data_prep.formats.pairs import Block
from data_prep.store.reasons import EMPTY, HELD_OUT, KEPT, MALFORMED, REASONS, REPEATED, TOO_LONG

CHARACTERS_PER_SUBWORD = 64  # no real text has more, so a longer line is dropped without being encoded
_SORTED_AT_ONCE = 8_000_000


def hash_pairs(source: Sequence[str], target: Sequence[str]) -> np.ndarray:
    """64-bit hashes that ignore spacing."""
    hashes = [
        xxh3_64_intdigest(f"{left}\n{right}".encode().translate(None, b" \t\r"))
        for left, right in zip(source, target, strict=True)
    ]
    return np.array(hashes, np.uint64)


def mark(reasons: np.ndarray, found: np.ndarray, reason: int) -> None:
    """A pair keeps the first reason that it is given."""
    reasons[found & (reasons == KEPT)] = reason


def screen(block: Block, held_out: SentenceSet, max_length: int) -> tuple[np.ndarray, int]:
    """The reason that each pair gives by itself to be dropped, and the characters of the pairs that give none."""
    reasons, sides = np.zeros(len(block.source), np.uint8), (block.source, block.target)
    reasons[block.malformed] = MALFORMED
    reasons[list(block.skipped)] = [REASONS.index(name) for name in block.skipped.values()]
    sizes = np.array([np.fromiter(map(len, map(str.strip, side)), np.int64, len(side)) for side in sides])
    mark(reasons, sizes.min(0) == 0, EMPTY)
    mark(reasons, held_out.holds(block.source), HELD_OUT)
    mark(reasons, sizes.max(0) > CHARACTERS_PER_SUBWORD * max_length, TOO_LONG)
    return reasons, int(sizes[:, reasons == KEPT].sum())


def mark_repeats(reasons: np.ndarray, hashes: np.ndarray, preferred_from: int) -> None:
    """Of equal pairs, keep the first from row ``preferred_from`` on or, failing that, the first of all."""
    bits = (len(hashes) // _SORTED_AT_ONCE).bit_length()
    groups = hashes.astype(np.uint16) & np.uint16(2**bits - 1)
    for group in range(2**bits):
        rows = np.flatnonzero((groups == group) & (reasons == KEPT))
        rows = np.roll(rows, -int(np.searchsorted(rows, preferred_from)))
        values = hashes[rows]
        by_hash = np.argsort(values)
        values = values[by_hash]
        if len(rows):
            run_starts = np.flatnonzero(np.append(True, values[1:] != values[:-1]))
            reasons[rows] = REPEATED
            reasons[rows[np.minimum.reduceat(by_hash, run_starts)]] = KEPT


def count_dropped(reasons: np.ndarray) -> dict[str, int]:
    counts = {name: int(np.count_nonzero(reasons == code)) for code, name in enumerate(REASONS) if code != KEPT}
    return {name: count for name, count in counts.items() if count}


def describe_dropped(counts: dict[str, int]) -> str:
    return ", ".join(f"{count:,} {reason}" for reason, count in counts.items()) or "none"
