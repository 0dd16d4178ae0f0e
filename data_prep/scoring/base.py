"""The interface that all scorers share, and the choice among them."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from importlib import import_module
from typing import TYPE_CHECKING, Any, Protocol

from data_prep.errors import InputError
from data_prep.options.scoring import ScorerOptions

if TYPE_CHECKING:
    import numpy as np

    from data_prep.scoring.pairs import Pairs

SAMPLE_PAIRS = 150_000  # a random sample of this size is enough to fit any scorer


class Scorer(Protocol):
    """A fitted scorer. It can be sent to worker processes, and a pair's score does not depend on its chunk."""

    @property
    def calibrated(self) -> bool:
        """Whether a score is the probability that the pair is noise."""

    def score(self, pairs: "Pairs") -> "np.ndarray":
        """(pairs,) float32; higher is noisier."""


@dataclass(frozen=True)
class Evidence:
    """All that a scorer may be fitted on."""

    sample: "Pairs"
    trusted: "Pairs | None"
    languages: tuple[str, str]
    subwords: Any  # the SentencePieceProcessor that encoded the pairs
    seed: int


Fitter = Callable[[ScorerOptions, Evidence], Scorer]


def imported_on_use(module: str, function: str) -> Fitter:
    return lambda options, evidence: getattr(import_module(module), function)(options, evidence)


FITTERS: dict[str, Fitter] = {
    "default": imported_on_use("data_prep.scoring.default.scorer", "fit_default"),
    "embeddings": imported_on_use("data_prep.scoring.embeddings", "fit_embeddings"),
    "length": imported_on_use("data_prep.scoring.simple", "fit_length"),
    "rarity": imported_on_use("data_prep.scoring.simple", "fit_rarity"),
}


def chosen_scorers(options: ScorerOptions, extra: Mapping[str, Fitter] | None = None) -> list[tuple[Fitter, float]]:
    """Each scorer that the options name, with its weight. It is cheap, so call it before reading a corpus."""
    fitters = {**FITTERS, **(extra or {})}
    chosen = []
    for part in options.scorer.split("+"):
        name, colon, written = part.strip().partition(":")
        if name not in fitters:
            raise InputError(f"--scorer: {name!r} is unknown. Choose from {', '.join(sorted(fitters))}.")
        try:
            weight = float(written) if colon else 1.0
        except ValueError:
            weight = 0.0
        if not 0 < weight < float("inf"):
            raise InputError(f"--scorer: the weight in {part!r} must be a positive number, as in {name}:0.5.")
        chosen.append((fitters[name], weight))
    if options.scorer_updates < 1:
        raise InputError(f"--scorer-updates must be at least 1, not {options.scorer_updates}.")
    return chosen
