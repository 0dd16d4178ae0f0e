"""Chosen columns of TSV, CSV, JSONL and Parquet files."""

import csv
import json
import logging
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, islice
from pathlib import Path
from typing import Any

from data_prep.errors import InputError
from data_prep.formats.lines import MAX_LINE_LENGTH, read_lines
from data_prep.options.reading import ReadOptions

logger = logging.getLogger(__name__)

Row = tuple[int, list[Any] | None]  # the line number, and the chosen cells unless the row is a skipped bad one
_HEAD_LINES = 200
# A quoted field with doubled quotes inside, or a line whose every field is quoted.
_SPREADSHEET_QUOTING = re.compile(r'(?:^|\t)"[^"\t]*(?:""[^"\t]*)+"(?:\t|$)|^"[^"]*"(?:\t"[^"]*")+$')


@dataclass(frozen=True)
class Column:
    role: str  # source, target or score
    given: str | None  # the user's choice: a name, or a number from 1
    usual_names: tuple[str, ...] = ()

    @property
    def number(self) -> int | None:
        return int(self.given) if self.given and self.given.isdecimal() else None

    @property
    def flag(self) -> str:
        return "--score-column" if self.role == "score" else "--columns (--other-columns beside --trainpref)"

    def matches(self, names: Sequence[str]) -> list[int]:
        """The positions in ``names`` that bear this column's best name."""
        if self.given in names and not self.number:
            return [position for position, name in enumerate(names) if name == self.given]
        plain = [name.strip().casefold() for name in names]
        for wanted in (self.given.casefold(),) if self.given and not self.number else self.usual_names:
            if found := [position for position, name in enumerate(plain) if name in (wanted, f"translation.{wanted}")]:
                return found
        return []


def _shown(cells: Sequence[str]) -> str:
    return ", ".join(repr(cell[:30]) for cell in cells[:20])


def _positions(path: Path, columns: Sequence[Column], names: Sequence[str], named: bool) -> list[int]:
    """``names`` is the header or, if not ``named``, the first row."""
    positions: list[int] = []
    by_name = named and any(column.matches(names) for column in columns if column.role != "score")
    for default, column in enumerate(columns):
        found = column.matches(names) if named else []
        if column.number is not None:
            found = [column.number - 1] if 1 <= column.number <= len(names) else []
        elif not column.given and not by_name and len(names) == len(columns):
            found = [default]
        if len(found) != 1:
            wanted = f"column {column.given!r}" if column.given else "column"
            raise InputError(
                f"{path} has {'more than one' if found else 'no'} {wanted} for the {column.role}. Its "
                f"{len(names)} {'columns are' if named else 'fields begin'} {_shown(names)}. Choose with {column.flag}"
                + (", or give --delimiter if the fields are not told apart." if len(names) == 1 else ".")
            )
        if found[0] in positions:
            raise InputError(
                f"{path}: column {column.given or names[found[0]]!r} is given for both the "
                f"{columns[positions.index(found[0])].role} and the {column.role}. Choose another with {column.flag}."
            )
        positions.append(found[0])
    return positions


def _records(path: Path, lines: Iterator[str], delimiter: str, quoted: bool) -> Iterator[tuple[int, list[str]]]:
    if not quoted:
        for number, line in enumerate(lines, 1):
            yield number, line.split(delimiter)
        return
    csv.field_size_limit(max(csv.field_size_limit(), MAX_LINE_LENGTH))
    reader = csv.reader((line.replace("\r", " ") + "\n" for line in lines), delimiter=delimiter, strict=True)
    number = 1
    try:
        for cells in reader:
            yield number, cells
            number = reader.line_num + 1
    except csv.Error as error:
        raise InputError(
            f"{path}, line {number}: not valid CSV ({error}). Check the quotes, or give --delimiter if it is not "
            f"{delimiter!r}."
        ) from None


def _header_line(head: list[str], delimiter: str, columns: Sequence[Column]) -> int | None:
    """The line that names the columns, if nothing but titles and blank lines precede it."""
    for number, line in enumerate(head, 1):
        cells = [cell.strip().strip('"') for cell in line.split(delimiter)]
        found = [column for column in columns if column.matches(cells)]
        filled = sum(map(bool, cells))
        # One name is enough, so that a header for other languages is refused instead of being read as a pair.
        if len(found) > 1 or (filled >= min(len(columns), 2) and any(not column.number for column in found)):
            return number
        if filled > 1 and not line.startswith("#"):
            break
    return None


def _delimited_rows(path: Path, quoted: bool, columns: Sequence[Column], options: ReadOptions) -> Iterator[Row]:
    lines = read_lines(path, options.encoding)
    head = list(islice(lines, _HEAD_LINES))
    given = "\t" if options.delimiter in ("tab", "\\t") else options.delimiter
    candidates = (given or ",;\t") if quoted else "\t"
    headers = ((delimiter, _header_line(head, delimiter, columns)) for delimiter in candidates)
    delimiter, header_line = next((found for found in headers if found[1]), (candidates[0], None))
    if not quoted and (line := next((n for n, text in enumerate(head, 1) if _SPREADSHEET_QUOTING.search(text)), 0)):
        logger.warning(
            f"{path}, line {line}: quotes in TSV are kept as text, but these look like a spreadsheet's quoting. "
            "If so, save it as CSV, or name it .csv and give --delimiter tab."
        )
    records = _records(path, chain(head, lines), delimiter, quoted)
    leading = []
    for number, first in records:
        leading.append((number, first))
        if number >= (header_line or 0) and "".join(first).strip():
            break
    else:
        return
    named = bool(header_line or options.header)
    positions, width, first_line = _positions(path, columns, first, named), len(first), number
    if not named and len(columns) > 1 and not columns[0].given:
        logger.info(f"{path} has no known header, so its first pair is {_shown(first[:2])}; see --header and --columns")
    for number, cells in records if named else chain(leading, records):
        if len(cells) == width:
            yield number, [cells[position] for position in positions]
        elif not "".join(cells).strip():
            yield number, [""] * len(positions)
        elif options.skip_bad_rows:
            yield number, None
        else:
            cause = (
                f"Check the quotes, and that --delimiter is {delimiter!r}"
                if quoted
                else "Look for a stray or missing tab"
            )
            raise InputError(
                f"{path}, line {number}: {len(cells)} fields, but line {first_line} has {width}. {cause}; "
                "--skip-bad-rows drops such training rows."
            )


def _leaves(value: Any, prefix: str = "") -> dict[str, Any]:
    """Nested values by dotted key, such as ``translation.de`` or ``LanguageIDFilter.0``."""
    leaves = {}
    for key, inner in value.items() if isinstance(value, dict) else enumerate(value):
        if isinstance(inner, dict | list):
            leaves.update(_leaves(inner, f"{prefix}{key}."))
        else:
            leaves[f"{prefix}{key}"] = inner
    return leaves


def _keys(path: Path, columns: Sequence[Column], names: list[str]) -> list[str]:
    """Keys have no order that would tell the source from the target, so they are found by name or not at all."""
    for column in columns:
        if not column.given and not column.matches(names):
            raise InputError(
                f"{path} has no key for the {column.role} among {_shown(names)}. Choose with {column.flag}."
            )
    return [names[position] for position in _positions(path, columns, names, True)]


def _jsonl_rows(path: Path, columns: Sequence[Column], options: ReadOptions) -> Iterator[Row]:
    keys = None
    for number, line in enumerate(read_lines(path, options.encoding), 1):
        if not line.strip():
            yield number, [""] * len(columns)
            continue
        try:
            record = json.loads(line, strict=False)
            if not isinstance(record, dict):
                raise ValueError("another kind of value")
            leaves = _leaves(record)
            if "\\ud" in line or "\\uD" in line:
                json.dumps(leaves, ensure_ascii=False).encode()  # half a surrogate pair is not text
        except (ValueError, RecursionError) as error:
            if options.skip_bad_rows:
                yield number, None
                continue
            raise InputError(
                f"{path}, line {number}: expected one whole JSON object on each line ({error}). "
                "`jq -c '.[]'` turns a JSON array into such lines."
            ) from None
        keys = keys or _keys(path, columns, list(leaves))
        if missing := [key for key in keys if key not in leaves]:
            if not options.skip_bad_rows:
                raise InputError(f"{path}, line {number}: no {missing[0]!r}. --skip-bad-rows drops such training rows.")
            yield number, None
        else:
            yield number, [leaves[key] for key in keys]


def _parquet_rows(path: Path, columns: Sequence[Column]) -> Iterator[Row]:
    import pyarrow as pa
    from pyarrow.parquet import ParquetFile

    def flat(table: pa.Table) -> pa.Table:
        return flat(table.flatten()) if any(map(pa.types.is_struct, table.schema.types)) else table

    try:
        with ParquetFile(path) as file:
            keys = _keys(path, columns, flat(file.schema_arrow.empty_table()).column_names)
            tables = (flat(pa.Table.from_batches([batch])) for batch in file.iter_batches(columns=keys))
            rows = chain.from_iterable(zip(*(table[key].to_pylist() for key in keys), strict=True) for table in tables)
            yield from enumerate(map(list, rows), 1)
    except pa.ArrowException as error:
        raise InputError(f"{path} is not a whole Parquet file ({error}). Copy or download it again.") from None


def read_rows(path: Path, kind: str, columns: Sequence[Column], options: ReadOptions) -> Iterator[Row]:
    if kind == "parquet":
        return _parquet_rows(path, columns)
    if kind == "jsonl":
        return _jsonl_rows(path, columns, options)
    return _delimited_rows(path, kind == "csv", columns, options)
