"""Records whose values have keys: JSON lines, JSON arrays and Parquet."""

import json
import re
from collections.abc import Iterable, Iterator
from itertools import chain
from pathlib import Path
from typing import Any

from data_prep.errors import InputError
from data_prep.formats.files import encoding_of
from data_prep.formats.lines import MAX_LINE_LENGTH, read_opening, read_text, split_lines
from data_prep.formats.pipes import copy_of
from data_prep.formats.tables.choosing import Chooser, Row, take_head
from data_prep.options.reading import ReadOptions

Record = tuple[int, dict[str, Any] | None, str]  # the line, its leaves unless it is a skipped bad one, and its JSON
# An array of records, such an array under the first key, or objects that are indented over several lines.
_ARRAY = re.compile(r'\s*\[(?=\s*[\[{\]])|\s*\{\s*"(?:data|rows|items|pairs|records|translations)"\s*:\s*\[(?=\s*\{)')
_INDENTED = re.compile(r"\s*\{[ \t\r]*\n")
_BETWEEN = re.compile(r"[\s,]*")
_BATCH_BYTES = 1 << 20


def leaves(value: Any, prefix: str = "") -> dict[str, Any]:
    """Nested values by dotted key, such as ``translation.de`` or ``LanguageIDFilter.0``."""
    found = {}
    for key, inner in value.items() if isinstance(value, dict) else enumerate(value):
        if not isinstance(inner, dict | list):
            found[f"{prefix}{key}"] = inner
        elif (
            isinstance(inner, dict) and inner.keys() == {"language", "translation"} and type(inner["language"]) is list
        ):
            # How the Hugging Face hub stores rows that each have their own languages.
            texts = zip(inner["language"], inner["translation"], strict=False)
            found.update(leaves(dict(texts), f"{prefix}{key}."))
        else:
            found.update(leaves(inner, f"{prefix}{key}."))
    return found


def _checked(value: Any, written: str) -> dict[str, Any]:
    if not isinstance(value, dict | list):
        raise ValueError("another kind of value")
    if "\\ud" in written or "\\uD" in written:
        json.dumps(value, ensure_ascii=False).encode()  # half a surrogate pair is not text
    return leaves(value)


def _lines(path: Path, pieces: Iterable[str], skip_bad: bool, remedy: str) -> Iterator[Record]:
    for number, line in enumerate(chain.from_iterable(split_lines(pieces, str(path))), 1):
        try:
            yield number, _checked(json.loads(line, strict=False), line) if line.strip() else {}, line
        except (ValueError, TypeError, RecursionError) as error:
            if not skip_bad:
                raise InputError(
                    f"{path}, line {number}: expected one whole JSON object on each line ({error}). {remedy}"
                ) from None
            yield number, None, line


def _values(path: Path, text: str, start: int, pieces: Iterator[str]) -> Iterator[Record]:
    """The values from ``start`` on, up to the end of their array if ``start`` is inside one. Few are held at a time."""
    decoder, line, position, in_array = json.JSONDecoder(strict=False), 1, 0, start > 0
    while True:
        start = _BETWEEN.match(text, start).end()  # type: ignore[union-attr]
        line, position = line + text.count("\n", position, start), start
        if in_array and text.startswith("]", start):
            if any(re.search(r"\[\s*[{\[]", rest) for rest in chain([text[start:]], pieces)):
                raise InputError(
                    f"{path}, line {line}: more records follow the array. Join them, as `jq -c '.[]'` does."
                )
            return
        try:
            value, end = decoder.raw_decode(text, start)
            yield line, _checked(value, text[start:end]), json.dumps(value, ensure_ascii=False)
            start = end
        except (ValueError, TypeError, RecursionError) as error:
            unfinished = isinstance(error, json.JSONDecodeError) and len(text) - start <= MAX_LINE_LENGTH
            more = ""
            while unfinished and len(more) <= len(text) - start and (piece := next(pieces, "")):
                more += piece
            if not more:
                if not in_array and start == len(text):
                    return
                raise InputError(
                    f"{path}, line {line}: expected a whole JSON object of up to {MAX_LINE_LENGTH:,} characters "
                    f"({getattr(error, 'msg', error)}). The file may be cut short."
                ) from None
            text, start, position = text[start:] + more, 0, 0


def _keyed_rows(path: Path, records: Iterator[Record], chooser: Chooser, options: ReadOptions) -> Iterator[Row]:
    keys: list[str] = []
    optional: set[str] = set()
    while head := take_head(records, lambda record: len(record[2])):
        if sample := [values for _, values, _ in head if values]:
            names = list(dict.fromkeys(chain.from_iterable(sample)))
            listed = all(map(str.isdecimal, names))  # each record is a list, which is a row without a header
            rows = [[values.get(name) for name in names] for values in sample]
            keys = [names[place] for place in chooser.choose(str(path), None if listed else names, rows, listed)]
            chooser.layout["names"] = names
            # Where records have different sets of languages, one that lacks ours is not broken.
            optional = {key for key in keys if key.startswith("translations.") or chooser.layout["format"] == "parquet"}
            break
        yield from ((line, None if values is None else [""] * len(chooser.columns), "") for line, values, _ in head)
    for line, values, written in chain(head, records):
        if values and (missing := [key for key in keys if key not in values and key not in optional]):
            if not options.skip_bad_rows:
                raise InputError(f"{path}, line {line}: no {missing[0]!r}. --skip-bad-rows drops such training rows.")
            values = None
        yield line, None if values is None else [values.get(key) for key in keys], written


def json_records(
    path: Path, pieces: Iterator[str], skip_bad: bool = False, remedy: str = "Mend it."
) -> Iterator[Record]:
    """JSON Lines, an array of records, or indented objects."""
    text = ""
    while len(text) < 4096 and (piece := next(pieces, "")):
        text += piece
    array = _ARRAY.match(text)
    if array and "{" in array[0] and re.match(r"[^\n]*\}\s*\n\s*\{", text.lstrip()):
        array = None  # each line is an object that begins so
    if array or _INDENTED.match(text):
        return _values(path, text, array.end() if array else 0, pieces)
    return _lines(path, chain([text], pieces), skip_bad, remedy)


def json_rows(path: Path, chooser: Chooser, options: ReadOptions) -> Iterator[Row]:
    pieces, remedy = read_text(path, encoding_of(path, options)), "--skip-bad-rows drops such training rows."
    return _keyed_rows(path, json_records(path, pieces, options.skip_bad_rows, remedy), chooser, options)


def _parquet_records(path: Path) -> Iterator[Record]:
    import pyarrow as pa
    from pyarrow.parquet import ParquetFile

    try:
        with ParquetFile(copy_of(path), buffer_size=_BATCH_BYTES, pre_buffer=False) as file:
            # Recordings and pictures beside the text are left out.
            columns = [field.name for field in file.schema_arrow if "binary" not in str(field.type)]
            groups = [file.metadata.row_group(group) for group in range(file.num_row_groups)]
            row_bytes = max((group.total_byte_size // max(1, group.num_rows) for group in groups), default=0)
            batches = file.iter_batches(1 + min(4096, _BATCH_BYTES // (1 + row_bytes)), columns=columns)
            encode = json.JSONEncoder(ensure_ascii=False, default=str).encode
            for number, row in enumerate(chain.from_iterable(batch.to_pylist() for batch in batches), 1):
                yield number, leaves(row), encode(row)
    except (pa.ArrowException, OSError, UnicodeError) as error:
        if read_opening(path, 30).startswith(b"version https://git-lfs"):
            raise InputError(f"{path} only points to its data. Fetch that with `git lfs pull`.") from None
        raise InputError(f"{path} is not a whole Parquet file ({error}). Copy or download it again.") from None


def parquet_rows(path: Path, chooser: Chooser, options: ReadOptions) -> Iterator[Row]:
    return _keyed_rows(path, _parquet_records(path), chooser, options)
