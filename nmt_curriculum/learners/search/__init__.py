"""Beam search and sampling, as in fairseq, for any model that can be run a step at a time."""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from data_prep.errors import InputError
from nmt_curriculum.batches import Sentences, cut_by_length
from nmt_curriculum.learners.protocol import Hypothesis
from nmt_curriculum.learners.search.beam import Decoder, Task, run_search
from nmt_curriculum.learners.search.choices import Symbols
from nmt_curriculum.options.search import SearchOptions

__all__ = ["Decoder", "Start", "Symbols", "translate"]

USUAL_BEAM = 5  # a wider one takes fewer sentences at once
Start = Callable[[Sentences, int], Decoder]  # encodes the sources, for this many hypotheses of each


def _task(sources: Sentences, search: SearchOptions, references: Sentences | None, longest: int) -> Task:
    limits = np.array([min(search.length_limit(size - 1), longest - 1) for size in sources.sizes.tolist()])
    if references is None:
        return Task(limits, np.zeros((len(sources), 0), np.int64))
    given = references.sizes if search.score_reference else np.minimum(references.sizes, search.prefix_size)
    prefixes = np.full((len(sources), int(given.max())), -1)
    for prefix, reference, size in zip(prefixes, references.split(), given, strict=True):
        prefix[:size] = reference[:size]
    if search.score_reference:
        return Task(references.sizes - 1, prefixes)
    return Task(np.where(given == references.sizes, np.minimum(limits, given - 1), limits), prefixes)


def translate(
    models: Sequence[Start],
    symbols: Symbols,
    sources: Sentences,
    search: SearchOptions,
    references: Sentences | None,
    longest: int,
) -> list[list[Hypothesis]]:
    """``references`` and the hypotheses are in the models' own ids. Several models' probabilities are averaged."""
    if not (search.score_reference or search.prefix_size):
        references = None
    elif references is None:
        raise InputError("--prefix-size and --score-reference need references, which only generate has.")
    elif search.score_reference:
        if (size := int(references.sizes.max(initial=0))) > longest:
            raise InputError(f"A reference has {size} subwords, and the model can score at most {longest}.")
        search = SearchOptions(beam=1, score_reference=True, max_tokens=search.max_tokens, batch_size=search.batch_size)
    if not search.sampling and search.beam > (symbols.count - 1) // 2:
        beam = (symbols.count - 1) // 2
        search = replace(search, beam=beam, nbest=min(beam, search.nbest))
    tokens = max(1, int(search.max_tokens * min(1, USUAL_BEAM / search.beam) ** 2))
    found: dict[int, list[Hypothesis]] = {}
    for group in cut_by_length(sources.sizes, sources.sizes, tokens, search.batch_size):
        batch = Sentences.gather(sources, group)
        task = _task(batch, search, None if references is None else Sentences.gather(references, group), longest)
        # Each call would otherwise draw the same numbers, whatever its text.
        rng = np.random.default_rng([search.seed, *group[:1], *batch.tokens[:64]]) if search.sampling else None
        found.update(zip(group.tolist(), run_search(models, batch, task, symbols, search, rng), strict=True))
    return [found[number] for number in range(len(sources))]
