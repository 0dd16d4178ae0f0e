import json
import math
import shutil

import pytest
import torch
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

from data_prep.corpus import Corpus
from nmt_curriculum.cli.main import COMMANDS, main
from nmt_curriculum.learners.defaults import resolve
from nmt_curriculum.learners.files.checkpoint import load_checkpoint
from nmt_curriculum.options import Setup
from nmt_curriculum.runs import rundir
from nmt_curriculum.runs.agent_file import load_agent


def test_a_run_explains_itself(trained):
    summary, log = rundir.read_summary(trained), rundir.read_log(trained)
    assert [record["update"] for record in log] == [30, 60, 90, 120, 150]
    assert summary["valid_nll"] == min(record["valid_nll"] for record in log)
    assert summary["target_tokens"] == log[-1]["target_tokens"]
    assert sum(summary["bin_shares"]) == pytest.approx(1)
    assert "tok:13a" in summary["test_bleu_signature"]
    for record in log:
        assert record["realised"] == pytest.approx(record["requested"], abs=0.1)
    assert all(record["action"] == max(record["q_values"], key=record["q_values"].get) for record in log)
    events = EventAccumulator(str(trained / "tensorboard")).Reload()
    assert events.Scalars("valid/nll_loss")[-1].value == pytest.approx(log[-1]["valid_nll"] / math.log(2))


def test_the_shipped_agent_avoids_the_noise(trained):
    bins, shares = rundir.read_config(trained)["bins"], rundir.read_summary(trained)["bin_shares"]
    assert sum(share for one, share in zip(bins, shares, strict=True) if one["noise"] > 0.9) < 0.05


def test_only_the_last_numbered_checkpoints_are_kept(trained):
    assert sorted(path.stem.rpartition("_")[2] for path in trained.glob("checkpoint_*_*.pt")) == ["120", "150"]
    assert len(list(trained.glob("checkpoint[0-9]*.pt"))) == 1


def test_finetuning_on_trusted_text_comes_last(train_command, tmp_path):
    assert main(train_command(tmp_path, "--policy", "finetune:0.25")) == 0
    assert [record["requested"][6] for record in rundir.read_log(tmp_path)] == [0, 0, 0, 1]


def test_a_run_replays_another_ones_schedule(train_command, trained, tmp_path):
    assert main(train_command(tmp_path, "--policy", f"schedule:{trained}", "--max-update", 25)) == 0
    for replayed, original in zip(rundir.read_log(tmp_path), rundir.read_log(trained), strict=True):
        assert replayed["requested"] == pytest.approx(original["requested"])


def test_finetuning_starts_from_the_model(tiny_data, trained, tmp_path):
    flags = ["--finetune-from-model", str(trained / rundir.BEST), "--max-update", "2", "--lr", "1e-9"]
    assert main(["train", str(tiny_data), "--save-dir", str(tmp_path), *flags, "--fp32"]) == 0
    assert rundir.read_summary(tmp_path)["valid_nll"] == pytest.approx(
        rundir.read_summary(trained)["valid_nll"], abs=1e-3
    )


@pytest.mark.parametrize(("policy", "updates"), [("uniform", 6), ("wang:0.2,0.5", 14)])
def test_patience_counts_only_in_the_last_stage(train_command, tmp_path, policy, updates):
    flags = ["--policy", policy, "--patience", 2, "--validate-interval-updates", 2, "--lr", 1e-30]
    assert main(train_command(tmp_path, *flags)) == 0
    assert rundir.read_summary(tmp_path)["updates"] == rundir.read_log(tmp_path)[-1]["update"] == updates


def test_json_logs_are_in_bits(train_command, tmp_path, capsys):
    assert main(train_command(tmp_path, "--policy", "uniform", "--log-format", "json", "--log-interval", 5)) == 0
    first = json.loads(capsys.readouterr().out.splitlines()[0])
    assert first["nll_loss"] == pytest.approx(rundir.read_log(tmp_path)[0]["loss"] / math.log(2), abs=1e-3)


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--curriculum", "2"], "--curriculum 2 is not supported"),
        (["--max-update", "0"], "cannot be unlimited"),
        (["--arch", "lstm", "--backend", "native"], "transformer_iwslt_de_en"),
        (["--optimizer", "adma"], "muon, adam"),
        (["--adam-betas", "0.9"], "--adam-betas"),
        (["--dropout", "1.5"], "--dropout must be"),
        (["--max-tokens", "8"], "raise --max-tokens"),
        (["--policy", "fixed:1,2"], "expected 6 weights"),
        (["--agent", "absent.pt"], "absent.pt"),
        (["-s", "fr"], "--source-lang is fr"),
    ],
)
def test_a_mistake_gets_one_message_and_leaves_nothing(train_command, tmp_path, capsys, flags, message):
    assert main(train_command(tmp_path / "run", *flags)) == 2
    assert message in capsys.readouterr().err
    assert not (tmp_path / "run").exists()


def test_the_length_limit_counts_the_end_symbol(train_command, tiny_data, tmp_path):
    corpus = Corpus.open(tiny_data)
    longest = max(int(corpus.split(name).source.sizes.max()) for name in ("train", "valid", "test"))
    assert main(train_command(tmp_path, "--max-source-positions", longest - 1)) == 2
    assert main(train_command(tmp_path, "--max-source-positions", longest, "--max-update", 1)) == 0


def test_pasted_flags_keep_their_meaning(tiny_data):
    corpus = Corpus.open(tiny_data)
    pasted = resolve(
        Setup.of(optimizer="adam", lr=5e-4, lr_scheduler="inverse_sqrt", max_epoch=3, batch_size=10), corpus
    )
    assert (pasted.optimisation.lr, pasted.optimisation.warmup_updates, pasted.optimisation.weight_decay) == (
        5e-4,
        4000,
        0,
    )
    assert pasted.budget.max_update == math.ceil(3 * len(corpus.order) / 10)


def test_a_taught_agent_is_resumed_and_used(tiny_data, tiny_flags, train_command, tmp_path):
    def teach(name, episodes):
        flags = ["--out", str(tmp_path / name), "--episodes", str(episodes), "--tries", "2", "--max-update", "10"]
        flags += ["--simulations", "60"]
        assert main(["teach", str(tiny_data), *tiny_flags, *flags]) == 0
        return load_agent(tmp_path / name)

    teach("stopped.pt", 1)
    stopped, unbroken = teach("stopped.pt", 2), teach("unbroken.pt", 2)
    assert [episode["rewards"].shape for episode in unbroken["episodes"]] == [(2, 2)] * 2
    assert all(weight.equal(stopped["network"][name]) for name, weight in unbroken["network"].items())
    assert main(train_command(tmp_path / "run", "--agent", tmp_path / "stopped.pt", "--freeze-agent")) == 0
    used = load_agent(tmp_path / "run" / rundir.AGENT)["network"]
    assert all(weight.equal(used[name]) for name, weight in unbroken["network"].items())


def test_averaging(trained, tmp_path):
    command = [
        "average",
        "--inputs",
        str(trained),
        "--num-update-checkpoints",
        "2",
        "--output",
        str(tmp_path / "mean.pt"),
    ]
    assert main(command) == 0
    one, other = (load_checkpoint(path)["weights"] for path in trained.glob("checkpoint_*_*.pt"))
    for name, mean in load_checkpoint(tmp_path / "mean.pt")["weights"].items():
        assert mean.allclose((one[name] + other[name]) / 2)
    assert main([*command[:-1], str(trained / rundir.BEST)]) == 2  # a run's checkpoint is never replaced


def test_a_directory_with_a_strangers_checkpoints_is_left_alone(train_command, trained, tmp_path, capsys):
    shutil.copy(trained / rundir.BEST, tmp_path)
    assert main(train_command(tmp_path)) == 2
    assert "--finetune-from-model" in capsys.readouterr().err


@pytest.mark.parametrize("command", COMMANDS)
def test_help(command, capsys):
    with pytest.raises(SystemExit, match="0"):
        main([*command.split(), "--help"])
    assert f"nmt-curriculum {command}" in capsys.readouterr().out


def test_running_out_of_memory_names_the_remedy(train_command, tmp_path, monkeypatch, capsys):
    def update(_):
        raise torch.OutOfMemoryError

    monkeypatch.setattr("nmt_curriculum.environment.env.CurriculumEnv.update", update)
    assert main(train_command(tmp_path)) == 2
    assert "Lower --max-tokens" in capsys.readouterr().err
