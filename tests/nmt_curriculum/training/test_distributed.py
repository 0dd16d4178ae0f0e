"""Two ranks on loopback."""

import os
import signal
import subprocess
import sys
import time

import numpy as np
import psutil
import pytest
import torch

from data_prep.errors import InputError
from nmt_curriculum.cli.main import main
from nmt_curriculum.hardware import ranks
from nmt_curriculum.learners.files.checkpoint import load_checkpoint
from nmt_curriculum.runs import rundir

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="binds Gloo to Linux's loopback interface")
FLAGS = {"dropout": 0.0, "max_update": 40, "validate_interval_updates": 10}
WORDS = [f"--{name.replace('_', '-')}={value}" for name, value in FLAGS.items()]
LOOPBACK = {"GLOO_SOCKET_IFNAME": "lo", "OMP_NUM_THREADS": "1"}


def torchrun(command):
    options = ["--nproc-per-node=2", "--rdzv-backend=c10d", "--rdzv-endpoint=127.0.0.1:0", "--local-addr=127.0.0.1"]
    arguments = [sys.executable, "-m", "torch.distributed.run", *options, "-m", "nmt_curriculum", *command]
    return subprocess.Popen(arguments, env={**os.environ, **LOOPBACK})


def weights(run):
    return load_checkpoint(run / rundir.LAST)["weights"]


@pytest.fixture(scope="module")
def two_ranks(train_command, tmp_path_factory):
    run = tmp_path_factory.mktemp("two") / "run"
    with pytest.MonkeyPatch.context() as patch:
        for name, value in LOOPBACK.items():
            patch.setenv(name, value)
        assert main(train_command(run, *WORDS, "--distributed-world-size", 2)) == 0
    return run


def test_two_ranks_match_one_that_accumulates(two_ranks, train_command, tmp_path):
    assert main(train_command(tmp_path, *WORDS, "--update-freq", 2)) == 0
    assert [r["sentences"] for r in rundir.read_log(tmp_path)] == [r["sentences"] for r in rundir.read_log(two_ranks)]
    torch.testing.assert_close(weights(tmp_path), weights(two_ranks), atol=1e-3, rtol=0)
    assert (tmp_path / "test.hyp").read_text() == (two_ranks / "test.hyp").read_text()


def test_a_killed_rank_ends_the_job_which_resumes_exactly(two_ranks, train_command, tmp_path):
    command = train_command(tmp_path, *WORDS)
    with torchrun(command) as job:
        while not (tmp_path / rundir.LAST).exists() and job.poll() is None:
            time.sleep(0.005)
        psutil.Process(job.pid).children()[-1].send_signal(signal.SIGKILL)
        assert job.wait(60) != 0
    assert rundir.read_summary(tmp_path) is None
    assert torchrun(command).wait() == 0
    torch.testing.assert_close(weights(tmp_path), weights(two_ranks), atol=0, rtol=0)

    assert main([*command, "--max-update", "45", "--update-freq", "2"]) == 0  # and on another number of ranks
    assert rundir.read_summary(tmp_path)["updates"] == 45


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_to_every_process_saves_the_run(train_command, tmp_path, number):
    words = train_command(
        tmp_path, "--max-update=9999", "--validate-interval-updates=9999", "--distributed-world-size=2"
    )
    command, environment = [sys.executable, "-m", "nmt_curriculum", *words], {**os.environ, **LOOPBACK}
    with subprocess.Popen(command, env=environment, stderr=subprocess.PIPE, text=True, start_new_session=True) as job:
        while not rundir.read_log(tmp_path) and job.poll() is None:
            time.sleep(0.02)
        os.killpg(job.pid, number)
        messages = job.communicate(timeout=120)[1]
    assert job.returncode == (130 if number == signal.SIGINT else -number)
    assert "Traceback" not in messages
    assert f"Saved at update {load_checkpoint(tmp_path / rundir.LAST)['environment']['tally']['updates']}." in messages


@pytest.mark.parametrize(("has_nccl", "backend"), [(True, "cpu:gloo,cuda:nccl"), (False, "gloo")])
def test_a_failing_gpu_rank_does_not_wait_for_nccl(monkeypatch, has_nccl, backend):
    calls = []
    monkeypatch.setenv("WORLD_SIZE", "2")
    monkeypatch.setenv("RANK", "1")
    monkeypatch.setattr(torch.cuda, "device_count", lambda: 2)
    monkeypatch.setattr(torch.cuda, "set_device", lambda _: None)
    monkeypatch.setattr(torch.distributed, "is_nccl_available", lambda: has_nccl)
    monkeypatch.setattr(torch.distributed, "init_process_group", lambda name, *_, **__: calls.append(name))
    monkeypatch.setattr(torch.distributed, "destroy_process_group", lambda: calls.append("destroyed"))
    with pytest.raises(InputError, match="LOCAL_RANK is 2"), ranks.process_group(torch.device("cuda", 2)):
        pass
    with pytest.raises(ZeroDivisionError), ranks.process_group(torch.device("cuda", 1)):
        raise ZeroDivisionError
    assert calls == [backend] + ["destroyed"] * (not has_nccl)


@pytest.mark.parametrize("scorer", ["contrastive", "embeddings"])
def test_two_ranks_give_the_neural_scores_of_one(tiny_text, tmp_path, bag_of_words, scorer):
    flag = "--scorer-updates=10" if scorer == "contrastive" else f"--embedding-model={bag_of_words()}"
    command = ["score", "-s", "de", "-t", "en", "--vocab-size=300", f"--scorer={scorer}", flag]
    command += [f"--{split}pref={tiny_text / split}" for split in ("train", "trusted")]
    assert main([*command, f"--out={tmp_path / 'one'}"]) == 0
    assert torchrun([*command, f"--out={tmp_path / 'two'}"]).wait() == 0
    one, two = (np.loadtxt(tmp_path / name) for name in ("one", "two"))
    assert np.nanstd(one) > 1e-3
    np.testing.assert_allclose(two, one, atol=1e-4)
