"""From raw parallel text to a DATA directory."""

import logging
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import asdict
from pathlib import Path

import numpy as np

from data_prep.corpus import Corpus
from data_prep.errors import InputError
from data_prep.options import PrepareOptions
from data_prep.pipeline import dropping
from data_prep.pipeline.holding_out import hold_out
from data_prep.pipeline.inputs import Inputs
from data_prep.pipeline.labels import of_kept_pairs
from data_prep.pipeline.monolingual import write_monolingual
from data_prep.pipeline.ranking import Ranking, commit, describe_data, write_scores
from data_prep.pipeline.scored import Scored, is_unfinished, require_pairs, score_inputs, work_folder
from data_prep.pipeline.settings import require_same, settings_of
from data_prep.pipeline.splits import write_splits
from data_prep.runtime.outputs import check_directory
from data_prep.scoring.base import Fitter, chosen_scorers
from data_prep.scoring.columns import SCORE, SOUND_TARGET
from data_prep.store.arrays import save_array
from data_prep.store.manifest import LABEL, MANIFEST, RAW, REASON, ROWS, SCORES, SPM_MODEL, TEXT, WORK, first_entries
from data_prep.store.reasons import KEPT
from data_prep.vocabulary.subwords import given_codec

__all__ = ["PrepareOptions", "prepare"]

logger = logging.getLogger(__name__)

_OUR_NAMES = ("dict.*.txt", "*.idx", "*.bin", SCORES, ROWS, SPM_MODEL, TEXT, RAW)


def _finish(path: Path, scored: Scored, inputs: Inputs, options: PrepareOptions, settings: dict[str, str]) -> Corpus:
    scored, held_out = hold_out(scored, options)
    staged, kept = scored.staged, scored.reasons == KEPT
    rows, bounds = np.flatnonzero(kept), staged.bounds
    require_pairs(scored.reasons, bounds, inputs, options)
    wholes = [(file.name, int(kept[file.start : file.stop].sum())) for file in staged.files if file.whole]
    negated = options.outside_scores.higher_is == "cleaner"
    ranking = Ranking.from_scores(scored.scores[rows], wholes, options.binning, scored.calibrated, negated)
    write_splits(path, scored, options)
    monolingual = write_monolingual(path, scored, options)
    np.save(path / ROWS, rows)
    write_scores(path / SCORES, scored.scores[: bounds[1]])
    columns, labels = {**scored.columns, SCORE: scored.scores, REASON: scored.reasons}, list[str]()
    columns.pop(SOUND_TARGET, None)
    if options.labelling.given:
        columns[LABEL], labels = of_kept_pairs(staged.labels, staged.label_names, kept)
    manifest = {
        **first_entries(),
        **describe_data(path, options.languages, scored.encoder.codec),
        "settings": settings,
        "scorer": "outside scores" if options.outside_scores.given else options.scoring.scorer,
        "input_pairs": int(bounds[1]),
        "whole_input_pairs": int(bounds[-1] - bounds[1]),
        "dropped": dropping.count_dropped(scored.reasons),
        "trusted_dropped": scored.trusted_dropped,
        "chunks": staged.store.sizes,
        "inputs": list(map(asdict, staged.files)),
        "columns_read": scored.columns_read,
        "columns": {name: save_array(path, name, values) for name, values in columns.items()},
        "labels": labels,
        "held_out": held_out,
        "monolingual": monolingual,
    }
    return commit(path, manifest, ranking)


def prepare(options: PrepareOptions, extra_scorers: Mapping[str, Fitter] | None = None) -> Corpus:
    """Make ``options.destdir``, go on with it after a stop, or open it if it is finished.

    ``extra_scorers`` adds scorers by name, such as those that train a translation model.
    """
    path = Path(options.destdir)
    chosen_scorers(options.scoring, extra_scorers)
    given_codec(options.subwords)  # a bad dictionary should not wait until the corpus has been read
    inputs, settings = Inputs.find(options), settings_of(options)
    if (path / MANIFEST).exists():
        corpus = Corpus.open(path)
        remedy = "Give another --destdir or delete this one. `nmt-curriculum bin` changes only the bins or scores."
        require_same(corpus.manifest["settings"], settings, options, path, remedy)
        logger.info(f"{path} is already prepared; nothing was changed")
        return corpus
    if not is_unfinished(path / WORK) or not (path / TEXT).exists():
        check_directory(path, _OUR_NAMES)
    created = not path.exists()
    try:
        with work_folder(path / WORK, path / TEXT):
            scored = score_inputs(inputs, options, settings, (path / WORK, path / TEXT), extra_scorers)
            return _finish(path, scored, inputs, options, settings)
    except InputError:
        if created:
            with suppress(OSError):  # it holds work worth keeping
                path.rmdir()
        raise
