"""The options of the model, its optimiser, its batches and its device."""

from dataclasses import dataclass
from typing import Annotated, Any

from data_prep.errors import InputError
from data_prep.runtime.ranges import check_ranges


@dataclass(frozen=True)
class ModelOptions:
    arch: Annotated[str, "transformer_micro, transformer_mini or a fairseq name", "-a"] = "auto"
    encoder_embed_dim: Annotated[int | None, "encoder width"] = None
    encoder_ffn_embed_dim: Annotated[int | None, "encoder feed-forward width"] = None
    encoder_layers: Annotated[int | None, "encoder layers"] = None
    encoder_attention_heads: Annotated[int | None, "encoder attention heads"] = None
    encoder_normalize_before: Annotated[bool | None, "pre-norm encoder"] = None
    decoder_embed_dim: Annotated[int | None, "decoder width"] = None
    decoder_ffn_embed_dim: Annotated[int | None, "decoder feed-forward width"] = None
    decoder_layers: Annotated[int | None, "decoder layers"] = None
    decoder_attention_heads: Annotated[int | None, "decoder attention heads"] = None
    decoder_normalize_before: Annotated[bool | None, "pre-norm decoder"] = None
    share_all_embeddings: Annotated[bool | None, "one table for source, target and output"] = None
    share_decoder_input_output_embed: Annotated[bool | None, "one table for target and output"] = None
    activation_fn: Annotated[str | None, "relu or gelu"] = None
    dropout: Annotated[float | None, "dropout on embeddings and sublayer outputs"] = None
    attention_dropout: Annotated[float | None, "dropout on attention weights"] = None
    activation_dropout: Annotated[float | None, "dropout inside feed-forward layers", "--relu-dropout"] = None

    def __post_init__(self) -> None:
        fractions = ("dropout", "attention_dropout", "activation_dropout")
        check_ranges(self, fractions, positive=tuple(set(vars(self)) - set(fractions)))

    def overrides(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if value is not None and name != "arch"}


@dataclass(frozen=True)
class OptimisationOptions:
    optimizer: Annotated[str, "muon or adam; auto is muon, or adam if --lr is given"] = "auto"
    lr: Annotated[float, "Adam's peak learning rate (with muon: for embeddings, gains and biases)"] = 0.0
    muon_lr: Annotated[float, "Muon's peak learning rate"] = 0.0
    adam_betas: Annotated[str, "Adam's betas, as one string"] = "(0.9, 0.98)"
    adam_eps: Annotated[float, "Adam's epsilon"] = 1e-8
    weight_decay: Annotated[float | None, "decoupled weight decay", "--wd"] = None
    clip_norm: Annotated[float, "largest gradient norm; 0 is off"] = 0.0
    lr_scheduler: Annotated[str, "trapezoid (warm up, hold, fall to zero), inverse_sqrt or fixed"] = "auto"
    warmup_updates: Annotated[int | None, "updates over which the learning rate rises"] = None
    warmup_init_lr: Annotated[float, "learning rate at the start of the warm-up"] = 0.0
    criterion: Annotated[str, "label_smoothed_cross_entropy or cross_entropy"] = "auto"
    label_smoothing: Annotated[float | None, "label smoothing; 0.1 unless --criterion is given"] = None

    def __post_init__(self) -> None:
        check_ranges(self, fractions=("label_smoothing",))


@dataclass(frozen=True)
class BatchOptions:
    max_tokens: Annotated[int, "most tokens on either side of a batch"] = 0
    batch_size: Annotated[int, "most sentences in a batch", "--max-sentences"] = 0
    max_source_positions: Annotated[int, "longest source, in subwords with the end symbol"] = 1024
    max_target_positions: Annotated[int, "longest target, in subwords with the end symbol"] = 1024
    skip_invalid_size_inputs_valid_test: Annotated[bool, "leave over-long pairs out of validation"] = False

    def __post_init__(self) -> None:
        check_ranges(self, positive=("max_source_positions", "max_target_positions"))


@dataclass(frozen=True)
class HardwareOptions:
    cpu: Annotated[bool, "use the CPU even if there is a GPU"] = False
    bf16: Annotated[bool, "compute in bfloat16 (the default for training where hardware has it)"] = False
    fp16: Annotated[bool, "compute in float16, on a GPU"] = False
    fp32: Annotated[bool, "compute in float32"] = False

    def __post_init__(self) -> None:
        if self.bf16 + self.fp16 + self.fp32 > 1:
            raise InputError("Give only one of --bf16, --fp16 and --fp32.")

    @property
    def precision(self) -> str:
        return next((name for name in ("bf16", "fp16", "fp32") if getattr(self, name)), "auto")
