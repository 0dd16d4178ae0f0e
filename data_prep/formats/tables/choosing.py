"""Which columns of a table hold the source, the target and whatever else is wanted. What is ambiguous is refused."""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any, TypeVar

from data_prep.errors import InputError
from data_prep.formats.blocks import Layout
from data_prep.formats.tables import names as naming
from data_prep.languages import parse_language

T = TypeVar("T")
Row = tuple[int, list[Any] | None, str]  # the line, the chosen cells unless it is a skipped bad row, and its record
_HEAD_ROWS, _HEAD_CHARACTERS = 200, 2_000_000
_MOST_COLUMNS = 1000
_NUMBER = re.compile(r"[-+]?[\d.,]+(e[-+]?\d+)?", re.I)


def take_head(rows: Iterator[T], length: Callable[[T], int]) -> list[T]:
    """The first rows, by which a table is judged."""
    head, characters = [], 0
    for row in rows:
        head.append(row)
        if len(head) == _HEAD_ROWS or (characters := characters + length(row)) > _HEAD_CHARACTERS:
            break
    return head


def shown(cells: Sequence[str]) -> str:
    return ", ".join(repr(cell[:30]) for cell in cells[:20])


@dataclass(frozen=True)
class Column:
    role: str  # source, target, score or label
    given: str | None  # the user's choice: a name, or a number from 1

    @property
    def number(self) -> int | None:
        return int(self.given) if self.given and self.given.isdecimal() else None

    @property
    def flag(self) -> str:
        is_side = self.role in ("source", "target")
        return "--columns (--other-columns beside --trainpref)" if is_side else f"--{self.role}-column"

    def named_in(self, names: Sequence[str]) -> list[int]:
        if not self.given or self.number is not None:
            return []
        wanted = (self.given.casefold(), f"translation.{self.given.casefold()}")
        exact = [place for place, name in enumerate(names) if name == self.given]
        return exact or [place for place, name in enumerate(names) if name.strip().casefold() in wanted]


def _is_numeric(values: Sequence[str]) -> bool:
    return bool(values) and all(map(_NUMBER.fullmatch, values))


def _is_prose(values: Sequence[str]) -> bool:
    """As against numbers, codes, addresses and the names of a few collections."""
    wordy = sum(" " in value or not value.isascii() for value in values)
    return wordy > len(values) / 2 and (len(values) < 3 or len(set(values)) > max(1, len(values) / 20))


@dataclass
class Chooser:
    """``columns`` begin with the two sides if there are ``languages``. A choice is described in ``layout``."""

    columns: Sequence[Column]
    languages: tuple[str, str] | None = None
    layout: Layout = field(default_factory=dict)

    def names_all(self, cells: Sequence[str]) -> bool:
        if self.languages and naming.names_both_sides(cells[:_MOST_COLUMNS], self.languages):
            return True
        return all(column.named_in(cells) for column in self.columns[:2])

    def is_header(self, cells: Sequence[str]) -> bool:
        """One name is enough, so that a header for other languages is refused instead of being read as a pair."""
        if self.names_all(cells):
            return True
        if sum(bool(cell.strip()) for cell in cells) < 2:
            return False
        if any(column.named_in(cells) for column in self.columns):
            return True
        unchosen = self.languages is not None and not self.columns[0].given
        return unchosen and naming.looks_like_header(cells[:_MOST_COLUMNS], self.languages or ("", ""))

    def _language_columns(self, names: Sequence[str], values: list[list[str]]) -> list[int]:
        """The two columns that give the languages of each row's source and target, if the table has them."""
        found = {
            side: place
            for place, name in sorted(enumerate(names), key=lambda entry: "lang" in entry[1].casefold())
            if (side := naming.language_side(name)) is not None
            and sum(parse_language(value) is not None for value in values[place]) > 0.9 * len(values[place])
            and (len(set(values[place])) < len(values[place]) or max(map(len, values[place])) <= 8)
        }
        return [found[0], found[1]] if len(found) == 2 and len(names) >= 4 else []

    def _sides(self, names: Sequence[str], values: list[list[str]], spoken: list[int]) -> list[list[int]]:
        """The columns that could be each side, going by their names and then by their contents."""
        assert self.languages
        usable = ["" if place in spoken else name for place, name in enumerate(names)]
        sides = []
        for found in naming.side_columns(usable, self.languages):
            sides.append([place for place in found if _is_prose(values[place])] or found)
        if len(sides[0]) == len(sides[1]) == 1:
            spare = [place for place in range(len(names)) if [place] not in sides and _is_prose(values[place])]
            for own, (other,) in (sides, sides[::-1]):
                # "source" often says where a pair came from, and "No" counts the rows.
                name = names[own[0]].strip().casefold()
                doubtful = name in naming.COUNTERS or (name == "source" and names[other].casefold() != "target")
                if doubtful and _is_prose(values[other]) and not _is_prose(values[own[0]]):
                    own[:] = [] if _is_numeric(values[own[0]]) else own + spare
                    break
        return sides

    def choose(
        self, place: str, names: Sequence[str] | None, sample: Sequence[Sequence[Any]], by_position: bool
    ) -> list[int]:
        """The position of each column, followed by those of the two language columns where a table has them.

        ``names`` is the header, if there is one, and ``sample`` the first rows.
        ``by_position`` allows two columns whose names say nothing to be the source and then the target.
        """
        shown_as = [str(cell) for cell in sample[0]] if names is None else names
        width = len(shown_as)
        if width > _MOST_COLUMNS:
            raise InputError(f"{place} has {width:,} columns, over the limit of {_MOST_COLUMNS:,}. Keep fewer.")
        values = [
            [text for row in sample if row[column] is not None and (text := str(row[column])[:200].strip())]
            for column in range(width)
        ]
        found = [
            column.named_in(names or ())
            if column.number is None
            else [column.number - 1][: 1 <= column.number <= width]
            for column in self.columns
        ]
        spoken: list[int] = []
        if self.languages and not self.columns[0].given:
            if names is not None:
                spoken = self._language_columns(names, values)
                found[:2] = self._sides(names, values, spoken)
            taken = [place for places in found[2:] for place in places]
            free = [place for place in range(width) if place not in taken]
            if len(free) > 2:
                free = [place for place in free if values[place] and not _is_numeric(values[place])]
            says_nothing = not any(found[:2]) and not any(map(naming.names_language, names or ()))
            if by_position := by_position and says_nothing and len(free) == 2:
                found[:2] = [free[0]], [free[1]]
        else:
            by_position = False
        positions = self._single(place, found, shown_as, "columns are" if names is not None else "fields begin")
        if not self.languages:
            return positions
        named_by_language = names and any(naming.names_language(names[side]) for side in positions[:2])
        if named_by_language or not all(map(parse_language, self.languages)):
            spoken = []
        source, target = (str(side + 1) if names is None else f'"{names[side].strip()[:40]}"' for side in positions[:2])
        phrase = f"columns {source} and {target}" + ", by position" * by_position
        if names and spoken:
            phrase += f', in the languages that "{names[spoken[0]]}" and "{names[spoken[1]]}" give'
        self.layout.update(columns=phrase, names=names and list(names), sides=positions[:2], width=width)
        return positions + spoken

    def _single(self, place: str, found: list[list[int]], names: Sequence[str], listing: str) -> list[int]:
        positions: list[int] = []
        for column, places in zip(self.columns, found, strict=True):
            if len(places) != 1:
                wanted = f"column {column.given!r}" if column.given else "column"
                among = f": {shown([names[place] for place in places])}" if places else ""
                raise InputError(
                    f"{place} has {'more than one' if places else 'no'} {wanted} for the {column.role}{among}. Its "
                    f"{len(names)} {listing} {shown(names)}. Choose with {column.flag}"
                    + (", or give --delimiter if the fields are not told apart." if len(names) == 1 else ".")
                )
            if places[0] in positions:
                raise InputError(
                    f"{place}: column {column.given or names[places[0]]!r} is given for both the "
                    f"{self.columns[positions.index(places[0])].role} and the {column.role}. "
                    f"Choose another with {column.flag}."
                )
            positions.append(places[0])
        return positions
