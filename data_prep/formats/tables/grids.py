"""Rows of cells under a header that may or may not be there, as in TSV, CSV and the sheets of a workbook."""

from collections.abc import Iterator, Sequence
from itertools import chain

from data_prep.errors import InputError
from data_prep.formats.tables.choosing import Chooser, Row, take_head
from data_prep.options.reading import ReadOptions

Record = tuple[int, list[str], str]  # the line, its cells, and its text as written
_MOST_TITLE_ROWS = 20


def _is_blank(cells: Sequence[str]) -> bool:
    return not "".join(cells).strip()


def header_row(head: Sequence[Sequence[str]], chooser: Chooser) -> int | None:
    """The row that names the columns, if only titles, comments and notes that a blank row ends are above it."""
    only_titles = True
    for number, cells in enumerate(head[:_MOST_TITLE_ROWS]):
        if only_titles and chooser.is_header(cells):
            return number
        if number and _is_blank(head[number - 1]) and chooser.names_all(cells):
            return number
        if sum(bool(cell.strip()) for cell in cells) > 1 and not cells[0].startswith("#"):
            only_titles = False
    return None


def grid_rows(
    place: str, records: Iterator[Record], chooser: Chooser, options: ReadOptions, cause: str
) -> Iterator[Row]:
    """``cause`` says what to look for in a row with the wrong number of fields."""
    while True:
        if not (head := take_head(records, lambda record: len(record[2]))):
            return
        if filled := [number for number, (_, cells, _) in enumerate(head) if not _is_blank(cells)]:
            break
        yield from ((line, [""] * len(chooser.columns), "") for line, _, _ in head)
    header_at = header_row([cells for _, cells, _ in head], chooser)
    header_at = filled[0] if header_at is None and options.header else header_at
    first_line, first, written = head[filled[0] if header_at is None else header_at]
    header, head = (None, head) if header_at is None else (first, head[header_at + 1 :])
    width = len(first)
    sample = [cells for _, cells, _ in head if not _is_blank(cells)]
    sample = [cells[:width] + [""] * (width - len(cells)) for cells in sample]
    positions = chooser.choose(place, header, sample, by_position=header is None or options.header)
    chooser.layout["header"] = header and written
    # Empty fields at the end of a row may be there or not.
    used = 1 + max(*positions, *(column for cells in (first, *sample) for column in range(width) if cells[column]))
    for line, cells, written in chain(head, records):
        if cells == header:  # files were joined
            yield line, None, written
        elif len(cells) == width or (len(cells) >= used and _is_blank(cells[used:])):
            yield line, [cells[position] for position in positions], written
        elif _is_blank(cells):
            yield line, [""] * len(positions), ""
        elif options.skip_bad_rows:
            yield line, None, written
        else:
            raise InputError(
                f"{place}, line {line}: {len(cells)} fields, but line {first_line} has {width}. {cause}; "
                "--skip-bad-rows drops such training rows."
            )
