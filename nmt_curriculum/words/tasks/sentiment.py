"""Sentence classification: the mean word vector, and L2-regularised logistic regression."""

from collections import Counter

import numpy as np
import torch
from gensim.models import KeyedVectors
from numpy.typing import NDArray
from scipy import sparse
from sklearn.linear_model import LogisticRegression
from torch.nn import functional

from data_prep.errors import InputError
from nmt_curriculum.words.tasks.data import Sentence, describe
from nmt_curriculum.words.tasks.fitting import fit
from nmt_curriculum.words.tasks.lookup import look_up

TUNING_EPOCHS = 2
TUNING_BATCH = 256
TUNING_RATE = 0.05


class SentimentTask:
    """Accuracy in percent. With ``tune``, vectors and classifier go on learning together from the frozen fit."""

    def __init__(self, splits: dict[str, list[Sentence]]) -> None:
        counts = Counter(sentence.labels[0] for sentence in splits["train"])
        if not 2 <= len(counts) <= max(2, len(splits["train"]) / 2):
            raise InputError(
                f"--sentiment: {len(splits['train'])} training sentences have {len(counts)} different labels. "
                "Give the label and then the text, or a header that names 'label' and 'text'."
            )
        self.fingerprint = describe(splits)
        classes = {label: index for index, label in enumerate(sorted(counts))}
        words: dict[str, int] = {}
        self.tokens, self.offsets, self.labels = {}, {}, {}
        for split, sentences in splits.items():
            if unknown := {sentence.labels[0] for sentence in sentences} - set(classes):
                raise InputError(f"--sentiment: the {split} label {min(unknown)!r} never occurs in training. Check it.")
            self.tokens[split] = np.array([words.setdefault(w, len(words)) for s in sentences for w in s.words])
            self.offsets[split] = np.cumsum([0] + [len(sentence.words) for sentence in sentences])
            self.labels[split] = np.array([classes[sentence.labels[0]] for sentence in sentences])
            if split == "train":
                self.training_words = len(words)
        self.words = list(words)

    def _averager(self, split: str, rows: NDArray[np.int64], size: int) -> sparse.csr_array:
        """(sentences, size): times the table of vectors, it gives each sentence's mean vector."""
        lengths = np.diff(self.offsets[split])
        shares = np.repeat(1 / lengths, lengths).astype(np.float32)
        return sparse.csr_array((shares, rows[self.tokens[split]], self.offsets[split]), (len(lengths), size))

    def __call__(self, vectors: KeyedVectors, split: str, seed: int, tune: bool) -> float:
        table, rows = look_up(vectors, self.words, self.training_words)
        train = self._averager("train", rows, len(table))
        model = LogisticRegression(max_iter=1000).fit(train @ table, self.labels["train"])
        if tune:
            self._tune(table, model, train, np.random.default_rng(seed))
        return 100 * float(model.score(self._averager(split, rows, len(table)) @ table, self.labels[split]))

    def _tune(
        self, table: NDArray[np.float32], model: LogisticRegression, train: sparse.csr_array, rng: np.random.Generator
    ) -> None:
        """Updates ``table`` and ``model`` in place: the tensors share their memory."""
        model.coef_, model.intercept_ = (
            np.array(part, np.float32, order="C") for part in (model.coef_, model.intercept_)
        )
        vectors, weight, bias = (torch.from_numpy(a).requires_grad_() for a in (table, model.coef_, model.intercept_))
        labels = torch.from_numpy(self.labels["train"])

        def loss(batch: NDArray[np.int64]) -> torch.Tensor:
            part = train[batch]
            means = functional.embedding_bag(
                torch.from_numpy(part.indices), vectors, torch.from_numpy(part.indptr[:-1])
            )
            logits = functional.linear(means, weight, bias)
            logits = functional.pad(logits, (1, 0)) if len(bias) == 1 else logits  # two classes have one row of weights
            return functional.cross_entropy(logits, labels[batch]) + weight.square().sum() / (2 * len(labels))

        parts = max(1, len(labels) // TUNING_BATCH)
        batches = [b for _ in range(TUNING_EPOCHS) for b in np.array_split(rng.permutation(len(labels)), parts)]
        fit([vectors, weight, bias], loss, batches, TUNING_RATE)
