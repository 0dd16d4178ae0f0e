"""The tasks with a label for each word: NER, POS tagging and dependency parsing."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any, TypeAlias

import numpy as np
import torch
from gensim.models import KeyedVectors
from numpy.typing import NDArray

from data_prep.errors import InputError
from nmt_curriculum.hardware.seeding import seeded
from nmt_curriculum.words.options import NetworkOptions
from nmt_curriculum.words.tasks.data import Sentence, describe
from nmt_curriculum.words.tasks.fitting import fit
from nmt_curriculum.words.tasks.lookup import look_up
from nmt_curriculum.words.tasks.networks import Encoder, Parser, Tagger

BATCH_TOKENS = 400
LEARNING_RATE = 0.01
Batch: TypeAlias = NDArray[np.int32]  # (words and labels, length, sentences)


def entity_spans(tags: Sequence[str]) -> set[tuple[int, int, str]]:
    """(start, stop, type) of each entity. As in conlleval, an I tag that continues nothing starts an entity."""
    spans, start, open_type = set(), 0, ""
    for position, tag in enumerate([*tags, "O"]):
        prefix, _, kind = tag.partition("-")
        if kind != open_type or prefix in "BSU" or (position and tags[position - 1][0] in "ESLU"):
            if open_type:
                spans.add((start, position, open_type))
            start, open_type = position, kind
    return spans


class SequenceTask:
    """Trains a new network at every call, and gives the percentage of words labelled rightly."""

    default_epochs = 1

    def __init__(self, splits: dict[str, list[Sentence]], options: NetworkOptions) -> None:
        self.options = options
        self.fingerprint = f"{describe(splits)}, {options}"
        train = splits["train"]
        sample = sorted(np.random.default_rng(0).permutation(len(train))[: options.max_sentences])
        splits = {**splits, "train": [train[index] for index in sample]}
        # Words and labels are numbered in order of appearance, so no split's numbers depend on a later split.
        words: dict[str, int] = {}
        labels: dict[str, int] = {}
        self.by_length: dict[str, list[Batch]] = {}
        for split, sentences in splits.items():
            groups = defaultdict(list)
            for sentence in sentences:
                ids = [words.setdefault(word, len(words)) for word in sentence.words]
                groups[len(ids)].append([ids, self.encode_labels(sentence.labels, labels)])
            self.by_length[split] = [np.array(group, np.int32).transpose(1, 2, 0) for group in groups.values()]
            if split == "train":
                self.training_words, self.training_labels = len(words), len(labels)
        self.words, self.labels = list(words), list(labels)

    def encode_labels(self, labels: Sequence[str], known: dict[str, int]) -> list[int]:
        return [known.setdefault(label, len(known)) for label in labels]

    def network(self, encoder: Encoder) -> Any:
        return Tagger(encoder, self.training_labels)

    def score(self, gold: list[NDArray[Any]], predicted: list[NDArray[Any]]) -> float:
        right = sum(int((truth == guess).sum()) for truth, guess in zip(gold, predicted, strict=True))
        return 100 * right / sum(truth.size for truth in gold)

    def _batches(self, split: str, tokens: int, rng: np.random.Generator) -> list[Batch]:
        """Sentences of one length share a batch, so nothing is padded or masked."""
        batches = []
        for group in self.by_length[split]:
            _, length, count = group.shape
            parts = min(count, max(1, round(length * count / tokens)))
            batches += np.array_split(group[:, :, rng.permutation(count)], parts, axis=2)
        return [batches[index] for index in rng.permutation(len(batches))]

    def __call__(self, vectors: KeyedVectors, split: str, seed: int, tune: bool) -> float:
        table, rows = look_up(vectors, self.words, self.training_words)
        rng = np.random.default_rng(seed)
        with seeded(seed):
            network = self.network(Encoder(torch.from_numpy(table), self.options.hidden_size, tune))
        epochs = self.options.epochs or self.default_epochs
        batches = [batch for _ in range(epochs) for batch in self._batches("train", BATCH_TOKENS, rng)]

        def loss(batch: Batch) -> torch.Tensor:
            return network.loss(torch.from_numpy(rows[batch[0]]), torch.from_numpy(batch[1]).long()) / BATCH_TOKENS

        fit(network.parameters(), loss, batches, LEARNING_RATE)
        held_out = self._batches(split, 10 * BATCH_TOKENS, rng)
        with torch.no_grad():
            predicted = [network.predict(torch.from_numpy(rows[batch[0]])) for batch in held_out]
        return self.score([batch[1] for batch in held_out], predicted)


class PartOfSpeechTask(SequenceTask):
    """BiLSTM-CRF; accuracy."""


class EntityTask(SequenceTask):
    """BiLSTM-CRF; F1 over whole entities."""

    default_epochs = 3

    def __init__(self, splits: dict[str, list[Sentence]], options: NetworkOptions) -> None:
        for split, sentences in splits.items():
            if not any(entity_spans(sentence.labels) for sentence in sentences):
                raise InputError(f"--ner: the {split} sentences hold no entity. Check the last column.")
        super().__init__(splits, options)

    def encode_labels(self, labels: Sequence[str], known: dict[str, int]) -> list[int]:
        """Every scheme becomes BIO."""
        tags = ["O"] * len(labels)
        for start, stop, kind in entity_spans(labels):
            tags[start:stop] = [f"B-{kind}"] + [f"I-{kind}"] * (stop - start - 1)
        return super().encode_labels(tags, known)

    def score(self, gold: list[NDArray[Any]], predicted: list[NDArray[Any]]) -> float:
        truth, guess = (
            entity_spans(
                [tag for batch in side for row in batch.T.tolist() for tag in (*map(self.labels.__getitem__, row), "O")]
            )
            for side in (gold, predicted)
        )
        return 200 * len(truth & guess) / (len(truth) + len(guess))


class ParsingTask(SequenceTask):
    """Graph-based parser; unlabelled attachment score over all words, punctuation included."""

    default_epochs = 3

    def encode_labels(self, labels: Sequence[str], known: dict[str, int]) -> list[int]:
        return [int(head) for head in labels]

    def network(self, encoder: Encoder) -> Any:
        return Parser(encoder)
