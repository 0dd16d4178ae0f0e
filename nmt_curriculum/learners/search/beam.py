"""The search over one batch. Its tree of hypotheses stays on the device, and is read once, at the end."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Protocol

import numpy as np
import torch
from torch import Tensor

from data_prep.errors import InputError
from nmt_curriculum.batches import Ints, Sentences
from nmt_curriculum.hardware.device import to_device
from nmt_curriculum.learners.protocol import Hypothesis
from nmt_curriculum.learners.search.choices import Symbols, best_continuations, constrain, sampled_continuations
from nmt_curriculum.options.search import SearchOptions

CPU_LOGITS_PER_CHUNK, GPU_LOGITS_PER_CHUNK, FEWEST_CHUNK_ROWS = 2**19, 2**27, 128
STEPS_BETWEEN_LOOKS = 4  # at which sentences are done; each look makes the host wait for an accelerator
DROP_BELOW = 0.8  # dropping finished sentences copies the caches, so it waits until this share is left


class Decoder(Protocol):
    """Holds the same number of hypotheses for each sentence."""

    device: torch.device

    def step(self, tokens: Tensor, position: int) -> Tensor:
        """(sentences, beam) tokens -> (sentences, beam, width) states. The first tokens are the end symbol."""

    def logits(self, states: Tensor) -> Tensor: ...

    def follow(self, parents: Tensor) -> None:
        """Each hypothesis now continues this one of its sentence."""

    def keep(self, sentences: Tensor) -> None: ...


@dataclass(frozen=True, eq=False)
class Task:
    limits: Ints  # the most subwords before each sentence's end symbol
    prefixes: Ints  # (sentences, steps) subwords that must be chosen, or -1

    def forced(self, sentences: Ints, step: int, end: int) -> Ints:
        given = self.prefixes[sentences, step] if step < self.prefixes.shape[1] else -1
        return np.where(self.limits[sentences] == step, end, given)


def of_parents(history: Tensor, parents: Tensor) -> Tensor:
    return history.gather(1, parents[:, :, None].expand(-1, -1, history.size(2)))


class _Tree:
    """Every continuation that was considered is a node. Nodes are numbered in the order of their adding."""

    def __init__(self) -> None:
        self._steps: list[tuple[Tensor, ...]] = []
        self._sentences: list[Ints] = []
        self._size = 0

    def add(self, sentences: Ints, parents: Tensor, words: Tensor, totals: Tensor, finished: Tensor) -> Tensor:
        """Each tensor is (sentences, continuations), and so are the new nodes' numbers."""
        self._steps.append((parents, words, totals, finished))
        self._sentences.append(sentences.repeat(words.size(1)))
        self._size += words.numel()
        return torch.arange(self._size - words.numel(), self._size, device=words.device).view_as(words)

    def hypotheses(self, count: int, search: SearchOptions) -> list[list[Hypothesis]]:
        parents, words, totals, finished = (
            torch.cat([part.flatten() for part in column]).cpu().numpy() for column in zip(*self._steps, strict=True)
        )
        ends = np.flatnonzero(finished)
        lengths = np.cumsum([len(step) for step in self._sentences]).searchsorted(ends, side="right") + 1
        scores = totals[ends] / lengths ** float(0 if search.unnormalized else search.lenpen)
        sentences = np.concatenate(self._sentences)[ends]
        order = np.lexsort((-scores, sentences))
        order = order[np.arange(len(order)) - sentences[order].searchsorted(sentences[order]) < search.nbest]

        paths = np.empty((len(order), lengths[order].max(initial=1)), np.int64)
        nodes = ends[order]
        for column in reversed(range(paths.shape[1])):
            paths[:, column], nodes = nodes, np.where(lengths[order] > column, parents[nodes], nodes)
        tokens, token_scores = words[paths], np.diff(totals[paths], prepend=np.float32(0))
        found: list[list[Hypothesis]] = [[] for _ in range(count)]
        for row, (sentence, length, score) in enumerate(
            zip(*(values[order].tolist() for values in (sentences, lengths, scores)), strict=True)
        ):
            found[sentence].append(Hypothesis(tokens[row, :length], score, token_scores[row, :length]))
        if not all(found):
            raise InputError("The model's scores are not finite. If it ran in float16, use --bf16 or --fp32.")
        return found


def _usual_count(least: int) -> int:
    """The next of 1, 2, 3, 4, 6, 8, 12, 16 and so on. Libraries plan or compile again for every new shape."""
    power = 1 << (least - 1).bit_length()
    return power * 3 // 4 if least <= power * 3 // 4 else power


def _log_probabilities(decoders: Sequence[Decoder], states: Sequence[Tensor], temperature: float) -> Tensor:
    each = []
    for decoder, own in zip(decoders, states, strict=True):
        logits = decoder.logits(own).float()
        each.append((logits if temperature == 1 else logits / temperature).log_softmax(-1))
    return each[0] if len(each) == 1 else torch.stack(each).logsumexp(0) - math.log(len(each))


@torch.inference_mode()
def run_search(
    models: Sequence[Callable[[Sentences, int], Decoder]],
    sources: Sentences,
    task: Task,
    symbols: Symbols,
    search: SearchOptions,
    rng: np.random.Generator | None,
) -> list[list[Hypothesis]]:
    """As in fairseq, a sentence is done once ``beam`` hypotheses have ended among the best ``beam`` of a step."""
    decoders, beam, tree = [start(sources, search.beam) for start in models], search.beam, _Tree()
    device, active = decoders[0].device, np.arange(len(sources))
    tokens = torch.full((len(active), beam), symbols.end, device=device)
    nodes, totals = torch.zeros_like(tokens), torch.zeros(tokens.shape, device=device)
    wanted = torch.full((len(active), 1), beam, device=device)
    history = tokens[:, :, None] if search.no_repeat_ngram_size else None
    rows = max(FEWEST_CHUNK_ROWS, (CPU_LOGITS_PER_CHUNK if tokens.is_cpu else GPU_LOGITS_PER_CHUNK) // symbols.count)

    for step in range(task.limits.max() + 1):
        # At first, all the hypotheses of a sentence are the same.
        states = [decoder.step(tokens, step)[:, : beam if step else 1] for decoder in decoders]
        forced, chunk, chunks = task.forced(active, step, symbols.end), max(1, rows // states[0].size(1)), []
        for start in range(0, len(active), chunk):
            part = slice(start, start + chunk)
            scores = _log_probabilities(decoders, [own[part] for own in states], search.temperature)
            constrain(scores, step, forced[part], None if history is None else history[part], symbols, search)
            chunks.append(
                sampled_continuations(scores, totals[part], search, rng)
                if rng
                else best_continuations(scores, totals[part], beam)
            )
        totals, parents, tokens = chunks[0] if len(chunks) == 1 else map(torch.cat, zip(*chunks, strict=True))

        ends = tokens == symbols.end
        finished = ends & (totals > -math.inf)
        if beam > 1:
            finished[:, beam:].fill_(False)
            finished &= finished.cumsum(1) <= wanted
        wanted = wanted - finished.sum(1, keepdim=True)
        nodes = tree.add(active, nodes if beam == 1 else nodes.gather(1, parents), tokens, totals, finished)
        totals = totals.masked_fill(ends, -math.inf)
        if tokens.size(1) > beam:
            totals, chosen = totals.sort(dim=1, descending=True, stable=True)
            totals, chosen = totals[:, :beam], chosen[:, :beam]
            nodes, parents, tokens = (values.gather(1, chosen) for values in (nodes, parents, tokens))
            for decoder in decoders:
                decoder.follow(parents)
        if history is not None:
            history = torch.cat([of_parents(history, parents), tokens[:, :, None]], dim=2)

        if tokens.is_cpu or (step + 1) % STEPS_BETWEEN_LOOKS == 0:
            done = (wanted.cpu().numpy()[:, 0] == 0) | (task.limits[active] <= step)
            if done.all():
                break
            if (count := _usual_count(int(np.count_nonzero(~done)))) <= DROP_BELOW * len(active):
                going = done.argsort(kind="stable")[:count]
                kept, active = to_device(going, device), active[going]
                for decoder in decoders:
                    decoder.keep(kept)
                tokens, totals, nodes, wanted = (one.index_select(0, kept) for one in (tokens, totals, nodes, wanted))
                history = None if history is None else history.index_select(0, kept)
    return tree.hypotheses(len(sources), search)
