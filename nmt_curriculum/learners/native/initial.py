"""The weights that training starts from."""

import torch
from torch import Tensor

from data_prep.vocabulary.dictionary import PAD
from nmt_curriculum.learners.native.model import Transformer, block_shape

EMBEDDING_SCALE = 0.5  # of fairseq's, so that positions stand out at first
BRANCH_SCALE = 0.5  # of each sublayer's last matrix


def _fairseq_weights(model: Transformer, generator: torch.Generator) -> dict[str, Tensor]:
    """fairseq's scales, with zero biases."""
    weights = {}
    for name, parameter in model.named_parameters():
        weight = weights[name] = torch.zeros(parameter.shape)
        if shape := block_shape(name, parameter):
            gain = 0.5**0.5 if name.endswith(("q.weight", "kv.weight")) else 1.0
            bound = gain * (6 / sum(shape)) ** 0.5
            weight.uniform_(-bound, bound, generator=generator)
        elif weight.dim() == 2:
            weight.normal_(std=weight.size(1) ** -0.5, generator=generator)[PAD] = 0
        elif name.endswith("norm.weight"):
            weight.fill_(1)
    return weights


def _start_as_a_copier(model: Transformer, weights: dict[str, Tensor]) -> None:
    """Make each target position attend to the source near the same position, and favour the subwords that it finds.

    From random weights a model spends hundreds of updates on finding that much. The idea is that of mimetic
    initialisation (Trockman and Kolter 2023), applied to cross-attention.
    """
    width, layers = model.config.encoder_embed_dim, model.config.decoder_layers
    for name, weight in weights.items():
        if name.startswith("tables."):
            weight *= EMBEDDING_SCALE
        elif name.endswith(("out.weight", "fc2.weight")):
            weight *= BRANCH_SCALE
    # With one table for input and output, gains of one sign would make the model predict the subword it just read.
    signs = 1 - 2 * (torch.arange(width) % 2)
    weights["decoder_norm.weight"] *= signs / EMBEDDING_SCALE
    for layer in range(layers):
        queries, keys_and_values, out = (weights[f"decoder.{layer}.cross_{part}.weight"] for part in ("q", "kv", "out"))
        keys, values = keys_and_values.chunk(2)
        keys.copy_(queries.copy_(torch.linalg.qr(queries).Q))
        values.copy_(torch.linalg.qr(values).Q)
        out.copy_(signs[:, None] * values.T / layers)


def initial_weights(model: Transformer, seed: int) -> dict[str, Tensor]:
    """A post-norm model has no last layer norm to work with, and starts as it does in fairseq."""
    weights = _fairseq_weights(model, torch.Generator().manual_seed(seed))
    if model.config.encoder_normalize_before and model.config.decoder_normalize_before:
        _start_as_a_copier(model, weights)
    return weights
