"""Lets Ctrl-C and SIGTERM save a run before they end it."""

import math
import signal
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

ECHO_SECONDS = 1.0  # a terminal, a launcher and a scheduler may each pass on the same request


@contextmanager
def deferring_signals(on_request: Callable[[], None], patient: bool = False) -> Iterator[None]:
    """Ctrl-C and SIGTERM call ``on_request``, and take their usual effect once the block has ended.

    A second request takes effect at once, unless the block is ``patient``.
    """
    numbers = (signal.SIGINT, signal.SIGTERM) if threading.current_thread() is threading.main_thread() else ()
    usual = {number: signal.getsignal(number) for number in numbers}
    received: list[int] = []
    echoes_until = math.inf

    def put_back() -> None:
        for number, handler in usual.items():
            signal.signal(number, handler)

    def handle(number: int, _: Any) -> None:
        nonlocal echoes_until
        if not received:
            received.append(number)
            echoes_until = math.inf if patient else time.monotonic() + ECHO_SECONDS
            on_request()
        elif time.monotonic() > echoes_until:
            put_back()
            signal.raise_signal(number)

    for number in numbers:
        signal.signal(number, handle)
    try:
        yield
    finally:
        put_back()
    if received:
        signal.raise_signal(received[0])
        raise KeyboardInterrupt  # the signal is ignored here, as in a background job
