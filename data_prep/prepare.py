"""From raw parallel text to a DATA directory."""

import logging
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

import numpy as np

from data_prep import dropping
from data_prep.atomic import write_text
from data_prep.codec import SIDES, Codec, join_subwords
from data_prep.corpus import MANIFEST, RAW, ROWS, SCORES, SPM_MODEL, TEXT, WORK, Corpus, split_prefix
from data_prep.dictionary import UNK
from data_prep.errors import InputError
from data_prep.formats.pairs import Block
from data_prep.indexed import write_indexed
from data_prep.options import PrepareOptions
from data_prep.ranking import Ranking, commit, describe_data, write_scores
from data_prep.scored import Scored, score_inputs, work_folder
from data_prep.scoring.base import Fitter, chosen_scorers
from data_prep.settings import require_same, settings_of
from data_prep.staging import Inputs
from data_prep.subwords import given_codec

__all__ = ["PrepareOptions", "prepare", "write_raw"]

logger = logging.getLogger(__name__)

_OUR_NAMES = ("dict.*.txt", "*.idx", "*.bin", SCORES, ROWS, SPM_MODEL, TEXT, RAW)
_SUSPECT_UNKNOWN_SHARE = 0.05


def write_raw(path: Path, split: str, languages: tuple[str, str], block: Block, rule: str | None = None) -> None:
    for language, lines in zip(languages, (block.source, block.target), strict=True):
        # A space takes the place of a bare CR, at which other tools that read the references would break the line.
        text = "".join(join_subwords(line, rule).replace("\r", " ") + "\n" for line in lines)
        write_text(path / RAW / f"{split}.{language}", text)


def _write_held_out(path: Path, split: str, block: Block, codec: Codec, options: PrepareOptions) -> None:
    """Every line is kept, however long or empty, so that it stays beside its reference."""
    write_raw(path, split, options.languages, block, codec.post_process)
    for side, lines in zip(SIDES, (block.source, block.target), strict=True):
        tokens, sizes = codec.finish(*codec.segmenter(lines), side)
        write_indexed(
            split_prefix(path, split, options.languages, side), [(tokens, sizes)], len(codec.dictionary(side))
        )
        if sizes.max() > options.max_length:
            logger.warning(
                f"{split} {side}, line {sizes.argmax() + 1}: {sizes.max():,} subwords, more than any training "
                f"sentence (--max-length {options.max_length}). It is kept."
            )
        if (unknown := np.mean(tokens == UNK)) > _SUSPECT_UNKNOWN_SHARE:
            logger.warning(
                f"{split} {side}: {unknown:.0%} of subwords are unknown. Do the vocabulary and -s, -t fit it?"
            )


def _write_splits(path: Path, scored: Scored, options: PrepareOptions) -> None:
    codec = scored.encoder.codec
    if codec.model:
        (path / SPM_MODEL).write_bytes(codec.model)
    _, trusted = scored.encoder.segment_block(scored.trusted)
    for side, language, pieces in zip(SIDES, options.languages, trusted, strict=True):
        dictionary = codec.dictionary(side)
        dictionary.save(path / f"dict.{language}.txt")
        train = ((tokens, sizes) for tokens, sizes in scored.results.each(side, f"{side}_sizes"))
        write_indexed(split_prefix(path, "train", options.languages, side), train, len(dictionary))
        if len(pieces[1]):
            prefix = split_prefix(path, "trusted", options.languages, side)
            write_indexed(prefix, [codec.finish(*pieces, side)], len(dictionary))
    if too_long := len(scored.trusted.source) - len(trusted[0][1]):
        scored.trusted_dropped[dropping.REASONS[dropping.TOO_LONG]] = too_long
    for split, block in scored.held_out.items():
        _write_held_out(path, split, block, codec, options)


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
    _write_splits(path, scored, options)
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
