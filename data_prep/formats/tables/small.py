"""Tables that are read whole, such as lexicons, labels and scores, however a spreadsheet saved them."""

import math
import re
import unicodedata
from collections.abc import Callable
from itertools import chain
from pathlib import Path

from data_prep.formats.lines import read_text, split_lines
from data_prep.formats.tables.delimited import quoted_records, spreadsheet_quoting

Rows = list[tuple[int, list[str]]]  # each with its line number
_DELIMITERS, _MOST_TITLE_ROWS = "\t;,|", 20


def column_name(cell: str) -> str:
    return cell.strip(' "').lower()


def read_table(path: Path, encoding: str, is_header: Callable[[list[str]], bool], usual: str = "") -> tuple[Rows, str]:
    """The filled rows, from the header on if there is one, and the delimiter. Cells are stripped, and in NFC.

    ``is_header`` is given a row's ``column_name``s. Without a header, the delimiter is the ``usual`` one, or else the
    first line's. Between tabs, quotes are ordinary characters unless a spreadsheet plainly wrote them.
    """
    text = unicodedata.normalize("NFC", "".join(read_text(path, encoding)))
    lines = list(chain.from_iterable(split_lines([text], str(path))))
    if lines and re.fullmatch(r'"?sep=."?', lines[0]):  # Excel's own way to name the delimiter
        lines[0] = ""
    headers = (
        (number, mark)
        for number, line in enumerate(lines[:_MOST_TITLE_ROWS])
        for mark in _DELIMITERS
        if mark in line and is_header(list(map(column_name, line.split(mark))))
    )
    first = next((line for line in lines if line.strip()), "")
    commonest = "\t" if "\t" in first else max(_DELIMITERS, key=first.count)
    start, delimiter = next(headers, (0, usual or commonest))
    lines[:start] = [""] * start
    if delimiter == "\t" and not spreadsheet_quoting(lines):
        records = [(number, line.split("\t")) for number, line in enumerate(lines, 1)]
    else:
        records = [
            (number, cells) for number, cells, _ in quoted_records(str(path), lines, delimiter, "Check the quotes.")
        ]
    rows = [(number, [cell.strip() for cell in cells]) for number, cells in records if "".join(cells).strip()]
    if rows and is_header(list(map(column_name, header := rows[0][1]))):
        rows[1:] = [row for row in rows[1:] if row[1] != header]  # files were joined
    width = max((1 + place for _, cells in rows for place, cell in enumerate(cells) if cell), default=0)
    return [(number, cells[:width]) for number, cells in rows], delimiter


def read_number(cell: str, delimiter: str) -> float | None:
    """A finite number. Where no comma parts the cells, one may be the decimal mark."""
    try:
        value = float((cell if delimiter == "," else cell.replace(",", ".")).replace("\u2212", "-"))
    except ValueError:
        return None
    return value if math.isfinite(value) else None
