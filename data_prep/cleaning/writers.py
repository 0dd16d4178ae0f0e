"""Writes pairs in each format. Where that is the input's own, a row goes out as it came in."""

import csv
import json
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Any

from xopen import xopen

from data_prep.cleaning.rows import Row
from data_prep.errors import InputError
from data_prep.formats.blocks import Layout

Noted = Iterable[tuple[Row, Sequence[str]]]  # each row with the values of the columns that are added to it
_NOT_IN_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")
_SHEET_ROWS, _CELL_CHARACTERS = 1_048_575, 32_767


@dataclass(frozen=True)
class Shape:
    languages: tuple[str, str]
    layouts: list[Layout]  # of the inputs
    notes: Sequence[str]  # the names of the added columns
    others: Callable[[], list[str]]  # the names of the inputs' further columns, which take a pass to find


def one_field(text: str) -> str:
    """Other tools would take a tab for a new field and a CR for a new line."""
    return text.replace("\t", " ").replace("\r", " ").replace("\n", " ")


def _opened(path: Path) -> IO[str]:
    return xopen(path, "wt", threads=0, encoding="utf-8", newline="")


def write_aligned(paths: Sequence[Path], rows: Noted, shape: Shape) -> None:
    """A file for each side and, if there are notes, a third."""
    with ExitStack() as stack:
        streams = [stack.enter_context(_opened(path)) for path in paths]
        for row, notes in rows:
            for stream, line in zip(
                streams, (one_field(row.source), one_field(row.target), "\t".join(notes)), strict=False
            ):
                stream.write(line + "\n")


def _table(rows: Noted, shape: Shape, always_header: bool) -> Iterator[list[str]]:
    names = shape.others()
    if names or shape.notes or always_header:
        yield [*shape.languages, *names, *shape.notes]
    for row, notes in rows:
        others = row.others() if names else {}
        values = (others.get(name) for name in names)
        yield [row.source, row.target, *("" if value is None else str(value) for value in values), *notes]


def _write_delimited(kind: str, path: Path, rows: Noted, shape: Shape) -> None:
    keys = ("format", "delimiter", "quoted", "header", "sides", "width")
    layout = shape.layouts[0]
    own = layout.get("format") == kind and all(other.get(k) == layout[k] for other in shape.layouts for k in keys)
    delimiter, quoted = (
        (layout["delimiter"], layout["quoted"]) if own else ("," if kind == "csv" else "\t", kind == "csv")
    )
    with _opened(path) as stream:
        quoting = csv.writer(stream, delimiter=delimiter, lineterminator="\n")

        def write(cells: Sequence[str]) -> None:
            quoting.writerow(cells) if quoted else stream.write("\t".join(map(one_field, cells)) + "\n")

        if not own:
            for cells in _table(rows, shape, always_header=quoted):
                write(cells)
            return
        if layout["header"]:
            stream.write(delimiter.join([layout["header"], *shape.notes]) + "\n")
        for row, notes in rows:
            if notes or not row.record:
                write([*row.cells(), *notes])
            else:
                stream.write(row.record.replace("\r", " ") + "\n")


def _write_jsonl(path: Path, rows: Noted, shape: Shape) -> None:
    own = all(layout.get("format") in ("jsonl", "parquet") for layout in shape.layouts)
    own = own and len({str([layout["names"][side] for side in layout["sides"]]) for layout in shape.layouts}) == 1

    def line(row: Row, notes: dict[str, str]) -> str:
        if own and row.record and not notes:
            return row.record
        with suppress(ValueError, RecursionError):  # a row that --skip-bad-rows dropped
            if own and isinstance(value := json.loads(row.record, strict=False), dict):
                return json.dumps(value | notes, ensure_ascii=False).encode(errors="backslashreplace").decode()
        sides = dict(zip(shape.languages, row, strict=False))
        return json.dumps(sides | row.others() | sides | notes, ensure_ascii=False)

    with _opened(path) as stream:
        stream.writelines(line(row, dict(zip(shape.notes, notes, strict=True))) + "\n" for row, notes in rows)


def _write_tmx(path: Path, rows: Noted, shape: Shape) -> None:
    from lxml import etree

    from data_prep.formats.localisation.markup import XML_LANG

    def add(parent: Any, tag: str, text: object, **attributes: str) -> Any:
        namespace = parent.tag[: parent.tag.find("}") + 1]
        child = etree.SubElement(parent, namespace + tag, {k: _NOT_IN_XML.sub(" ", v) for k, v in attributes.items()})
        child.text = _NOT_IN_XML.sub(" ", str(text))
        return child

    def unit(row: Row, notes: Sequence[str]) -> str:
        own = row.layout.get("format") == "tmx" and row.record
        if own and not notes:
            return row.record
        element = etree.fromstring(row.record) if own else etree.Element("tu")
        properties = ({} if own else row.others()) | dict(zip(shape.notes, notes, strict=True))
        filled = [(name, value) for name, value in properties.items() if value not in (None, "")]
        for place, (name, value) in enumerate(filled):
            element.insert(place, add(element, "prop", value, type=f"x-{name}"))
        for language, text in () if own else zip(languages, row, strict=False):
            add(add(element, "tuv", "", **{XML_LANG: language}), "seg", text)
        return etree.tostring(element, encoding="unicode")

    languages = [language.replace("_", "-") for language in shape.languages]
    header = shape.layouts[0].get("format") == "tmx" and shape.layouts[0].get("header")
    header = header or (
        '<header creationtool="nmt-curriculum" creationtoolversion="1" segtype="sentence" o-tmf="none" adminlang="en" '
        f'srclang="{languages[0]}" datatype="plaintext"/>'
    )
    with _opened(path) as stream:
        stream.write(f'<?xml version="1.0" encoding="UTF-8"?>\n<tmx version="1.4">\n{header}\n<body>\n')
        stream.writelines(unit(*noted) + "\n" for noted in rows)
        stream.write("</body>\n</tmx>\n")


def _write_xlsx(path: Path, rows: Noted, shape: Shape) -> None:
    from openpyxl import Workbook
    from openpyxl.cell import WriteOnlyCell

    def cell(text: str) -> Any:
        made = WriteOnlyCell(sheet, _NOT_IN_XML.sub(" ", text))
        made.data_type = "s"  # or a sentence that begins with = would be a formula
        return made

    book = Workbook(write_only=True)
    sheet = book.create_sheet()
    for number, cells in enumerate(_table(rows, shape, always_header=True)):
        if number > _SHEET_ROWS or max(map(len, cells)) > _CELL_CHARACTERS:
            sheet.close()
            raise InputError(
                f"A sheet holds {_SHEET_ROWS:,} pairs, and a cell {_CELL_CHARACTERS:,} characters. Write .tsv instead."
            )
        sheet.append(list(map(cell, cells)))
    book.save(path)


WRITERS: dict[str, Callable[[Path, Noted, Shape], None]] = {
    "tsv": lambda *given: _write_delimited("tsv", *given),
    "csv": lambda *given: _write_delimited("csv", *given),
    "jsonl": _write_jsonl,
    "tmx": _write_tmx,
    "xlsx": _write_xlsx,
}
