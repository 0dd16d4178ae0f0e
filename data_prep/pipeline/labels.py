"""The user's own label for each pair, such as its domain."""

from collections.abc import Iterable, Sequence

import numpy as np

from data_prep.errors import InputError
from data_prep.store.manifest import NO_LABEL

MOST_LABELS = 32
UNLABELLED = "unlabelled"


def distinct_names(names: Sequence[str]) -> list[str]:
    """Names for bins, numbered where two are the same or one could be taken for a scored bin's."""
    plain = ["_".join(name.split()) for name in names]
    return [
        f"{name}-{number}" if plain.count(name) > 1 or name.removeprefix("bin").isdecimal() else name
        for number, name in enumerate(plain, 1)
    ]


class LabelCoder:
    """Numbers labels in the order in which they come. ``origin`` names their file or flag in messages."""

    def __init__(self, origin: str) -> None:
        self.origin = origin
        self.codes: dict[str, int] = {}

    def _code(self, label: str) -> int:
        code = self.codes.setdefault(label.strip() or UNLABELLED, len(self.codes))
        if code > MOST_LABELS:  # blank ones may belong to dropped pairs alone, so they get a place to spare
            examples = ", ".join(repr(name[:30]) for name in list(self.codes)[:3])
            raise InputError(
                f"{self.origin} has more than {MOST_LABELS} different labels, such as {examples}. "
                "Each becomes a bin, so give a few broad ones."
            )
        return code

    def __call__(self, labels: Iterable[str]) -> np.ndarray:
        return np.fromiter(map(self._code, labels), np.uint8)


def of_kept_pairs(codes: np.ndarray, names: Sequence[str], kept: np.ndarray) -> tuple[np.ndarray, list[str]]:
    """A code for each input row and the names of the codes, without the labels that no kept pair bears."""
    labelled = kept[: len(codes)]
    used = np.flatnonzero(np.bincount(codes[labelled]))
    column = np.full(len(kept), NO_LABEL, np.uint8)
    column[: len(codes)][labelled] = np.searchsorted(used, codes[labelled])
    return column, distinct_names([names[code] for code in used.tolist()])
