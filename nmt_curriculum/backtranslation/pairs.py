"""A run's pairs with the synthetic ones, whose sources are translated when they are drawn."""

import math
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
import torch

from data_prep.errors import InputError
from data_prep.utility.order import Order
from data_prep.vocabulary.codec import Codec
from data_prep.vocabulary.dictionary import BOS, EOS, UNK
from nmt_curriculum.backtranslation.order import SyntheticOrder, choose_sentences, monolingual_text
from nmt_curriculum.batches import Batch, Ints, Sentences, Store, positions_within
from nmt_curriculum.feeder import RankedPairs
from nmt_curriculum.hardware import ranks as processes
from nmt_curriculum.learners.protocol import Learner
from nmt_curriculum.learners.registry import backend_of, make_learner
from nmt_curriculum.options import SearchOptions

# The tags are ids that every dictionary has, so the vocabulary and the exported models stay as they are.
REVERSE_TAG, SYNTHETIC_TAG = BOS, UNK
STRETCH, SLACK = 1.5, 6  # a source has at most this multiple of its expected length, and so many more subwords
AT_ONCE = 20_000  # sentences


def tagged(sentences: Sentences, tag: int) -> Sentences:
    """The tag goes before the end symbol, so the words keep their positions."""
    return Sentences(np.insert(sentences.tokens, np.cumsum(sentences.sizes) - 1, tag), sentences.sizes + 1)


@dataclass(frozen=True, eq=False)
class Slots:
    """Sentences that lie anywhere in ``tokens``."""

    tokens: np.ndarray
    starts: Ints
    sizes: Ints

    @classmethod
    def of(cls, store: Store, chosen: Ints) -> "Slots":
        return cls(store.tokens, store.starts[chosen], store.sizes[chosen].astype(np.int64))

    def put(self, places: Ints, sentences: Sentences) -> None:
        self.sizes[places] = sentences.sizes
        self.tokens[np.repeat(self.starts[places], sentences.sizes) + positions_within(sentences.sizes)] = (
            sentences.tokens
        )


@dataclass(frozen=True, eq=False)
class Synthetic:
    source: Slots
    target: Slots

    def text(self, sources: Codec, targets: Codec, places: Ints) -> list[tuple[str, str]]:
        """Without tags. A sentence that has not been translated has an empty source."""
        pairs = Batch.gather(self, places)
        sides = zip(pairs.source.split(), pairs.target.split(), strict=True) if len(places) else ()
        return [(sources.decode(s[s != SYNTHETIC_TAG], "source"), targets.decode(t, "target")) for s, t in sides]


class SyntheticPairs(RankedPairs):
    """Ranks from ``first`` on are synthetic. Each chosen sentence has a slot of a fixed size for its source."""

    def __init__(self, real: Order, learner: Learner) -> None:
        corpus, setup, backend = real.corpus, learner.setup, backend_of(learner.setup)
        self.options, self.first, self._learner = setup.back_translation, len(real.indices), learner
        self._came_with = backend.back_translator(learner)
        self.learns_reverse = self._came_with is None
        if self.learns_reverse and not backend.learns_source_tags:
            raise InputError(
                f"--back-translate needs a model that also translates {corpus.target_lang} to {corpus.source_lang}, "
                f"and {setup.finetune_from_model} does not."
            )
        if self.learns_reverse and corpus.codec.source.fingerprint != corpus.codec.target.fingerprint:
            raise InputError(
                "--back-translate teaches one model both directions, which needs one dictionary for both languages. "
                "This data has two."
            )
        if self._came_with and not setup.pretrained.lora_rank:
            # Fine-tuned in one direction, a model soon forgets the other, so an untouched copy translates.
            untouched = make_learner(setup, corpus.codec)
            untouched.reset(0)
            self._came_with = backend.back_translator(untouched)
        limits, text, train = setup.batches, monolingual_text(corpus).tokens, corpus.split("train")
        self.longest = min(limits.max_tokens, limits.max_source_positions, limits.max_target_positions)
        self.chosen, self._relevance = choose_sentences(
            corpus, text.sizes < self.longest, self.options.back_translate_sentences
        )
        target = Slots.of(text, self.chosen)
        stretch = STRETCH * max(1.0, train.source.sizes.mean() / train.target.sizes.mean())
        self._search = SearchOptions(beam=1, max_len_a=float(stretch), max_len_b=SLACK)
        self._room = np.minimum(np.ceil(stretch * target.sizes).astype(np.int64) + SLACK + 2, self.longest)
        starts = np.cumsum(self._room) - self._room
        self._synthetic = Synthetic(Slots(np.zeros(self._room.sum(), np.int32), starts, starts.copy()), target)
        self.restart(0)
        as_text = partial(self._synthetic.text, corpus.codec, corpus.codec)
        super().__init__(corpus, SyntheticOrder.after(real, self._relevance, as_text), more=[self._synthetic])

    def restart(self, seed: int) -> None:
        self._seed, self.round = seed, 0  # round 0 is before the model can translate backwards
        self._rounds = np.zeros(len(self.chosen), np.int32)  # in which each source was made
        self._synthetic.source.sizes[:] = 1
        self._synthetic.source.tokens[self._synthetic.source.starts] = EOS

    def _translate(self, places: Ints) -> Sentences:
        targets, search = Sentences.gather(self._synthetic.target, places), self._search
        if (count := self.options.back_translate_topk) > 1:
            seed = hash((self._seed, self.round, int(places[0]))) % 2**31
            search = replace(search, sampling=True, sampling_topk=count, seed=seed)
        if self._came_with:
            found = self._came_with(targets, search)
        else:
            found = self._learner.translate(tagged(targets, REVERSE_TAG), search)
        end = [SYNTHETIC_TAG, EOS] if self.learns_reverse and self.options.back_translate_tag else [EOS]
        rooms = zip(found, self._room[places].tolist(), strict=True)
        return Sentences.of([np.append(best.tokens[:-1][: room - len(end)], end) for (best, *_), room in rooms])

    def _shared(self, places: Ints) -> Sentences:
        """Each process translates some, and all get all."""
        if not processes.joined():
            return self._translate(places)
        room, mine = self._room[places], np.arange(processes.rank(), len(places), processes.world_size())
        slots = Slots(np.zeros(room.sum(), np.int64), np.cumsum(room) - room, np.zeros(len(places), np.int64))
        if len(mine):
            slots.put(mine, self._translate(places[mine]))
        for values in (slots.tokens, slots.sizes):
            processes.add_up(torch.from_numpy(values))
        return Sentences.gather(slots, np.arange(len(places)))

    def refresh(self, ranks: Ints) -> None:
        """Translate those of the synthetic ``ranks`` that this round has not. All processes call this together."""
        places = np.unique(ranks) - self.first
        places = places[self._rounds[places] < self.round]
        for part in np.array_split(places, math.ceil(len(places) / AT_ONCE)) if len(places) else ():
            self._synthetic.source.put(part, self._shared(part))
        self._rounds[places] = self.round

    def probed(self, ranks: Ints) -> Batch:
        """Sources that are missing are made but not kept, since only one process probes a bin."""
        places = ranks - self.first
        if places[0] < 0 or not self.round:
            return self.gather(ranks)
        if (made := self._rounds[places] > 0).sum() >= len(places) / 2:
            return self.gather(ranks[made])
        places = places[: max(1, len(places) // 2)]
        return Batch(self._translate(places), Sentences.gather(self._synthetic.target, places))

    def state_dict(self) -> dict[str, Any]:
        sources = Sentences.gather(self._synthetic.source, np.arange(len(self.chosen)))
        arrays = {"chosen": self.chosen, "rounds": self._rounds, "tokens": sources.tokens, "sizes": sources.sizes}
        state = {name: torch.tensor(own, dtype=torch.int32) for name, own in arrays.items()}
        return {"round": self.round, "relevance": torch.tensor(self._relevance), **state}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        chosen, rounds, tokens, sizes = (state[name].numpy() for name in ("chosen", "rounds", "tokens", "sizes"))
        if not np.array_equal(np.sort(chosen), np.sort(self.chosen)):
            raise InputError("The run back-translated other sentences than this data has. Name another --save-dir.")
        # On another processor, sentences of nearly equal relevance may have changed places.
        places = np.argsort(self.chosen)[np.argsort(np.argsort(chosen))]
        self.round, self._rounds[places] = state["round"], rounds
        self._synthetic.source.put(places, Sentences(tokens, sizes))
