"""Calling one large callable many times, here and in further processes, each of which receives it once."""

import os
import pickle
import threading
import time
from collections.abc import Callable, Iterable
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any

_THREAD_VARIABLES = ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS")
_task: Callable[..., Any]


def available_cores() -> int:
    threads = os.environ.get("OMP_NUM_THREADS", "")
    if threads.isdecimal() and int(threads):
        return int(threads)
    from joblib import cpu_count

    return cpu_count()


def _start(pickled_task: bytes, parent: int) -> None:
    def end_with_parent() -> None:
        while os.getppid() == parent:
            time.sleep(0.5)
        os._exit(1)

    if os.name == "posix":  # a killed parent cannot end its workers
        threading.Thread(target=end_with_parent, daemon=True).start()
    global _task
    _task = pickle.loads(pickled_task)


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
    # Unlike multiprocessing, loky neither forks a process that has used threads nor runs the caller's script again.
    from joblib.externals.loky import ProcessPoolExecutor
    from threadpoolctl import threadpool_limits

    # As bytes, the task leaves at once; as an object, it would hold this process up while each worker imports.
    arguments, environment = (pickle.dumps(task), os.getpid()), dict.fromkeys(_THREAD_VARIABLES, "1")
    pool = ProcessPoolExecutor(workers - 1, initializer=_start, initargs=arguments, env=environment)
    with ThreadPoolExecutor(workers - 1) as threads, threadpool_limits(1):
        try:
            for _ in range(workers - 1):
                helpers.append(threads.submit(work, lambda *call: pool.submit(_call, *call).result()))
            work(task)
            for helper in helpers:
                helper.result()
        finally:
            pool.shutdown(kill_workers=True)
