"""A small classifier that learns from soft labels, in NumPy so that workers need not load PyTorch."""

import numpy as np

HIDDEN = 64
BATCH = 256
LEARNING_RATE = 0.01
WEIGHT_DECAY = 0.1


def sigmoid(values: np.ndarray) -> np.ndarray:
    return np.exp(-np.logaddexp(0, -values))


def softmax(logits: np.ndarray) -> np.ndarray:
    odds = np.exp(logits - logits.max(1, keepdims=True))
    return odds / odds.sum(1, keepdims=True)


class Network:
    """One hidden layer over standardised features."""

    def __init__(self, features: np.ndarray, classes: int, random: np.random.Generator) -> None:
        self.mean, self.scale = features.mean(0), features.std(0) + np.float32(0.05)
        width = features.shape[1]
        start = [random.normal(0, width**-0.5, (width, HIDDEN)), np.zeros(HIDDEN), np.zeros((HIDDEN, classes))]
        self.parameters = [array.astype(np.float32) for array in [*start, np.zeros(classes)]]

    def _standardise(self, features: np.ndarray) -> np.ndarray:
        return ((features - self.mean) / self.scale).clip(-6, 6)

    def _forward(self, inputs: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        hidden = np.maximum(inputs @ self.parameters[0] + self.parameters[1], 0)
        return hidden, hidden @ self.parameters[2] + self.parameters[3]

    def logits(self, features: np.ndarray) -> np.ndarray:
        return self._forward(self._standardise(features))[1].astype(np.float64)

    def train(self, features: np.ndarray, labels: np.ndarray, steps: int, random: np.random.Generator) -> None:
        """AdamW on cross-entropy. ``labels`` is (examples, classes), and a row's sum is the example's weight."""
        inputs = np.ascontiguousarray(self._standardise(features))
        weights = labels.sum(1, dtype=np.float64)
        targets = (labels / np.maximum(weights, 1e-30)[:, None]).astype(np.float32)
        first, second = ([np.zeros_like(array) for array in self.parameters] for _ in range(2))
        for step, rows in enumerate(random.choice(len(inputs), (steps, BATCH), p=weights / weights.sum()), 1):
            batch = inputs[rows]
            hidden, logits = self._forward(batch)
            error = (softmax(logits) - targets[rows]) / BATCH
            back = (error @ self.parameters[2].T) * (hidden > 0)
            gradients = batch.T @ back, back.sum(0), hidden.T @ error, error.sum(0)
            rate = LEARNING_RATE * (1 - step / (steps + 1))
            for array, gradient, mean, square in zip(self.parameters, gradients, first, second, strict=True):
                mean += 0.1 * (gradient - mean)
                square += 0.01 * (gradient * gradient + 1e-14 - square)
                array -= rate * mean / np.sqrt(square / (1 - 0.99**step) + 1e-14)
                if array.ndim == 2:
                    array *= 1 - rate * WEIGHT_DECAY
