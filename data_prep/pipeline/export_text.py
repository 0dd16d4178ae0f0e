"""The cleanest part of a prepared corpus, as the text that was given."""

from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path

import numpy as np
from tqdm import tqdm
from xopen import xopen

from data_prep.corpus import Corpus
from data_prep.errors import InputError
from data_prep.formats.files import format_of
from data_prep.formats.lines import COMPRESSION_SUFFIXES
from data_prep.runtime.atomic import atomic_path

_PAIRS_AT_ONCE = 200_000


def one_field(text: str) -> str:
    """Other tools would take a tab for a new field and a CR for a new line."""
    return text.replace("\t", " ").replace("\r", " ")


def text_in_input_order(corpus: Corpus, start: int, stop: int) -> Iterator[list[tuple[str, str]]]:
    """The pairs of ranks ``start`` to ``stop``, a block at a time, in one pass over the stored text."""
    ranks = start + np.argsort(corpus.order[start:stop])
    for first in range(0, len(ranks), _PAIRS_AT_ONCE):
        pairs = corpus.text(ranks[first : first + _PAIRS_AT_ONCE])
        yield [(one_field(source), one_field(target)) for source, target in pairs]


def _destinations(out: Path, corpus: Corpus) -> list[Path]:
    if format_of(out) == "tsv":
        return [out]
    if format_of(out) or out.is_dir():
        raise InputError(
            f"--out {out}: give a prefix P for P.{corpus.source_lang} and P.{corpus.target_lang}, or a .tsv file."
        )
    prefix, suffix = (out.with_suffix(""), out.suffix) if out.suffix in COMPRESSION_SUFFIXES else (out, "")
    return [Path(f"{prefix}.{language}{suffix}") for language in corpus.languages]


def export_text(data: Path, out: Path, keep: float = 1.0) -> tuple[int, list[Path]]:
    """Write the cleanest share ``keep`` of the scored pairs, in input order. Returns their number and the files.

    ``out`` is a prefix for line-aligned files, or a ``.tsv`` file; a further ``.gz`` or the like compresses them.
    """
    if not 0 < keep <= 1:
        raise InputError(f"--keep must be above 0 and at most 1, as in 0.33, not {keep:g}.")
    corpus = Corpus.open(data)
    paths = _destinations(Path(out), corpus)
    if existing := [path for path in paths if path.exists()]:
        raise InputError(f"{existing[0]} exists already. Give another --out, or delete it.")
    count = max(1, round(keep * corpus.scored))
    with ExitStack() as stack:
        scratches = [stack.enter_context(atomic_path(path)) for path in paths]
        streams = [stack.enter_context(xopen(scratch, "wb", threads=0)) for scratch in scratches]
        progress = stack.enter_context(tqdm(total=count, unit=" pairs", unit_scale=True, leave=False, disable=None))
        for pairs in text_in_input_order(corpus, 0, count):
            columns = [map("\t".join, pairs)] if len(streams) == 1 else zip(*pairs, strict=True)
            for stream, lines in zip(streams, columns, strict=True):
                stream.write(("\n".join(lines) + "\n").encode())
            progress.update(len(pairs))
    return count, paths
