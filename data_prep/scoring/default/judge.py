"""Noise as crawls have it: pairs that share a template, a subject or most of their words, and are no translation.

Corruptions do not imitate these, so a logistic regression learns them from the labels of ParaCrawl's evaluators
(Bañón et al. 2020). ``benchmark_real_noise.py`` fits its weights, and cross-validates them by language.
"""

import json
from collections.abc import Mapping
from importlib.resources import files

import numpy as np

from data_prep.scoring.columns import NOISE_KINDS
from data_prep.scoring.pairs import SIDES

WEIGHTS_FILE = files("data_prep.scoring.default") / "judge.json"
BIAS, CLASSIFIER = "bias", "classifier"
# Either side may be the faulty one, so the regression sees the greater or the lesser of the two sides' values.
_GREATER = ("content missed", "missed", "lost name", "lost names", "unmatched numbers", "marks", "word bigram worst")
_LESSER = ("language margin", "language odds", "unmatched numbers", "late evidence", "word bigram mean")
_SHARED = ("size ratio", "same ending", "displacement", "links in step")
INPUTS = (CLASSIFIER, *_SHARED, *(f"greater {name}" for name in _GREATER), *(f"lesser {name}" for name in _LESSER))
# These depend on the pair of languages, so they count from their usual value in the corpus.
_RELATIVE = ("size ratio", *(f"{side} language {name}" for side in SIDES for name in ("margin", "odds")))

SURELY_PASSED = -2.0  # the classifier's log odds
SUSPECT_IN_CRAWLS = 0.08  # the share of pairs that only this regression flags, in the cleanest crawl that taught it
SUSPECT_IF_SOUND = 0.015  # and in sound text, until trusted pairs show otherwise
ASSUMED_PAIRS = 50
LEEWAY = 2.5  # trusted text is tidier than the sound part of any corpus
LEAST_PRIOR = 0.01


def shipped_weights() -> dict[str, float]:
    return json.loads(WEIGHTS_FILE.read_text(encoding="utf-8"))


class Judge:
    def __init__(
        self, weights: Mapping[str, float], features: dict[str, np.ndarray], log_odds: np.ndarray, trusted: int
    ) -> None:
        """``log_odds`` of noise are the classifier's. The first ``trusted`` pairs are trusted."""
        passed = log_odds <= max(0, log_odds.min())
        self.weights, self.log_prior = weights, 0.0
        self.usual = {name: float(np.median(features[name][passed])) for name in _RELATIVE}
        # The regression's odds are those of a crawl. A corpus with no more suspects than sound text has is no crawl.
        passed = log_odds < SURELY_PASSED
        suspect = passed & (self.log_odds(features, log_odds) > 0)
        sound = (suspect[:trusted].sum() + ASSUMED_PAIRS * SUSPECT_IF_SOUND) / (passed[:trusted].sum() + ASSUMED_PAIRS)
        excess = suspect[trusted:].sum() / (passed[trusted:].sum() + 1) - LEEWAY * max(sound, SUSPECT_IF_SOUND)
        self.log_prior = float(np.log(np.clip(excess / SUSPECT_IN_CRAWLS, LEAST_PRIOR, 1)))

    def inputs(self, features: dict[str, np.ndarray], log_odds: np.ndarray) -> dict[str, np.ndarray]:
        features = features | {name: features[name] - usual for name, usual in self.usual.items()}
        inputs = {CLASSIFIER: np.arcsinh(log_odds / 4)} | {name: np.abs(features[name] * 1.0) for name in _SHARED}
        for title, choose, names in (("greater", np.maximum, _GREATER), ("lesser", np.minimum, _LESSER)):
            inputs |= {f"{title} {name}": choose(*(features[f"{side} {name}"] for side in SIDES)) for name in names}
        return inputs

    def log_odds(self, features: dict[str, np.ndarray], log_odds: np.ndarray) -> np.ndarray:
        """That each pair is noise of this kind, against its being a translation."""
        inputs = self.inputs(features, log_odds)
        return (
            self.weights[BIAS] + self.log_prior + np.array([self.weights[name] for name in inputs]) @ [*inputs.values()]
        )

    def kinds(self, features: dict[str, np.ndarray]) -> np.ndarray:
        """For each pair, the code of the kind of noise that weighs most against it."""
        inputs = self.inputs(features, np.zeros(len(features["size ratio"])))

        def weight(*words: str) -> np.ndarray:
            return np.sum([self.weights[name] * value for name, value in inputs.items() if name.endswith(words)], 0)

        against = {
            "near miss": weight("name", "names") + 1,
            "wrong language": weight("margin", "odds") - 1,
            "numbers differ": weight("numbers"),
        }
        return np.array([NOISE_KINDS.index(kind) for kind in against])[np.argmax(list(against.values()), axis=0)]
