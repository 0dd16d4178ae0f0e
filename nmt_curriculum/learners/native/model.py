"""fairseq's ``transformer``, with fused projections, on batches without padding."""

import math
from collections.abc import Callable

import torch
from torch import Tensor, nn
from torch.nn import functional

from data_prep.vocabulary.dictionary import PAD
from nmt_curriculum.learners.architectures import TransformerConfig
from nmt_curriculum.learners.native.kernels import Dropout, Linear, attend, regroup
from nmt_curriculum.learners.native.layout import Grid, Layout

# Maps a layer's projected (queries, keys and values) or queries alone, one row per token, to the attended values.
Attention = Callable[[Tensor], Tensor]


def sinusoids(length: int, width: int) -> Tensor:
    """As in fairseq: sines then cosines, with the first token at the position after the padding index."""
    rates = torch.exp(torch.arange(width // 2) * -(math.log(10000) / (width // 2 - 1)))
    angles = torch.arange(PAD + 1, PAD + 1 + length)[:, None] * rates
    return torch.cat([angles.sin(), angles.cos()], dim=1)


def to_grid(tokens: Tensor, grid: Grid, parts: int, heads: int) -> Tensor:
    """(tokens, parts * width) -> (parts, heads * rows, columns, head width)."""
    head_width = tokens.size(1) // (parts * heads)
    slots = regroup(tokens.view(-1, head_width), *grid.indices(parts, heads))
    return slots.view(parts, heads * grid.rows, grid.width, head_width)


def from_grid(slots: Tensor, grid: Grid, heads: int) -> Tensor:
    """(heads * rows, columns, head width) -> (tokens, width)."""
    forth, back = grid.indices(1, heads)
    return regroup(slots.reshape(-1, slots.size(-1)), back, forth).view(len(grid.tokens), -1)


class Layer(nn.Module):
    """An encoder layer, or with ``cross`` a decoder layer. The caller supplies the attention itself."""

    def __init__(self, config: TransformerConfig, dropout: Dropout, cross: bool) -> None:
        super().__init__()
        width = config.encoder_embed_dim
        inner = config.decoder_ffn_embed_dim if cross else config.encoder_ffn_embed_dim
        self.config, self.dropout = config, dropout
        self.pre_norm = config.decoder_normalize_before if cross else config.encoder_normalize_before
        self.self_qkv, self.self_out = Linear(width, 3 * width), Linear(width, width)
        self.self_norm = nn.LayerNorm(width)
        if cross:
            self.cross_q, self.cross_kv = Linear(width, width), Linear(width, 2 * width)
            self.cross_out, self.cross_norm = Linear(width, width), nn.LayerNorm(width)
        self.fc1, self.fc2 = Linear(width, inner), Linear(inner, width)
        self.ffn_norm = nn.LayerNorm(width)

    def _activate(self, inner: Tensor) -> Tensor:
        inner = inner.relu_() if self.config.activation_fn == "relu" else functional.gelu(inner)
        return self.dropout(inner, self.config.activation_dropout * self.training)

    def _sublayer(self, x: Tensor, norm: nn.Module, first: nn.Module, middle: Attention, last: nn.Module) -> Tensor:
        change = last(middle(first(norm(x) if self.pre_norm else x)))
        x = self.dropout(change, self.dropout.rate * self.training).add_(x)
        return x if self.pre_norm else norm(x)

    def forward(self, x: Tensor, self_attention: Attention, cross_attention: Attention | None = None) -> Tensor:
        x = self._sublayer(x, self.self_norm, self.self_qkv, self_attention, self.self_out)
        if cross_attention:
            x = self._sublayer(x, self.cross_norm, self.cross_q, cross_attention, self.cross_out)
        return self._sublayer(x, self.ffn_norm, self.fc1, self._activate, self.fc2)


class Transformer(nn.Module):
    def __init__(self, config: TransformerConfig, source_vocabulary: int, target_vocabulary: int) -> None:
        super().__init__()
        self.config, self.dropout = config, Dropout()
        self.dropout.rate = config.dropout
        width = config.encoder_embed_dim
        sizes = {"target": target_vocabulary}
        if not config.share_all_embeddings:
            sizes["source"] = source_vocabulary
            if not config.share_decoder_input_output_embed:
                sizes["output"] = target_vocabulary
        self.tables = nn.ParameterDict({name: torch.empty(size, width) for name, size in sizes.items()})
        self.encoder = nn.ModuleList(Layer(config, self.dropout, False) for _ in range(config.encoder_layers))
        self.decoder = nn.ModuleList(Layer(config, self.dropout, True) for _ in range(config.decoder_layers))
        self.encoder_norm = nn.LayerNorm(width) if config.encoder_normalize_before else nn.Identity()
        self.decoder_norm = nn.LayerNorm(width) if config.decoder_normalize_before else nn.Identity()
        self._sinusoids: list[Tensor] = []

    def table(self, role: str) -> Tensor:
        """The ``source``, ``target`` or ``output`` embeddings, which may be one table."""
        return self.tables[role if role in self.tables else "target"]

    def positions(self, length: int) -> Tensor:
        """At least ``length`` of them. Shorter tables are kept, since CUDA graphs point into them."""
        if not self._sinusoids or len(self._sinusoids[-1]) < length:
            table = self.table("target")
            self._sinusoids.append(sinusoids(2 * length, table.size(1)).to(table))
        return self._sinusoids[-1]

    def embed(self, role: str, tokens: Tensor, positions: Tensor | int, longest: int) -> Tensor:
        table = self.table(role)
        # On a GPU, index_select would sum its gradient in the working precision, and in no fixed order.
        words = table.index_select(0, tokens) if table.is_cpu else functional.embedding(tokens, table)
        x = torch.add(self.positions(longest)[positions], words, alpha=table.size(1) ** 0.5)
        return self.dropout(x, self.dropout.rate * self.training)

    def _attention(self, grid: Grid, heads: int, mask: Tensor, memory: Tensor | None = None) -> Attention:
        """Over the grid's own tokens, or over a ``memory`` of the source's keys and values."""

        def attention(projected: Tensor) -> Tensor:
            own = to_grid(projected, grid, 3 if memory is None else 1, heads)
            attended = attend(
                [own] if memory is None else [own, memory], mask, self.config.attention_dropout * self.training
            )
            return from_grid(attended, grid, heads)

        return attention

    def encode(self, source: Grid) -> list[Tensor]:
        """Each decoder layer's keys and values of the source: (2, heads * rows, columns, head width)."""
        x = self.embed("source", source.tokens, source.positions, source.width)
        heads = self.config.encoder_attention_heads
        attention = self._attention(source, heads, source.mask(source, heads, x.dtype))
        for layer in self.encoder:
            x = layer(x, attention)
        x = self.encoder_norm(x)
        heads = self.config.decoder_attention_heads
        return [to_grid(layer.get_submodule("cross_kv")(x), source, 2, heads) for layer in self.decoder]

    def forward(self, layout: Layout) -> Tensor:
        """The decoder's last states, (target tokens and filler, width); the loss applies the output table."""
        target, heads = layout.target, self.config.decoder_attention_heads
        memories = self.encode(layout.source)
        x = self.embed("target", target.tokens, target.positions, target.width)
        self_attention = self._attention(target, heads, target.mask(target, heads, x.dtype, causal=True))
        cross_mask = target.mask(layout.source, heads, x.dtype)
        for layer, memory in zip(self.decoder, memories, strict=True):
            x = layer(x, self_attention, self._attention(target, heads, cross_mask, memory))
        return self.decoder_norm(x)


def block_shape(name: str, weight: Tensor) -> tuple[int, ...] | None:
    """The shape of the separate matrices that a hidden weight stacks; ``None`` for tables, gains and biases."""
    if weight.dim() != 2 or name.startswith("tables."):
        return None
    return tuple(weight.shape) if ".fc" in name else (weight.size(1), weight.size(1))
