"""A table that prints in a terminal and stands in a page."""

import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import ClassVar

_NUMBER = re.compile(r"[-+<>]? ?\d[\d.,]*(?:[ %×].{0,24})?")


@dataclass(frozen=True)
class Table:
    """Cells are shown as ``str`` gives them, so format numbers first. ``str(table)`` is the terminal's version."""

    header: Sequence[str]
    rows: Sequence[Sequence[object]]
    highlight: Collection[int] = ()  # indices of rows that a page sets in bold
    kind: ClassVar[str] = "table"

    @property
    def cells(self) -> list[list[str]]:
        return [["–" if cell is None else str(cell) for cell in row] for row in self.rows]

    @property
    def numeric(self) -> list[bool]:
        """Which columns hold mostly numbers, and so align to the right."""
        columns = [[row[index] for row in self.cells if row[index] != "–"] for index in range(len(self.header))]
        return [2 * sum(bool(_NUMBER.fullmatch(cell)) for cell in column) >= len(column) for column in columns]

    def __str__(self) -> str:
        lines = [list(self.header), *self.cells]
        widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
        lines.insert(1, ["-" * width for width in widths])
        formats = [f"{'>' if right else '<'}{width}" for right, width in zip(self.numeric, widths, strict=True)]
        return "\n".join("  ".join(map(format, line, formats)).rstrip() for line in lines)
