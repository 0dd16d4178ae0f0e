"""A user's own policy and reward, named in a configuration file."""

import json
import signal

import pytest
import torch
import yaml

from nmt_curriculum.cli.main import main
from nmt_curriculum.learners.files.checkpoint import load_checkpoint
from nmt_curriculum.reports.comparison.study import run_directory
from nmt_curriculum.runs import rundir

MINE = """
from agents.policy import Choice, Policy

class Widening(Policy):
    wants_reward = True
    def __init__(self, context): self.bins = context.bins
    def choose(self, view): return Choice(self.bins.only(slice(1 + int(4 * view.progress))))

def updates(env): return env.tally.updates
"""
POLICY = "mine.py:Widening"


@pytest.fixture
def configure(tiny_data, tiny_setup, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "mine.py").write_text(MINE)

    def write(**flags):
        flags = {"data": str(tiny_data), "reward": "mine.py:updates", **tiny_setup, **flags}
        (tmp_path / "my.yaml").write_text(yaml.safe_dump({name.replace("_", "-"): v for name, v in flags.items()}))
        return ["--config", "my.yaml"]

    return write


def test_they_train_resume_run_on_a_worker_and_are_reported(configure, tmp_path, monkeypatch, on_update, capsys):
    assert main(["compare", *configure(policies=["uniform", POLICY], seeds=[1], workers=1, out="both")]) == 0
    assert POLICY in (tmp_path / "both" / "comparison.html").read_text("utf-8")

    run, command = tmp_path / "run", ["train", *configure(policy=POLICY, save_dir="run")]
    on_update(lambda env: env.tally.updates == 7 and signal.raise_signal(signal.SIGINT))
    assert main(command) == 130
    assert main([*command[:1], json.loads((run / rundir.CONFIG).read_bytes())["data"], "--save-dir=run"]) == 2
    assert f"--policy was {POLICY}" in capsys.readouterr().err  # the code must be named again
    assert main(command) == 0
    log = rundir.read_log(run)
    assert [sum(map(bool, record["requested"])) for record in log] == [1, 2, 3, 4]
    assert [record["reward"] for record in log] == [5] * 4
    on_worker = run_directory(tmp_path / "both", POLICY, 1)
    torch.testing.assert_close(*(load_checkpoint(one / rundir.LAST)["weights"] for one in (run, on_worker)))

    (tmp_path / "mine.py").write_text("raise SystemExit")
    assert main(["inspect", "run"]) == 0
    assert POLICY in (run / "inspect.html").read_text("utf-8")
