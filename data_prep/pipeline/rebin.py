"""Other bins or other scores for data that is encoded already."""

import filecmp
import logging
import shutil
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from itertools import count
from pathlib import Path
from typing import Any

import numpy as np
from xxhash import xxh3_64_hexdigest

from data_prep.corpus import Corpus, open_split
from data_prep.errors import InputError
from data_prep.formats.files import locate
from data_prep.formats.scores import as_noise, read_scores
from data_prep.options import DataBinOptions, RebinOptions
from data_prep.options.scoring import ScorerOptions
from data_prep.pipeline import data_bin, dropping
from data_prep.pipeline.ranking import Ranking, commit, describe_data, write_scores
from data_prep.pipeline.scored import work_folder
from data_prep.pipeline.settings import digest
from data_prep.pipeline.splits import write_raw
from data_prep.runtime.outputs import check_directory
from data_prep.scoring.base import Fitter, chosen_scorers
from data_prep.scoring.columns import SCORE
from data_prep.store.arrays import remove_replaced, save_array
from data_prep.store.manifest import (
    MANIFEST,
    RAW,
    REASON,
    SCORES,
    SPM_MODEL,
    TEXT,
    WORK,
    first_entries,
    read_manifest,
    undivided_inputs,
)
from data_prep.store.reasons import HELD_FOR_VALIDATION, KEPT, REASONS, UNSCORED
from data_prep.vocabulary.codec import Codec
from data_prep.vocabulary.dictionary import Dictionary
from data_prep.vocabulary.segmenter import Segmenter
from data_prep.vocabulary.subwords import load_model

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class _Change:
    manifest: dict[str, Any]
    ranking: Ranking
    columns: dict[str, np.ndarray] = field(default_factory=dict)  # new scores and reasons, by input row


def _outside_scores(options: RebinOptions, pairs: int) -> np.ndarray:
    outside = options.outside_scores
    scores = read_scores(Path(outside.scores or ""), outside.score_column, options.reading)
    return as_noise(scores, outside, pairs, f"the training text of {options.data}")


def _change_prepared(corpus: Corpus, options: RebinOptions) -> _Change:
    if options.fairseq_data != DataBinOptions() or options.scoring != ScorerOptions():
        raise InputError(
            f"{corpus.path} came from prepare, so bin takes only cuts and --scores for it. For another scorer, "
            "run `nmt-curriculum score` and give its file as --scores, with --higher-is noisier."
        )
    if not options.outside_scores.given:
        return _Change(corpus.manifest, Ranking.of(corpus).with_bins(options.binning))
    manifest = corpus.manifest
    given = _outside_scores(options, manifest["input_pairs"])
    rows, reasons = corpus.input_rows(), corpus.reasons().copy()
    reasons[rows] = KEPT
    scores = np.append(given, np.full(len(reasons) - len(given), np.nan))
    dropping.mark(reasons[: len(given)], np.isnan(given), UNSCORED)
    scores[~np.isin(reasons, (KEPT, HELD_FOR_VALIDATION))] = np.nan
    wholes = [(entry.name, entry.stop - entry.start) for entry in corpus.bins if entry.whole]
    ranking = Ranking.from_scores(
        scores[rows], wholes, options.binning, False, options.outside_scores.higher_is == "cleaner"
    )
    dropped = {**manifest["dropped"]}
    unscored = dropped.pop(REASONS[UNSCORED], 0) + len(corpus.order) - len(ranking.order)
    dropped.update({REASONS[UNSCORED]: unscored} if unscored else {})
    return _Change(
        {**manifest, "scorer": "outside scores", "dropped": dropped}, ranking, {SCORE: scores, REASON: reasons}
    )


def _data_bin_codec(path: Path, languages: tuple[str, str], given: DataBinOptions, old: Corpus | None) -> Codec:
    source, target = (Dictionary.load(path / f"dict.{language}.txt") for language in languages)
    if not given.spm_model:
        if old and not given.remove_bpe:
            return old.codec
        return Codec(source, target, None, given.remove_bpe or data_bin.suggested_rule(target))
    model = load_model(given.spm_model)
    if (path / SPM_MODEL).exists() and (path / SPM_MODEL).read_bytes() != model:
        raise InputError(f"{path / SPM_MODEL} differs from {given.spm_model} and would be overwritten. Move it away.")
    known = set(Segmenter(model).pieces)
    if np.mean([symbol in known for symbol in target.symbols[4:1004]]) < 0.8:
        raise InputError(f"{given.spm_model} lacks the commonest symbols of {path}. Give the model that segmented it.")
    return Codec(source, target, model)


def _change_data_bin(
    path: Path, old: Corpus | None, options: RebinOptions, extra_scorers: Mapping[str, Fitter] | None
) -> _Change:
    given = options.fairseq_data
    if old and not (given.source_lang or given.target_lang):
        given = replace(given, source_lang=old.source_lang, target_lang=old.target_lang)
    languages = data_bin.find_languages(path, given)
    if old and languages != old.languages:
        raise InputError(f"{path} was binned for {'-'.join(old.languages)}. Use a copy of it, without {MANIFEST}.")
    if not (train := open_split(path, "train", languages)):
        raise InputError(f"{path} has no training pairs for {'-'.join(languages)}. Both sides are needed.")
    codec = _data_bin_codec(path, languages, given, old)
    references = data_bin.read_references(path, languages, options)
    written = [f"{RAW}/{split}.{language}" for split in references for language in languages]
    check_directory(path, set(written) - old.manifest["files"].keys() if old else [*written, SCORES])
    trusted = [file for name in given.trustedpref for file in locate(name, languages, options.reading.format).files]
    settings = {
        "--trustedpref": digest(trusted) if trusted else "",
        "--scorer": repr(options.scoring),
        "--max-length": str(given.max_length),
    }
    asked = trusted or options.scoring != ScorerOptions() or given.max_length != DataBinOptions.max_length
    if old and not options.outside_scores.given and (not asked or old.manifest["settings"] == settings):
        change = _Change(old.manifest, Ranking.of(old).with_bins(options.binning))
    else:
        reasons = data_bin.screen_ids(path, languages, train, codec, given.max_length)
        if options.outside_scores.given:
            scores, calibrated, settings = _outside_scores(options, len(train)), False, {}
        else:
            folder = path / WORK / xxh3_64_hexdigest(repr((settings, codec.post_process)).encode())
            scores, calibrated = data_bin.score_decoded((path, languages, train), codec, options, folder, extra_scorers)
        dropping.mark(reasons, np.isnan(scores), UNSCORED)
        scores[reasons != KEPT] = np.nan
        manifest = {
            **(old.manifest if old else first_entries()),
            "settings": settings,
            "scorer": "outside scores" if options.outside_scores.given else options.scoring.scorer,
            "input_pairs": len(train),
            "whole_input_pairs": 0,
            "dropped": dropping.count_dropped(reasons),
            "trusted_dropped": {},
            "chunks": [],
            "inputs": undivided_inputs(len(train)),
        }
        negated = options.outside_scores.higher_is == "cleaner"
        ranking = Ranking.from_scores(scores, [], options.binning, calibrated, negated)
        change = _Change(manifest, ranking, {SCORE: scores, REASON: reasons})
    if codec.model and not (path / SPM_MODEL).exists():
        (path / SPM_MODEL).write_bytes(codec.model)
    for split, block in references.items():
        write_raw(path, split, languages, block)
    return replace(change, manifest={**change.manifest, **describe_data(path, languages, codec)})


def _replace_scores(path: Path, scores: np.ndarray) -> None:
    """Scores can take hours to compute, so the old ones are kept."""
    new = path / WORK / SCORES
    write_scores(new, scores)
    if (path / SCORES).exists() and not filecmp.cmp(new, path / SCORES, shallow=False):
        backup = next(name for number in count(1) if not (name := path / f"scores.{number}.txt").exists())
        shutil.copyfile(path / SCORES, backup)
        logger.info(f"The earlier scores are now in {backup}")
    new.replace(path / SCORES)


def _rewrite(path: Path, options: RebinOptions, extra_scorers: Mapping[str, Fitter] | None) -> None:
    old = Corpus.open(path) if (path / MANIFEST).exists() else None
    if old and old.manifest["chunks"]:
        change = _change_prepared(old, options)
    else:
        change = _change_data_bin(path, old, options, extra_scorers)
    if change.columns:
        _replace_scores(path, change.columns[SCORE][: change.manifest["input_pairs"]])
    columns = {name: save_array(path, name, values) for name, values in change.columns.items()}
    commit(path, {**change.manifest, "columns": change.manifest["columns"] | columns}, change.ranking)


def rebin(options: RebinOptions, extra_scorers: Mapping[str, Fitter] | None = None) -> Corpus:
    """Rewrite the order and bins of prepared data, or add them to a fairseq data-bin."""
    path = Path(options.data)
    chosen_scorers(options.scoring, extra_scorers)
    if not (path / MANIFEST).exists() and (
        (path / TEXT / "000000.arrow").exists() or not any(path.glob("train.*.idx"))
    ):
        read_manifest(path)  # it explains what the directory is instead
    with work_folder(path / WORK):
        old = read_manifest(path) if (path / MANIFEST).exists() else {}
        _rewrite(path, options, extra_scorers)  # once it returns, the old arrays are mapped no more
        corpus = Corpus.open(path)
        remove_replaced(path, old, corpus.manifest)
    if old == corpus.manifest:
        logger.info(f"{path} already has these bins; nothing was changed")
    return corpus
