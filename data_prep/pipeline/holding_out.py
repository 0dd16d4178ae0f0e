"""Setting validation pairs aside, for a user who brought none."""

from dataclasses import replace

import numpy as np

from data_prep.checks.overlap import SentenceSet, loose_form
from data_prep.errors import InputError
from data_prep.formats.pairs import Block
from data_prep.options import PrepareOptions
from data_prep.pipeline import dropping
from data_prep.pipeline.inputs import pairs_at
from data_prep.pipeline.scored import Scored
from data_prep.runtime.records import Record
from data_prep.store.reasons import HELD_FOR_VALIDATION, KEPT, REASONS

MOST_PAIRS, FEWEST_PAIRS = 1000, 30  # by default
ENOUGH_TRUSTED = 400
_SHARE_OF_CLEAN = 0.05
_LENGTH_CLASSES = 10
_SURE = 0.1  # a probability of noise


def _distinct(block: Block, count: int) -> np.ndarray:
    """The places of the first ``count`` pairs with different sources."""
    first: dict[str, int] = {}
    for place, source in enumerate(block.source):
        if len(first) == count:
            break
        first.setdefault(loose_form(source), place)
    return np.array(list(first.values()), np.int64)


def _sure_order(scores: np.ndarray, lengths: np.ndarray, calibrated: bool, random: np.random.Generator) -> np.ndarray:
    """The places of surely clean pairs, in a random order whose every beginning has the lengths of all clean pairs.

    Short pairs tend to score best, so a pair competes only with those of its length, and the very best have no edge.
    """
    clean = np.flatnonzero(scores < 0.5) if calibrated else np.arange(len(scores))
    if not len(clean):
        return clean
    cuts = np.quantile(lengths[clean], np.arange(1, _LENGTH_CLASSES) / _LENGTH_CLASSES)
    classes = np.searchsorted(cuts, lengths[clean])
    places, turns = [], []
    for members in (clean[classes == number] for number in np.unique(classes)):
        limit = max(np.median(scores[members]), _SURE if calibrated else -np.inf)
        places.append(sure := random.permutation(members[scores[members] <= limit]))
        turns.append((np.arange(len(sure)) + random.random()) / len(members))
    return np.concatenate(places)[np.argsort(np.concatenate(turns))]


def _from_corpus(scored: Scored, size: int | None, random: np.random.Generator) -> Block:
    rows = np.flatnonzero(scored.reasons == KEPT)
    rows = rows[: np.searchsorted(rows, scored.staged.bounds[1])]
    encoded = scored.results.joined("source_sizes") + scored.results.joined("target_sizes")
    sure = rows[_sure_order(scored.scores[rows], encoded[: len(rows)], scored.calibrated, random)]
    wanted = size or int(np.clip(_SHARE_OF_CLEAN * len(sure), FEWEST_PAIRS, MOST_PAIRS))
    if 2 * wanted > len(sure):
        if size:
            raise InputError(
                f"--valid-size {size} is more than half of the {len(sure):,} pairs that are surely clean. Give less."
            )
        return Block([], [])
    candidates = Block(*scored.staged.store.take(sure[: 5 * wanted]))
    return pairs_at(candidates, _distinct(candidates, wanted))


def hold_out(scored: Scored, options: PrepareOptions) -> tuple[Scored, Record | None]:
    """``scored`` with a validation split, whose sources have left all other text; and a record of how it was drawn."""
    if options.validpref or options.valid_size == 0:
        return scored, None
    random, trusted = np.random.default_rng(options.seed), scored.trusted
    origin = (
        "trusted"
        if len(trusted.source) >= (2 * options.valid_size if options.valid_size else ENOUGH_TRUSTED)
        else "train"
    )
    if origin == "trusted":
        shuffled = pairs_at(trusted, random.permutation(len(trusted.source)))
        valid = pairs_at(shuffled, _distinct(shuffled, options.valid_size or min(MOST_PAIRS, len(trusted.source) // 2)))
    else:
        valid = _from_corpus(scored, options.valid_size, random)
    if not valid.source:
        return scored, None
    sources, store, reasons = SentenceSet(valid.source), scored.staged.store, scored.reasons.copy()
    for chunk, part in enumerate(np.split(reasons, store.bounds[1:-1])):
        dropping.mark(part, sources.holds(store.read(chunk)["source"].to_pylist()), HELD_FOR_VALIDATION)
    taken = sources.holds(trusted.source)
    counts = {REASONS[HELD_FOR_VALIDATION]: int(taken.sum())} if taken.any() else {}
    changed = replace(
        scored,
        reasons=reasons,
        held_out={"valid": valid, **scored.held_out},
        trusted=pairs_at(trusted, np.flatnonzero(~taken)),
        trusted_dropped=scored.trusted_dropped | counts,
    )
    return changed, {"from": origin, "pairs": len(valid.source)}
