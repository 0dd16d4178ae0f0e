"""TSV and CSV."""

import csv
import logging
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import chain
from pathlib import Path

from data_prep.errors import InputError
from data_prep.formats.files import encoding_of
from data_prep.formats.lines import MAX_LINE_LENGTH, read_lines
from data_prep.formats.tables.choosing import Chooser, Row, take_head
from data_prep.formats.tables.grids import Record, grid_rows, header_row
from data_prep.options.reading import ReadOptions

logger = logging.getLogger(__name__)

_DELIMITERS = ",;\t|"
_DOUBLED_QUOTES = re.compile(r'(?:^|\t)"[^"\t]*(?:""[^"\t]*)+"(?:\t|$)')


def quoted_records(place: str, lines: Iterable[str], delimiter: str, remedy: str = "") -> Iterator[Record]:
    csv.field_size_limit(max(csv.field_size_limit(), MAX_LINE_LENGTH))
    written: list[str] = []

    def noted() -> Iterator[str]:
        for line in lines:
            written.append(line)
            yield line.replace("\r", " ") + "\n"

    # After a comma and a space, a quote still opens a field. In `a\t "b"` it is part of the text.
    reader = csv.reader(noted(), delimiter=delimiter, strict=True, skipinitialspace=delimiter not in "\t ")
    number = 1
    try:
        for cells in reader:
            yield number, cells, "\n".join(written)
            written.clear()
            number = reader.line_num + 1
    except csv.Error as error:
        remedy = remedy or f"Check the quotes, or give --delimiter if it is not {delimiter!r}."
        raise InputError(f"{place}, line {number}: not valid CSV ({error}). {remedy}") from None


def _plain_records(place: str, lines: Iterable[str]) -> Iterator[Record]:
    warned = False
    for number, line in enumerate(lines, 1):
        if not warned and '""' in line and _DOUBLED_QUOTES.search(line):
            warned = True
            logger.warning(
                f"{place}, line {number}: these quotes look like a spreadsheet's, but those of other lines do not, so "
                "all are kept as text. Give parts that were saved in different ways as separate files."
            )
        yield number, line.split("\t"), line


def spreadsheet_quoting(lines: Iterable[str]) -> int | None:
    """A line that shows a TSV file to be quoted as spreadsheets do it, unless any line of the file shows otherwise.

    In plain TSV a quote is a character like any other, and the first one inside a sentence settles that.
    """
    evidence, all_quoted, rows = None, True, 0
    with suppress(InputError):
        for number, cells, written in quoted_records("", lines, "\t"):
            if '"' not in written:
                all_quoted = all_quoted and not written
                continue
            rows, position = rows + 1, 0
            for cell in cells:
                quoted = written.startswith('"', position)
                position += len(cell) + 1 + quoted * (cell.count('"') + 2)
                all_quoted = all_quoted and (quoted or not any(map(str.isalpha, cell)))
                # A cell with a tab and a line break is two stray quotes that would swallow the rows between them.
                if ('"' in cell and not quoted) or ("\t" in cell and "\n" in cell):
                    return None
                if '"' in cell or "\n" in cell or ("\t" in cell and len(cells) > 1):
                    evidence = evidence or number
        return evidence or (1 if all_quoted and rows > 1 else None)
    return None


def _delimiter(place: str, head: list[str], chooser: Chooser) -> str:
    """The one under which there is a header or, failing that, under which the rows are equally wide."""
    tables: dict[str, list[list[str]]] = {delimiter: [] for delimiter in _DELIMITERS}
    for delimiter, rows in tables.items():
        with suppress(InputError):  # the head may end inside a cell
            for _, cells, _ in quoted_records(place, head, delimiter):
                rows.append(cells)
    headers = {delimiter: at for delimiter, rows in tables.items() if (at := header_row(rows, chooser)) is not None}
    if headers:
        return min(headers, key=lambda delimiter: not chooser.names_all(tables[delimiter][headers[delimiter]]))
    even = {
        delimiter: max(Counter(len(cells) for cells in rows if len(cells) > 1).values(), default=0)
        for delimiter, rows in tables.items()
    }
    best = [delimiter for delimiter, count in even.items() if count == max(even.values())]
    if len(best) > 1 and even[best[0]]:
        raise InputError(
            f"{place} has no header, and {best[0]!r} or {best[1]!r} could part its fields. Give --delimiter."
        )
    return best[0]


def delimited_rows(path: Path, kind: str, chooser: Chooser, options: ReadOptions) -> Iterator[Row]:
    place, encoding = str(path), encoding_of(path, options)
    lines, delimiter, quoted = read_lines(path, encoding), "\t", kind == "csv"
    if quoted:
        head = take_head(lines, len)
        given = "\t" if options.delimiter in ("tab", "\\t") else options.delimiter
        if head and (declared := re.fullmatch(r'"?sep=(.)"?', head[0])):  # Excel's own way to name it
            given, head[0] = given or declared[1], ""
        delimiter = given or _delimiter(place, head, chooser)
        lines = chain(head, lines)
    elif line := spreadsheet_quoting(read_lines(path, encoding)):
        logger.info(f"{place}, line {line}: the quotes are a spreadsheet's, so the file is read with CSV's quoting")
        quoted = True
    chooser.layout.update(delimiter=delimiter, quoted=quoted)
    if quoted:
        cause = f"Check the quotes, and that --delimiter is {delimiter!r}"
        return grid_rows(place, quoted_records(place, lines, delimiter), chooser, options, cause)
    return grid_rows(place, _plain_records(place, lines), chooser, options, "Look for a stray or missing tab")
