"""Starts one rank for each visible GPU, as fairseq-train does."""

import os
import sys
import uuid
from collections.abc import Callable

import torch

from data_prep.errors import InputError
from nmt_curriculum.cli.logs import log_to_stderr
from nmt_curriculum.options import TrainOptions

Command = Callable[[TrainOptions], None]


def _train_rank(run: Command, options: TrainOptions) -> None:
    log_to_stderr()
    try:
        run(options)
    except (InputError, OSError) as error:
        print(f"rank {os.environ['RANK']}: error: {error}", file=sys.stderr)
        sys.exit(2)


def launch(run: Command, options: TrainOptions, processes: int) -> None:
    """Run ``train`` on this machine as ``torchrun --standalone`` would."""
    from torch.distributed.elastic.multiprocessing.errors import ChildFailedError
    from torch.distributed.launcher.api import LaunchConfig, elastic_launch

    config = LaunchConfig(
        min_nodes=1,
        max_nodes=1,
        nproc_per_node=processes,
        run_id=str(uuid.uuid4()),
        rdzv_backend="c10d",
        rdzv_endpoint="localhost:0",
        local_addr="localhost",
        max_restarts=0,
    )
    try:
        elastic_launch(config, _train_rank)(run, options)
    except ChildFailedError:
        raise InputError("A rank stopped: see its message above. The same command resumes the run.") from None


def launch_on_every_gpu(run: Command, options: TrainOptions) -> bool:
    """Whether there were several GPUs, and the run has been made on them."""
    gpus = 0 if options.setup.hardware.cpu or "RANK" in os.environ else torch.cuda.device_count()
    if gpus > 1:
        launch(run, options, gpus)
    return gpus > 1
