"""What every reader gives: sentence pairs, a block at a time, with any reasons to leave some out."""

from dataclasses import dataclass, field
from typing import Any, NamedTuple

MAX_SIDE_LENGTH = 100_000  # characters
MALFORMED = "with the wrong fields"
SKIP_REASONS = ("untranslated", "fuzzy", "obsolete", "too long", "with a control character", "in other languages")
UNTRANSLATED, FUZZY, OBSOLETE, TOO_LONG, CONTROL_CHARACTER, OTHER_LANGUAGES = SKIP_REASONS
RECORD = "record"

# How a file was read, as JSON values. "columns" is a phrase for the user; the rest lets an export write such a file.
Layout = dict[str, Any]


class Unit(NamedTuple):
    """One row, object or translation unit of a file."""

    line: int
    source: str
    target: str
    record: str = ""  # all of it, in a form that its layout explains; "" where it is only the two sides
    skipped: str | None = None  # MALFORMED or one of SKIP_REASONS
    extras: tuple[Any, ...] = ()  # the cells of further columns that were asked for


@dataclass
class Block:
    source: list[str]
    target: list[str]
    scores: list[float] = field(default_factory=list)  # from the corpus's own score column
    malformed: list[int] = field(default_factory=list)  # positions of skipped rows, which stand as empty pairs
    skipped: dict[int, str] = field(default_factory=dict)  # position to one of SKIP_REASONS; these keep their text
    lines: list[int] = field(default_factory=list)  # where each pair is in its file; empty if they count from 1
    others: dict[str, list[str]] = field(default_factory=dict)  # under RECORD, each unit's record
    labels: list[str] = field(default_factory=list)  # from the corpus's own label column
    layout: Layout = field(default_factory=dict)


def one_line(text: str) -> str:
    """A line break inside a cell or segment becomes a space."""
    return " ".join(filter(None, map(str.strip, text.split("\n")))) if "\n" in text else text
