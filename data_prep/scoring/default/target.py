"""Whether a pair's target is a sound sentence by itself. That of a rejected pair can then be back-translated."""

import numpy as np

from data_prep.scoring.default.network import Network, softmax

STEPS = 150
_MONOLINGUAL = (
    "gram",
    "language",
    "foreign",
    "strangest",
    "unseen",
    "size",
    "repeats",
    "fragments",
    "symbols",
    "closed",
)


class SoundTarget:
    def __init__(self, names: list[str], good: np.ndarray, spoiled: np.ndarray, random: np.random.Generator) -> None:
        """``good`` and ``spoiled`` are (pairs, features), and ``names`` are those of the features."""
        self.columns = [
            column
            for column, name in enumerate(names)
            if name.startswith("target") and any(word in name for word in _MONOLINGUAL)
        ]
        examples = np.concatenate([good, spoiled])[:, self.columns]
        labels = np.zeros((len(examples), 2))
        labels[: len(good), 0], labels[len(good) :, 1] = 1 / len(good), 1 / max(len(spoiled), 1)
        self.network = Network(examples, 2, random)
        self.network.train(examples, labels, STEPS, random)

    def probability(self, measured: np.ndarray) -> np.ndarray:
        return softmax(self.network.logits(measured[:, self.columns]))[:, 0]
