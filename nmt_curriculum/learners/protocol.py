"""What the toolkit asks of a translation trainer, and of the backend that gives it."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Protocol

import numpy as np
import torch
from numpy.typing import NDArray

from data_prep.corpus import Corpus
from data_prep.errors import InputError
from data_prep.vocabulary.codec import Codec
from nmt_curriculum.batches import Batch, Ints, Sentences
from nmt_curriculum.options import Setup
from nmt_curriculum.options.search import SearchOptions

Weights = dict[str, torch.Tensor]


@dataclass(frozen=True, eq=False)
class Hypothesis:
    """``tokens`` ends in the end symbol. Scores are natural logs; ``score`` has the length penalty applied."""

    tokens: Ints
    score: float
    token_scores: NDArray[np.float32]


class Learner(Protocol):
    setup: Setup
    device: torch.device

    @property
    def codec(self) -> Codec: ...

    def cut(self, source_sizes: Ints, target_sizes: Ints) -> list[Ints]:
        """Group pairs into batches within the set-up's limits; each group holds positions in the arguments."""

    def reset(self, seed: int) -> None:
        """New weights (or those of ``--finetune-from-model``) and a new optimiser."""

    def update(self, batches: Sequence[Batch]) -> torch.Tensor:
        """Take one step. ``batches`` is the whole update's, the same on every rank; each rank computes its share.

        Returns the criterion's loss and the unsmoothed one, in nats, summed over all ranks' target tokens, as a tensor
        of two values that stays on the device.
        """

    def replan(self, updates: int) -> None:
        """From now on the run has this many updates in all; the schedule follows."""

    def learning_rate(self) -> float: ...

    def log_likelihoods(self, pairs: Batch) -> NDArray[np.float64]:
        """Of each target sentence, in nats, without dropout. Any number of pairs, on this rank alone."""

    def gradient(self, pairs: Batch) -> tuple[list[torch.Tensor], float]:
        """The unsmoothed loss's gradient by some or all weight matrices, at any scale, and that loss in nats a token.

        There is no dropout, only this rank works, and training is unaffected.
        """

    def translate(
        self, sources: Sentences, search: SearchOptions, references: Sentences | None = None, others: Sequence[Any] = ()
    ) -> list[list[Hypothesis]]:
        """The ``nbest`` hypotheses of each source, best first. ``references`` give prefixes, or are scored.

        ``others`` are learners of the same kind and vocabulary, which make an ensemble with this one.
        """

    def weights(self) -> Weights:
        """The model, in float32 on the CPU."""

    def load_weights(self, weights: Weights) -> None: ...

    def state_dict(self) -> dict[str, Any]:
        """All else that exact resume needs, as tensors and plain values."""

    def load_state_dict(self, state: dict[str, Any]) -> None: ...


Translate = Callable[[Sentences, SearchOptions], list[list[Hypothesis]]]


class Backend(ABC):
    """All that differs between kinds of learner. Importing its module needs no optional library.

    The toolkit sees only a codec's ids, with ``EOS`` last. A model's own start and language tokens are its learner's.
    """

    learns_source_tags = True  # whether a model can be taught a tag, and with it the reverse direction

    def claims(self, model: Path) -> bool:
        """Whether ``--finetune-from-model`` names a model that only this backend can start from."""
        return False

    def codec(self, setup: Setup, corpus: Corpus) -> Codec:
        """The subwords that a new run trains with."""
        return corpus.codec

    def stored_codec(self, state: dict[str, Any]) -> Codec:
        """The inverse of that codec's ``state_dict``."""
        return Codec.from_state_dict(state)

    def view(self, corpus: Corpus, codec: Codec) -> Corpus:
        """The corpus in the ids of ``codec``. Its pairs, ranks, scores and bins stay as they are."""
        return corpus

    @abstractmethod
    def resolve(self, setup: Setup, corpus: Corpus, world_size: int) -> Setup:
        """The set-up with this backend's defaults filled in. ``corpus`` has been through ``view``."""

    @abstractmethod
    def learner(self, setup: Setup, codec: Codec) -> Learner: ...

    def screened(self, stored: Setup, flags: Sequence[str]) -> Setup:
        """A checkpoint's set-up, safe to translate with, with the ``flags`` that the command did not know."""
        if flags:
            raise InputError(f"the {stored.backend} learner does not support: {' '.join(flags)}. See --help.")
        return stored

    def back_translator(self, learner: Learner) -> Translate | None:
        """Translates target ids into source ids, if the model came with that direction."""
        return None

    def to_fairseq(self, state: dict[str, Any]) -> tuple[dict[str, Any], Weights]:
        """A checkpoint's model as fairseq's arguments and weights, from which every export can be made."""
        raise InputError(
            f"A model of the {state['setup']['backend']} backend has no counterpart in fairseq. "
            "Export it with --to transformers, and fine-tune or serve that folder."
        )

    def from_fairseq(self, arguments: dict[str, Any], weights: Weights, path: Path) -> Weights:
        """The weights of the checkpoint at ``path``, by this backend's names."""
        return weights

    def to_transformers(self, state: dict[str, Any], codec: Codec) -> Any | None:
        """A checkpoint's model as transformers' own class, if it is one; the others go through ``to_fairseq``."""
        return None


class DivergedError(InputError):
    def __init__(self) -> None:
        super().__init__(
            "The loss is no longer finite. The last good checkpoint, if any, is kept. "
            "Start a new run with a lower --lr or --muon-lr, or with --clip-norm 1."
        )
