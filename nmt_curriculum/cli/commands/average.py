from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

from data_prep.errors import InputError


@dataclass(frozen=True)
class Options:
    """The flags of fairseq's ``average_checkpoints.py``."""

    inputs: Annotated[tuple[Path, ...], "checkpoints, or one run's directory"]
    output: Annotated[Path, "the checkpoint to write", "--out"]
    num_update_checkpoints: Annotated[int, "average the run's last N checkpoint_EPOCH_UPDATES.pt"] = 0
    num_epoch_checkpoints: Annotated[int, "average the run's last N checkpointEPOCH.pt"] = 0


def run(options: Options) -> None:
    from nmt_curriculum.learners.files.checkpoint import BY_EPOCH, BY_UPDATE, average_checkpoints, numbered

    paths, count = list(options.inputs), options.num_update_checkpoints or options.num_epoch_checkpoints
    if count or paths[0].is_dir():
        if len(paths) > 1 or count < 1:
            raise InputError("Give checkpoints, or one run with --num-update-checkpoints or --num-epoch-checkpoints.")
        paths = numbered(paths[0], BY_UPDATE if options.num_update_checkpoints else BY_EPOCH)[-count:]
        if len(paths) < count:
            raise InputError(
                f"{options.inputs[0]} has {len(paths)} such checkpoints, not {count}. "
                "Train with --save-interval-updates or --keep-last-epochs to keep more."
            )
    average_checkpoints(paths, options.output)
    print(f"Averaged {len(paths)} checkpoints into {options.output}.")
