"""Refusing plainly wrong text before subwords and the scorer are fitted."""

import logging
from collections.abc import Iterator
from itertools import islice

import numpy as np

from data_prep.checks import faults
from data_prep.checks.faults import CORPUS_PAIRS, Reference, Text
from data_prep.errors import InputError
from data_prep.formats.files import encoding_of
from data_prep.formats.lines import read_lines
from data_prep.formats.pairs import Block
from data_prep.options import CorpusOptions, PrepareOptions
from data_prep.pipeline.inputs import GivenText, Inputs
from data_prep.pipeline.staging import Staged
from data_prep.store.reasons import HELD_OUT, KEPT

logger = logging.getLogger(__name__)

_CHUNKS_READ = 12
_PAIRS_OF_EACH_FILE = 200


def _refuse(found: Iterator[str], options: CorpusOptions) -> None:
    for fault in found:
        if not options.allow_mismatch:
            raise InputError(f"{fault} If the text is as you mean it, give --allow-mismatch.")
        logger.warning(fault)


def _held_out(inputs: Inputs, given: GivenText) -> Iterator[tuple[str, Block]]:
    for split, block in given.held_out.items():
        name = "--testpref" if split == "test" else "--validpref"
        yield f"{name} {inputs.held_out[split]}" + f" ({split})" * split[-1].isdecimal(), block


def check_alone(inputs: Inputs, given: GivenText, options: CorpusOptions) -> None:
    """The checks that need no corpus. They guard training, so ``score`` skips them."""
    if isinstance(options, PrepareOptions):
        held_out = dict(_held_out(inputs, given))
        for name, block in held_out.items():
            if name.startswith("--validpref"):
                _refuse(faults.too_little(name, block), options)
        _refuse(faults.copies(held_out), options)


def _sample(staged: Staged, start: int, stop: int, count: int, chunks: int) -> Block:
    """Pairs from a few chunks between two rows, with those that are also held out."""
    bounds, random = staged.store.bounds, np.random.default_rng(0)
    usable = start + np.flatnonzero(np.isin(staged.reasons[start:stop], (KEPT, HELD_OUT)))
    if not len(usable):
        return Block([], [])
    spread = usable[np.linspace(0, len(usable) - 1, 2 * chunks + 1).astype(int)[1::2]]
    chosen = np.unique(np.searchsorted(bounds, spread, side="right"))
    rows = np.concatenate([usable[slice(*np.searchsorted(usable, bounds[end - 1 : end + 1]))] for end in chosen])
    return Block(*staged.store.take(random.choice(rows, min(count, len(rows)), replace=False)))


def _against_corpus(inputs: Inputs, given: GivenText, staged: Staged, options: CorpusOptions) -> Iterator[str]:
    sample = _sample(staged, 0, staged.bounds[1], CORPUS_PAIRS, _CHUNKS_READ)
    if not sample.source:
        return
    reference, parts = Reference(sample, options.languages), []
    for file in staged.files:
        name = f"{'--wholepref' if file.whole else '--trainpref'} {' and '.join(file.paths)}"
        if (block := _sample(staged, file.start, file.stop, _PAIRS_OF_EACH_FILE, 3)).source:
            parts.append(Text.of(name, block))
    for check in (reference.wrongly_named, reference.swapped):
        for part in parts:
            yield from check(part)
    trusted = [(f"--trustedpref {name}", block) for name, block in zip(inputs.trusted, given.trusted, strict=True)]
    for name, block in (*_held_out(inputs, given), *trusted):
        if 2 * len(block.source) > np.count_nonzero(staged.reasons[: staged.bounds[1]] == KEPT):
            yield from faults.copy_of_corpus(name, block, sample)
        yield from reference.faults(Text.of(name, block))
    for path in options.monopref if isinstance(options, PrepareOptions) else ():
        lines = list(islice(filter(str.strip, read_lines(path, encoding_of(path, options.reading))), CORPUS_PAIRS))
        if not lines:
            raise InputError(f"--monopref {path} has no text. Give a sentence of the target language on each line.")
        if found := reference.sides.other_language(lines, 1, options.target_lang):
            yield f"--monopref {path} looks like the language {found!r}. Give text in {options.target_lang}."


def check_against_corpus(inputs: Inputs, given: GivenText, staged: Staged, options: CorpusOptions) -> None:
    _refuse(_against_corpus(inputs, given, staged, options), options)
