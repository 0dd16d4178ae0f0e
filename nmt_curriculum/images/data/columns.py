"""Files with a value for each training image: scores or labels, one a line or as a column of a table."""

import logging
import posixpath
import unicodedata
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import chain
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from data_prep.errors import InputError
from data_prep.formats.tables.small import column_name, read_number, read_table
from nmt_curriculum.images.data.dataset import ImageSet

logger = logging.getLogger(__name__)

_NAME_KEYS = ("image", "file", "filename", "path")
_USUAL_COLUMNS = {"score": ("score", "cscore"), "label": ("label", "class")}


@dataclass(frozen=True)
class Cell:
    text: str
    line: int
    number: float | None


def _composed(text: str) -> str:
    """macOS stores the accents of file names as separate characters; editors do not."""
    return unicodedata.normalize("NFC", text)


def _pick_column(path: Path, header: Sequence[str], kind: str, asked: str | None) -> int:
    candidates = [name for name in header if name and name not in (*_NAME_KEYS, "index")]
    usual = [name for name in _USUAL_COLUMNS[kind] if name in header][:1]
    chosen = [asked.lower()] if asked else usual or candidates
    if len(chosen) != 1 or header.count(chosen[0]) != 1:
        raise InputError(f"{path} has the columns {', '.join(header)}. Name one of them with --{kind}-column.")
    return header.index(chosen[0])


def _positions(names: Sequence[str], by_number: bool) -> dict[str, int]:
    """Every spelling of a key that fits one training image alone."""
    files = [name.rpartition("/")[2] for name in names]
    stems = [posixpath.splitext(file)[0] for file in files]
    if by_number:
        numbered = all(stem.isdecimal() for stem in stems) and len(set(map(int, stems))) == len(stems)
        if numbered and list(map(int, stems)) != list(range(len(stems))):
            logger.info("The files are named by numbers, so `index` is read as that number, as in %s", names[0])
        return {str(int(stem) if numbered else position): position for position, stem in enumerate(stems)}
    spellings = list(map(set, zip(names, files, stems, strict=True)))
    counts = Counter(chain.from_iterable(spellings))
    return {key: position for position, keys in enumerate(spellings) for key in keys if counts[key] == 1}


def _find(positions: dict[str, int], key: str) -> int | None:
    """A path may start with more folders than the image's name has."""
    if key in positions and "\\" not in key:
        return positions[key]
    parts = key.replace("\\", "/").split("/")
    endings = ["/".join(parts[start:]) for start in range(max(1, len(parts) - 1))]
    if (number := read_number(key, ",")) is not None and number.is_integer():
        endings.append(str(int(number)))
    return next((positions[ending] for ending in endings if ending in positions), None)


def _is_value(cell: str, kind: str, images: ImageSet) -> bool:
    is_class = kind == "label" and cell in map(_composed, images.classes)
    return is_class or cell.lower().lstrip("-") in ("nan", "inf") or read_number(cell, ",") is not None


def read_column(
    path: Path, images: ImageSet, wanted: NDArray[np.int64], kind: str, column: str | None, encoding: str
) -> list[Cell]:
    """The cells for the ``wanted`` positions of the train split. ``kind`` is ``score`` or ``label``."""
    train = images.splits["train"]
    known = {*_NAME_KEYS, "index", *_USUAL_COLUMNS[kind]}
    rows, delimiter = read_table(path, encoding, lambda names: bool(known.intersection(names)))
    first = rows[0][1] if rows else []
    has_header = bool(first) and not (len(first) == 1 and _is_value(first[0], kind, images))
    if len(first) > 1 and all(read_number(cell, delimiter) is not None for cell in first[1:]):
        raise InputError(
            f"{path}, line {rows[0][0]}: expected a header, such as index,{kind}, or one {kind} a line with a "
            "decimal point."
        )
    header = list(map(column_name, rows.pop(0)[1])) if has_header else [kind]
    chosen = _pick_column(path, header, kind, column)
    for line, row in rows:
        if len(row) != len(header):
            raise InputError(
                f"{path}, line {line}: expected {len(header)} fields ({', '.join(header)}), got {len(row)}."
            )
    key = next((name for name in (*_NAME_KEYS, "index") if name in header), None)
    sizes = f"{path} has {len(rows):,} {kind}s, but the train split has {len(train):,} images"
    if key is None:
        if len(rows) != len(train):
            read_as = f" Its first line was read as the header ({', '.join(header)[:60]})." if has_header else ""
            raise InputError(f"{sizes}. Give one for each image, or add an `image` or `index` column.{read_as}")
        found = dict(enumerate(rows))
    else:
        positions, found = _positions(list(map(_composed, train.names)), key == "index"), {}
        for line, row in rows:
            value = row[header.index(key)]
            if (position := _find(positions, value)) is None:
                hint = (
                    f" {sizes}."
                    if len(rows) > len(train)
                    else f" Names look like {train.names[0]}; indices start at 0."
                )
                raise InputError(f"{path}, line {line}: the {key} {value!r} fits no single training image.{hint}")
            if position in found:
                raise InputError(f"{path}, line {line}: the {key} {value!r} is also on line {found[position][0]}.")
            found[position] = line, row
        if missing := [position for position in wanted.tolist() if position not in found]:
            raise InputError(f"{sizes}: {len(missing):,} that are needed lack one, such as {train.names[missing[0]]}.")
    cells = (found[position] for position in wanted.tolist())
    return [Cell(row[chosen], line, read_number(row[chosen], delimiter)) for line, row in cells]


def as_scores(path: Path, cells: Sequence[Cell]) -> NDArray[np.float64]:
    values = [cell.number for cell in cells]
    for cell, value in zip(cells, values, strict=True):
        if value is None:
            raise InputError(f"{path}, line {cell.line}: {cell.text!r} is not a score. Write a number such as 0.25.")
    if any("." in cell.text for cell in cells) and (odd := next((cell for cell in cells if "," in cell.text), None)):
        raise InputError(f"{path}, line {odd.line}: {odd.text!r} has a comma, and other scores a point. Use one mark.")
    return np.array(values, dtype=np.float64)


def as_labels(path: Path, cells: Sequence[Cell], classes: Sequence[str]) -> NDArray[np.int64]:
    """A label is a class's name or, unless the names are numbers themselves, its position from 0."""
    numbers = {_composed(name): number for number, name in enumerate(classes)}
    if not any(name.isdecimal() for name in classes):
        numbers |= {str(number): number for number in range(len(classes))}
    labels = []
    for cell in cells:
        whole = str(int(cell.number)) if cell.number is not None and cell.number.is_integer() else ""
        if (label := numbers.get(cell.text, numbers.get(whole))) is None:
            raise InputError(
                f"{path}, line {cell.line}: {cell.text!r} is not one of the {len(classes)} classes "
                f"({', '.join(classes[:5])}, ...), by name or by number from 0."
            )
        labels.append(label)
    return np.array(labels, dtype=np.int64)
