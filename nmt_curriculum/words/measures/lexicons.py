"""Readers of the lexicons behind the prototypicality features."""

import math
import unicodedata
from collections.abc import Iterator
from pathlib import Path

from data_prep.errors import InputError
from data_prep.formats.lines import read_lines
from data_prep.formats.tables.small import column_name, read_number, read_table

_MISSING = ("", "na", "n/a", "#n/a", "nan", "-")


def _has_number(cells: list[str]) -> bool:
    """This tells the row of the word "word" from a header."""
    return any(read_number(cell, "") is not None for cell in cells)


def read_ratings(path: Path, columns: tuple[str, ...], encoding: str = "utf-8", bare: bool = True) -> dict[str, float]:
    """Each word's value, from the first of ``columns`` that the header has. A repeated word keeps its first value.

    A file without a header gives the word and then the value, if ``bare`` allows that. Otherwise the result is empty
    where the file lacks the column.
    """
    rows, separator = read_table(path, encoding, lambda names: names.count("word") == 1 and not _has_number(names))
    number, first = rows[0] if rows else (1, [""])
    header = list(map(column_name, first))
    found = [header.index(name.lower()) for name in columns if name.lower() in header]
    if found and "word" in header:
        word, column, width, rows = header.index("word"), found[0], len(header), rows[1:]
    elif not bare:
        return {}
    elif len(first) > 1 and read_number(first[1], separator) is not None:
        word, column, width = 0, 1, len(first)
    else:
        raise InputError(
            f"{path}, line {number}: expected a header with the columns Word and {' or '.join(columns)}, "
            "or rows of a word and a number, separated by tabs, commas or semicolons."
        )
    ratings: dict[str, float] = {}
    for number, fields in rows:
        if len(fields) <= word or any(fields[width:]):
            raise InputError(f"{path}, line {number}: expected {width} fields, found {len(fields)}. Mend the line.")
        text = fields[column] if column < len(fields) else ""
        if text.lower() not in _MISSING:
            value = read_number(text, separator)
            if value is None:
                raise InputError(f"{path}, line {number}: {text!r} is not a number. Mend it, or leave the cell empty.")
            if not fields[word]:
                raise InputError(f"{path}, line {number}: the word is missing. Fill it in, or remove the row.")
            ratings.setdefault(fields[word], value)
    last = next(reversed(ratings), "")
    if last.lower() == "total" and len(ratings) > 3 and math.isclose(2 * ratings[last], sum(ratings.values())):
        del ratings[last]  # a spreadsheet's sum, and not the word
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
    if not best:
        raise InputError(f"{path} is empty. Download it again.")
    return {lemma: (synset, supersense) for lemma, (_, synset, supersense) in best.items()}


def read_titles(path: Path, encoding: str = "utf-8") -> Iterator[str]:
    """Titles, one a line. Wikipedia's own list writes spaces as underscores."""
    empty = True
    for line in read_lines(path, encoding):
        if words := unicodedata.normalize("NFC", line).replace("_", " ").split():
            empty = False
            yield " ".join(words)
    if empty:
        raise InputError(f"{path} is empty. Download it again.")
