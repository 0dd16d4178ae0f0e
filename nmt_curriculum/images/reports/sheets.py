"""CSV files that a spreadsheet can open without running a name as a formula."""

import csv
import io
from collections.abc import Iterable, Sequence


def file_cell(path: str) -> str:
    """Still the path of the same file."""
    return path if path[0].isalnum() else f"./{path}"


def text_cell(text: str) -> str:
    return f"'{text}" if text.lstrip().startswith(("=", "+", "-", "@")) or text[:1].isspace() else text


def csv_text(header: Sequence[str], rows: Iterable[Sequence[object]], marked: bool = False) -> str:
    """``marked`` puts a byte order mark before text beyond ASCII, which Excel would otherwise garble."""
    text = io.StringIO()
    # Where the list separator is a semicolon, a spreadsheet would begin a cell at one that stands outside quotes.
    csv.writer(text, lineterminator="\n").writerow(header)
    csv.writer(text, lineterminator="\n", quoting=csv.QUOTE_NONNUMERIC).writerows(rows)
    written = text.getvalue().encode(errors="backslashreplace").decode()  # a file's name need not be text
    return "\ufeff" * (marked and not written.isascii()) + written
