"""Orders of a corpus's paragraphs, and the file that holds a found order's weights."""

import json
from collections.abc import Mapping
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from data_prep.errors import InputError
from data_prep.formats.lines import read_lines
from data_prep.runtime.records import RecordFormat
from nmt_curriculum.words.features import ALL_FEATURES, Features

RECORD = RecordFormat(remedy="Name a file from the weights folder of a search.")


@dataclass(frozen=True)
class Order:
    """A rule for sorting any corpus. The highest score comes first, and ties keep their original order."""

    rule: Literal["weights", "shuffle", "long_to_short", "short_to_long", "original"]
    weights: Mapping[str, float] = field(default_factory=dict)
    shuffle: tuple[int, ...] = (0,)  # the seed of a shuffle

    def paragraphs(self, features: Features) -> NDArray[np.intp]:
        lengths = np.diff(features.corpus.offsets)
        if self.rule == "shuffle":
            return np.random.default_rng(self.shuffle).permutation(len(lengths))
        scores = {"weights": 0.0, "original": 0.0, "long_to_short": 1.0, "short_to_long": -1.0}[self.rule] * lengths
        for name, weight in sorted(self.weights.items()):
            if name not in features.files:
                reason = features.left_out.get(name, "was not computed")
                raise InputError(f"The order uses {name}, which {reason}. Supply it, or take it out of the weights.")
            scores += weight * features.standardised(name)
        return np.argsort(-scores, kind="stable")


@dataclass(frozen=True)
class SavedWeights:
    """Weights of standardised features, with the one option that changes what a feature means."""

    weights: dict[str, float]
    probabilities: Literal["corpus", "paragraph"] = "corpus"

    def save(self, path: Path) -> None:
        RECORD.write(path, asdict(self))

    @classmethod
    def load(cls, path: Path) -> "SavedWeights":
        try:
            stored = json.loads("\n".join(read_lines(path)))
        except json.JSONDecodeError as error:
            raise InputError(f"{path}, line {error.lineno}: not JSON ({error.msg}). Mend the line.") from None
        if not isinstance(stored, dict) or not isinstance(stored.get("weights"), dict):
            raise InputError(f'{path} has no "weights" object. Name a file from the weights folder of a search.')
        stored = RECORD.upgraded({RECORD.key: 1, **stored}, path)  # a file that was typed has no version
        if unknown := set(stored) - {"weights", "probabilities"}:
            raise InputError(f"{path}: the key {min(unknown)!r} is unknown. Remove it.")
        saved = cls(**stored)
        if saved.probabilities not in ("corpus", "paragraph"):
            raise InputError(f"{path}: probabilities must be 'corpus' or 'paragraph', not {saved.probabilities!r}.")
        for name, weight in saved.weights.items():
            if name not in ALL_FEATURES:
                raise InputError(f"{path}: the feature {name!r} is unknown. Choose from {', '.join(ALL_FEATURES)}.")
            if type(weight) not in (int, float) or not abs(weight) < 1e300:
                raise InputError(f"{path}: the weight of {name} must be a number, not {weight!r}.")
        if not any(saved.weights.values()):
            raise InputError(f"{path} gives no feature a weight. Give at least one a weight other than 0.")
        return cls({name: weight for name, weight in saved.weights.items() if weight}, saved.probabilities)
