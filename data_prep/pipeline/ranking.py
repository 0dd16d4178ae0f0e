"""Writing the order and the bins of a DATA directory. The manifest goes last, so a change is whole or absent."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
from xopen import xopen
from xxhash import xxh3_64, xxh3_64_hexdigest

from data_prep.corpus import Corpus, split_names, split_prefix, valid_splits_in
from data_prep.options.bins import BinOptions
from data_prep.pipeline.binning import cut, describe_bin, rank
from data_prep.pipeline.settings import digest
from data_prep.runtime.atomic import atomic_path
from data_prep.store.arrays import save_array
from data_prep.store.bins import Bin
from data_prep.store.manifest import FORMAT, MANIFEST, MONO, RAW, SPM_MODEL
from data_prep.utility.order import UTILITY, rank_by_utility
from data_prep.utility.parts import Weights
from data_prep.vocabulary.codec import SIDES, Codec

_LINES_AT_ONCE = 1_000_000


def write_scores(path: Path, scores: np.ndarray) -> None:
    """A line for each score, in the fewest digits that read back exactly."""
    with atomic_path(path) as scratch, xopen(scratch, "wb", threads=0) as stream:
        for start in range(0, len(scores), _LINES_AT_ONCE):
            lines = pa.array(scores[start : start + _LINES_AT_ONCE]).cast(pa.string()).to_pylist()
            stream.write(("\n".join(lines) + "\n").encode())


@dataclass(frozen=True)
class Ranking:
    order: np.ndarray
    scores: np.ndarray  # by rank
    bins: list[Bin]
    calibrated: bool
    negated: bool  # outside scores in which higher was cleaner
    cut_by_user: bool = False

    @classmethod
    def from_scores(
        cls,
        scores: np.ndarray,
        wholes: Sequence[tuple[str, int]],
        options: BinOptions,
        calibrated: bool,
        negated: bool,
    ) -> "Ranking":
        """``scores`` are by train index. ``wholes`` names and counts the corpora that end the training split."""
        scored = len(scores) - sum(size for _, size in wholes)
        parts = [rank(scores[:scored])[: np.count_nonzero(~np.isnan(scores[:scored]))]]
        for start, stop in pairwise(np.cumsum([scored, *(size for _, size in wholes)])):
            parts.append(start + rank(scores[start:stop]))
        order = np.concatenate(parts)
        ranked = scores[order]
        bounds = pairwise(np.cumsum([len(part) for part in parts]))
        bins = [
            describe_bin(name, *span, ranked, calibrated, True) for (name, _), span in zip(wholes, bounds, strict=True)
        ]
        return cls(order, ranked, bins, calibrated, negated).with_bins(options)

    @classmethod
    def of(cls, corpus: Corpus) -> "Ranking":
        return cls(corpus.order, corpus.ranked_scores, corpus.bins, corpus.calibrated, corpus.manifest["negated"])

    def with_bins(self, options: BinOptions) -> "Ranking":
        wholes = [entry for entry in self.bins if entry.whole]
        edges = cut(self.scores[: wholes[0].start if wholes else None], options, self.calibrated, self.negated)
        bins = [
            describe_bin(f"bin{number}", *span, self.scores, self.calibrated, False)
            for number, span in enumerate(pairwise(edges))
        ]
        return replace(self, bins=bins + wholes, cut_by_user=options != BinOptions())


def describe_data(path: Path, languages: tuple[str, str], codec: Codec) -> dict[str, Any]:
    """The part of the manifest that binning again leaves alone."""
    valid_splits = valid_splits_in(path, languages)
    splits = [*split_names(valid_splits), MONO]
    prefixes = [split_prefix(path, split, languages, side) for split in splits for side in SIDES]
    encoded = [file for prefix in prefixes for end in ("bin", "idx") if (file := Path(f"{prefix}.{end}")).exists()]
    encoded += [path / f"dict.{language}.txt" for language in languages]
    raw = [file for split in splits for code in languages if (file := path / RAW / f"{split}.{code}").exists()]
    others = raw + ([path / SPM_MODEL] if codec.model else [])
    return {
        "valid_splits": valid_splits,
        "source_lang": languages[0],
        "target_lang": languages[1],
        "sentencepiece": bool(codec.model),
        "remove_bpe": codec.post_process,
        "files": {file.relative_to(path).as_posix(): file.stat().st_size for file in encoded + others},
        "content": digest(encoded),
    }


def _write_utility(corpus: Corpus) -> dict[str, Any]:
    from data_prep.utility.measuring import measure_parts  # workers need not import scikit-learn

    parts = measure_parts(corpus)
    order = rank_by_utility(corpus, parts, Weights())
    return {
        "parts": save_array(corpus.path, "utility_parts", parts),
        "order": save_array(corpus.path, "utility_order", order.indices),
        "weights": asdict(order.weights),
        "bins": [entry.record() for entry in order.bins],
    }


def commit(path: Path, manifest: dict[str, Any], ranking: Ranking) -> Corpus:
    """The arrays' names carry their digest, so that those of the old manifest stay valid until it is replaced."""
    hasher = xxh3_64(ranking.order.data)
    hasher.update(ranking.scores.data)
    arrays = {"order": ranking.order, "ranked_scores": ranking.scores}
    names = {key: f"{key}-{hasher.hexdigest()}.npy" for key in arrays}
    for key, array in arrays.items():
        if not (path / names[key]).exists():
            with atomic_path(path / names[key]) as scratch:
                np.save(scratch, array)
    identity = manifest["content"], names, [entry.stop for entry in ranking.bins], ranking.calibrated
    bins = [entry.record() for entry in ranking.bins]
    manifest = {**manifest, "calibrated": ranking.calibrated, "negated": ranking.negated, "bins": bins, **names}
    manifest["fingerprint"] = xxh3_64_hexdigest(repr(identity).encode())
    manifest[UTILITY] = {**_write_utility(Corpus(path, manifest)), "default": not ranking.cut_by_user}
    FORMAT.write(path / MANIFEST, manifest)
    return Corpus.open(path)
