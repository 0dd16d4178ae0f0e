"""The interface that all scorers share, and the choice among them."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Any, Protocol

from data_prep.errors import InputError
from data_prep.options.scoring import ScorerOptions
from data_prep.runtime.plugins import is_plugin, load_plugin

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
    "best": imported_on_use("data_prep.scoring.cascade", "fit_best"),
    "embeddings": imported_on_use("data_prep.scoring.embeddings", "fit_embeddings"),
    "length": imported_on_use("data_prep.scoring.simple", "fit_length"),
    "rarity": imported_on_use("data_prep.scoring.simple", "fit_rarity"),
}


def _name_and_weight(part: str, fitters: Mapping[str, Fitter]) -> tuple[str, str]:
    name, colon, weight = part.rpartition(":")
    return (name, weight) if colon and (name in fitters or not is_plugin(part)) else (part, "1")


def _plugged_in(spec: str) -> Fitter:
    make = load_plugin(spec, "--scorer")

    def fit(options: ScorerOptions, evidence: Evidence) -> Scorer:
        scorer = make(evidence)
        if not (hasattr(scorer, "score") and hasattr(scorer, "calibrated")):
            raise InputError(f"--scorer {spec} must give an object with a method score(pairs) and a flag calibrated.")
        return scorer

    return fit


def plugin_files(scorer: str) -> list[Path]:
    """The user's own files that a value of ``--scorer`` names."""
    places = (_name_and_weight(part.strip(), FITTERS)[0].rpartition(":")[0] for part in scorer.split("+"))
    return [Path(place) for place in places if place.endswith(".py")]


def chosen_scorers(options: ScorerOptions, extra: Mapping[str, Fitter] | None = None) -> list[tuple[Fitter, float]]:
    """Each scorer that the options name, with its weight. It is cheap, so call it before reading a corpus."""
    fitters = {**FITTERS, **(extra or {})}
    chosen = []
    for part in options.scorer.split("+"):
        name, written = _name_and_weight(part.strip(), fitters)
        if name not in fitters:
            if not is_plugin(name):
                known = ", ".join(sorted(fitters))
                raise InputError(f"--scorer: {name!r} is unknown. Choose from {known}, or give FILE.py:NAME.")
            fitters[name] = _plugged_in(name)
        try:
            weight = float(written)
        except ValueError:
            weight = 0.0
        if not 0 < weight < float("inf"):
            raise InputError(f"--scorer: the weight in {part!r} must be a positive number, as in {name}:0.5.")
        chosen.append((fitters[name], weight))
    if options.scorer_updates < 1:
        raise InputError(f"--scorer-updates must be at least 1, not {options.scorer_updates}.")
    return chosen
