"""Scores that another tool computed."""

import math
from pathlib import Path
from typing import Any

import numpy as np

from data_prep.errors import InputError
from data_prep.formats.files import encoding_of, format_by_content, format_of
from data_prep.formats.lines import read_lines
from data_prep.formats.pipes import rereadable
from data_prep.formats.tables.choosing import Chooser, Column
from data_prep.formats.tables.rows import read_rows
from data_prep.options import OutsideScoreOptions
from data_prep.options.reading import ReadOptions


def parse_score(cell: Any, path: Path, line: int, column: str | None) -> float:
    """A blank or ``nan`` gives nan, which drops the pair."""
    try:
        if not math.isinf(score := float(cell)):
            return score
    except (ValueError, TypeError, OverflowError):
        if cell is None or not str(cell).strip():
            return math.nan
    place, remedy = (f" in score column {column!r}", "Check") if column else ("", "For a table or a header, give")
    raise InputError(
        f"{path}, line {line}: {str(cell)[:40]!r}{place} is not a finite number such as 0.75, with a decimal point. "
        f"{remedy} --score-column."
    )


def read_scores(path: Path, column: str | None, reading: ReadOptions) -> np.ndarray:
    """A number on each line or, with ``column``, in that column of a table."""
    rereadable(path)
    if column is None:
        lines = enumerate(read_lines(path, encoding_of(path, reading)), 1)
        return np.fromiter((parse_score(line, path, number, None) for number, line in lines), np.float64)
    kind = format_of(path) or reading.format or format_by_content(path) or "tsv"
    rows = read_rows(path, kind, Chooser([Column("score", column)]), reading)
    return np.fromiter((parse_score(cells and cells[0], path, number, column) for number, cells, _ in rows), np.float64)


def as_noise(scores: np.ndarray, options: OutsideScoreOptions, pairs: int, corpus: str) -> np.ndarray:
    """Check outside scores against the ``pairs`` of ``corpus``, and turn them so that higher is noisier."""
    name = str(options.scores or corpus)
    if np.isnan(scores[pairs:]).all():  # blank lines at the end of the file
        scores = scores[:pairs]
    if len(scores) != pairs:
        raise InputError(
            f"{name} has {len(scores):,} scores, but {corpus} has {pairs:,} pairs. "
            "Give one score for each input pair, empty ones included."
        )
    if np.isnan(scores).all() or np.nanmin(scores) == np.nanmax(scores):
        place = f"score column {options.score_column!r} of {name}" if options.score_column else name
        raise InputError(f"Every score in {place} is the same or missing, so it ranks nothing. Give other scores.")
    return 0.0 - scores if options.higher_is == "cleaner" else scores
