"""The chosen columns of any table."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from data_prep.errors import InputError
from data_prep.formats.blocks import MALFORMED, OTHER_LANGUAGES, Unit, one_line
from data_prep.formats.tables.choosing import Chooser, Row
from data_prep.formats.tables.delimited import delimited_rows
from data_prep.formats.tables.keyed import json_rows, parquet_rows
from data_prep.languages import direction
from data_prep.options.reading import ReadOptions

TABLE_FORMATS = ("tsv", "csv", "jsonl", "parquet", "xlsx")


def read_rows(path: Path, kind: str, chooser: Chooser, options: ReadOptions) -> Iterator[Row]:
    chooser.layout["format"] = kind
    if kind == "xlsx":
        from data_prep.formats.tables.workbooks import workbook_rows

        return workbook_rows(path, chooser, options)
    if kind == "parquet":
        return parquet_rows(path, chooser, options)
    if kind == "jsonl":
        return json_rows(path, chooser, options)
    return delimited_rows(path, kind, chooser, options)


def cell_text(cell: Any, path: Path, line: int) -> str:
    if isinstance(cell, str):
        return one_line(cell)
    if cell is None or cell != cell:  # pandas writes NaN for an empty cell
        return ""
    if isinstance(cell, int | float):
        return str(cell)
    raise InputError(f"{path}, row {line}: expected text, but found {type(cell).__name__}. Choose with --columns.")


def table_units(path: Path, kind: str, chooser: Chooser, options: ReadOptions) -> Iterator[Unit]:
    assert chooser.languages
    wanted = len(chooser.columns)
    for line, cells, record in read_rows(path, kind, chooser, options):
        if cells is None:
            yield Unit(line, "", "", record, MALFORMED, ("",) * (wanted - 2))
            continue
        source, target, skipped = cell_text(cells[0], path, line), cell_text(cells[1], path, line), None
        if len(cells) > wanted:
            way = direction((str(cells[-2] or "").strip(), str(cells[-1] or "").strip()), chooser.languages)
            source, target = (target, source) if way < 0 else (source, target)
            skipped = None if way else OTHER_LANGUAGES
        yield Unit(line, source, target, record, skipped, tuple(cells[2:wanted]))
