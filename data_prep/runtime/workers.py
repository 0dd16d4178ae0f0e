"""Worker processes, and calling one large callable many times on them."""

import os
import pickle
import threading
import time
from collections.abc import Callable, Iterable, Mapping
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from typing import Any

THREAD_VARIABLES = ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS")
_task: Callable[..., Any]


def available_cores(physical: bool = False) -> int:
    """The threads that this command may use. Dense arithmetic gains nothing from more than the ``physical`` cores."""
    from loky import cpu_count

    threads = os.environ.get("OMP_NUM_THREADS", "")
    return int(threads) if threads.isdecimal() and int(threads) else cpu_count(only_physical_cores=physical)


def _end_with(parent: int) -> None:
    """A killed parent cannot end its workers. On Windows ``getppid`` never changes, so psutil watches it."""
    import psutil

    with suppress(psutil.NoSuchProcess):
        process = psutil.Process(parent)
        while process.is_running() and process.status() != psutil.STATUS_ZOMBIE:
            time.sleep(0.2)
    os._exit(1)


def _start(parent: int, pickled_task: bytes) -> None:
    threading.Thread(target=_end_with, args=[parent], daemon=True).start()
    global _task
    _task = pickle.loads(pickled_task)


def start_workers(count: int, threads: int = 1, environment: Mapping[str, str] | None = None, task: Any = None) -> Any:
    """An executor whose processes end with this one. Each receives ``task`` once."""
    # Unlike multiprocessing, loky neither forks a process that has used threads nor runs the caller's script again.
    import cloudpickle
    from loky import ProcessPoolExecutor

    variables = {**dict.fromkeys(THREAD_VARIABLES, str(threads)), "TQDM_DISABLE": "1", **(environment or {})}
    # As bytes, the task leaves at once; as an object, it would hold this process up while each worker imports.
    arguments = os.getpid(), cloudpickle.dumps(task)
    return ProcessPoolExecutor(count, initializer=_start, initargs=arguments, env=variables)


def _call(*arguments: Any) -> Any:
    return _task(*arguments)


def share_out(
    task: Callable[..., Any], calls: Iterable[tuple[Any, ...]], finish: Callable[..., None], workers: int
) -> None:
    """``finish(task(*call), *call)`` for each call, in any order. Only ``task`` runs in other processes.

    This process is one of the ``workers``: it needs no start-up, and its caches are warm.
    """
    waiting, lock = iter(calls), threading.Lock()
    helpers: list[Future[None]] = []

    def work(perform: Callable[..., Any]) -> None:
        while not any(helper.done() and helper.exception() for helper in helpers):
            with lock:
                call = next(waiting, None)
            if call is None:
                return
            finish(perform(*call), *call)

    if workers <= 1:
        return work(task)
    from threadpoolctl import threadpool_limits

    pool = start_workers(workers - 1, task=task)
    with ThreadPoolExecutor(workers - 1) as threads, threadpool_limits(1):
        try:
            for _ in range(workers - 1):
                helpers.append(threads.submit(work, lambda *call: pool.submit(_call, *call).result()))
            work(task)
            for helper in helpers:
                helper.result()
        finally:
            pool.shutdown(kill_workers=True)
