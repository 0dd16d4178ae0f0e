"""Sentence pairs from any supported input, a block at a time."""

import zipfile
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from itertools import islice
from pathlib import Path
from typing import Any, BinaryIO, cast

from data_prep.errors import InputError
from data_prep.formats.files import Input
from data_prep.formats.lines import read_lines, stream_lines
from data_prep.formats.scores import parse_score
from data_prep.formats.tables import Column, read_rows
from data_prep.options.reading import ReadOptions

BLOCK_PAIRS = 25_000
_LANGUAGE_NAMES = {
    "ar": "arabic", "cs": "czech", "da": "danish", "de": "german deutsch", "el": "greek", "en": "english englisch",
    "es": "spanish español", "fi": "finnish", "fr": "french français", "he": "hebrew", "hi": "hindi",
    "hu": "hungarian", "id": "indonesian", "it": "italian", "ja": "japanese", "ko": "korean", "nl": "dutch",
    "pl": "polish", "pt": "portuguese", "ro": "romanian", "ru": "russian", "sv": "swedish", "sw": "swahili",
    "th": "thai", "tr": "turkish", "uk": "ukrainian", "vi": "vietnamese", "zh": "chinese",
}  # fmt: skip
_ROLE_NAMES = {
    "source": ("source", "src", "source_text", "source text", "src_text", "source_sentence"),
    "target": ("target", "tgt", "trg", "target_text", "target text", "tgt_text", "trg_text", "target_sentence"),
}


@dataclass
class Block:
    source: list[str]
    target: list[str]
    scores: list[float] = field(default_factory=list)  # from the corpus's own score column
    malformed: list[int] = field(default_factory=list)  # positions of skipped rows, which stand as empty pairs


def _aligned(source: Iterator[str], target: Iterator[str], names: Iterable[Any]) -> Iterator[Block]:
    done = 0
    while True:
        block = Block(list(islice(source, BLOCK_PAIRS)), list(islice(target, BLOCK_PAIRS)))
        if len(block.source) != len(block.target):
            counts = (
                done + len(read) + sum(1 for _ in rest)
                for read, rest in ((block.source, source), (block.target, target))
            )
            first, second = (f"{name} has {count:,} lines" for name, count in zip(names, counts, strict=True))
            raise InputError(f"{first}, but {second}. The sides must match line for line, blank lines included.")
        if not block.source:
            return
        done += len(block.source)
        yield block


def _zipped(path: Path, languages: tuple[str, str], encoding: str) -> Iterator[Block]:
    try:
        with zipfile.ZipFile(path) as archive:
            names = [name for name in archive.namelist() if not name.startswith("__MACOSX/")]
            sources, targets = ({n.rpartition(".")[0] for n in names if n.endswith(f".{code}")} for code in languages)
            if not sources or sources != targets:
                raise InputError(
                    f"{path} must hold matching NAME.{languages[0]} and NAME.{languages[1]}, as OPUS's Moses "
                    f"downloads do. It has {', '.join(names[:10])}. Check -s and -t, or unpack it."
                )
            for prefix in sorted(sources):
                labels = {f"{prefix}.{code}": f"{path}:{prefix}.{code}" for code in languages}
                source, target = (
                    stream_lines(cast(BinaryIO, archive.open(member)), label, encoding)
                    for member, label in labels.items()
                )
                yield from _aligned(source, target, labels.values())
    except (zipfile.BadZipFile, RuntimeError) as error:  # the latter: a password, or an unknown compression
        raise InputError(f"{path} cannot be unzipped ({error}). Download it again, or unpack it.") from None


def _one_line(cell: Any, path: Path, line: int) -> str:
    if isinstance(cell, str):
        return " ".join(filter(None, map(str.strip, cell.split("\n")))) if "\n" in cell else cell
    if cell is None or cell != cell:  # pandas writes NaN for an empty cell
        return ""
    if isinstance(cell, int | float):
        return str(cell)
    raise InputError(f"{path}, row {line}: expected text, but found {type(cell).__name__}. Choose with --columns.")


def _tabled(
    path: Path, kind: str, languages: tuple[str, str], options: ReadOptions, score_column: str | None
) -> Iterator[Block]:
    if kind == "tmx":
        from data_prep.formats.tmx import read_tmx

        rows: Iterator[tuple[int, Any]] = enumerate(read_tmx(path, languages), 1)
    else:
        columns = [
            Column(role, given, (code.lower(), *_LANGUAGE_NAMES.get(code.lower(), "").split(), *names))
            for (role, names), code, given in zip(
                _ROLE_NAMES.items(), languages, options.columns or (None, None), strict=True
            )
        ]
        rows = read_rows(path, kind, columns + [Column("score", score_column)] * bool(score_column), options)
    while True:
        block = Block([], [])
        for line, cells in islice(rows, BLOCK_PAIRS):
            if cells is None:
                block.malformed.append(len(block.source))
                cells = ("", "", "")
            block.source.append(_one_line(cells[0], path, line))
            block.target.append(_one_line(cells[1], path, line))
            if score_column:
                block.scores.append(parse_score(cells[2], path, line, score_column))
        if not block.source:
            return
        yield block


def read_pairs(
    given: Input, languages: tuple[str, str], options: ReadOptions, score_column: str | None = None
) -> Iterator[Block]:
    """One pair for each line, row or unit of the input, empty ones included, so that positions keep their meaning."""
    if score_column and given.format in ("moses", "zip", "tmx"):
        raise InputError(f"--score-column: {given} has no columns. Give the table that holds it as --scores.")
    if given.format == "moses":
        source, target = (read_lines(path, options.encoding) for path in given.files)
        blocks = _aligned(source, target, given.files)
    elif given.format == "zip":
        blocks = _zipped(given.files[0], languages, options.encoding)
    else:
        blocks = _tabled(given.files[0], given.format, languages, options, score_column)
    any_pair = False
    for block in blocks:
        any_pair = any_pair or any(s.strip() and t.strip() for s, t in zip(block.source, block.target, strict=True))
        yield block
    if not any_pair:
        raise InputError(f"There is no pair with text on both sides in {given}. Check the path and the columns.")


def beside_training(options: ReadOptions) -> ReadOptions:
    """The options for every input but --trainpref."""
    return replace(options, columns=options.other_columns or options.columns)


def read_whole(inputs: Iterable[Input], languages: tuple[str, str], options: ReadOptions) -> Block:
    """Trusted, validation or test text, which is small enough to hold and too important to skip rows of."""
    whole = Block([], [])
    for given in inputs:
        for block in read_pairs(given, languages, replace(beside_training(options), skip_bad_rows=False)):
            whole.source += block.source
            whole.target += block.target
    return whole
