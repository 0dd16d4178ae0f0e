"""Both passes from raw files to a score for every pair, in a work folder that lets a stopped job go on."""

import json
import shutil
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from data_prep.corpus import FORMAT_VERSION, SCORES
from data_prep.errors import InputError
from data_prep.formats.pairs import Block, read_whole
from data_prep.options import CorpusOptions, PrepareOptions, ScoreOptions
from data_prep.pipeline import dropping
from data_prep.pipeline.binning import BinningError, check_enough
from data_prep.pipeline.chunks import ChunkTask, Encoder, Results, make_encoder, make_scorer, run_chunks
from data_prep.pipeline.ranking import write_scores
from data_prep.pipeline.settings import digest, require_same, settings_of
from data_prep.pipeline.staging import Inputs, Staged, hash_blocks, read_trusted, stage
from data_prep.runtime.atomic import exclusive, write_json
from data_prep.scoring.base import Fitter, chosen_scorers

_BINNING_FLAGS = ("--bins", "--cuts", "--cut-shares")


@dataclass(frozen=True)
class Scored:
    staged: Staged
    encoder: Encoder
    results: Results
    reasons: np.ndarray  # (rows,) codes from `dropping`
    scores: np.ndarray  # (rows,) higher is noisier; nan if dropped, and for whole corpora beside outside scores
    calibrated: bool
    held_out: dict[str, Block]
    trusted: Block
    trusted_dropped: dict[str, int]


@contextmanager
def work_folder(work: Path, *also_temporary: Path) -> Iterator[None]:
    """Bad input leaves nothing behind. Any other stop, and any refusal once chunks are finished, keeps the work."""
    with exclusive(work):
        resumed = any(work.rglob("chunk-*"))
        try:
            yield
        except InputError as error:
            if not resumed and not (isinstance(error, BinningError) and any(work.glob("[!.]*"))):
                for folder in (*also_temporary, work):
                    shutil.rmtree(folder, ignore_errors=True)
            raise
    shutil.rmtree(work)


def require_pairs(reasons: np.ndarray, bounds: np.ndarray, inputs: Inputs, options: CorpusOptions) -> None:
    for given, part in zip([inputs.train[0], *inputs.whole], np.split(reasons, bounds[1:-1]), strict=True):
        if not (part == dropping.KEPT).any():
            dropped = dropping.describe_dropped(dropping.count_dropped(part))
            raise InputError(f"No pair of {given} is usable: {dropped}. Check the files and --max-length.")
    if isinstance(options, PrepareOptions):
        check_enough(int(np.count_nonzero(reasons[: bounds[1]] == dropping.KEPT)), options.binning)


def score_inputs(
    inputs: Inputs,
    options: CorpusOptions,
    settings: dict[str, str],
    folders: tuple[Path, Path],
    extra_scorers: Mapping[str, Fitter] | None,
) -> Scored:
    """``folders`` are for the work in progress and for the corpus's text."""
    work, text = folders
    settings = {flag: value for flag, value in settings.items() if flag not in _BINNING_FLAGS}
    settings["the format version"] = str(FORMAT_VERSION)
    resuming = any(work.glob("chunk-*"))
    if resuming:
        remedy = f"Go on with the old settings, or delete {work} and {text} to start again."
        require_same(json.loads((work / "settings.json").read_bytes()), settings, work, remedy)
    held_out = {
        name: read_whole([given], options.languages, options.reading) for name, given in inputs.held_out.items()
    }
    held_out_hashes = hash_blocks(list(held_out.values()))
    trusted, trusted_dropped = read_trusted(inputs.trusted, options, held_out_hashes)
    if resuming:
        staged = Staged.load(work / "staged.npz", text)
    else:
        staged = stage(inputs, options, held_out_hashes, text)
        staged.save(work / "staged.npz")
        write_json(work / "settings.json", settings)
    require_pairs(staged.reasons, staged.bounds, inputs, options)
    encoder = make_encoder(staged, trusted, options)
    scorer = None if options.outside_scores.given else make_scorer(staged, trusted, encoder, options, extra_scorers)
    task = ChunkTask(staged.store, encoder, scorer, keep_ids=isinstance(options, PrepareOptions))
    results = run_chunks(staged, task, work, options.workers)
    reasons, scores = results.joined("reasons"), results.joined("scores")
    require_pairs(reasons, staged.bounds, inputs, options)
    if not scorer:
        scores = np.concatenate([staged.outside_scores, scores[staged.bounds[1] :]])
        scores[reasons != dropping.KEPT] = np.nan
    calibrated = bool(scorer and scorer.calibrated)
    return Scored(staged, encoder, results, reasons, scores, calibrated, held_out, trusted, trusted_dropped)


def score(options: ScoreOptions, extra_scorers: Mapping[str, Fitter] | None = None) -> tuple[dict[str, Any], bool]:
    """Write ``options.out``, and beside it a record of how it was made. Returns the record, and whether it is new."""
    chosen_scorers(options.scoring, extra_scorers)
    inputs, settings, out = Inputs.find(options), settings_of(options), Path(options.out)
    record_path, work = out.with_name(f"{out.name}.json"), out.with_name(f".{out.name}.work")
    if out.exists():
        record = json.loads(record_path.read_bytes()) if record_path.is_file() and out.is_file() else {}
        if record.get("content") != (digest([out]) if record else "none"):
            raise InputError(f"{out} exists already. Give another --out, or delete it.")
        require_same(record["settings"], settings, out, "Give another --out, or delete it.")
        return record, False
    with work_folder(work):
        scored = score_inputs(inputs, options, settings, (work, work / "text"), extra_scorers)
        written = work / f"{SCORES}{out.suffix}"
        write_scores(written, scored.scores)
        record = {
            "version": FORMAT_VERSION,
            "pairs": len(scored.scores),
            "dropped": dropping.count_dropped(scored.reasons),
            "calibrated": scored.calibrated,
            "content": digest([written]),
            "settings": settings,
        }
        write_json(record_path, record)
        written.replace(out)
    return record, True
