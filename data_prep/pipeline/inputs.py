"""The inputs of a job, and those that are small enough to read whole."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from data_prep.checks.overlap import SentenceSet
from data_prep.errors import InputError
from data_prep.formats.files import Input, locate
from data_prep.formats.pairs import Block, read_whole
from data_prep.options import CorpusOptions, PrepareOptions
from data_prep.pipeline import dropping
from data_prep.store.reasons import KEPT


@dataclass(frozen=True)
class Inputs:
    train: list[Input]
    whole: list[Input]
    trusted: list[Input]
    held_out: dict[str, Input]  # valid, valid1, ... and test

    @classmethod
    def find(cls, options: CorpusOptions) -> "Inputs":
        def found(names: Sequence[Path]) -> list[Input]:
            return [locate(name, options.languages, options.reading.format) for name in names]

        held_out = {f"valid{number or ''}": given for number, given in enumerate(found(options.validpref))}
        held_out |= {"test": found([options.testpref])[0]} if options.testpref else {}
        whole = options.wholepref if isinstance(options, PrepareOptions) else ()
        return cls(found(options.trainpref), found(whole), found(options.trustedpref), held_out)


def pairs_at(block: Block, rows: np.ndarray) -> Block:
    return Block([block.source[row] for row in rows.tolist()], [block.target[row] for row in rows.tolist()])


@dataclass(frozen=True)
class GivenText:
    """The validation, test and trusted text, as it was given."""

    held_out: dict[str, Block]
    trusted: list[Block]  # one for each input

    @classmethod
    def read(cls, inputs: Inputs, options: CorpusOptions) -> "GivenText":
        def read(given: Input) -> Block:
            return read_whole([given], options.languages, options.reading)

        return cls({name: read(given) for name, given in inputs.held_out.items()}, list(map(read, inputs.trusted)))

    def held_out_sources(self) -> SentenceSet:
        return SentenceSet(line for block in self.held_out.values() for line in block.source)

    def usable_trusted(self, max_length: int) -> tuple[Block, dict[str, int]]:
        """The usable trusted pairs, and counts of the others."""
        joined = Block([], [])
        for block in self.trusted:
            joined.source += block.source
            joined.target += block.target
        reasons, _ = dropping.screen(joined, self.held_out_sources(), max_length)
        kept, dropped = np.flatnonzero(reasons == KEPT), dropping.count_dropped(reasons)
        if self.trusted and not len(kept):
            raise InputError(
                f"--trustedpref has no usable pair: {dropping.describe_dropped(dropped)}. "
                "Give text other than the validation and test text, or leave it out."
            )
        return pairs_at(joined, kept), dropped
