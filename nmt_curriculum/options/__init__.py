"""Every option of training and decoding, defined once. Names and meanings follow fairseq where it has them.

Zero, ``None`` and ``"auto"`` mean that :mod:`nmt_curriculum.learners.defaults` chooses from the corpus and the device.
"""

import dataclasses
from dataclasses import dataclass, field
from pathlib import Path
from typing import Annotated, Any, Literal

from data_prep.errors import InputError
from data_prep.runtime.checks import Checked, Count, Positive, Seed
from data_prep.runtime.flags import from_flat, to_flat
from nmt_curriculum.options.augmentation import AugmentationOptions
from nmt_curriculum.options.back_translation import BackTranslationOptions
from nmt_curriculum.options.backends import BACKENDS
from nmt_curriculum.options.curriculum import CurriculumOptions
from nmt_curriculum.options.learner import BatchOptions, HardwareOptions, ModelOptions, OptimisationOptions
from nmt_curriculum.options.pretrained import PretrainedOptions
from nmt_curriculum.options.run import BudgetOptions, OutputOptions, RestoreOptions
from nmt_curriculum.options.search import SearchOptions
from nmt_curriculum.options.validation import ValidationOptions

__all__ = [
    "BatchOptions",
    "BudgetOptions",
    "CurriculumOptions",
    "HardwareOptions",
    "ModelOptions",
    "OptimisationOptions",
    "OutputOptions",
    "RestoreOptions",
    "SearchOptions",
    "ValidationOptions",
]


def _plain(value: Any) -> Any:
    if isinstance(value, tuple):
        return list(map(_plain, value))
    return str(value.resolve()) if isinstance(value, Path) else value


@dataclass(frozen=True)
class Setup(Checked):
    """All that runs of different policies and seeds have in common."""

    backend: Annotated[str, f"which learner trains: {', '.join(BACKENDS)}; a model that needs another chooses it"] = (
        "native"
    )
    task: Annotated[Literal["translation"], "fairseq's task"] = "translation"
    source_lang: Annotated[str | None, "checked against the data", "-s"] = None
    target_lang: Annotated[str | None, "checked against the data", "-t"] = None
    finetune_from_model: Annotated[
        Path | None, "start from a checkpoint, ours or fairseq's, or from a transformers model's hub name or folder"
    ] = None
    remove_bpe: Annotated[
        str | None, "for BLEU without a SentencePiece model: the rule", "--post-process", "?subword_nmt"
    ] = None
    model: ModelOptions = field(default_factory=ModelOptions)
    optimisation: OptimisationOptions = field(default_factory=OptimisationOptions)
    batches: BatchOptions = field(default_factory=BatchOptions)
    budget: BudgetOptions = field(default_factory=BudgetOptions)
    validation: ValidationOptions = field(default_factory=ValidationOptions)
    curriculum: CurriculumOptions = field(default_factory=CurriculumOptions)
    augmentation: AugmentationOptions = field(default_factory=AugmentationOptions)
    back_translation: BackTranslationOptions = field(default_factory=BackTranslationOptions)
    pretrained: PretrainedOptions = field(default_factory=PretrainedOptions)
    hardware: HardwareOptions = field(default_factory=HardwareOptions)
    output: OutputOptions = field(default_factory=OutputOptions)
    fairseq_flags: tuple[str, ...] = ()
    given: frozenset[str] = field(default=frozenset(), compare=False, repr=False)  # the flags that the user named

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.backend not in BACKENDS:
            raise InputError(f"--backend must be one of {', '.join(BACKENDS)}, not {self.backend!r}.")

    def flat(self) -> dict[str, Any]:
        """Plain values by flag name, as stored in runs and checkpoints."""
        values = {name: _plain(value) for name, value in to_flat(self).items() if name != "given"}
        if self.finetune_from_model and not self.finetune_from_model.exists():
            values["finetune_from_model"] = self.finetune_from_model.as_posix()  # a name on the hub
        return values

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
class TrainOptions(Checked):
    data: Annotated[Path, "a directory made by prepare or bin", "DATA"]
    save_dir: Annotated[Path, "the run's directory; a run found there is resumed"] = Path("checkpoints")
    policy: Annotated[str, "dqn, uniform, filter:FRACTION, wang, ...; an unknown name lists them all"] = "dqn"
    seed: Annotated[Seed, "seed of the model, the data order and the agent"] = 1
    setup: Setup = field(default_factory=Setup)
    restore: RestoreOptions = field(default_factory=RestoreOptions)
    distributed_world_size: Annotated[Count, "ranks to start on this machine; unset, one for each visible GPU"] = 0


@dataclass(frozen=True)
class TeachOptions(Checked):
    data: Annotated[tuple[Path, ...], "prepared corpora, taken in turn", "DATA"]
    out: Annotated[Path, "the agent's file; teaching that was stopped goes on from it"]
    episodes: Annotated[Count, "episodes to learn from; unset, one for each corpus"] = 0
    tries: Annotated[Positive, "whole runs in an episode, each under another schedule"] = 4
    simulations: Annotated[Count, "simulated runs to practise on afterwards; 0 only gathers episodes"] = 24_000
    seed: Annotated[Seed, "seed of the agent and of the first episode"] = 1
    setup: Setup = field(default_factory=Setup)
