"""The options of reading a corpus's files."""

from dataclasses import dataclass
from typing import Annotated, Literal

from data_prep.errors import InputError
from data_prep.runtime.checks import Checked

Format = Literal["moses", "tsv", "csv", "jsonl", "parquet", "xlsx", "tmx", "xliff", "po", "zip"]


@dataclass(frozen=True, kw_only=True)
class ReadOptions(Checked):
    encoding: Annotated[str, "encoding of all text files that have no byte order mark and declare none"] = "utf-8"
    encoding_of: Annotated[tuple[str, ...], "the encoding of single files, each as FILE=ENCODING"] = ()
    format: Annotated[Format | None, "format of files whose names do not tell it"] = None
    columns: Annotated[tuple[str, ...], "source and target columns of tables: names, or numbers from 1"] = ()
    other_columns: Annotated[tuple[str, ...], "the same for tables other than --trainpref, where they differ"] = ()
    header: Annotated[bool, "the first row of a table is a header, though its names are not recognised"] = False
    delimiter: Annotated[str | None, "field separator of CSV files, such as ';' or tab"] = None
    sheet: Annotated[str | None, "the sheet to read of a workbook (default: each that names the two sides)"] = None
    skip_bad_rows: Annotated[bool, "drop and count training rows with the wrong number of fields"] = False

    def __post_init__(self) -> None:
        super().__post_init__()
        for flag, columns in (("--columns", self.columns), ("--other-columns", self.other_columns)):
            if len(columns) not in (0, 2):
                raise InputError(f"{flag} takes two values, the source and the target, as in {flag} 3 4.")
        if self.delimiter not in (None, "tab", "\\t") and (len(self.delimiter) != 1 or self.delimiter in '"\r\n'):
            raise InputError(
                f"--delimiter must be one character, such as ';', or the word tab, not {self.delimiter!r}."
            )
        for entry in self.encoding_of:
            if not all(entry.rpartition("=")):
                raise InputError(f"--encoding-of takes FILE=ENCODING, as in old.csv=cp1252, not {entry!r}.")
