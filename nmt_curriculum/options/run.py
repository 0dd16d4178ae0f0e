"""The options of a run's length, of what it writes, and of the checkpoint that it starts from."""

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Literal

from data_prep.runtime.checks import Checked, Count, Positive, PositiveAmount


@dataclass(frozen=True)
class BudgetOptions(Checked):
    max_update: Annotated[Count | None, "updates in all, resumed work included"] = None
    max_epoch: Annotated[Count | None, "as many updates as this many passes over the whole corpus take"] = None
    max_minutes: Annotated[
        PositiveAmount | None, "end with a finished, scored model after this long, resumed work included"
    ] = None
    update_freq: Annotated[Positive, "batches to accumulate, on each rank, for an update"] = 1
    patience: Annotated[int, "stop after this many validations without gain, in a schedule's last stage"] = -1
    stop_min_lr: Annotated[float, "stop if the learning rate is down to this at the end of a pass"] = -1.0
    epoch_pairs: Count = 0  # no flag: train sets it to the corpus's size, for schedules that step by epoch


@dataclass(frozen=True)
class OutputOptions(Checked):
    validate_interval_updates: Annotated[Count, "updates between validations, each of which saves"] = 0
    validate_interval: Annotated[Count, "also validate after every so many passes over the corpus"] = 0
    save_interval_updates: Annotated[Count, "also keep checkpoint_EPOCH_UPDATES.pt at this interval"] = 0
    keep_interval_updates: Annotated[int, "how many of those to keep; -1 is all", "--keep-last-updates"] = -1
    keep_last_epochs: Annotated[int, "keep checkpointEPOCH.pt for this many passes over the corpus; -1 is all"] = 0
    save_interval: Annotated[Count, "keep checkpointEPOCH.pt after every so many passes"] = 0
    no_epoch_checkpoints: Annotated[bool, "keep no checkpointEPOCH.pt"] = False
    keep_best_checkpoints: Annotated[int, "keep the best so many as checkpoint.best_METRIC_VALUE_UPDATES.pt"] = -1
    log_interval: Annotated[Positive, "updates between log lines"] = 100
    log_format: Annotated[Literal["tqdm", "simple", "json", "none"], "how progress is shown"] = "tqdm"
    no_progress_bar: Annotated[bool, "the same as --log-format simple"] = False
    tensorboard_logdir: Annotated[Path | None, "where TensorBoard logs go; RUN/tensorboard if unset"] = None
    wandb_project: Annotated[str | None, "also send the curves to this project of Weights & Biases"] = None


@dataclass(frozen=True)
class RestoreOptions(Checked):
    restore_file: Annotated[Path | None, "begin the run where this checkpoint stands", "--continue-once"] = None
    reset_optimizer: Annotated[bool, "take only its weights, as --finetune-from-model does"] = False
    reset_lr_scheduler: Annotated[bool, "take the learning rate's schedule from this command alone"] = False
    reset_dataloader: Annotated[bool, "start the data and the policy anew, which allows other ones"] = False
    reset_meters: Annotated[bool, "forget its time, its best score and its patience"] = False
