"""The options of reading a corpus's files."""

from dataclasses import dataclass
from typing import Annotated, Literal

from data_prep.errors import InputError

Format = Literal["moses", "tsv", "csv", "jsonl", "parquet", "tmx", "zip"]


@dataclass(frozen=True, kw_only=True)
class ReadOptions:
    encoding: Annotated[str, "encoding of the text files; TMX declares its own"] = "utf-8"
    format: Annotated[Format | None, "format of files whose names do not tell it"] = None
    columns: Annotated[tuple[str, ...], "source and target columns of tables: names, or numbers from 1"] = ()
    other_columns: Annotated[tuple[str, ...], "the same for tables other than --trainpref, where they differ"] = ()
    header: Annotated[bool, "the first row of a TSV or CSV is a header, though its names are not recognised"] = False
    delimiter: Annotated[str | None, "field separator of CSV files, such as ';' or tab"] = None
    skip_bad_rows: Annotated[bool, "drop and count training rows with the wrong number of fields"] = False

    def __post_init__(self) -> None:
        for flag, columns in (("--columns", self.columns), ("--other-columns", self.other_columns)):
            if len(columns) not in (0, 2):
                raise InputError(f"{flag} takes two values, the source and the target, as in {flag} 3 4.")
        if self.delimiter not in (None, "tab", "\\t") and (len(self.delimiter) != 1 or self.delimiter in '"\r\n'):
            raise InputError(
                f"--delimiter must be one character, such as ';', or the word tab, not {self.delimiter!r}."
            )
