import os
import signal
import subprocess
import sys
import time
from functools import partial

import pytest
from filelock import FileLock

from data_prep.errors import InputError
from data_prep.runtime.jobs import Job, JobOptions, run_jobs, stored_outcome


@pytest.fixture
def dask_cluster(tmp_path):
    """The address of a scheduler on loopback, and the processes of its two workers."""
    distributed = pytest.importorskip("distributed")
    loopback = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}
    with distributed.LocalCluster(n_workers=0, scheduler_kwargs={"dashboard": False}, **loopback) as cluster:
        command = [sys.executable, "-m", "distributed.cli.dask_worker", cluster.scheduler_address]
        command += ["--host", "127.0.0.1", "--nthreads", "1", "--no-nanny", "--no-dashboard"]
        command += ["--dashboard-address", "127.0.0.1:0", "--local-directory", tmp_path / "dask"]
        workers = [subprocess.Popen(command, stderr=subprocess.DEVNULL) for _ in range(2)]
        try:
            cluster.wait_for_workers(2, timeout=60)
            yield cluster.scheduler_address, workers
        finally:
            for worker in workers:
                worker.kill()
                worker.wait()


def results(jobs, directory, gpus=0, **options):
    return {outcome.key: outcome.result for outcome in run_jobs(jobs, directory, JobOptions(**options), gpus)}


def wait_until(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "timed out"
        time.sleep(0.02)


def test_a_finished_job_is_never_repeated_and_a_failed_one_is(tmp_path):
    calls = []

    def work(name):
        calls.append(name)
        if calls.count("filter:0.3/b") == 1 and name == "filter:0.3/b":
            raise RuntimeError("out of luck")
        return (name, 1)

    jobs = [Job(name, partial(work, name)) for name in ("a", "filter:0.3/b", "c")]
    assert results(jobs, tmp_path, workers=1) == {"a": ["a", 1], "filter:0.3/b": None, "c": ["c", 1]}
    failure = stored_outcome(tmp_path, "filter:0.3/b")
    assert failure.error == "RuntimeError: out of luck" and "in work" in failure.traceback
    assert results(jobs, tmp_path, workers=1) == {job.key: [job.key, 1] for job in jobs}
    assert calls == ["a", "filter:0.3/b", "c", "filter:0.3/b"]


def test_workers_are_reused_and_share_the_threads_and_the_gpus(tmp_path, monkeypatch):
    monkeypatch.setenv("OMP_NUM_THREADS", "7")
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "4,6")

    def surroundings():
        return os.getpid(), os.environ["OMP_NUM_THREADS"], os.environ["CUDA_VISIBLE_DEVICES"]

    found = results([Job(str(index), surroundings) for index in range(5)], tmp_path, gpus=2)
    workers = {tuple(result) for result in found.values()}
    assert sorted(worker[1:] for worker in workers) == [("3", "4"), ("3", "6")]
    assert os.getpid() not in {worker[0] for worker in workers}


def test_a_dying_worker_takes_only_its_own_job(tmp_path):
    jobs = [Job("dies", partial(os._exit, 1)), *(Job(str(n), partial(pow, n, 2)) for n in range(4))]
    assert results(jobs, tmp_path, workers=2) == {"dies": None, "0": 0, "1": 1, "2": 4, "3": 9}
    assert "died" in stored_outcome(tmp_path, "dies").error


@pytest.mark.parametrize("workers", [1, 2])
def test_a_generator_proposes_each_job_from_the_results_so_far(tmp_path, workers):
    told, known_when_asked = [], []

    def ask():
        for index in range(5):
            known_when_asked.append(len(told))
            yield Job(str(index), partial(abs, -index))

    for outcome in run_jobs(ask(), tmp_path, JobOptions(workers)):
        told.append(outcome.result)
    assert known_when_asked == [max(0, index - workers + 1) for index in range(5)]
    assert sorted(told) == list(range(5))


HOLDS_LOCKS = """
import sys, time
from functools import partial
from pathlib import Path
from data_prep.runtime.atomic import exclusive
from data_prep.runtime.jobs import Job, JobOptions, run_jobs

def hold(directory):
    with exclusive(directory):
        (directory / "held").touch()
        time.sleep(100)

root = Path(sys.argv[1])
list(run_jobs([Job(name, partial(hold, root / name)) for name in "ab"], root / "jobs", JobOptions(2)))
"""


@pytest.mark.parametrize("stop", [signal.SIGKILL, signal.SIGINT])
def test_workers_end_with_their_parent(tmp_path, stop):
    with subprocess.Popen([sys.executable, "-c", HOLDS_LOCKS, tmp_path], stderr=subprocess.DEVNULL) as parent:
        try:
            wait_until(lambda: len(list(tmp_path.glob("*/held"))) == 2)
            with pytest.raises(InputError, match="in use by another process"):
                results([], tmp_path / "jobs")
        finally:
            parent.send_signal(stop)
    for name in "ab":
        with FileLock(tmp_path / name / ".lock", timeout=10):
            assert stored_outcome(tmp_path / "jobs", name) is None


def test_a_dask_cluster_finishes_every_job_though_a_worker_is_killed_midway(tmp_path, dask_cluster):
    address, workers = dask_cluster

    def work(index):
        with (tmp_path / f"started-{index}").open("a") as starts:
            print(os.getpid(), file=starts)
        if index == 2 and not (tmp_path / "killed").exists():
            (tmp_path / "killed").write_text(str(os.getpid()))
            os.kill(os.getpid(), signal.SIGKILL)
        return 12 // (5 - index)

    jobs = [Job(str(index), partial(work, index)) for index in range(6)]
    expected = {"0": 2, "1": 3, "2": 4, "3": 6, "4": 12, "5": None}
    assert results(jobs, tmp_path / "jobs", scheduler=address) == expected
    assert sorted(map(int, (tmp_path / "started-2").read_text().split())) == sorted(worker.pid for worker in workers)
    assert stored_outcome(tmp_path / "jobs", "5").error.startswith("ZeroDivisionError")

    starts = [(tmp_path / f"started-{index}").read_text() for index in range(5)]
    more = [*jobs[:5], Job("new", os.getpid)]
    survivor = next(worker.pid for worker in workers if worker.poll() is None)
    assert results(iter(more), tmp_path / "jobs", scheduler=address)["new"] == survivor
    assert starts == [(tmp_path / f"started-{index}").read_text() for index in range(5)]


def test_a_malformed_scheduler_address_is_refused(tmp_path):
    pytest.importorskip("distributed")
    with pytest.raises(InputError, match="tcp://HOST:PORT"):
        results([Job("a", int)], tmp_path, scheduler="tpc://127.0.0.1:0")


def test_a_damaged_record_is_named(tmp_path):
    (tmp_path / "a.json").write_text('{"format_version": 1, "ke')
    with pytest.raises(InputError, match=r"a\.json is damaged"):
        results([Job("a", int)], tmp_path)
