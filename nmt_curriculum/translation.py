"""Translating with a saved model."""

import logging
import math
import os
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np

from data_prep.corpus import Corpus
from data_prep.errors import InputError
from data_prep.languages import language_code
from data_prep.vocabulary.codec import join_subwords
from data_prep.vocabulary.dictionary import EOS
from nmt_curriculum.batches import Ints, Sentences
from nmt_curriculum.learners.files.checkpoint import check_vocabulary, checkpoint_of, load_checkpoint, same_vocabulary
from nmt_curriculum.learners.protocol import Hypothesis, Learner
from nmt_curriculum.learners.registry import corpus_for, load_learner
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
    learner: Learner, sources: Sequence[Ints], search: SearchOptions, longest: int, others: Sequence[Learner] = ()
) -> list[list[Hypothesis]]:
    """Hypotheses for every source. An empty one gives an empty one; one over ``longest`` is translated in parts."""
    step = max(1, longest - 1)
    parts = [[np.append(ids[:-1][at : at + step], EOS) for at in range(0, len(ids) - 1, step)] for ids in sources]
    if count := sum(len(own) > 1 for own in parts):
        logger.warning("%d lines have over %d subwords, and are translated in parts.", count, longest)
    flat = [part for own in parts for part in own]
    found = iter(learner.translate(Sentences.of(flat), search, None, others) if flat else [])
    return [next(found) if len(own) == 1 else [_joined([next(found)[0] for _ in own])] for own in parts]


def _checkpoints(path: str | Path | Sequence[str | Path]) -> list[Path]:
    """As in fairseq, ``A:B`` names several, with ``;`` on Windows. A file may still have that character in its name."""
    if isinstance(path, str | Path):
        path = [path] if Path(path).exists() else str(path).split(os.pathsep)
    if not path or not all(path):
        raise InputError(f"--path needs a checkpoint or a run, or several with {os.pathsep} between them.")
    return [checkpoint_of(Path(one)) for one in path]


class Translator:
    """``Translator(path).translate(["Ein Hund rennt."])``. A checkpoint carries its subwords, so no data is needed.

    ``path`` is a checkpoint or a run, or several for an ensemble.
    """

    def __init__(
        self,
        path: str | Path | Sequence[str | Path],
        hardware: HardwareOptions | None = None,
        fairseq_flags: tuple[str, ...] = (),
        text: TextOptions | None = None,
        post_process: str | None = None,
    ) -> None:
        self.paths, learners, languages = _checkpoints(path), [], []
        for one in self.paths:
            state = load_checkpoint(one)
            learners.append(load_learner(state, hardware or HardwareOptions(), fairseq_flags))
            languages.append((state["languages"][0], state["languages"][1]))
        self.learner, self.codec, self.languages = learners[0], learners[0].codec, languages[0]
        self.others = learners[1:]
        for one, other, own in zip(self.paths[1:], self.others, languages[1:], strict=True):
            self.check_languages(*own, asked_by=str(one))
            if other.setup.backend != self.learner.setup.backend or not same_vocabulary(other.codec, self.codec):
                raise InputError(
                    f"{self.paths[0]} and {one} cannot form an ensemble: their backends or subwords differ."
                )
        self.longest = min(learner.setup.batches.max_source_positions for learner in learners)
        self.post_process = post_process or self.learner.setup.remove_bpe
        join_subwords("", self.post_process)  # refuses an unknown rule before any work
        self.handler = TextHandler(*self.languages, self.codec.source.symbols, text)

    def check_languages(self, source: str | None, target: str | None, asked_by: str = "The command") -> None:
        asked = source or self.languages[0], target or self.languages[1]
        if list(map(language_code, asked)) != list(map(language_code, self.languages)):
            raise InputError(
                f"{self.paths[0]} translates {' to '.join(self.languages)}. {asked_by} has {' to '.join(asked)}."
            )

    def open_corpus(self, data: str | Path) -> Corpus:
        """Prepared data that this model can read."""
        corpus = corpus_for(self.learner, data)
        check_vocabulary(self.paths[0], self.codec, corpus.codec)
        return corpus

    def hypotheses(
        self, sources: Sequence[Ints], search: SearchOptions, references: Sequence[Ints] | None = None
    ) -> list[list[Hypothesis]]:
        """``references`` are for ``search.prefix_size`` and ``search.score_reference``."""
        if not (search.prefix_size or search.score_reference):
            return translate_ids(self.learner, sources, search, self.longest, self.others)
        if references is None or len(references) != len(sources):
            raise InputError("--prefix-size and --score-reference need one reference for each source.")
        longest_target = self.learner.setup.batches.max_target_positions if search.score_reference else math.inf
        for line, (source, reference) in enumerate(zip(sources, references, strict=True), 1):
            if len(source) > self.longest or len(reference) > longest_target:
                raise InputError(f"Line {line} is longer than the model can take, and a reference cannot be cut up.")
        if not sources:
            return []
        return self.learner.translate(Sentences.of(sources), search, Sentences.of(references), self.others)

    def _search(
        self, lines: Sequence[str], search: SearchOptions, references: Sequence[str] | None = None
    ) -> list[list[Hypothesis]]:
        targets = None if references is None else self.codec.encode(references, "target")
        return self.hypotheses(self.codec.encode(lines, "source"), search, targets)

    def _candidates(
        self, lines: Sequence[str], search: SearchOptions, references: Sequence[str] | None = None
    ) -> list[list[str]]:
        found = self._search(lines, search, references)
        return [[self.codec.decode(one.tokens, "target", self.post_process) for one in own] for own in found]

    def translate(
        self, lines: Sequence[str], search: SearchOptions | None = None, references: Sequence[str] | None = None
    ) -> list[str]:
        """One line for each line, which may be a paragraph.

        Lines that came segmented, or whose ``references`` give a prefix, go to the model as they are.
        """
        search = search or SearchOptions()
        if isinstance(lines, str):
            raise InputError("translate takes a list of lines, as in translate([text]).")
        if is_segmented(self.codec) or references is not None:
            return [best for best, *_ in self._candidates(lines, search, references)]
        return self.handler.translate(lines, partial(self._candidates, search=replace(search, nbest=search.beam)))

    def score(
        self, lines: Sequence[str], references: Sequence[str], search: SearchOptions | None = None
    ) -> list[float]:
        """Each reference's log-probability, in nats per subword."""
        search = replace(search or SearchOptions(), score_reference=True)
        return [scored.score for scored, *_ in self._search(lines, search, references)]
