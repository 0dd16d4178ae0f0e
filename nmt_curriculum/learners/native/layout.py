"""Lays a batch out without padding.

Every layer but attention works on the tokens back to back. For attention, sentences are packed side by side into rows
of a grid, and a mask keeps them apart. So a batch may mix lengths freely, which wastes no work and gives steadier
gradients than batches of one length.
"""

import heapq
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import torch

from data_prep.vocabulary.dictionary import EOS, PAD
from nmt_curriculum.batches import Batch, Ints, Sentences, positions_within
from nmt_curriculum.hardware.device import to_device

# Few distinct shapes let the CPU's matrix library reuse the kernels that it compiles for each.
TOKEN_MULTIPLE = 32
WIDTH_MULTIPLE = 32  # softmax is three times slower on rows that do not fill whole vectors
LEAST_FRAME_WIDTH, LEAST_FRAME_STEP, FRAME_FILLER = 64, 256, 64
MASKED = -1e4  # finite in float16, and enough for softmax to give exactly zero


def round_up(value: int, multiple: int) -> int:
    return -(-value // multiple) * multiple


def _power_of_two(least: int) -> int:
    return 1 << (least - 1).bit_length()


class Frame(NamedTuple):
    """The least shape of a grid. Few frames serve all of a run's batches, so that each can be a CUDA graph."""

    tokens: int = 0
    rows: int = 0
    width: int = 0

    @classmethod
    def around(cls, tokens: int, rows: int, width: int) -> "Frame":
        tokens = round_up(tokens, max(LEAST_FRAME_STEP, _power_of_two(tokens) // 8))
        return cls(tokens + FRAME_FILLER, round_up(max(rows, tokens // width + 1), max(2, tokens // width // 4)), width)


def _assign_rows(source_sizes: Ints, target_sizes: Ints, width: int) -> tuple[Ints, Ints, Ints]:
    """Longest pair first, each into the emptiest row. Returns each pair's row, source column and target column."""
    lengths = np.maximum(source_sizes, target_sizes)
    rows = [(0, row, 0, 0) for row in range(max(source_sizes.sum(), target_sizes.sum()) // width + 1)]
    places = [(0, 0, 0)] * len(lengths)
    sources, targets = source_sizes.tolist(), target_sizes.tolist()
    for pair in np.argsort(-lengths, kind="stable").tolist():
        if max(rows[0][2] + sources[pair], rows[0][3] + targets[pair]) > width:
            heapq.heappush(rows, (0, len(rows), 0, 0))
        _, row, source_end, target_end = rows[0]
        places[pair] = (row, source_end, target_end)
        source_end, target_end = source_end + sources[pair], target_end + targets[pair]
        heapq.heapreplace(rows, (max(source_end, target_end), row, source_end, target_end))
    row_of, source_columns, target_columns = np.array(places, dtype=np.int64).T
    return row_of, source_columns, target_columns


class Grid:
    """One side of a batch: its tokens, and where each stands in the grid.

    The last token is always filler, and so is at least one slot. Each stands in for the other, which lets one gather
    move tokens to slots and another bring gradients back, with zeros wherever there is no real token.
    """

    def __init__(
        self, sentences: Sentences, rows: Ints, columns: Ints, device: torch.device, multiple: int, frame: Frame
    ) -> None:
        tokens, sizes = sentences.tokens, sentences.sizes
        self.device = device
        self.count = len(tokens)
        self.rows = max(frame.rows, int(rows.max()) + 1)
        self.width = max(frame.width, round_up(int((columns + sizes).max()), multiple))
        if self.rows * self.width == self.count:
            self.width += multiple
        padded = max(frame.tokens, round_up(self.count + 1, TOKEN_MULTIPLE))
        within = positions_within(sizes)
        slots = np.repeat(rows * self.width + columns, sizes) + within

        token_of_slot = np.full(self.rows * self.width, padded - 1)
        token_of_slot[slots] = np.arange(self.count)
        sentence_of_slot = np.full(self.rows * self.width, -1)
        sentence_of_slot[slots] = np.repeat(np.arange(len(sizes)), sizes)
        per_token = np.empty((3, padded), dtype=np.int64)
        per_token[:, : self.count] = tokens, within, slots
        per_token[:, self.count :] = [[PAD], [0], [int(sentence_of_slot.argmin())]]

        self.tensors = to_device(per_token, device), to_device(np.stack([token_of_slot, sentence_of_slot]), device)
        (self.tokens, self.positions, self._slot_of_token), (self._token_of_slot, self._sentence_of_slot) = self.tensors
        self._indices: dict[tuple[int, int], tuple[torch.Tensor, torch.Tensor]] = {}

    def indices(self, parts: int, heads: int) -> tuple[torch.Tensor, torch.Tensor]:
        """Gathers from (token, part, head) order to (part, head, row, column) order, and back."""
        if (parts, heads) not in self._indices:
            lanes = torch.arange(parts * heads, device=self.device)
            forth = self._token_of_slot * (parts * heads) + lanes[:, None]
            back = self._slot_of_token[:, None] + lanes * (self.rows * self.width)
            self._indices[parts, heads] = forth.view(-1), back.view(-1)
        return self._indices[parts, heads]

    def mask(self, keys: "Grid", heads: int, dtype: torch.dtype, causal: bool = False) -> torch.Tensor:
        """Additive, of shape (heads * rows, width, keys' width)."""
        apart = self._sentence_of_slot.view(self.rows, -1, 1).float() - keys._sentence_of_slot.view(self.rows, 1, -1)
        mask = apart.abs_().clamp_(max=1).mul_(MASKED)
        if causal:
            mask.clamp_(max=torch.full((self.width, self.width), MASKED, device=self.device).triu_(1))
        return mask.to(dtype).repeat(heads, 1, 1)


@dataclass(frozen=True, eq=False)
class Layout:
    source: Grid
    target: Grid  # the decoder's input: each target shifted right, starting with the end symbol
    labels: torch.Tensor  # one for each of the target's tokens; the filler's are padding

    @classmethod
    def of(cls, batch: Batch, device: torch.device, framed: bool = False) -> "Layout":
        source, target = batch.source, batch.target
        longest = int(max(source.sizes.max(), target.sizes.max()))
        width = max(LEAST_FRAME_WIDTH, _power_of_two(longest)) if framed else round_up(longest, WIDTH_MULTIPLE)
        rows, source_columns, target_columns = _assign_rows(source.sizes, target.sizes, width)
        tokens = max(len(source.tokens), len(target.tokens))
        frame = Frame.around(tokens, int(rows.max()) + 1, width) if framed else Frame()
        shifted = np.roll(target.tokens, 1)
        shifted[target.starts] = EOS
        inputs = Grid(Sentences(shifted, target.sizes), rows, target_columns, device, WIDTH_MULTIPLE, frame)
        labels = np.concatenate([target.tokens, np.full(len(inputs.tokens) - inputs.count, PAD)])
        return cls(Grid(source, rows, source_columns, device, WIDTH_MULTIPLE, frame), inputs, to_device(labels, device))


def one_per_row(sentences: Sentences, device: torch.device, multiple: int) -> Grid:
    rows = np.arange(len(sentences))
    return Grid(sentences, rows, np.zeros_like(rows), device, multiple, Frame())
