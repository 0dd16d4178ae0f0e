"""Taking a directory from fairseq-preprocess as it is. Its own files are only ever read."""

import logging
import re
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path

import numpy as np
from tqdm import tqdm

from data_prep.checks.overlap import SentenceSet, checksums
from data_prep.corpus import Split, open_split, valid_splits_in
from data_prep.errors import InputError
from data_prep.formats.files import locate
from data_prep.formats.pairs import Block, read_whole
from data_prep.formats.scores import read_scores
from data_prep.options import DataBinOptions, RebinOptions, ScoreOptions
from data_prep.options.reading import ReadOptions
from data_prep.pipeline import dropping
from data_prep.pipeline.scored import score
from data_prep.scoring.base import Fitter
from data_prep.store.indexed import IndexedTokens
from data_prep.store.reasons import EMPTY, HELD_OUT, KEPT, TOO_LONG
from data_prep.vocabulary.codec import SIDES, Codec
from data_prep.vocabulary.dictionary import Dictionary

logger = logging.getLogger(__name__)

_SENTENCES_AT_ONCE = 200_000


def find_languages(path: Path, options: DataBinOptions) -> tuple[str, str]:
    found = set()
    for file in path.glob("train.*.idx"):
        pair, _, language = file.name.removeprefix("train.").removesuffix(".idx").rpartition(".")
        if pair.startswith(f"{language}-"):
            found.add((language, pair.removeprefix(f"{language}-")))
    if not found:
        raise InputError(f"{path} has no train.SRC-TGT.SRC.idx. Give a --destdir of prepare or of fairseq-preprocess.")
    if parts := [file for file in path.glob("train*.idx") if re.match(r"train\d+\.", file.name)]:
        raise InputError(
            f"{parts[0]} is a further part of the training data. Run fairseq-preprocess on the joined text."
        )
    candidates = found | {pair[::-1] for pair in found} if options.source_lang or options.target_lang else found
    fitting = [(s, t) for s, t in candidates if options.source_lang in (None, s) and options.target_lang in (None, t)]
    if len(fitting) != 1:
        raise InputError(f"{path} holds {', '.join(sorted(map('-'.join, found)))}. Choose a pair with -s and -t.")
    return fitting[0]


def suggested_rule(dictionary: Dictionary) -> str:
    """The ``--remove-bpe`` rule that a dictionary's symbols point to."""
    marked = sum(symbol.startswith("▁") for symbol in dictionary.symbols)
    continued = sum(symbol.endswith("@@") for symbol in dictionary.symbols)
    rule = "none" if not marked + continued else "sentencepiece" if marked > continued else "subword_nmt"
    logger.info(f"Going by the dictionary, taking --remove-bpe {rule}")
    return rule


def _checksums(side: IndexedTokens, dictionary: Dictionary) -> np.ndarray:
    """Each sentence's checksum, as ``overlap.checksums`` gives it for the symbols' text."""
    values = checksums(dictionary.symbols)
    sums = [np.empty(0, np.uint32)]
    for first in range(0, len(side), _SENTENCES_AT_ONCE):
        starts = side.starts[first : first + _SENTENCES_AT_ONCE]
        tokens = side.tokens[starts[0] : starts[-1] + side.sizes[first + len(starts) - 1]]
        if tokens.max() >= len(dictionary):
            raise InputError(
                f"{side.prefix}.bin has ids beyond its dictionary's {len(dictionary):,}. They do not match."
            )
        sums.append(np.add.reduceat(values.take(tokens), starts - starts[0], dtype=np.uint32))
    return np.concatenate(sums)


def _held_out(path: Path, languages: tuple[str, str]) -> dict[str, Split]:
    return {
        name: split
        for name in (*valid_splits_in(path, languages), "test")
        if (split := open_split(path, name, languages))
    }


def screen_ids(path: Path, languages: tuple[str, str], train: Split, codec: Codec, max_length: int) -> np.ndarray:
    """A code from `dropping` for each training pair. Repeats stay, since a data-bin may be oversampled on purpose."""
    reasons = np.zeros(len(train), np.uint8)
    dropping.mark(reasons, np.minimum(train.source.sizes, train.target.sizes) <= 1, EMPTY)
    dropping.mark(reasons, np.maximum(train.source.sizes, train.target.sizes) > max_length, TOO_LONG)
    sums = _checksums(train.source, codec.source)
    _checksums(train.target, codec.target)  # for its check of the ids
    for split in _held_out(path, languages).values():
        known = np.isin(sums, _checksums(split.source, codec.source))
        suspects = np.flatnonzero(known & (reasons == KEPT))
        sources = SentenceSet(codec.decode(split.source[index], "source") for index in range(len(split)))
        found = sources.holds([codec.decode(train.source[index], "source") for index in suspects.tolist()])
        reasons[suspects[found]] = HELD_OUT
    return reasons


def read_references(path: Path, languages: tuple[str, str], options: RebinOptions) -> dict[str, Block]:
    references, splits = {}, _held_out(path, languages)
    for name, prefix in (("valid", options.fairseq_data.validpref), ("test", options.fairseq_data.testpref)):
        if prefix:
            given = locate(prefix, languages, options.reading.format)
            references[name] = read_whole([given], languages, options.reading)
            lines, encoded = len(references[name].source), len(splits.get(name, ()))
            if lines != encoded:
                raise InputError(
                    f"There are {lines:,} pairs in {given}, but {encoded:,} in the {name} split of {path}. "
                    "Give the raw text that the split was made from."
                )
    return references


def score_decoded(
    splits: tuple[Path, tuple[str, str], Split],
    codec: Codec,
    options: RebinOptions,
    folder: Path,
    extra_scorers: Mapping[str, Fitter] | None,
) -> tuple[np.ndarray, bool]:
    """Scores by train index, and whether they are probabilities. Scorers need text, so the ids are decoded first."""
    path, languages, train = splits

    def written(name: str, sides: Iterable[Iterable[str]]) -> Path:
        for language, lines in zip(languages, sides, strict=True):
            with (folder / f"{name}.{language}").open("w", encoding="utf-8", newline="\n") as stream:
                stream.writelines(f"{line}\n" for line in lines)
        return folder / name

    def decoded(split: Split) -> Iterator[Iterable[str]]:
        for name, side in zip(SIDES, (split.source, split.target), strict=True):
            indices = tqdm(range(len(side)), f"Decoding the {name}", unit_scale=True, leave=False, disable=None)
            yield (codec.decode(side[index], name) for index in indices)

    given = [locate(prefix, languages, options.reading.format) for prefix in options.fairseq_data.trustedpref]
    trusted = read_whole(given, languages, options.reading)
    folder.mkdir(exist_ok=True)
    held_out = {name: written(name, decoded(split)) for name, split in _held_out(path, languages).items()}
    scoring = ScoreOptions(
        source_lang=languages[0],
        target_lang=languages[1],
        trainpref=(written("train", decoded(train)),),
        trustedpref=(written("trusted", (trusted.source, trusted.target)),) if given else (),
        validpref=tuple(prefix for name, prefix in held_out.items() if name != "test"),
        testpref=held_out.get("test"),
        max_length=4 * options.fairseq_data.max_length,  # the scorer's own subwords may be shorter
        keep_duplicates=True,
        workers=options.fairseq_data.workers,
        scoring=options.scoring,
        out=folder / "scores.txt",
    )
    record, _ = score(scoring, extra_scorers)
    return read_scores(scoring.out, None, ReadOptions()), record["calibrated"]
