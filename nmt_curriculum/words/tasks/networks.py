"""The BiLSTM-CRF tagger and the graph-based parser. Inputs and labels are (length, batch), without padding."""

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn
from torch.nn import functional

from nmt_curriculum.words.tasks.crf import CRF
from nmt_curriculum.words.tasks.trees import best_heads

MAX_DISTANCE = 12  # arcs that are longer share one bias


class Encoder(nn.Module):
    """Word vectors, and nothing else about a word, through one bidirectional LSTM."""

    def __init__(self, table: Tensor, hidden_size: int, tune: bool) -> None:
        super().__init__()
        self.vectors = nn.Embedding.from_pretrained(table, freeze=not tune)
        self.lstm = nn.LSTM(table.shape[1], hidden_size, bidirectional=True)

    def forward(self, words: Tensor) -> Tensor:
        return self.lstm(self.vectors(words))[0]  # (length, batch, 2 * hidden)


class Tagger(nn.Module):
    def __init__(self, encoder: Encoder, tags: int) -> None:
        super().__init__()
        self.encoder = encoder
        self.emissions = nn.Linear(2 * encoder.lstm.hidden_size, tags)
        self.crf = CRF(tags)

    def loss(self, words: Tensor, tags: Tensor) -> Tensor:
        return self.crf.loss(self.emissions(self.encoder(words)), tags)

    def predict(self, words: Tensor) -> NDArray[np.int64]:
        return self.crf.decode(self.emissions(self.encoder(words)))


class Parser(nn.Module):
    """Biaffine arc scores (Dozat and Manning 2017), with a bias for each distance that the dependent chooses."""

    def __init__(self, encoder: Encoder) -> None:
        super().__init__()
        size = encoder.lstm.hidden_size
        self.encoder = encoder
        self.roles = nn.Linear(2 * size, 2 * size)
        self.sizes = [size, 2 * MAX_DISTANCE + 1, 1]  # a query for heads, the distances' biases, the root's score
        self.dependent = nn.Linear(size, sum(self.sizes))
        nn.init.zeros_(self.dependent.weight)

    def arcs(self, words: Tensor) -> Tensor:
        """(batch, dependent, 1 + head) log-probabilities; head 0 is the root."""
        dependents, heads = functional.leaky_relu(self.roles(self.encoder(words).transpose(0, 1)), 0.1).chunk(2, dim=2)
        queries, biases, roots = self.dependent(dependents).split(self.sizes, dim=2)
        positions = torch.arange(len(words))
        distances = positions - positions[:, None]
        columns = distances.clamp(-MAX_DISTANCE, MAX_DISTANCE) + MAX_DISTANCE
        scores = torch.baddbmm(biases.gather(2, columns.expand(len(heads), -1, -1)), queries, heads.transpose(1, 2))
        return torch.cat([roots, scores.masked_fill(distances == 0, -torch.inf)], dim=2).log_softmax(dim=2)

    def loss(self, words: Tensor, heads: Tensor) -> Tensor:
        return -self.arcs(words).gather(2, heads.T[..., None]).sum()

    def predict(self, words: Tensor) -> NDArray[np.int64]:
        return np.stack([best_heads(scores) for scores in self.arcs(words).numpy()], axis=1)
