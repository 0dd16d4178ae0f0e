"""Renames a transformer's weights between the native learner and fairseq. Nothing here imports fairseq."""

import torch
from torch import Tensor

from nmt_curriculum.learners.architectures import TransformerConfig

Weights = dict[str, Tensor]

# Each native module is these modules of fairseq's, stacked by rows.
_ENCODER_LAYER = {
    "self_qkv": ("self_attn.q_proj", "self_attn.k_proj", "self_attn.v_proj"),
    "self_out": ("self_attn.out_proj",),
    "self_norm": ("self_attn_layer_norm",),
    "fc1": ("fc1",),
    "fc2": ("fc2",),
    "ffn_norm": ("final_layer_norm",),
}
_DECODER_LAYER = {
    **_ENCODER_LAYER,
    "cross_q": ("encoder_attn.q_proj",),
    "cross_kv": ("encoder_attn.k_proj", "encoder_attn.v_proj"),
    "cross_out": ("encoder_attn.out_proj",),
    "cross_norm": ("encoder_attn_layer_norm",),
}
TABLES = {
    "source": "encoder.embed_tokens.weight",
    "target": "decoder.embed_tokens.weight",
    "output": "decoder.output_projection.weight",
}


def _stacks(config: TransformerConfig) -> dict[str, list[str]]:
    """fairseq's names for each native weight but the tables."""
    modules = {}
    for side, layer in (("encoder", _ENCODER_LAYER), ("decoder", _DECODER_LAYER)):
        for number in range(getattr(config, f"{side}_layers")):
            for ours, theirs in layer.items():
                modules[f"{side}.{number}.{ours}"] = [f"{side}.layers.{number}.{name}" for name in theirs]
        if getattr(config, f"{side}_normalize_before"):
            modules[f"{side}_norm"] = [f"{side}.layer_norm"]
    return {
        f"{ours}.{kind}": [f"{name}.{kind}" for name in theirs]
        for ours, theirs in modules.items()
        for kind in ("weight", "bias")
    }


def to_fairseq(weights: Weights, config: TransformerConfig) -> Weights:
    # Without a version, fairseq takes the model for an early one and drops its last layer norms.
    converted = {f"{side}.version": torch.tensor([3.0]) for side in ("encoder", "decoder")}
    for role, name in TABLES.items():
        converted[name] = weights.get(f"tables.{role}", weights["tables.target"])
    for ours, theirs in _stacks(config).items():
        converted.update(zip(theirs, weights[ours].chunk(len(theirs)), strict=True))
    return converted


def to_native(weights: Weights, config: TransformerConfig) -> Weights:
    converted = {ours: torch.cat([weights[name] for name in theirs]) for ours, theirs in _stacks(config).items()}
    roles = ["target"]
    if not config.share_all_embeddings:
        roles += ["source"] if config.share_decoder_input_output_embed else ["source", "output"]
    return {**converted, **{f"tables.{role}": weights[TABLES[role]] for role in roles}}


def upgraded(weights: Weights) -> Weights:
    """fairseq's weights in float32, by today's names. Its released translation models have earlier ones."""
    weights = {name: weight.float() if weight.is_floating_point() else weight for name, weight in weights.items()}
    if not any(".self_attn.in_proj_" in name or ".self_attn.q_proj." in name for name in weights):
        return weights
    renamed: Weights = {}
    for name, weight in weights.items():
        stem, fused, kind = name.partition("in_proj_")
        if fused:
            renamed.update(zip((f"{stem}{part}_proj.{kind}" for part in "qkv"), weight.chunk(3), strict=True))
        elif not name.endswith("embed_positions.weights"):
            if name.startswith("encoder."):
                name = name.replace("layer_norms.0", "self_attn_layer_norm").replace(
                    "layer_norms.1", "final_layer_norm"
                )
            renamed[TABLES["output"] if name == "decoder.embed_out" else name] = weight
    if TABLES["target"] in renamed and not any("adaptive_softmax" in name for name in renamed):
        renamed.setdefault(TABLES["output"], renamed[TABLES["target"]])
    return renamed
