"""Every option of training and decoding, defined once. Names and meanings follow fairseq where it has them.

Zero, ``None`` and ``"auto"`` mean that :mod:`nmt_curriculum.learners.defaults` chooses from the corpus and the device.
"""

import dataclasses
from dataclasses import dataclass, field
from pathlib import Path
from typing import Annotated, Any, Literal

from data_prep.errors import InputError
from data_prep.runtime.flags import from_flat
from data_prep.runtime.ranges import check_ranges
from nmt_curriculum.options.augmentation import AugmentationOptions
from nmt_curriculum.options.curriculum import CurriculumOptions
from nmt_curriculum.options.learner import BatchOptions, HardwareOptions, ModelOptions, OptimisationOptions
from nmt_curriculum.options.pretrained import PretrainedOptions
from nmt_curriculum.options.search import SearchOptions

__all__ = [
    "BatchOptions",
    "CurriculumOptions",
    "HardwareOptions",
    "ModelOptions",
    "OptimisationOptions",
    "SearchOptions",
]


@dataclass(frozen=True)
class BudgetOptions:
    max_update: Annotated[int | None, "updates in all, resumed work included"] = None
    max_epoch: Annotated[int | None, "as many updates as this many passes over the whole corpus take"] = None
    update_freq: Annotated[int, "batches to accumulate, on each rank, for an update"] = 1
    patience: Annotated[int, "stop after this many validations without gain, in a schedule's last stage"] = -1

    def __post_init__(self) -> None:
        check_ranges(self, positive=("update_freq",))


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
        check_ranges(self, positive=("log_interval",))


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
    augmentation: AugmentationOptions = field(default_factory=AugmentationOptions)
    pretrained: PretrainedOptions = field(default_factory=PretrainedOptions)
    hardware: HardwareOptions = field(default_factory=HardwareOptions)
    output: OutputOptions = field(default_factory=OutputOptions)
    fairseq_flags: tuple[str, ...] = ()
    given: frozenset[str] = field(default=frozenset(), compare=False, repr=False)  # the flags that the user named

    def flat(self) -> dict[str, Any]:
        """Plain values by flag name, as stored in runs and checkpoints."""
        values: dict[str, Any] = {}
        for name, value in dataclasses.asdict(self).items():
            values.update(value if isinstance(value, dict) else {name: value})
        del values["given"]
        plain = {name: str(value.resolve()) if isinstance(value, Path) else value for name, value in values.items()}
        return {**plain, "fairseq_flags": list(self.fairseq_flags)}

    @classmethod
    def of(cls, **flags: Any) -> "Setup":
        """From flag names: ``Setup.of(arch="transformer_micro", max_update=3000)``."""
        given = frozenset(flags)
        setup = from_flat(cls, flags)
        if flags:
            raise InputError(f"unknown options: {', '.join(flags)}")
        return dataclasses.replace(setup, given=given)

    def changed(self, **flags: Any) -> "Setup":
        return dataclasses.replace(self.of(**{**self.flat(), **flags}), given=self.given.union(flags))

    def stated(self) -> dict[str, Any]:
        """The part of ``flat`` that the user chose: what was named, or is not the default."""
        defaults = Setup().flat()
        chosen = {name: value for name, value in self.flat().items() if value not in (None, "auto")}
        return {name: value for name, value in chosen.items() if name in self.given or value != defaults[name]}


@dataclass(frozen=True)
class TrainOptions:
    data: Annotated[Path, "a directory made by prepare or bin", "DATA"]
    save_dir: Annotated[Path, "the run's directory; a run found there is resumed"] = Path("checkpoints")
    policy: Annotated[str, "dqn, uniform, filter:FRACTION, wang, ...; an unknown name lists them all"] = "dqn"
    seed: Annotated[int, "seed of the model, the data order and the agent"] = 1
    setup: Setup = field(default_factory=Setup)

    def __post_init__(self) -> None:
        check_ranges(self)


@dataclass(frozen=True)
class TeachOptions:
    data: Annotated[tuple[Path, ...], "prepared corpora, taken in turn", "DATA"]
    out: Annotated[Path, "the agent's file; teaching that was stopped goes on from it"]
    episodes: Annotated[int, "training runs to learn from; unset, one for each corpus"] = 0
    tries: Annotated[int, "mixtures to try from the same state at each decision"] = 4
    seed: Annotated[int, "seed of the agent and of the first episode"] = 1
    setup: Setup = field(default_factory=Setup)

    def __post_init__(self) -> None:
        check_ranges(self, positive=("tries",))
