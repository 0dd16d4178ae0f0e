"""Starts a run's ranks on this machine, as fairseq-train does: by default, one for each visible GPU."""

import os
import signal
import sys
import tempfile
from collections.abc import Callable
from multiprocessing.queues import SimpleQueue
from pathlib import Path

import torch

from data_prep.errors import InputError
from nmt_curriculum.cli.logs import log_to_stderr
from nmt_curriculum.hardware import ranks
from nmt_curriculum.hardware.device import pick_device
from nmt_curriculum.options import TrainOptions
from nmt_curriculum.runs.interrupts import deferring_signals

Command = Callable[[TrainOptions], None]


def ranks_to_start(options: TrainOptions) -> int:
    """1 if this process trains: alone, or as a rank that torchrun has started."""
    if "RANK" in os.environ:
        return 1
    gpus = 0 if options.setup.hardware.cpu else torch.cuda.device_count()
    if 0 < gpus < options.distributed_world_size:
        raise InputError(
            f"--distributed-world-size is {options.distributed_world_size}, but {gpus} GPU(s) are visible."
        )
    return options.distributed_world_size or max(1, gpus)


def _train_rank(
    rank: int, count: int, run: Command, options: TrainOptions, meeting: str, errors: "SimpleQueue[str]"
) -> None:
    os.environ.update(RANK=str(rank), LOCAL_RANK=str(rank), WORLD_SIZE=str(count))
    log_to_stderr()
    torch.set_num_threads(max(1, torch.get_num_threads() // count))
    with ranks.process_group(pick_device(options.setup.hardware.cpu), meeting=meeting):
        try:
            run(options)
        except (InputError, OSError) as error:
            errors.put(str(error))  # before the others fail for want of this rank
            sys.exit(2)


def launch(run: Command, options: TrainOptions, count: int) -> None:
    """Returns once every rank has ended. Ctrl-C and SIGTERM let them save first."""
    errors, stopping = torch.multiprocessing.get_context("spawn").SimpleQueue(), False

    def pass_on() -> None:
        nonlocal stopping
        stopping = True
        if os.name == "posix":  # on Windows this would kill them, and Ctrl-C reaches them by itself
            for process in job.processes:
                process.terminate()

    # The ranks inherit this, so a Ctrl-C while they start prints no tracebacks.
    usual = signal.signal(signal.SIGINT, signal.SIG_IGN)
    with tempfile.TemporaryDirectory() as folder:
        try:
            arguments = (count, run, options, (Path(folder) / "ranks").as_uri(), errors)
            job = torch.multiprocessing.start_processes(_train_rank, arguments, count, join=False)
        finally:
            signal.signal(signal.SIGINT, usual)
        with deferring_signals(pass_on):
            try:
                while not job.join():
                    pass
            except (
                torch.multiprocessing.ProcessExitedException,
                torch.multiprocessing.ProcessRaisedException,
            ) as error:
                if not errors.empty():
                    raise InputError(errors.get()) from None
                if not stopping:
                    raise InputError(
                        f"A rank stopped: {str(error).strip()}\nThe same command resumes the run."
                    ) from None
            finally:
                for process in job.processes:
                    process.kill()
