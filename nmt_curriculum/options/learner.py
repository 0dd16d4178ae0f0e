"""The options of the model, its optimiser, its batches and its device."""

import ast
from dataclasses import dataclass
from typing import Annotated, Any, Literal

from data_prep.errors import InputError
from data_prep.runtime.checks import Amount, Checked, Count, Fraction, Positive

NATIVE_ONLY = ("muon_lr", "dropout_schedule")  # of the optimisation options, those that fairseq does not know


@dataclass(frozen=True)
class ModelOptions(Checked):
    arch: Annotated[str, "transformer_micro, transformer_mini or a fairseq name", "-a"] = "auto"
    encoder_embed_dim: Annotated[Positive | None, "encoder width"] = None
    encoder_ffn_embed_dim: Annotated[Positive | None, "encoder feed-forward width"] = None
    encoder_layers: Annotated[Positive | None, "encoder layers"] = None
    encoder_attention_heads: Annotated[Positive | None, "encoder attention heads"] = None
    encoder_normalize_before: Annotated[bool | None, "pre-norm encoder"] = None
    decoder_embed_dim: Annotated[Positive | None, "decoder width"] = None
    decoder_ffn_embed_dim: Annotated[Positive | None, "decoder feed-forward width"] = None
    decoder_layers: Annotated[Positive | None, "decoder layers"] = None
    decoder_attention_heads: Annotated[Positive | None, "decoder attention heads"] = None
    decoder_normalize_before: Annotated[bool | None, "pre-norm decoder"] = None
    share_all_embeddings: Annotated[bool | None, "one table for source, target and output"] = None
    share_decoder_input_output_embed: Annotated[bool | None, "one table for target and output"] = None
    activation_fn: Annotated[str | None, "relu or gelu"] = None
    dropout: Annotated[Fraction | None, "dropout on embeddings and sublayer outputs"] = None
    attention_dropout: Annotated[Fraction | None, "dropout on attention weights"] = None
    activation_dropout: Annotated[Fraction | None, "dropout inside feed-forward layers", "--relu-dropout"] = None

    def overrides(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if value is not None and name != "arch"}


@dataclass(frozen=True)
class OptimisationOptions(Checked):
    optimizer: Annotated[str, "muon or adam; auto is muon, or adam if --lr is given"] = "auto"
    lr: Annotated[Amount, "Adam's peak learning rate (with muon: for embeddings, gains and biases)"] = 0.0
    muon_lr: Annotated[Amount, "Muon's peak learning rate"] = 0.0
    adam_betas: Annotated[str, "Adam's betas, as one string"] = "(0.9, 0.98)"
    adam_eps: Annotated[Amount, "Adam's epsilon"] = 1e-8
    weight_decay: Annotated[Amount | None, "decoupled weight decay", "--wd"] = None
    clip_norm: Annotated[Amount, "largest gradient norm; 0 is off"] = 0.0
    lr_scheduler: Annotated[str, "trapezoid (warm up, hold, fall to zero), inverse_sqrt or fixed"] = "auto"
    warmup_updates: Annotated[Count | None, "updates over which the learning rate rises"] = None
    warmup_init_lr: Annotated[Amount, "learning rate at the start of the warm-up"] = 0.0
    criterion: Annotated[str, "label_smoothed_cross_entropy or cross_entropy"] = "auto"
    label_smoothing: Annotated[Fraction | None, "label smoothing; 0.1 unless --criterion is given"] = None
    dropout_schedule: Annotated[
        Literal["auto", "fixed", "passes"], "fixed is --dropout throughout; passes raises it from 0 as pairs repeat"
    ] = "auto"

    @property
    def betas(self) -> tuple[float, float]:
        try:
            first, second = (float(beta) for beta in ast.literal_eval(self.adam_betas))
            if 0 <= first < 1 and 0 <= second < 1:
                return first, second
        except (ValueError, SyntaxError, TypeError):
            pass
        raise InputError(f"--adam-betas must be two numbers below 1, such as '(0.9, 0.98)', not {self.adam_betas!r}.")


@dataclass(frozen=True)
class BatchOptions(Checked):
    max_tokens: Annotated[Count, "most tokens on either side of a batch"] = 0
    batch_size: Annotated[Count, "most sentences in a batch", "--max-sentences"] = 0
    max_source_positions: Annotated[Positive, "longest source, in subwords with the end symbol"] = 1024
    max_target_positions: Annotated[Positive, "longest target, in subwords with the end symbol"] = 1024
    skip_invalid_size_inputs_valid_test: Annotated[bool, "leave over-long pairs out of validation"] = False


@dataclass(frozen=True)
class HardwareOptions(Checked):
    cpu: Annotated[bool, "use the CPU even if there is a GPU"] = False
    bf16: Annotated[bool, "compute in bfloat16 (the default for training where hardware has it)"] = False
    fp16: Annotated[bool, "compute in float16, on a GPU"] = False
    fp32: Annotated[bool, "compute in float32"] = False

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.bf16 + self.fp16 + self.fp32 > 1:
            raise InputError("Give only one of --bf16, --fp16 and --fp32.")

    @property
    def precision(self) -> str:
        return next((name for name in ("bf16", "fp16", "fp32") if getattr(self, name)), "auto")
