"""Calling one large callable many times in worker processes, each of which receives it once."""

import os
import threading
import time
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future
from typing import Any

_THREAD_VARIABLES = ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS")
_task: Callable[..., Any]


def available_cores() -> int:
    from joblib import cpu_count

    threads = os.environ.get("OMP_NUM_THREADS", "")
    return int(threads) if threads.isdecimal() and int(threads) else cpu_count()


def _start(task: Callable[..., Any], parent: int) -> None:
    def end_with_parent() -> None:
        while os.getppid() == parent:
            time.sleep(0.5)
        os._exit(1)

    global _task
    _task = task
    if os.name == "posix":  # a killed parent cannot end its workers
        threading.Thread(target=end_with_parent, daemon=True).start()


def _call(*arguments: Any) -> Any:
    return _task(*arguments)


def map_in_workers(task: Callable[..., Any], calls: Iterable[tuple[Any, ...]], workers: int) -> Iterator[Any]:
    """``task(*call)`` for each call, in order, with only a few results in memory at a time."""
    if workers <= 1:
        yield from (task(*call) for call in calls)
        return
    # Unlike multiprocessing, loky neither forks a process that has used threads nor runs the caller's script again.
    from joblib.externals.loky import ProcessPoolExecutor

    environment = dict.fromkeys(_THREAD_VARIABLES, "1")
    pool = ProcessPoolExecutor(workers, initializer=_start, initargs=(task, os.getpid()), env=environment)
    pending: deque[Future[Any]] = deque()
    try:
        for call in calls:
            pending.append(pool.submit(_call, *call))
            if len(pending) > 2 * workers:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
    finally:
        pool.shutdown(kill_workers=True)
