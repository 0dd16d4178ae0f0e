"""Writes a run's schedule for OpusTrainer, which feeds Marian.

OpusTrainer takes ``int(100 * weight)`` lines of each dataset for a batch, and ends a stage only after whole epochs of
one dataset. So weights are whole percents, and each stage has a small dataset of its own as a clock: a sample of the
stage's main dataset, read at one line a batch, with as many lines as the stage has batches.
"""

import logging
import math
from collections.abc import Iterator
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import yaml
from tqdm import tqdm
from xopen import xopen

from data_prep.cleaning.writers import one_field
from data_prep.corpus import Corpus
from data_prep.errors import InputError
from data_prep.runtime.outputs import check_outputs, output_path, write_output
from data_prep.utility.order import Order
from nmt_curriculum.augmentation.augmenter import modifiers_of
from nmt_curriculum.backtranslation.stored import pairs_of_run
from nmt_curriculum.options import Setup
from nmt_curriculum.options.augmentation import KINDS, Modifier
from nmt_curriculum.reports.table import Table
from nmt_curriculum.runs.history import History, Ints
from nmt_curriculum.runs.stages import Stage, find_stages, used_edges

logger = logging.getLogger(__name__)

CONFIG = "curriculum.yml"
BATCH = 100
SHORTEST_STAGE = 10 * BATCH  # pairs; stages are whole batches, so this keeps their lengths within 5%
DEFAULT_STAGES = 8
PAIRS_AT_ONCE = 200_000
NUDGE = 1e-5  # int(100 * 0.29) is 28


@dataclass(frozen=True, eq=False)
class ExportedStage:
    learned: Stage
    wanted_pairs: float
    lines: Ints  # per piece in one batch, the clock's line included
    clock_size: int
    clock_epochs: int

    @property
    def clock_piece(self) -> int:
        return int(self.lines.argmax())

    @property
    def pairs(self) -> int:
        return BATCH * self.clock_size * self.clock_epochs


@dataclass(frozen=True, eq=False)
class Export:
    """Pieces are the intervals of ranks between ``edges``: bins, or the parts of one that the policy told apart."""

    config: Path
    edges: Ints
    bin_of_piece: Ints
    stages: list[ExportedStage]

    def piece_name(self, piece: int) -> str:
        return f"ranks-{self.edges[piece]}-{self.edges[piece + 1]}"

    def clock_name(self, number: int) -> str:
        return f"{self.piece_name(self.stages[number].clock_piece)}-clock{number + 1}"

    def table(self, bin_names: list[str]) -> Table:
        """Each stage as OpusTrainer will run it, and how far that is from the run."""
        rows = []
        for number, stage in enumerate(self.stages, 1):
            ours, theirs = (np.bincount(self.bin_of_piece, w) for w in (stage.learned.shares, stage.lines / BATCH))
            updates = f"{stage.learned.start:,} to {stage.learned.stop:,}"
            errors = [f"{100 * np.abs(ours - theirs).max():.1f}", f"{abs(stage.pairs / stage.wanted_pairs - 1):.1%}"]
            rows.append([f"stage{number}", updates, f"{stage.pairs:,}", *(f"{share:.0%}" for share in theirs), *errors])
        return Table(["stage", "from updates", "pairs", *bin_names, "points off", "length off"], rows)


def _apportion(shares: np.ndarray, total: int) -> Ints:
    """Whole numbers in proportion to ``shares`` that sum to ``total``, by largest remainder."""
    exact = total * shares / (shares.sum() or 1)
    counts = np.floor(exact).astype(np.int64)
    counts[np.argsort(counts - exact, kind="stable")[: total - counts.sum()]] += 1
    return counts


def _fit(stage: Stage, pairs: int, edges: Ints, bin_of_piece: Ints) -> ExportedStage:
    # Bins are rounded first, so that each is within one point however many pieces it has.
    per_bin = _apportion(np.bincount(bin_of_piece, stage.shares), BATCH)
    lines = np.concatenate([_apportion(stage.shares[bin_of_piece == index], n) for index, n in enumerate(per_bin)])
    batches = stage.length * pairs / BATCH
    epochs = math.ceil(batches / np.diff(edges)[lines.argmax()])
    return ExportedStage(stage, stage.length * pairs, lines, max(1, round(batches / epochs)), epochs)


def _text(order: Order, start: int, stop: int) -> Iterator[list[tuple[str, str]]]:
    """In the order of the input, so that the stored text is read once."""
    ranks = start + np.argsort(order.indices[start:stop])
    for first in range(0, len(ranks), PAIRS_AT_ONCE):
        pairs = order.text(ranks[first : first + PAIRS_AT_ONCE])
        yield [(one_field(source), one_field(target)) for source, target in pairs]


def _write_piece(order: Order, export: Export, piece: int, files: dict[str, Path]) -> None:
    """Write a piece and the clocks that are samples of it, in one pass."""
    start, stop = export.edges[piece : piece + 2].tolist()
    members = {export.piece_name(piece): np.ones(stop - start, bool)}
    for number, stage in enumerate(export.stages):
        if stage.clock_piece == piece:
            chosen = members[export.clock_name(number)] = np.zeros(stop - start, bool)
            chosen[np.random.default_rng(number).choice(stop - start, stage.clock_size, replace=False)] = True
    with ExitStack() as stack:
        scratches = [stack.enter_context(output_path(files[name])) for name in members]
        streams = [stack.enter_context(xopen(scratch, "wb", threads=0)) for scratch in scratches]
        done = 0
        for pairs in _text(order, start, stop):
            for stream, chosen in zip(streams, members.values(), strict=True):
                wanted = np.flatnonzero(chosen[done : done + len(pairs)]).tolist()
                stream.write("".join(["{}\t{}\n".format(*pairs[index]) for index in wanted]).encode())
            done += len(pairs)


def _mix(export: Export, number: int) -> list[str]:
    stage, clock = export.stages[number], export.clock_name(number)
    lines = {export.piece_name(piece): count - (piece == stage.clock_piece) for piece, count in enumerate(stage.lines)}
    entries = [f"{name} {count / BATCH + NUDGE:.5f}" for name, count in {**lines, clock: 1}.items() if count]
    return [*entries, f"until {clock} {stage.clock_epochs}"]


def _modifiers(history: History, stage: Stage, default: list[Modifier]) -> list[dict[str, Any]]:
    """Those that the run used in the middle of the stage, as OpusTrainer writes them."""
    logged = history.records[int(history.updates.searchsorted((stage.start + stage.stop) / 2)) - 1].get("modifiers")
    modifiers = default if logged is None else [Modifier(**modifier) for modifier in logged]
    return [{KINDS[modifier.kind]: modifier.probability, **modifier.settings} for modifier in modifiers]


def _stages(export: Export, history: History, corpus: Corpus) -> dict[str, Any]:
    """The stages by name, with the modifiers: once for all, or each stage's own."""
    default = modifiers_of(Setup.of(**history.config["setup"]), corpus.codec)
    modifiers = [_modifiers(history, stage.learned, default) for stage in export.stages]
    alike = all(own == modifiers[0] for own in modifiers)
    stages = {
        f"stage{number + 1}": _mix(export, number) if alike else {"mix": _mix(export, number), "modifiers": own}
        for number, own in enumerate(modifiers)
    }
    return {"stages": list(stages), **stages, "modifiers": modifiers[0] if alike else []}


def export_to_opustrainer(
    history: History, corpus: Corpus, out: Path, pairs: int | None = None, stages: int | None = None
) -> Export:
    """Rescale the run to ``pairs`` training pairs in all, in at most ``stages`` stages.

    ``out`` is a directory, or a YAML file whose datasets then go into a directory beside it.
    """
    pairs = int(history.pairs.sum()) if pairs is None else pairs
    stages = DEFAULT_STAGES if stages is None else stages
    if pairs < SHORTEST_STAGE:
        raise InputError(f"A budget of {pairs:,} pairs is too small to export. Give --pairs {SHORTEST_STAGE} or more.")
    if stages < 1:
        raise InputError(f"--stages must be at least 1, not {stages}.")
    config, folder = (out, out.with_suffix(".data")) if out.suffix in (".yml", ".yaml") else (out / CONFIG, out)
    if config.exists():
        raise InputError(f"{config} exists already. Give another --out, or delete it.")
    if history.summary is None:
        logger.warning(
            "%s is unfinished: this is the schedule of its first %d updates.", history.run, history.updates[-1]
        )
    edges = used_edges(history)
    bin_of_piece = history.bins.edges.searchsorted(edges[:-1], "right") - 1
    learned = find_stages(history, edges, stages, SHORTEST_STAGE / pairs)
    export = Export(config, edges, bin_of_piece, [_fit(stage, pairs, edges, bin_of_piece) for stage in learned])

    used = np.flatnonzero(sum(stage.lines for stage in export.stages)).tolist()
    names = [*map(export.piece_name, used), *map(export.clock_name, range(len(learned)))]
    files = {name: folder / f"{name}.tsv.gz" for name in names}
    check_outputs(*files.values())
    order = pairs_of_run(history, corpus).order
    for piece in tqdm(used, unit=" files", leave=False, disable=None):
        _write_piece(order, export, piece, files)
    document = {
        "datasets": {name: path.relative_to(config.parent).as_posix() for name, path in files.items()},
        **_stages(export, history, corpus),
        "seed": history.config["seed"],
        "num_fields": 2,
        "order": history.config["order"],  # OpusTrainer ignores it; --policy schedule:FILE needs it
    }
    heading = f"# Rank 0 is the best pair. The weights suit opustrainer-train's default --batch-size of {BATCH}.\n"
    write_output(config, heading + yaml.safe_dump(document, sort_keys=False, allow_unicode=True))
    return export
