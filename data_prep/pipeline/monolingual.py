"""Text of the target language to back-translate: the user's own, and the sound targets of rejected pairs."""

from collections.abc import Iterator
from itertools import chain, islice
from pathlib import Path

import numpy as np

from data_prep.checks.overlap import SentenceSet
from data_prep.corpus import split_prefix
from data_prep.formats.files import encoding_of
from data_prep.formats.lines import read_lines
from data_prep.options import PrepareOptions
from data_prep.pipeline.dropping import CHARACTERS_PER_SUBWORD, hash_pairs
from data_prep.pipeline.scored import Scored
from data_prep.runtime.records import Record
from data_prep.scoring.columns import SOUND_TARGET
from data_prep.store.arrays import save_array
from data_prep.store.indexed import write_indexed
from data_prep.store.manifest import MONO
from data_prep.store.reasons import KEPT

MOST_REJECTED = 1_000_000  # the soundest are taken; no run back-translates more
_LINES_AT_ONCE = 20_000


def _given_lines(options: PrepareOptions) -> Iterator[list[str]]:
    for path in options.monopref:
        lines = read_lines(path, encoding_of(path, options.reading))
        while block := list(islice(lines, _LINES_AT_ONCE)):
            yield [line for line in block if len(line) <= CHARACTERS_PER_SUBWORD * options.max_length]


def _rejected(scored: Scored) -> Iterator[tuple[list[str], np.ndarray]]:
    """Targets, each with its pair's index in the training split."""
    if not scored.calibrated or SOUND_TARGET not in scored.columns:
        return
    kept, sound = np.flatnonzero(scored.reasons == KEPT), scored.columns[SOUND_TARGET]
    rows = np.flatnonzero((scored.reasons == KEPT) & (scored.scores > 0.5) & (sound > 0.5))
    rows = np.sort(rows[np.argsort(-sound[rows], kind="stable")[:MOST_REJECTED]])
    store = scored.staged.store
    for chunk, places in store.by_chunk(rows):
        yield store.read(chunk)["target"].take(places).to_pylist(), kept.searchsorted(places + store.bounds[chunk])


def write_monolingual(path: Path, scored: Scored, options: PrepareOptions) -> Record | None:
    """Repeats are left out, and so is any sentence of the validation or test text. Returns the manifest's entry."""
    held_out = SentenceSet(line for block in scored.held_out.values() for line in block.target)
    codec, origins, seen = scored.encoder.codec, [], np.empty(0, np.uint64)
    blocks = chain(((lines, np.full(len(lines), -1)) for lines in _given_lines(options)), _rejected(scored))

    def encoded() -> Iterator[tuple[np.ndarray, np.ndarray]]:
        nonlocal seen
        for lines, indices in blocks:
            hashes, first = np.unique(hash_pairs(lines, [""] * len(lines)), return_index=True)
            places = seen.searchsorted(hashes)
            new = np.append(seen, np.uint64(0))[places] != hashes
            seen = np.insert(seen, places[new], hashes[new])
            rows = np.sort(first[new])
            rows = rows[~held_out.holds([lines[row] for row in rows])]
            if len(rows):
                tokens, sizes = codec.finish(*codec.segmenter([lines[row] for row in rows]), "target")
                stay = (sizes > 1) & (sizes <= options.max_length)
                origins.append(indices[rows[stay]])
                yield tokens[np.repeat(stay, sizes)], sizes[stay]

    parts = encoded()
    if (opening := next((part for part in parts if len(part[1])), None)) is None:
        return None
    write_indexed(split_prefix(path, MONO, options.languages, "target"), chain([opening], parts), len(codec.target))
    joined = np.concatenate(origins)
    counts = {"given": int(np.count_nonzero(joined < 0)), "rejected": int(np.count_nonzero(joined >= 0))}
    return {"origins": save_array(path, "mono_origins", joined), **counts}
