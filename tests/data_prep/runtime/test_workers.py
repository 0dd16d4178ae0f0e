import itertools
import os
import time

import pytest

from data_prep.runtime.workers import share_out


def test_every_call_is_finished_once_and_some_run_elsewhere():
    processes = {}

    def finish(process):
        processes[process] = processes.get(process, 0) + 1
        time.sleep(0.01)

    share_out(os.getpid, [()] * 20, finish, workers=2)
    assert sum(processes.values()) == 20 and len(processes) == 2 and os.getpid() in processes


def test_a_failure_in_a_worker_ends_the_job():
    def finish(process):
        time.sleep(0.01)
        if process != os.getpid():
            raise OSError("no space left")

    with pytest.raises(OSError, match="no space left"):
        share_out(os.getpid, itertools.repeat(()), finish, workers=2)
