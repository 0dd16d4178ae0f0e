"""From raw parallel text to a DATA directory."""

import logging
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

import numpy as np

from data_prep.corpus import MANIFEST, RAW, ROWS, SCORES, SPM_MODEL, TEXT, WORK, Corpus
from data_prep.errors import InputError
from data_prep.options import PrepareOptions
from data_prep.pipeline import dropping
from data_prep.pipeline.ranking import Ranking, commit, describe_data, write_scores
from data_prep.pipeline.scored import Scored, score_inputs, work_folder
from data_prep.pipeline.settings import require_same, settings_of
from data_prep.pipeline.splits import write_splits
from data_prep.pipeline.staging import Inputs
from data_prep.scoring.base import Fitter, chosen_scorers
from data_prep.vocabulary.subwords import given_codec

__all__ = ["PrepareOptions", "prepare"]

logger = logging.getLogger(__name__)

_OUR_NAMES = ("dict.*.txt", "*.idx", "*.bin", SCORES, ROWS, SPM_MODEL, TEXT, RAW)


def _whole_names(inputs: Inputs) -> list[str]:
    """File names, numbered where two are the same or one could be taken for a scored bin's."""
    names = ["_".join(whole.name.split()) for whole in inputs.whole]
    return [
        f"{name}-{number}" if names.count(name) > 1 or name.removeprefix("bin").isdecimal() else name
        for number, name in enumerate(names, 1)
    ]


def _finish(path: Path, scored: Scored, inputs: Inputs, options: PrepareOptions, settings: dict[str, str]) -> Corpus:
    rows, bounds = np.flatnonzero(scored.reasons == dropping.KEPT), scored.staged.bounds
    wholes = list(zip(_whole_names(inputs), np.diff(np.searchsorted(rows, bounds[1:])).tolist(), strict=True))
    negated = options.outside_scores.higher_is == "cleaner"
    ranking = Ranking.from_scores(scored.scores[rows], wholes, options.binning, scored.calibrated, negated)
    write_splits(path, scored, options)
    np.save(path / ROWS, rows)
    write_scores(path / SCORES, scored.scores[: bounds[1]])
    manifest = {
        **describe_data(path, options.languages, scored.encoder.codec),
        "settings": settings,
        "scorer": "outside scores" if options.outside_scores.given else options.scoring.scorer,
        "input_pairs": int(bounds[1]),
        "whole_input_pairs": int(bounds[-1] - bounds[1]),
        "dropped": dropping.count_dropped(scored.reasons),
        "trusted_dropped": scored.trusted_dropped,
        "chunks": scored.staged.store.sizes,
    }
    return commit(path, manifest, ranking)


def prepare(options: PrepareOptions, extra_scorers: Mapping[str, Fitter] | None = None) -> Corpus:
    """Make ``options.destdir``, go on with it after a stop, or open it if it is finished.

    ``extra_scorers`` adds scorers by name, such as those that train a translation model.
    """
    path = Path(options.destdir)
    chosen_scorers(options.scoring, extra_scorers)
    given_codec(options.subwords)  # a bad dictionary should not wait until the corpus has been read
    inputs, settings = Inputs.find(options, options.wholepref), settings_of(options)
    if (path / MANIFEST).exists():
        corpus = Corpus.open(path)
        remedy = "Give another --destdir or delete this one. `nmt-curriculum bin` changes only the bins or scores."
        require_same(corpus.manifest["settings"], settings, path, remedy)
        logger.info(f"{path} is already prepared; nothing was changed")
        return corpus
    unfinished = (path / WORK).exists() and (path / TEXT).exists()
    if not unfinished and (found := [file for name in _OUR_NAMES for file in path.glob(name)]):
        raise InputError(f"{found[0]} would be overwritten. Give a new or empty --destdir.")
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
