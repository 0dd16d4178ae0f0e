"""Readers of the lexicons behind the prototypicality features."""

import csv
import math
import unicodedata
from collections.abc import Iterator
from itertools import chain
from pathlib import Path

from data_prep.errors import InputError
from data_prep.formats.lines import read_lines

_MISSING = ("", "na", "n/a", "#n/a", "nan", "-")


def _rows(path: Path, encoding: str) -> Iterator[tuple[int, list[str], str]]:
    """Each filled row's line number, fields and separator. Beside tabs, quotes are ordinary characters."""
    separator = ""
    for number, line in enumerate(read_lines(path, encoding), 1):
        if line.strip("\t;, "):
            separator = separator or max("\t;,", key=lambda mark: (mark == "\t" and mark in line, line.count(mark)))
            try:
                fields = (
                    line.split("\t")
                    if separator == "\t"
                    else next(csv.reader([line], delimiter=separator, strict=True))
                )
            except csv.Error as error:
                raise InputError(f"{path}, line {number}: {error}. Save the file as TSV or CSV.") from None
            yield number, [unicodedata.normalize("NFC", field.strip()) for field in fields], separator


def _number(text: str, separator: str) -> float | None:
    try:
        value = float(text if separator == "," else text.replace(",", "."))
    except ValueError:
        return None
    return value if math.isfinite(value) else None


def read_ratings(path: Path, columns: tuple[str, ...], encoding: str = "utf-8", bare: bool = True) -> dict[str, float]:
    """Each word's value, from the first of ``columns`` that the header has. A repeated word keeps its first value.

    A file without a header gives the word and then the value, if ``bare`` allows that. Otherwise the result is empty
    where the file lacks the column.
    """
    rows = _rows(path, encoding)
    number, first, separator = next(rows, (1, [""], ""))
    header = [name.strip('"').lower() for name in first]
    found = [header.index(name.lower()) for name in columns if name.lower() in header]
    if found and "word" in header:
        word, column, width = header.index("word"), found[0], len(header)
    elif not bare:
        return {}
    elif len(first) > 1 and _number(first[1], separator) is not None:
        word, column, width, rows = 0, 1, len(first), chain([(number, first, separator)], rows)
    else:
        raise InputError(
            f"{path}, line {number}: expected a header with the columns Word and {' or '.join(columns)}, "
            "or rows of a word and a number, separated by tabs, commas or semicolons."
        )
    ratings: dict[str, float] = {}
    for number, fields, separator in rows:
        if len(fields) <= word or any(fields[width:]):
            raise InputError(f"{path}, line {number}: expected {width} fields, found {len(fields)}. Mend the line.")
        text = fields[column] if column < len(fields) else ""
        if text.lower() not in _MISSING:
            value = _number(text, separator)
            if value is None:
                raise InputError(f"{path}, line {number}: {text!r} is not a number. Mend it, or leave the cell empty.")
            if not fields[word]:
                raise InputError(f"{path}, line {number}: the word is missing. Fill it in, or remove the row.")
            ratings.setdefault(fields[word], value)
    if not ratings:
        raise InputError(f"{path} holds no word with a value.")
    return ratings


def read_first_senses(path: Path, encoding: str = "utf-8") -> dict[str, tuple[str, str | None]]:
    """Each lemma's most frequent synset and, for a noun or verb, its supersense, from WordNet's ``index.sense``."""
    best: dict[str, tuple[tuple[int, int], str, str | None]] = {}
    for number, line in enumerate(read_lines(path, encoding), 1):
        if not line.strip():
            continue
        try:
            key, offset, sense_number, tag_count = line.split()
            lemma, position = key.split("%")
            word_class, lexicographer_file, *_ = position.split(":")
            rank = -int(tag_count), int(sense_number)
        except ValueError:
            raise InputError(
                f"{path}, line {number}: expected a line of WordNet's index.sense, "
                "such as 'dog%1:05:00:: 02084071 1 42'."
            ) from None
        if lemma not in best or rank < best[lemma][0]:
            best[lemma] = rank, f"{word_class}:{offset}", lexicographer_file if word_class in ("1", "2") else None
    return {lemma: (synset, supersense) for lemma, (_, synset, supersense) in best.items()}


def read_titles(path: Path, encoding: str = "utf-8") -> Iterator[str]:
    """Titles, one a line. Wikipedia's own list writes spaces as underscores."""
    for line in read_lines(path, encoding):
        if words := unicodedata.normalize("NFC", line).replace("_", " ").split():
            yield " ".join(words)
