"""The interface that all scorers share, and the choice among them."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from importlib import import_module
from typing import TYPE_CHECKING, Annotated, Any, Protocol

from data_prep.errors import InputError

if TYPE_CHECKING:
    import numpy as np

    from data_prep.scoring.pairs import Pairs

SAMPLE_PAIRS = 150_000  # a random sample of this size is enough to fit any scorer


@dataclass(frozen=True)
class ScorerOptions:
    scorer: Annotated[
        str,
        "default, contrastive, dual-xent, embeddings, length or rarity; "
        "join several with + and weigh them with :, as in default+embeddings:2",
    ] = "default"
    scorer_updates: Annotated[int, "training updates of each model behind contrastive and dual-xent"] = 1500
    embedding_model: Annotated[str, "sentence-transformers name or folder for the embeddings scorer"] = (
        "sentence-transformers/LaBSE"
    )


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
    "default": imported_on_use("data_prep.scoring.default", "fit_default"),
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


def fit_scorer(
    options: ScorerOptions,
    sample: "Pairs",
    trusted: "Pairs | None",
    languages: tuple[str, str],
    subwords: Any,
    seed: int = 1,
    extra: Mapping[str, Fitter] | None = None,
) -> Scorer:
    """Fit on a random sample of the corpus, or all of it. The same arguments give the same scorer.

    ``extra`` adds scorers by name, such as those that train a translation model.
    """
    from data_prep.scoring.simple import Combination

    evidence = Evidence(sample, trusted, languages, subwords, seed)
    parts = [(fit(options, evidence), weight) for fit, weight in chosen_scorers(options, extra)]
    return parts[0][0] if len(parts) == 1 else Combination.fit(parts, evidence)
