"""Sentence pairs from any supported input, a block at a time."""

import logging
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import replace

from data_prep.errors import InputError
from data_prep.formats.aligned import aligned_blocks, zipped_blocks
from data_prep.formats.blocks import MALFORMED, MAX_SIDE_LENGTH, RECORD, TOO_LONG, Block, Layout, Unit
from data_prep.formats.files import Input, encoding_of
from data_prep.formats.lines import read_blocks
from data_prep.formats.scores import parse_score
from data_prep.formats.tables.choosing import Chooser, Column
from data_prep.formats.tables.rows import TABLE_FORMATS, cell_text, table_units
from data_prep.options.reading import ReadOptions

__all__ = ["Block", "beside_training", "read_pairs", "read_whole"]

logger = logging.getLogger(__name__)

BLOCK_PAIRS = 25_000
BLOCK_CHARACTERS = 16_000_000
MAX_WHOLE_CHARACTERS = 250_000_000
_KEPT_OF_TOO_LONG = 1000  # characters, by which a user can find the pair


def _units(
    given: Input, languages: tuple[str, str], options: ReadOptions, extras: list[Column], layout: Layout
) -> Iterator[Unit]:
    path = given.files[0]
    if given.format == "tmx":
        from data_prep.formats.localisation.tmx import tmx_units

        return tmx_units(path, languages, layout)
    if given.format == "xliff":
        from data_prep.formats.localisation.xliff import xliff_units

        return xliff_units(path, languages, layout)
    if given.format == "po":
        from data_prep.formats.localisation.po import po_units

        return po_units(path, languages, layout, options)
    source, target = options.columns or (None, None)
    chooser = Chooser([Column("source", source), Column("target", target), *extras], languages, layout)
    return table_units(path, given.format, chooser, options)


def _gathered(given: Input, units: Iterator[Unit], extras: list[Column]) -> Iterator[Block]:
    while True:
        block, characters = Block([], []), 0
        records: list[str] = []
        for line, source, target, record, skipped, cells in units:
            if skipped == MALFORMED:
                block.malformed.append(len(records))
            elif skipped:
                block.skipped[len(records)] = skipped
            for column, cell in zip(extras, cells, strict=True) if extras else ():
                if column.role == "score":
                    block.scores.append(parse_score(cell, given.files[0], line, column.given))
                else:
                    block.labels.append(cell_text(cell, given.files[0], line))
            block.source.append(source)
            block.target.append(target)
            block.lines.append(line)
            records.append(record)
            characters += len(source) + len(target) + len(record)
            if len(records) == BLOCK_PAIRS or characters > 2 * BLOCK_CHARACTERS:
                break
        if not records:
            return
        block.others[RECORD] = records
        yield block


def _cut_too_long(block: Block) -> None:
    """No sentence is this long, and later steps would need many times its size in memory."""
    for side in (block.source, block.target):
        if max(map(len, side)) > MAX_SIDE_LENGTH:
            for position in [position for position, text in enumerate(side) if len(text) > MAX_SIDE_LENGTH]:
                side[position] = side[position][:_KEPT_OF_TOO_LONG]
                block.skipped[position] = TOO_LONG
                if block.others:
                    block.others[RECORD][position] = ""


def _described(counts: Counter[str]) -> str:
    return ", ".join(f"{count:,} {reason}" for reason, count in counts.items())


def read_pairs(
    given: Input,
    languages: tuple[str, str],
    options: ReadOptions,
    score_column: str | None = None,
    *,
    label_column: str | None = None,
    keep_others: bool = False,
) -> Iterator[Block]:
    """One pair for each line, row or unit of the input, empty ones included, so that positions keep their meaning."""
    extras = [Column(role, name) for role, name in (("score", score_column), ("label", label_column)) if name]
    if extras and given.format not in TABLE_FORMATS:
        remedy = " Give the table that holds it as --scores." * bool(score_column)
        raise InputError(f"{extras[0].flag}: {given} has no columns.{remedy}")
    layout: Layout = {"format": given.format}
    size = BLOCK_PAIRS, BLOCK_CHARACTERS
    if given.format == "moses":
        layout["columns"] = f"files {' and '.join(path.name for path in given.files)}"
        blocks = aligned_blocks((read_blocks(p, encoding_of(p, options)) for p in given.files), given.files, size)
    elif given.format == "zip":
        layout["columns"] = f"its files in {' and '.join(languages)}"
        blocks = zipped_blocks(given.files[0], languages, encoding_of(given.files[0], options), size)
    else:
        blocks = _gathered(given, _units(given, languages, options, extras, layout), extras)
    any_pair, skipped = False, Counter[str]()
    for block in blocks:
        _cut_too_long(block)
        block.layout, block.others = layout, block.others if keep_others else {}
        skipped.update(block.skipped.values())
        any_pair = any_pair or any(
            source.strip() and target.strip() and position not in block.skipped
            for position, (source, target) in enumerate(zip(block.source, block.target, strict=True))
        )
        yield block
    # Among many catalogues one may well be untranslated. Its units are counted like any others.
    if not any_pair and not (skipped and given.format in ("po", "xliff")):
        limit = f" A side may have {MAX_SIDE_LENGTH:,} characters." * (TOO_LONG in skipped)
        cause = f": {_described(skipped)}.{limit}" if skipped else ". Check the path and the columns."
        raise InputError(f"There is no pair with usable text on both sides in {given}{cause}")


def beside_training(options: ReadOptions) -> ReadOptions:
    """The options for every input but --trainpref."""
    return replace(options, columns=options.other_columns or options.columns)


def read_whole(inputs: Iterable[Input], languages: tuple[str, str], options: ReadOptions) -> Block:
    """Trusted, validation or test text, which is small enough to hold and too important to skip bad rows of.

    Units that their own file marks as unfinished are left out. The layout is that of the last input.
    """
    whole, characters = Block([], []), 0
    for given in inputs:
        skipped, done, before = Counter[str](), 0, len(whole.source)
        for block in read_pairs(given, languages, replace(beside_training(options), skip_bad_rows=False)):
            for position in (position for position, reason in block.skipped.items() if reason == TOO_LONG):
                raise InputError(
                    f"{given}, line {block.lines[position] if block.lines else done + position + 1}: a side is over "
                    f"the limit of {MAX_SIDE_LENGTH:,} characters. Give a sentence on each line."
                )
            characters += sum(map(len, block.source)) + sum(map(len, block.target))
            if characters > MAX_WHOLE_CHARACTERS:
                raise InputError(
                    f"{given}: trusted, validation and test text may each have {MAX_WHOLE_CHARACTERS:,} characters. "
                    "Give a sample; a large clean corpus can be a --wholepref."
                )
            left_out = {*block.skipped, *block.malformed}
            for kept, side in ((whole.source, block.source), (whole.target, block.target)):
                kept += (text for position, text in enumerate(side) if position not in left_out)
            skipped.update(block.skipped.values())
            whole.layout, done = block.layout, done + len(block.source)
        if len(whole.source) == before:
            raise InputError(f"There is no usable pair in {given}: {_described(skipped)}.")
        if skipped:
            logger.info(f"Left out of {given}: {_described(skipped)}")
    return whole
