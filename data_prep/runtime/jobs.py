"""Runs independent jobs on local processes or on a Dask cluster, and never runs a finished one again."""

import logging
import os
import threading
import time
import traceback
from collections.abc import Callable, Iterable, Iterator, Sized
from concurrent.futures import FIRST_COMPLETED, BrokenExecutor, Future, wait
from contextlib import closing
from dataclasses import asdict, dataclass
from functools import partial
from pathlib import Path
from typing import Annotated, Any
from urllib.parse import quote

from data_prep.errors import InputError
from data_prep.runtime.atomic import exclusive
from data_prep.runtime.checks import Checked, Positive
from data_prep.runtime.extras import require_extra
from data_prep.runtime.records import RecordFormat, as_stored
from data_prep.runtime.workers import available_cores, start_workers

logger = logging.getLogger(__name__)

RECORD = RecordFormat(fields={"key": str}, remedy="Delete it to run that job again.")

# Jobs seed global generators, so those on a Dask worker with several threads must take turns.
_ONE_JOB_PER_PROCESS = threading.Lock()


@dataclass(frozen=True)
class JobOptions(Checked):
    workers: Annotated[Positive | None, "jobs to run at once (default: one per GPU, core or Dask worker)"] = None
    scheduler: Annotated[str | None, "address of a Dask scheduler whose workers see the same files"] = None


@dataclass(frozen=True)
class Job:
    """``call`` takes no arguments, can be pickled and returns what JSON can hold. Give it absolute paths."""

    key: str
    call: Callable[[], Any]
    product: Path | None = None  # a file that the job leaves; once it is deleted, the job is no longer finished


@dataclass(frozen=True)
class Outcome:
    """A job's ``result``, or the one-line ``error`` that ended it."""

    key: str
    result: Any = None
    seconds: float = 0.0
    error: str | None = None
    traceback: str | None = None


def run_jobs(jobs: Iterable[Job], directory: Path, options: JobOptions, gpus: int = 0) -> Iterator[Outcome]:
    """Yield each job's outcome as it arrives, having stored it in ``directory``.

    A stored result is yielded without running its job; a stored failure is tried again. The next job is taken from
    ``jobs`` only when a worker is free and the caller has handled every outcome yielded, so a generator can propose
    each job from the results so far. Local workers share out the first ``gpus`` visible GPUs.
    """
    count = len(jobs) if isinstance(jobs, Sized) else None
    with exclusive(directory), closing(_open_pool(options, count, gpus)) as pool:
        for job in jobs:
            stored = stored_outcome(directory, job.key)
            if stored and stored.error is None and (job.product is None or job.product.exists()):
                yield stored
                continue
            pool.submit(job)
            while pool.is_full():
                yield _store(directory, pool.next_outcome())
        while pool.running:
            yield _store(directory, pool.next_outcome())


def stored_outcome(directory: Path, key: str) -> Outcome | None:
    path = _record_path(directory, key)
    return RECORD.build(path, Outcome) if path.exists() else None


def _record_path(directory: Path, key: str) -> Path:
    return directory / f"{quote(key, safe='=,+')}.json"


def _store(directory: Path, outcome: Outcome) -> Outcome:
    path = _record_path(directory, outcome.key)
    RECORD.write(path, asdict(outcome))
    if outcome.error:
        logger.warning("%s failed: %s (see %s)", outcome.key, outcome.error, path)
    return outcome


def _attempt(job: Job) -> Outcome:
    with _ONE_JOB_PER_PROCESS:
        start = time.perf_counter()
        try:
            result = as_stored(job.call())  # so that a fresh result equals a stored one
        except Exception as error:
            message = str(error) if isinstance(error, InputError) else f"{type(error).__name__}: {error}"
            return Outcome(job.key, None, time.perf_counter() - start, message, traceback.format_exc())
        return Outcome(job.key, result, time.perf_counter() - start)


class _Processes:
    """One executor per worker, so that a worker that dies takes only its own job with it."""

    def __init__(self, options: JobOptions, count: int | None, gpus: int) -> None:
        budget = available_cores(physical=True)
        workers = options.workers or gpus or budget
        self._workers = min(workers, count or workers)
        self._threads = max(1, budget // self._workers)
        visible = os.environ.get("CUDA_VISIBLE_DEVICES")
        self._gpus = (visible.split(",") if visible else [str(index) for index in range(gpus)])[:gpus]
        self._executors: dict[int, Any] = {}
        self.running: dict[Future[Outcome], tuple[int, str]] = {}

    def _start_worker(self, slot: int) -> Any:
        gpu = {"CUDA_VISIBLE_DEVICES": self._gpus[slot % len(self._gpus)]} if self._gpus else {}
        return start_workers(1, self._threads, gpu)

    def is_full(self) -> bool:
        return len(self.running) >= self._workers

    def submit(self, job: Job) -> None:
        slot = min(set(range(self._workers)) - {slot for slot, _ in self.running.values()})
        if self._workers == 1:
            future: Future[Outcome] = Future()
            future.set_result(_attempt(job))
        else:
            if slot not in self._executors:
                self._executors[slot] = self._start_worker(slot)
            future = self._executors[slot].submit(_attempt, job)
        self.running[future] = slot, job.key

    def next_outcome(self) -> Outcome:
        future = wait(self.running, return_when=FIRST_COMPLETED).done.pop()
        slot, key = self.running.pop(future)
        try:
            return future.result()
        except BrokenExecutor as error:
            self._executors.pop(slot).shutdown(kill_workers=True)
            return Outcome(key, error="its process died; if memory ran out, lower --workers", traceback=str(error))

    def close(self) -> None:
        for executor in self._executors.values():
            executor.shutdown(kill_workers=bool(self.running))


class _Cluster:
    """Dask moves the job of a lost worker to another."""

    def __init__(self, options: JobOptions, count: int | None) -> None:
        require_extra("dask", "--scheduler", "distributed")
        from distributed import Client, as_completed

        try:
            self._client = Client(options.scheduler, set_as_default=False)
        except (OSError, ValueError) as error:
            raise InputError(f"--scheduler {options.scheduler}: {error}. Give it as tcp://HOST:PORT.") from None
        self._finished = as_completed(loop=self._client.loop)
        # A known list of jobs is handed over whole, so that workers that join later find work.
        self._limit = options.workers or count
        self.running: dict[Any, str] = {}
        if not self._client.nthreads():
            logger.info("Waiting for workers to join %s", options.scheduler)

    def is_full(self) -> bool:
        return len(self.running) >= (self._limit or len(self._client.nthreads()) or 1)

    def submit(self, job: Job) -> None:
        # Dask names a task by its content, so a restarted command finds a job that is still running.
        future = self._client.submit(partial(_attempt, job))
        self.running[future] = job.key
        self._finished.add(future)

    def next_outcome(self) -> Outcome:
        future = next(self._finished)
        key = self.running.pop(future)
        try:
            return future.result()
        except Exception as error:
            return Outcome(key, error=f"{type(error).__name__}: {error}", traceback=traceback.format_exc())

    def close(self) -> None:
        self._client.close()


def _open_pool(options: JobOptions, count: int | None, gpus: int) -> _Cluster | _Processes:
    return _Cluster(options, count) if options.scheduler else _Processes(options, count, gpus)
