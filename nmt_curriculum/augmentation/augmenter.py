"""Sits between the sampler and the cutting of batches, so that changed pairs count towards a batch's limits."""

import logging
from collections.abc import Sequence
from dataclasses import asdict
from functools import cached_property
from random import Random
from typing import Any, NamedTuple, Protocol

import numpy as np

from data_prep.corpus import Corpus
from data_prep.errors import InputError
from data_prep.vocabulary.codec import SIDES, Codec
from data_prep.vocabulary.dictionary import UNK
from nmt_curriculum.augmentation import copying, edits
from nmt_curriculum.augmentation.edits import Pair
from nmt_curriculum.batches import Batch, Ints, Sentences
from nmt_curriculum.options import Setup
from nmt_curriculum.options.augmentation import DEFAULT, Modifier, parse_modifiers
from nmt_curriculum.text.scripts import join_sentences
from nmt_curriculum.text.vocabulary import is_segmented

logger = logging.getLogger(__name__)

LEXICON_PAIRS = 4000
KEEP_WORDS = ("merge", "end-punctuation")  # the kinds that text which came segmented can take
EDITS = {"upper": edits.upper, "title": edits.title, "end-punctuation": edits.end_punctuation}


class Pairs(Protocol):
    def sizes(self, ranks: Ints) -> tuple[Ints, Ints]: ...

    def gather(self, ranks: Ints) -> Batch: ...


class Changed(NamedTuple):
    ranks: list[int]  # of the pairs that it was made from: several if merged, none if made up
    source: list[int]
    target: list[int]


def modifiers_of(setup: Setup, codec: Codec) -> list[Modifier]:
    """What ``--augment`` means for this run."""
    wanted = setup.augmentation.augment
    if wanted == "auto":
        return [] if setup.finetune_from_model or is_segmented(codec) else parse_modifiers(DEFAULT)
    modifiers = parse_modifiers(wanted)
    if is_segmented(codec) and any(modifier.kind not in KEEP_WORDS for modifier in modifiers):
        raise InputError(
            f"--augment {wanted} makes new words, and this data has no SentencePiece model to segment them. "
            f"Keep to {' and '.join(KEEP_WORDS)}, or give the model to prepare or bin with --spm-model."
        )
    return modifiers


class Augmenter:
    """Turns drawn ranks into items: a rank stands for its own pair, and a negative number for a changed one.

    The changes follow from the seed and the number of pairs drawn so far, so all ranks and a resumed run agree.
    """

    def __init__(self, pairs: Pairs, corpus: Corpus, setup: Setup, seed: int) -> None:
        self._pairs, self._corpus, self._codec, self._seed = pairs, corpus, corpus.codec, seed
        limits = setup.batches
        self._longest = [min(limits.max_tokens, n) for n in (limits.max_source_positions, limits.max_target_positions)]
        self._default = modifiers_of(setup, self._codec)
        self._scheduled: list[Modifier] | None = None
        self._waiting: dict[int, Changed] = {}
        self._drawn = 0

    def follow(self, modifiers: Sequence[dict[str, Any]] | None) -> None:
        """Use a schedule's modifiers, as plain values, in place of ``--augment``; ``None`` goes back to that."""
        wanted = None if modifiers is None else [Modifier(**modifier) for modifier in modifiers]
        if wanted and wanted != self._scheduled and (skipped := [m.kind for m in wanted if not self._can_apply(m)]):
            logger.warning("The data has no SentencePiece model, so these are not applied: %s", ", ".join(skipped))
        self._scheduled = wanted

    def _can_apply(self, modifier: Modifier) -> bool:
        return modifier.kind in KEEP_WORDS or not is_segmented(self._codec)

    def _text(self, batch: Batch) -> list[Pair]:
        sides = zip(batch.source.split(), batch.target.split(), strict=True)
        decode = self._codec.decode
        return [(decode(source, "source", "none"), decode(target, "target", "none")) for source, target in sides]

    @cached_property
    def _lexicon(self) -> dict[str, str]:
        cleaner = self._corpus.order[: max(LEXICON_PAIRS, len(self._corpus.order) // 4)]
        sample = cleaner[:: max(1, len(cleaner) // LEXICON_PAIRS)][:LEXICON_PAIRS]
        return copying.learn_lexicon(self._text(Batch.gather(self._corpus.split("train"), sample)))

    def _edit(self, pair: Pair, modifier: Modifier, rng: Random) -> Pair:
        if modifier.kind == "copy":
            return copying.copy(pair, rng, self._lexicon)
        if modifier.kind == "typos":
            return edits.typos(pair, rng, modifier.values)
        return EDITS[modifier.kind](pair)

    def vary(self, ranks: Ints) -> Ints:
        """The items to train on in place of these newly drawn ranks."""
        modifiers = list(filter(self._can_apply, self._default if self._scheduled is None else self._scheduled))
        first, self._drawn = self._drawn, self._drawn + len(ranks)
        chances = np.random.default_rng([self._seed, 2, first]).random((len(ranks), len(modifiers)))
        picked = chances < [modifier.probability for modifier in modifiers]
        if not picked.any():
            return ranks
        drafts = self._draft(ranks, modifiers, picked, Random(f"{self._seed} {first}"))
        encoded = [self._codec.encode([pair[n] for _, _, pair in drafts], side) for n, side in enumerate(SIDES)]
        # Row p has what stands in the place of pair p: a made-up pair, if any, and then the pair itself.
        items, kept = np.stack([ranks, ranks], axis=1), np.tile([False, True], (len(ranks), 1))
        for (place, count, _), *sides in zip(drafts, *encoded, strict=True):
            source, target = (ids.tolist() for ids in sides)
            if 1 < len(source) <= self._longest[0] and 1 < len(target) <= self._longest[1] and UNK not in target:
                column = min(count, 1)
                items[place, column] = item = -1 - 2 * (first + place) - column
                kept[place, column], kept[place + 1 : place + count, 1] = True, False
                self._waiting[item] = Changed(ranks[place : place + count].tolist(), source, target)
        return items[kept]

    def _draft(
        self, ranks: Ints, modifiers: list[Modifier], picked: np.ndarray, rng: Random
    ) -> list[tuple[int, int, Pair]]:
        """Each changed pair's place, how many drawn pairs it uses up from there, and its text."""
        drafts, plans, free = [], [], 0
        for place in np.flatnonzero(picked.any(axis=1)).tolist():
            if place < free:
                continue
            count, own = 1, [modifier for modifier, hit in zip(modifiers, picked[place], strict=True) if hit]
            for modifier in own:
                if modifier.kind == "merge":
                    count = rng.randint(modifier.values["min_lines"], modifier.values["max_lines"])
            if made_up := next((modifier for modifier in own if modifier.kind == "noise"), None):
                drafts.append((place, 0, edits.noise(rng, **made_up.values)))
            free = min(len(ranks), place + count)
            plans.append((place, free - place, [m for m in own if m.kind not in ("merge", "noise")]))
        used = np.concatenate([ranks[place : place + count] for place, count, _ in plans])
        texts = iter(self._text(self._pairs.gather(used)))
        for place, count, own in plans:
            parts = [next(texts) for _ in range(count)]
            join = " ".join if is_segmented(self._codec) else join_sentences
            pair = join([source for source, _ in parts]), join([target for _, target in parts])
            for modifier in own:
                pair = self._edit(pair, modifier, rng)
            if pair != parts[0]:
                drafts.append((place, count, pair))
        return drafts

    def sizes(self, items: Ints) -> tuple[Ints, Ints]:
        source, target = (np.array(sizes) for sizes in self._pairs.sizes(items.clip(min=0)))
        for place in np.flatnonzero(items < 0).tolist():
            changed = self._waiting[int(items[place])]
            source[place], target[place] = len(changed.source), len(changed.target)
        return source, target

    def take(self, items: Ints) -> tuple[Batch, Ints]:
        """A batch, and the ranks that went into it. Each changed pair can be taken once."""
        plain = items[items >= 0]
        changed = [self._waiting.pop(item) for item in items[items < 0].tolist()]
        if not changed:
            return self._pairs.gather(plain), plain
        sides = [Sentences.of([one.source for one in changed]), Sentences.of([one.target for one in changed])]
        if len(plain):
            batch = self._pairs.gather(plain)
            sides = [
                Sentences.joined([own, more]) for own, more in zip((batch.source, batch.target), sides, strict=True)
            ]
        return Batch(sides[0], sides[1]), np.concatenate(
            [plain, np.array([r for one in changed for r in one.ranks], np.int64)]
        )

    def state_dict(self) -> dict[str, Any]:
        return {
            "drawn": self._drawn,
            "scheduled": None if self._scheduled is None else list(map(asdict, self._scheduled)),
            "waiting": [[item, *changed] for item, changed in self._waiting.items()],
        }

    def load_state_dict(self, state: dict[str, Any]) -> None:
        self._drawn = state["drawn"]
        self._waiting = {item: Changed(*changed) for item, *changed in state["waiting"]}
        self.follow(state["scheduled"])
