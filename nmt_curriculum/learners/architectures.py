"""The transformer's shape, by fairseq's architecture names and two small ones of our own."""

from dataclasses import dataclass
from typing import Any

from data_prep.errors import InputError
from nmt_curriculum.options import ModelOptions

PRE_NORM = {"encoder_normalize_before": True, "decoder_normalize_before": True}


def _sized(width: int, feed_forward: int, heads: int, encoder_layers: int, decoder_layers: int) -> dict[str, Any]:
    sizes = {"embed_dim": width, "ffn_embed_dim": feed_forward, "attention_heads": heads}
    both = {f"{side}_{name}": size for side in ("encoder", "decoder") for name, size in sizes.items()}
    return {**both, "encoder_layers": encoder_layers, "decoder_layers": decoder_layers}


_BIG = _sized(1024, 4096, 16, 6, 6)
OWN_ARCHITECTURES: dict[str, dict[str, Any]] = {
    "transformer_micro": {**_sized(128, 256, 4, 2, 1), **PRE_NORM, "share_all_embeddings": True},
    "transformer_mini": {**_sized(256, 1024, 4, 4, 2), **PRE_NORM, "share_all_embeddings": True},
}
ARCHITECTURES: dict[str, dict[str, Any]] = {
    **OWN_ARCHITECTURES,
    "transformer": {},
    "transformer_tiny": {
        name: size
        for name, size in _sized(64, 64, 2, 2, 2).items()
        if not name.startswith(("decoder_embed", "decoder_ffn"))
    },
    "transformer_iwslt_de_en": _sized(512, 1024, 4, 6, 6),
    "transformer_wmt_en_de": {},
    "transformer_vaswani_wmt_en_de_big": {**_BIG, "dropout": 0.3},
    "transformer_vaswani_wmt_en_fr_big": _BIG,
    "transformer_wmt_en_de_big": {**_BIG, "dropout": 0.3, "attention_dropout": 0.1},
    "transformer_wmt_en_de_big_t2t": {
        **_BIG,
        **PRE_NORM,
        "dropout": 0.3,
        "attention_dropout": 0.1,
        "activation_dropout": 0.1,
    },
}


@dataclass(frozen=True)
class TransformerConfig:
    """The defaults are those of fairseq's ``transformer``."""

    encoder_embed_dim: int = 512
    encoder_ffn_embed_dim: int = 2048
    encoder_layers: int = 6
    encoder_attention_heads: int = 8
    encoder_normalize_before: bool = False
    decoder_embed_dim: int = 512
    decoder_ffn_embed_dim: int = 2048
    decoder_layers: int = 6
    decoder_attention_heads: int = 8
    decoder_normalize_before: bool = False
    share_all_embeddings: bool = False
    share_decoder_input_output_embed: bool = False
    activation_fn: str = "relu"
    dropout: float = 0.1
    attention_dropout: float = 0.0
    activation_dropout: float = 0.0

    @classmethod
    def of(cls, options: ModelOptions) -> "TransformerConfig":
        if options.arch not in ARCHITECTURES:
            raise InputError(
                f"--arch {options.arch} is not one of {', '.join(ARCHITECTURES)}. Others need --backend fairseq."
            )
        values = {**ARCHITECTURES[options.arch], **options.overrides()}
        # As in fairseq, the decoder is as wide as the encoder unless the architecture or a flag says otherwise.
        for name in ("embed_dim", "ffn_embed_dim"):
            if f"encoder_{name}" in values:
                values.setdefault(f"decoder_{name}", values[f"encoder_{name}"])
        return cls(**values)

    def __post_init__(self) -> None:
        width = self.encoder_embed_dim
        if width != self.decoder_embed_dim:
            raise InputError(
                f"--decoder-embed-dim ({self.decoder_embed_dim}) must equal --encoder-embed-dim ({width})."
            )
        if width < 4 or width % 2 or width % self.encoder_attention_heads or width % self.decoder_attention_heads:
            raise InputError(f"--encoder-embed-dim ({width}) must be even and a multiple of the attention heads.")
        if self.activation_fn not in ("relu", "gelu"):
            raise InputError(f"--activation-fn {self.activation_fn} is not one of relu, gelu.")
