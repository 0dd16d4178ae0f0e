"""Translating with a saved model."""

import logging
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np

from data_prep.vocabulary.dictionary import EOS
from nmt_curriculum.batches import Ints, Sentences
from nmt_curriculum.learners.files.checkpoint import checkpoint_of, load_checkpoint
from nmt_curriculum.learners.protocol import Hypothesis, Learner
from nmt_curriculum.learners.registry import load_learner
from nmt_curriculum.options import HardwareOptions
from nmt_curriculum.options.search import SearchOptions
from nmt_curriculum.options.text import TextOptions
from nmt_curriculum.text.handling import TextHandler
from nmt_curriculum.text.vocabulary import is_segmented

logger = logging.getLogger(__name__)


def _joined(parts: Sequence[Hypothesis]) -> Hypothesis:
    tokens = np.concatenate([*(part.tokens[:-1] for part in parts), [EOS]])
    scores = np.concatenate([*(part.token_scores[:-1] for part in parts), [parts[-1].token_scores[-1] if parts else 0]])
    return Hypothesis(tokens, float(np.mean([part.score for part in parts] or 0)), scores)


def translate_ids(
    learner: Learner, sources: Sequence[Ints], search: SearchOptions, longest: int
) -> list[list[Hypothesis]]:
    """Hypotheses for every source. An empty one gives an empty one; one over ``longest`` is translated in parts."""
    step = max(1, longest - 1)
    parts = [[np.append(ids[:-1][at : at + step], EOS) for at in range(0, len(ids) - 1, step)] for ids in sources]
    if count := sum(len(own) > 1 for own in parts):
        logger.warning("%d lines have over %d subwords, and are translated in parts.", count, longest)
    flat = [part for own in parts for part in own]
    found = iter(learner.translate(Sentences.of(flat), search) if flat else [])
    return [next(found) if len(own) == 1 else [_joined([next(found)[0] for _ in own])] for own in parts]


class Translator:
    """``Translator(path).translate(["Ein Hund rennt."])``. A checkpoint carries its subwords, so no data is needed."""

    def __init__(
        self,
        path: str | Path,
        hardware: HardwareOptions | None = None,
        fairseq_flags: tuple[str, ...] = (),
        text: TextOptions | None = None,
    ) -> None:
        state = load_checkpoint(checkpoint_of(Path(path)))
        self.learner = load_learner(state, hardware or HardwareOptions(), fairseq_flags)
        self.codec = self.learner.codec
        self.longest: int = state["setup"]["max_source_positions"]
        self.post_process: str | None = state["setup"]["remove_bpe"]
        self.handler = TextHandler(*state["languages"], self.codec.source.symbols, text)

    def hypotheses(self, sources: Sequence[Ints], search: SearchOptions) -> list[list[Hypothesis]]:
        return translate_ids(self.learner, sources, search, self.longest)

    def _candidates(self, sentences: list[str], search: SearchOptions) -> list[list[str]]:
        found = self.hypotheses(self.codec.encode(sentences, "source"), search)
        return [[self.codec.decode(one.tokens, "target", self.post_process) for one in own] for own in found]

    def translate(self, lines: Sequence[str], search: SearchOptions | None = None) -> list[str]:
        """One line for each line, which may be a paragraph. Text that came segmented goes to the model as it is."""
        search = search or SearchOptions()
        if is_segmented(self.codec):
            return [best for best, *_ in self._candidates(list(lines), search)]
        return self.handler.translate(lines, partial(self._candidates, search=replace(search, nbest=search.beam)))
