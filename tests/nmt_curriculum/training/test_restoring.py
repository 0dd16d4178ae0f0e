"""--restore-file and the --reset-* flags."""

import pytest
import torch

from nmt_curriculum.cli.main import main
from nmt_curriculum.learners.files.checkpoint import load_checkpoint
from nmt_curriculum.runs import rundir


@pytest.fixture(scope="module")
def halfway(short_run):
    return next(short_run.glob("checkpoint_*_10.pt"))


def test_a_restored_run_ends_as_its_original(train_command, short_run, halfway, tmp_path, caplog):
    command = train_command(tmp_path, "--restore-file", halfway)
    assert main(command) == 0
    torch.testing.assert_close(
        *(load_checkpoint(run / rundir.LAST)["weights"] for run in (tmp_path, short_run)), atol=0, rtol=0
    )
    assert [record["update"] for record in rundir.read_log(tmp_path)] == [15, 20]
    assert main([*command, "--max-update", "21"]) == 0
    assert "Resuming at update 20" in caplog.text


def test_reset_dataloader_allows_another_policy_and_keeps_the_optimiser(train_command, halfway, tmp_path, capsys):
    command = train_command(tmp_path, "--restore-file", halfway, "--policy", "uniform", "--reset-meters")
    assert main(command) == 2
    assert "--reset-dataloader" in capsys.readouterr().err
    assert main([*command, "--reset-dataloader", "--reset-lr-scheduler", "--lr-scheduler=fixed", "--lr=0.002"]) == 0
    state, log = load_checkpoint(tmp_path / rundir.LAST)["environment"], rundir.read_log(tmp_path)
    assert state["learner"]["updates"] == 20
    assert sum(state["tally"]["sentences"]) == sum(sum(record["sentences"]) for record in log)
    assert [record["lr"] for record in log] == [0.002, 0.002]


def test_reset_optimizer_takes_the_weights_and_may_keep_them(train_command, short_run, tmp_path):
    flags = ["--restore-file", short_run / rundir.BEST, "--reset-optimizer", "--lr", 1, "--max-update", 2]
    assert main(train_command(tmp_path, *flags)) == 0
    summary, original = rundir.read_summary(tmp_path), rundir.read_summary(short_run)
    assert (summary["updates"], summary["best_update"]) == (2, 0)  # that rate ruins the model
    assert summary["valid_nll"] == summary["start_valid_nll"] == pytest.approx(original["valid_nll"], abs=1e-5)


@pytest.mark.parametrize("flags", [["--reset-optimizer"], ["--restore-file", "other.pt"]])
def test_restoring_never_replaces_a_run(train_command, finished, contents, capsys, flags):
    before = contents(finished)
    assert main(train_command(finished, "--max-update", 30, *flags)) == 2
    assert "holds a run" in capsys.readouterr().err
    assert contents(finished) == before


def test_a_missing_file_is_refused(train_command, tmp_path, capsys):
    assert main(train_command(tmp_path / "run", "--restore-file", tmp_path / "absent.pt")) == 2
    assert "absent.pt is not a file" in capsys.readouterr().err
