"""Both passes from raw files to a score for every pair, in a work folder that lets a stopped job go on."""

import shutil
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from data_prep.errors import InputError
from data_prep.formats.pairs import Block
from data_prep.options import CorpusOptions, PrepareOptions, ScoreOptions
from data_prep.pipeline import dropping
from data_prep.pipeline.binning import BinningError, check_enough
from data_prep.pipeline.checking import check_against_corpus, check_alone
from data_prep.pipeline.chunks import ChunkTask, Encoder, Results, make_encoder, make_scorer, run_chunks
from data_prep.pipeline.inputs import GivenText, Inputs
from data_prep.pipeline.ranking import write_scores
from data_prep.pipeline.settings import digest, require_same, settings_of
from data_prep.pipeline.staging import Staged, stage
from data_prep.runtime.atomic import exclusive, write_json
from data_prep.runtime.outputs import check_directory, check_outputs, output_path
from data_prep.runtime.records import read_object
from data_prep.scoring.base import Fitter, chosen_scorers
from data_prep.scoring.columns import SCORE
from data_prep.store.manifest import FORMAT, SCORES
from data_prep.store.reasons import KEPT

_LATE_FLAGS = ("--bins", "--cuts", "--cut-shares", "--valid-size")  # they change no finished chunk
_OURS = ".nmt-curriculum-work"  # marks a work folder, so that a user's of the same name is never taken for one
_SCORE_FORMAT = 1


@dataclass(frozen=True)
class Scored:
    staged: Staged
    encoder: Encoder
    results: Results
    reasons: np.ndarray  # (rows,) codes from `dropping`
    scores: np.ndarray  # (rows,) higher is noisier; nan if dropped, and for whole corpora beside outside scores
    columns: dict[str, np.ndarray]  # (rows,) what else the scorer said
    calibrated: bool
    held_out: dict[str, Block]
    trusted: Block
    trusted_dropped: dict[str, int]
    columns_read: dict[str, str]  # for each table among the inputs


def is_unfinished(work: Path) -> bool:
    return (work / _OURS).exists()


@contextmanager
def work_folder(work: Path, *also_temporary: Path) -> Iterator[None]:
    """Bad input leaves nothing behind. Any other stop, and any refusal once chunks are finished, keeps the work."""
    if not is_unfinished(work):
        check_directory(work, ["*"])
        work.mkdir(parents=True, exist_ok=True)
        (work / _OURS).touch()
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
        if not (part == KEPT).any():
            dropped = dropping.describe_dropped(dropping.count_dropped(part))
            raise InputError(f"No pair of {given} is usable: {dropped}. Check the files and --max-length.")
    if isinstance(options, PrepareOptions):
        check_enough(int(np.count_nonzero(reasons[: bounds[1]] == KEPT)), options.binning)


def score_inputs(
    inputs: Inputs,
    options: CorpusOptions,
    settings: dict[str, str],
    folders: tuple[Path, Path],
    extra_scorers: Mapping[str, Fitter] | None,
) -> Scored:
    """``folders`` are for the work in progress and for the corpus's text."""
    work, text = folders
    settings = {flag: value for flag, value in settings.items() if flag not in _LATE_FLAGS}
    settings["the format version"] = str(FORMAT.version)
    resuming = any(work.glob("chunk-*"))
    if resuming:
        remedy = f"Go on with the old settings, or delete {work} and {text} to start again."
        require_same(read_object(work / "settings.json", remedy), settings, options, work, remedy)
    given = GivenText.read(inputs, options)
    check_alone(inputs, given, options)
    trusted, trusted_dropped = given.usable_trusted(options.max_length)
    if resuming:
        staged = Staged.load(work / "staged.npz", text)
    else:
        staged = stage(inputs, options, given.held_out_sources(), text)
        check_against_corpus(inputs, given, staged, options)
        staged.save(work / "staged.npz")
        write_json(work / "settings.json", settings)
    require_pairs(staged.reasons, staged.bounds, inputs, options)
    encoder = make_encoder(staged, trusted, options)
    scorer = None if options.outside_scores.given else make_scorer(staged, trusted, encoder, options, extra_scorers)
    task = ChunkTask(staged.store, encoder, scorer, keep_ids=isinstance(options, PrepareOptions))
    results = run_chunks(staged, task, work, options.workers)
    reasons = results.joined("reasons")
    require_pairs(reasons, staged.bounds, inputs, options)
    columns = results.columns(reasons == KEPT)
    if scorer:
        scores = columns.pop(SCORE)
    else:
        scores = np.append(staged.outside_scores, np.full(len(reasons) - staged.bounds[1], np.nan))
        scores[reasons != KEPT] = np.nan
    calibrated = bool(scorer and scorer.calibrated)
    layouts = [file.layout for file in staged.files]
    layouts += [block.layout for block in (*given.trusted, *given.held_out.values())]
    read = zip([*inputs.train, *inputs.whole, *inputs.trusted, *inputs.held_out.values()], layouts, strict=True)
    columns_read = {str(table): layout["columns"] for table, layout in read if layout.get("columns")}
    return Scored(
        staged,
        encoder,
        results,
        reasons,
        scores,
        columns,
        calibrated,
        given.held_out,
        trusted,
        trusted_dropped,
        columns_read,
    )


def score(options: ScoreOptions, extra_scorers: Mapping[str, Fitter] | None = None) -> tuple[dict[str, Any], bool]:
    """Write ``options.out``, and beside it a record of how it was made. Returns the record, and whether it is new."""
    chosen_scorers(options.scoring, extra_scorers)
    inputs, settings, out = Inputs.find(options), settings_of(options), Path(options.out)
    record_path, work = out.with_name(f"{out.name}.json"), out.with_name(f".{out.name}.work")
    if out.exists():
        record = read_object(record_path, "Give another --out.") if record_path.is_file() and out.is_file() else {}
        if record.get("content") != (digest([out]) if record else "none"):
            raise InputError(f"{out} exists already. Give another --out, or delete it.")
        require_same(record["settings"], settings, options, out, "Give another --out, or delete it.")
        return record, False
    check_outputs(record_path)
    with work_folder(work):
        scored = score_inputs(inputs, options, settings, (work, work / "text"), extra_scorers)
        written = work / f"{SCORES}{out.suffix}"
        write_scores(written, scored.scores)
        record = {
            "version": _SCORE_FORMAT,
            "pairs": len(scored.scores),
            "dropped": dropping.count_dropped(scored.reasons),
            "calibrated": scored.calibrated,
            "columns_read": scored.columns_read,
            "content": digest([written]),
            "settings": settings,
        }
        with output_path(record_path) as scratch:
            write_json(scratch, record)
        written.replace(out)
    return record, True
