"""Why a pair is left out of training, and the tests for it that need no subwords."""

from collections.abc import Sequence

import numpy as np
from xxhash import xxh3_64_intdigest

REASONS = (
    "kept",
    "with an empty side",
    "with the wrong fields",
    "also in the validation or test text",
    "repeated",
    "too long",
    "without a score",
)
KEPT, EMPTY, MALFORMED, HELD_OUT, REPEATED, TOO_LONG, UNSCORED = range(len(REASONS))
_SORTED_AT_ONCE = 8_000_000


def hash_pairs(source: Sequence[str], target: Sequence[str]) -> np.ndarray:
    """64-bit hashes that ignore spacing, so that a tokenised copy of a test pair is found too."""
    hashes = [
        xxh3_64_intdigest(f"{left}\n{right}".encode().translate(None, b" \t\r"))
        for left, right in zip(source, target, strict=True)
    ]
    return np.array(hashes, np.uint64)


def mark(reasons: np.ndarray, found: np.ndarray, reason: int) -> None:
    """A pair keeps the first reason that it is given."""
    reasons[found & (reasons == KEPT)] = reason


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
