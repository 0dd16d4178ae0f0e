"""What the exports need to know of a transformer that is stored as fairseq stores it."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from torch import Tensor

from data_prep.errors import InputError
from data_prep.vocabulary.dictionary import PAD
from nmt_curriculum.learners.files.checkpoint import as_fairseq_model
from nmt_curriculum.learners.native.model import sinusoids

SIDES = ("encoder", "decoder")
# Variants that neither CTranslate2 nor transformers has, by fairseq's argument or by a part of a weight's name.
LACKING_ARGUMENTS = ("no_token_positional_embeddings", "no_cross_attention", "cross_self_attention")
LACKING_WEIGHTS = (
    "adaptive_softmax",
    "project_in_dim",
    "project_out_dim",
    "attn_ln",
    "ffn_layernorm",
    "c_attn",
    "w_resid",
)


@dataclass(frozen=True)
class Layout:
    arguments: dict[str, Any]
    weights: dict[str, Tensor]

    @classmethod
    def of(cls, checkpoint: Path, state: dict[str, Any], target: str) -> "Layout":
        model = as_fairseq_model(state)
        layout = cls(model.arguments, model.weights)
        if not all(f"{side}.layers.0.self_attn.q_proj.weight" in model.weights for side in SIDES):
            layout.refuse(checkpoint, target, f"--arch {model.arguments.get('arch')}")
        lacking = [name for name in LACKING_ARGUMENTS if model.arguments.get(name)]
        lacking += [part for part in LACKING_WEIGHTS if any(f".{part}" in name for name in model.weights)]
        lacking += ["an encoder and a decoder of different widths"] * (layout.width() != layout.width("decoder"))
        if lacking:
            layout.refuse(checkpoint, target, lacking[0])
        return layout

    @staticmethod
    def refuse(checkpoint: Path, target: str, variant: str, instead: str = "fairseq") -> None:
        raise InputError(f"{checkpoint} has {variant}, which {target} cannot run. Export it with --to {instead}.")

    def width(self, side: str = "encoder") -> int:
        return self.weights[f"{side}.embed_tokens.weight"].size(1)

    def layers(self, side: str) -> int:
        return sum(name.startswith(side) and name.endswith(".fc1.weight") for name in self.weights)

    def heads(self, side: str) -> int:
        return self.arguments[f"{side}_attention_heads"]

    def pre_norm(self, side: str) -> bool:
        return bool(self.arguments.get(f"{side}_normalize_before"))

    def has(self, module: str) -> bool:
        return f"{module}.weight" in self.weights

    @property
    def activation(self) -> str:
        return self.arguments.get("activation_fn", "relu")

    @property
    def scales_embeddings(self) -> bool:
        return not self.arguments.get("no_scale_embedding")

    def positions(self, side: str, count: int) -> Tensor:
        """(positions, width), from the first token's."""
        learned = self.weights.get(f"{side}.embed_positions.weight")
        return sinusoids(count, self.width(side)) if learned is None else learned[PAD + 1 :]
