"""Two files that match line for line, loose or in a zip archive."""

import zipfile
from collections import defaultdict
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any, BinaryIO, cast

from data_prep.errors import InputError
from data_prep.formats.blocks import Block
from data_prep.formats.files import sides_among
from data_prep.formats.lines import Encoding, stream_blocks
from data_prep.formats.pipes import copy_of


def _fill(lines: list[str], blocks: Iterator[list[str]], pairs: int, characters: int) -> None:
    length = sum(map(len, lines))
    while len(lines) < pairs and length < characters and (block := next(blocks, None)):
        lines += block
        length += sum(map(len, block))


def aligned_blocks(
    sides: Iterable[Iterator[list[str]]], names: Iterable[Any], size: tuple[int, int]
) -> Iterator[Block]:
    """``size`` is the most pairs in a block, and the characters of a side after which it takes no more."""
    waiting: list[tuple[list[str], Iterator[list[str]]]] = [([], blocks) for blocks in sides]
    (source, _), (target, _) = waiting
    done = 0
    while True:
        for lines, blocks in waiting:
            _fill(lines, blocks, *size)
        if not (count := min(len(source), len(target), size[0])):
            break
        block = Block(source[:count], target[:count])
        del source[:count], target[:count]
        done += count
        yield block
    if source or target:
        counts = (done + len(lines) + sum(map(len, blocks)) for lines, blocks in waiting)
        first, second = (f"{name} has {count:,} lines" for name, count in zip(names, counts, strict=True))
        raise InputError(f"{first}, but {second}. The sides must match line for line, blank lines included.")


def zipped_blocks(path: Path, languages: tuple[str, str], encoding: Encoding, size: tuple[int, int]) -> Iterator[Block]:
    try:
        with zipfile.ZipFile(copy_of(path)) as archive:
            names = [name for name in archive.namelist() if not name.startswith("__MACOSX/")]
            by_prefix = defaultdict(list)
            for name in names:
                by_prefix[name.rpartition(".")[0]].append(name)
            corpora = [sides for prefix in sorted(by_prefix) if any(sides := sides_among(by_prefix[prefix], languages))]
            if not corpora or any(
                len(source) != 1 or len(target) != 1 or source == target for source, target in corpora
            ):
                raise InputError(
                    f"{path} must hold matching NAME.{languages[0]} and NAME.{languages[1]}, as OPUS's Moses "
                    f"downloads do. It has {', '.join(names[:10])}. Check -s and -t, or unpack it."
                )
            for (source,), (target,) in corpora:
                labels = {member: f"{path}:{member}" for member in (source, target)}
                sides_read = (
                    stream_blocks(cast(BinaryIO, archive.open(member)), label, encoding)
                    for member, label in labels.items()
                )
                yield from aligned_blocks(sides_read, labels.values(), size)
    except (zipfile.BadZipFile, RuntimeError) as error:  # the latter: a password, or an unknown compression
        raise InputError(f"{path} cannot be unzipped ({error}). Download it again, or unpack it.") from None
