"""Lets Ctrl-C and SIGTERM save a run before they end it."""

import logging
import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from nmt_curriculum.training.loop import Run

logger = logging.getLogger(__name__)


@contextmanager
def saving_on_signals(run: Run) -> Iterator[None]:
    """Ctrl-C and SIGTERM make the run save itself first, then take their usual effect. A second one does so at once."""
    numbers = (signal.SIGINT, signal.SIGTERM) if threading.current_thread() is threading.main_thread() else ()
    usual, received = {number: signal.getsignal(number) for number in numbers}, []

    def request_stop(number: int, _: Any) -> None:
        run.stop_requested = True
        received.append(number)
        signal.signal(number, usual[signal.Signals(number)])

    for number in numbers:
        signal.signal(number, request_stop)
    try:
        yield
    finally:
        for number, handler in usual.items():
            signal.signal(number, handler)
    if received or not run.finished:
        logger.info("Saved at update %d. The same command resumes the run.", run.env.tally.updates)
        if received:
            signal.raise_signal(received[0])
        raise KeyboardInterrupt
