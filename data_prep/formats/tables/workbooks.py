"""Excel workbooks."""

import datetime
import json
import logging
import warnings
import zipfile
import zlib
from collections.abc import Iterator
from itertools import chain
from pathlib import Path
from typing import Any

from openpyxl import load_workbook
from openpyxl.utils.escape import unescape

from data_prep.errors import InputError
from data_prep.formats.pipes import copy_of
from data_prep.formats.tables.choosing import Chooser, Row, shown, take_head
from data_prep.formats.tables.grids import Record, grid_rows, header_row
from data_prep.options.reading import ReadOptions

logger = logging.getLogger(__name__)

MAX_UNPACKED_BYTES = 250_000_000  # a workbook's text is held whole


def _text(cell: Any) -> str:
    value = cell.value
    if value is None or cell.data_type == "e":  # such as #N/A
        return ""
    if isinstance(value, str):
        # Excel writes control characters as _x000D_. Half of a surrogate pair would not be text.
        return unescape(value).encode("utf-16", "surrogatepass").decode("utf-16", "replace") if "_x" in value else value
    if isinstance(value, datetime.datetime) and value.time() == datetime.time():
        return value.date().isoformat()
    return f"{value:.15g}" if isinstance(value, float) else str(value)


def _records(sheet: Any) -> Iterator[Record]:
    """Rows without the empty cells at their ends. A run of empty rows counts as one, and as none at the end."""
    sheet.reset_dimensions()  # some programs state them wrongly
    blank = None
    for number, row in enumerate(sheet.iter_rows(), 1):
        cells = [_text(cell) for cell in row]
        while cells and not cells[-1].strip():
            cells.pop()
        if cells:
            if blank:
                yield blank, [], ""
            yield number, cells, "\t".join(cells)
        blank = None if cells else blank or number


def _sheet_rows(place: str, sheet: Any, chooser: Chooser, options: ReadOptions, keys: list[str]) -> Iterator[Row]:
    """``keys`` are what records call the two sides; the first sheet sets them."""
    records = _records(sheet)
    head = take_head(records, lambda record: len(record[2]))
    width, latest = max((len(cells) for _, cells, _ in head), default=0), {}

    def even() -> Iterator[Record]:
        for line, cells, written in chain(head, records):
            latest[line] = cells
            yield line, cells[:width] + [""] * (width - len(cells)), written

    for line, chosen, _ in grid_rows(place, even(), chooser, options, ""):
        cells, names = latest.pop(line), chooser.layout.get("names") or []
        record = {}
        for column, cell in enumerate(cells + [""] * (width - len(cells))):
            name = names[column].strip() if column < len(names) else ""
            record[name if name and name not in record else f"column {column + 1}"] = cell
        if cells and chooser.languages:
            own = [list(record)[side] for side in chooser.layout["sides"]]
            keys[:] = keys or own
            record = {keys[own.index(name)] if name in own else name: cell for name, cell in record.items()}
        if cells:
            yield line, chosen, json.dumps(record, ensure_ascii=False)


def _chosen_sheets(path: Path, sheets: list[Any], chooser: Chooser, options: ReadOptions) -> list[Any]:
    titles = [sheet.title for sheet in sheets]
    if options.sheet in titles:
        return [sheets[titles.index(options.sheet)]]
    if options.sheet and len(sheets) > 1:
        raise InputError(f"{path} has no --sheet {options.sheet!r}. It has {shown(titles)}.")
    heads = {
        sheet: [cells for _, cells, _ in head]
        for sheet in sheets
        if sheet.sheet_state == "visible" and (head := take_head(_records(sheet), lambda record: len(record[2])))
    }
    headers = {sheet: head[at] for sheet, head in heads.items() if (at := header_row(head, chooser)) is not None}
    tables = [sheet for sheet, head in heads.items() if max(map(len, head)) >= len(chooser.columns)]
    chosen = [sheet for sheet, header in headers.items() if chooser.names_all(header)]
    if not chosen and len(tables) > 1:
        raise InputError(f"No sheet of {path} has a header that names the sides. Give --sheet: {shown(titles)}.")
    chosen = chosen or tables or list(heads)
    if left := [sheet.title for sheet in tables if sheet not in chosen]:
        logger.warning(f"{path}: no header names the sides in {shown(left)}, so that is left out. See --sheet.")
    return chosen


def workbook_rows(path: Path, chooser: Chooser, options: ReadOptions) -> Iterator[Row]:
    try:
        with copy_of(path).open("rb") as file:
            with zipfile.ZipFile(file) as archive:
                size = sum(part.file_size for part in archive.infolist() if part.filename.endswith((".xml", ".rels")))
            if size > MAX_UNPACKED_BYTES:
                raise InputError(f"{path} unpacks to over {MAX_UNPACKED_BYTES // 10**6} MB. Save it as CSV.")
            warnings.filterwarnings("ignore", module="openpyxl")  # about styles and other things that it leaves out
            workbook = load_workbook(file, read_only=True, data_only=True, keep_links=False)
            keys: list[str] = []
            phrases: dict[str, list[str]] = {}
            for sheet in _chosen_sheets(path, workbook.worksheets, chooser, options):
                place = f"{path}, sheet {sheet.title!r}"
                for count, row in enumerate(_sheet_rows(place, sheet, chooser, options, keys)):
                    if not count and keys:
                        phrases.setdefault(chooser.layout["columns"], []).append(f'"{sheet.title}"')
                        said = (f"{phrase} of {', '.join(titles)}" for phrase, titles in phrases.items())
                        chooser.layout.update(columns="; ".join(said), keys=keys)
                    yield row
    except InputError:
        raise
    except (zipfile.BadZipFile, zlib.error, SyntaxError, LookupError, ValueError, TypeError, OSError) as error:
        raise InputError(
            f"{path} cannot be read as a workbook ({error}). Save it as .xlsx, without a password."
        ) from None
