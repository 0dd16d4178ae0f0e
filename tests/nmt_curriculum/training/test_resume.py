import errno
import os
import pickle
import shutil
import signal
import subprocess
import sys
import time

import pytest
import torch

from data_prep.runtime.atomic import exclusive
from nmt_curriculum.cli.main import main
from nmt_curriculum.environment.env import CurriculumEnv
from nmt_curriculum.learners.files.checkpoint import load_checkpoint
from nmt_curriculum.runs import rundir


def outcome(run):
    """Everything but the timings."""
    weights = [load_checkpoint(run / name)["weights"] for name in (rundir.LAST, rundir.BEST)]
    records = [*rundir.read_log(run), rundir.read_summary(run)]
    untimed = [{key: value for key, value in record.items() if "seconds" not in key} for record in records]
    return [{name: weight.tolist() for name, weight in own.items()} for own in weights], untimed


def after_update(patch, number, act):
    update = CurriculumEnv.update

    def watched(env):
        update(env)
        if env.tally.updates == number:
            act(env)

    patch.setattr(CurriculumEnv, "update", watched)


@pytest.mark.parametrize(
    "flags", [["--policy", "dqn"], ["--fresh-agent"], ["--policy", "dqn-kumar"], ["--policy", "wang"]]
)
def test_ctrl_c_within_a_decision_saves_and_resumes_exactly(train_command, tmp_path, monkeypatch, flags):
    assert main(train_command(tmp_path / "unbroken", *flags)) == 0
    with monkeypatch.context() as patch:
        after_update(patch, 13, lambda _: [signal.raise_signal(signal.SIGINT) for _ in ("sent", "echoed")])
        assert main(train_command(tmp_path / "stopped", *flags)) == 130
    assert load_checkpoint(tmp_path / "stopped" / rundir.LAST)["environment"]["tally"]["updates"] == 13
    assert main(train_command(tmp_path / "stopped", *flags)) == 0
    assert outcome(tmp_path / "stopped") == outcome(tmp_path / "unbroken")


@pytest.mark.skipif(os.name != "posix", reason="POSIX signals")
def test_a_killed_and_then_terminated_run_ends_as_an_unbroken_one(train_command, tmp_path):
    flags, run = ["--max-update", 90, "--validate-interval-updates", 12], tmp_path / "killed"
    assert main(train_command(tmp_path / "unbroken", *flags)) == 0
    for number, decisions in ((signal.SIGKILL, 4), (signal.SIGTERM, 9)):
        threads = {**os.environ, "OMP_NUM_THREADS": str(torch.get_num_threads())}
        with subprocess.Popen(
            [sys.executable, "-m", "nmt_curriculum", *train_command(run, *flags)], env=threads
        ) as child:
            while len(rundir.read_log(run)) < decisions and child.poll() is None:
                time.sleep(0.005)
            child.send_signal(number)
        assert child.returncode == -number
    assert load_checkpoint(run / rundir.LAST)["environment"]["tally"]["updates"] >= 45
    assert main(train_command(run, *flags)) == 0
    assert outcome(run) == outcome(tmp_path / "unbroken")


def test_a_finished_run_is_left_as_it_is(train_command, finished, contents, caplog):
    before = contents(finished)
    assert main(train_command(finished)) == 0
    assert "is finished" in caplog.text
    assert contents(finished) == before


def test_a_larger_budget_goes_on(train_command, finished, caplog):
    earlier = rundir.read_log(finished)
    assert main(train_command(finished, "--max-update", 70)) == 0
    assert "from 20 to 70 updates" in caplog.text
    assert rundir.read_log(finished)[:4] == earlier
    assert rundir.read_summary(finished)["updates"] == 70


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--policy", "wang"], "was dqn and is now wang"),
        (["--encoder-layers", 2], "--encoder-layers was 1 and is now 2"),
    ],
)
def test_other_settings_are_refused_with_both_values(train_command, finished, contents, capsys, flags, message):
    before = contents(finished)
    assert main(train_command(finished, "--max-update", 30, *flags)) == 2
    assert message in capsys.readouterr().err
    assert contents(finished) == before


def test_other_bins_are_refused(train_command, tiny_data, finished, tmp_path, capsys):
    other = shutil.copytree(tiny_data, tmp_path / "data")
    assert main(["bin", str(other), "--bins", "3"]) == 0
    assert main(["train", str(other), *train_command(finished)[2:]]) == 2
    assert "fingerprint was" in capsys.readouterr().err


def test_a_stopped_run_is_finished_where_it_stands_by_a_lower_limit(train_command, tmp_path, monkeypatch):
    after_update(monkeypatch, 3, lambda _: signal.raise_signal(signal.SIGINT))
    assert main(train_command(tmp_path)) == 130
    assert main(train_command(tmp_path, "--max-update", 3)) == 0
    assert rundir.read_summary(tmp_path)["best_update"] == rundir.read_log(tmp_path)[-1]["update"] == 3


def test_two_runs_cannot_share_a_directory(train_command, finished, capsys):
    with exclusive(finished):
        assert main(train_command(finished, "--max-update", 30)) == 2
    assert "in use" in capsys.readouterr().err


def test_a_truncated_checkpoint_is_named_and_its_remedy_works(train_command, finished, contents, capsys):
    (finished / rundir.LAST).write_bytes((finished / rundir.LAST).read_bytes()[:5000])
    before = contents(finished)
    assert main(train_command(finished, "--max-update", 30)) == 2
    assert "checkpoint_last.pt is damaged" in capsys.readouterr().err
    assert contents(finished) == before
    (finished / rundir.LAST).unlink()
    assert main(train_command(finished, "--max-update", 30)) == 0


def test_a_checkpoint_cannot_run_code(tmp_path):
    class Payload:
        def __reduce__(self):
            return os.mkdir, (str(tmp_path / "ran"),)

    torch.save({"format": Payload()}, tmp_path / "bad.pt", pickle_module=pickle)
    assert main(["translate", "--path", str(tmp_path / "bad.pt")]) == 2
    assert not (tmp_path / "ran").exists()


@pytest.mark.skipif(not os.path.exists("/dev/full"), reason="needs /dev/full")  # noqa: PTH110
def test_a_full_disk_keeps_the_last_checkpoint(train_command, finished, capsys):
    before = (finished / rundir.LAST).read_bytes()
    (finished / f".partial-{rundir.LAST}").symlink_to("/dev/full")
    assert main(train_command(finished, "--max-update", 30)) == 2
    assert os.strerror(errno.ENOSPC) in capsys.readouterr().err
    assert (finished / rundir.LAST).read_bytes() == before
    assert main(train_command(finished, "--max-update", 30)) == 0


def test_a_diverged_run_keeps_its_last_good_checkpoint(train_command, tmp_path, monkeypatch, capsys):
    def spoil(env):
        env.learner.load_weights({name: weight * torch.nan for name, weight in env.learner.weights().items()})

    after_update(monkeypatch, 12, spoil)
    assert main(train_command(tmp_path, "--validate-interval-updates", 5)) == 2
    assert "no longer finite" in capsys.readouterr().err
    assert load_checkpoint(tmp_path / rundir.LAST)["environment"]["tally"]["updates"] == 10
    assert "NaN" not in (tmp_path / rundir.LOG).read_text()
