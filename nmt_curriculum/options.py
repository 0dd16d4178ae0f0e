"""Every option of training and decoding, defined once. Names and meanings follow fairseq where it has them.

Zero, ``None`` and ``"auto"`` mean that :mod:`nmt_curriculum.defaults` chooses from the corpus and the device.
"""

import dataclasses
from dataclasses import dataclass, field
from pathlib import Path
from typing import Annotated, Any, Literal

from data_prep.errors import InputError
from nmt_curriculum.cli.flags import from_flat


def _check_ranges(options: Any, fractions: tuple[str, ...] = (), positive: tuple[str, ...] = ()) -> None:
    """No number is negative; ``fractions`` lie below 1 and ``positive`` ones above 0."""
    for name, value in vars(options).items():
        if type(value) in (int, float) and name not in ("lenpen", "patience") and not name.startswith("keep_"):
            need = "at least 0 and below 1" if name in fractions else "above 0" if name in positive else "at least 0"
            if not 0 <= value < (1 if name in fractions else float("inf")) or (name in positive and value == 0):
                raise InputError(f"--{name.replace('_', '-')} must be {need}, not {value}.")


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
        _check_ranges(self, fractions, positive=tuple(set(vars(self)) - set(fractions)))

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
        _check_ranges(self, fractions=("label_smoothing",))


@dataclass(frozen=True)
class BatchOptions:
    max_tokens: Annotated[int, "most tokens on either side of a batch"] = 0
    batch_size: Annotated[int, "most sentences in a batch", "--max-sentences"] = 0
    max_source_positions: Annotated[int, "longest source, in subwords with the end symbol"] = 1024
    max_target_positions: Annotated[int, "longest target, in subwords with the end symbol"] = 1024
    skip_invalid_size_inputs_valid_test: Annotated[bool, "leave over-long pairs out of validation"] = False

    def __post_init__(self) -> None:
        _check_ranges(self, positive=("max_source_positions", "max_target_positions"))


@dataclass(frozen=True)
class BudgetOptions:
    max_update: Annotated[int | None, "updates in all, resumed work included"] = None
    max_epoch: Annotated[int | None, "as many updates as this many passes over the whole corpus take"] = None
    update_freq: Annotated[int, "batches to accumulate, on each rank, for an update"] = 1
    patience: Annotated[int, "stop after this many validations without gain, in a schedule's last stage"] = -1

    def __post_init__(self) -> None:
        _check_ranges(self, positive=("update_freq",))


@dataclass(frozen=True)
class CurriculumOptions:
    decision_interval: Annotated[int, "updates between decisions"] = 0
    agent: Annotated[Path | None, "start dqn from this saved agent, not from the one that is shipped"] = None
    fresh_agent: Annotated[bool, "start dqn untaught, exploring"] = False
    freeze_agent: Annotated[bool, "dqn acts but does not learn"] = False

    def __post_init__(self) -> None:
        _check_ranges(self)
        if self.fresh_agent and (self.agent or self.freeze_agent):
            raise InputError("--fresh-agent goes with neither --agent nor --freeze-agent. Leave one out.")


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


@dataclass(frozen=True)
class OutputOptions:
    validate_interval_updates: Annotated[int, "updates between validations, each of which saves"] = 0
    save_interval_updates: Annotated[int, "also keep checkpoint_EPOCH_UPDATES.pt at this interval"] = 0
    keep_interval_updates: Annotated[int, "how many of those to keep; -1 is all", "--keep-last-updates"] = -1
    keep_last_epochs: Annotated[int, "keep checkpointEPOCH.pt for this many passes over the corpus; -1 is all"] = 0
    no_epoch_checkpoints: Annotated[bool, "keep no checkpointEPOCH.pt"] = False
    log_interval: Annotated[int, "updates between log lines"] = 100
    log_format: Annotated[Literal["tqdm", "simple", "json", "none"], "how progress is shown"] = "tqdm"
    no_progress_bar: Annotated[bool, "the same as --log-format simple"] = False
    tensorboard_logdir: Annotated[Path | None, "where TensorBoard logs go; RUN/tensorboard if unset"] = None

    def __post_init__(self) -> None:
        _check_ranges(self, positive=("log_interval",))


@dataclass(frozen=True)
class Setup:
    """All that runs of different policies and seeds have in common."""

    backend: Annotated[Literal["native", "fairseq"], "which learner trains"] = "native"
    task: Annotated[Literal["translation"], "fairseq's task"] = "translation"
    source_lang: Annotated[str | None, "checked against the data", "-s"] = None
    target_lang: Annotated[str | None, "checked against the data", "-t"] = None
    finetune_from_model: Annotated[Path | None, "start from this checkpoint's weights: ours or fairseq's"] = None
    remove_bpe: Annotated[
        str | None, "for BLEU without a SentencePiece model: the rule", "--post-process", "?subword_nmt"
    ] = None
    model: ModelOptions = field(default_factory=ModelOptions)
    optimisation: OptimisationOptions = field(default_factory=OptimisationOptions)
    batches: BatchOptions = field(default_factory=BatchOptions)
    budget: BudgetOptions = field(default_factory=BudgetOptions)
    curriculum: CurriculumOptions = field(default_factory=CurriculumOptions)
    hardware: HardwareOptions = field(default_factory=HardwareOptions)
    output: OutputOptions = field(default_factory=OutputOptions)
    fairseq_flags: tuple[str, ...] = ()

    def flat(self) -> dict[str, Any]:
        """Plain values by flag name, as stored in runs and checkpoints."""
        values: dict[str, Any] = {}
        for name, value in dataclasses.asdict(self).items():
            values.update(value if isinstance(value, dict) else {name: value})
        plain = {name: str(value.resolve()) if isinstance(value, Path) else value for name, value in values.items()}
        return {**plain, "fairseq_flags": list(self.fairseq_flags)}

    @classmethod
    def of(cls, **flags: Any) -> "Setup":
        """From flag names: ``Setup.of(arch="transformer_micro", max_update=3000)``."""
        setup = from_flat(cls, flags)
        if flags:
            raise InputError(f"unknown options: {', '.join(flags)}")
        return setup

    def changed(self, **flags: Any) -> "Setup":
        return self.of(**{**self.flat(), **flags})


@dataclass(frozen=True)
class TrainOptions:
    data: Annotated[Path, "a directory made by prepare or bin", "DATA"]
    save_dir: Annotated[Path, "the run's directory; a run found there is resumed"] = Path("checkpoints")
    policy: Annotated[str, "dqn, uniform, filter:FRACTION, wang, ...; an unknown name lists them all"] = "dqn"
    seed: Annotated[int, "seed of the model, the data order and the agent"] = 1
    setup: Setup = field(default_factory=Setup)

    def __post_init__(self) -> None:
        _check_ranges(self)


@dataclass(frozen=True)
class TeachOptions:
    data: Annotated[tuple[Path, ...], "prepared corpora, taken in turn", "DATA"]
    out: Annotated[Path, "the agent's file; teaching that was stopped goes on from it"]
    episodes: Annotated[int, "training runs to learn from; unset, one for each corpus"] = 0
    tries: Annotated[int, "mixtures to try from the same state at each decision"] = 4
    seed: Annotated[int, "seed of the agent and of the first episode"] = 1
    setup: Setup = field(default_factory=Setup)

    def __post_init__(self) -> None:
        _check_ranges(self, positive=("tries",))


@dataclass(frozen=True)
class SearchOptions:
    beam: Annotated[int, "beam size"] = 5
    nbest: Annotated[int, "hypotheses to give for each sentence"] = 1
    lenpen: Annotated[float, "a score is divided by the length to this power"] = 1.0
    max_len_a: Annotated[float | None, "outputs have at most a * source length + b subwords"] = None
    max_len_b: Annotated[int | None, "see --max-len-a; with neither, 200 or twice the source if that is more"] = None
    max_tokens: Annotated[int, "most source tokens decoded at once"] = 4096
    batch_size: Annotated[int, "most sentences decoded at once", "--max-sentences"] = 0

    def __post_init__(self) -> None:
        _check_ranges(self, positive=("beam", "nbest", "max_tokens"))
        if self.nbest > self.beam:
            raise InputError(f"--nbest {self.nbest} needs --beam {self.nbest} or more.")

    def length_limit(self, source_length: int) -> int:
        """Subwords before the end symbol, for a source of this length without its own."""
        if self.max_len_a is None and self.max_len_b is None:
            return max(200, 2 * source_length)
        return max(1, int((self.max_len_a or 0) * source_length + (200 if self.max_len_b is None else self.max_len_b)))
