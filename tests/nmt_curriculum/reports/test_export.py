import gzip
import os
import shutil
import subprocess
import sys

import numpy as np
import pytest
import yaml

from agents.baselines.schedules import wang_fraction
from agents.mixture import Mixture
from nmt_curriculum.cli.main import main
from nmt_curriculum.runs.history import History
from nmt_curriculum.runs.schedule_file import read_schedule

EDGES = np.arange(7) * 100
# 0.29 is a weight that OpusTrainer rounds down; the last stage stops inside a bin.
MIXTURES = [Mixture.first(600), Mixture.of_bins(EDGES, [0.29, 0.707, 0, 0, 0.003, 0]), Mixture.first(250)]


def export(source, out, *flags, to="opustrainer"):
    return main(["export", str(source), "--to", to, "--out", str(out), *map(str, flags)])


def test_real_opustrainer_feeds_each_stage_as_the_run_did(scripted_run, tmp_path):
    if not (opustrainer := os.environ.get("OPUSTRAINER_TRAIN") or shutil.which("opustrainer-train")):
        pytest.skip("opustrainer-train is neither on PATH nor named by OPUSTRAINER_TRAIN")
    assert export(scripted_run(MIXTURES, pairs=[105, 101, 137]), tmp_path / "made", "--pairs", 3430) == 0
    moved = shutil.move(tmp_path / "made", tmp_path / "moved")
    # Upper-casing the second stage marks where OpusTrainer itself begins and ends it.
    config = yaml.safe_load((moved / "curriculum.yml").read_text())
    config["stage2"] = {"mix": config["stage2"], "modifiers": [{"UpperCase": 1.0}]}
    (moved / "curriculum.yml").write_text(yaml.safe_dump(config))
    trainer = [sys.executable, "-c", "import sys; sys.stdout.buffer.write(sys.stdin.buffer.read())"]
    command = [opustrainer, "-c", moved / "curriculum.yml", "--sync", "--workers", "0", *trainer]
    fed = subprocess.run(command, capture_output=True, check=True, timeout=120).stdout.decode().split("\n")[:-1]

    pairs = [line.split("\t") for line in fed]
    assert all(source.split()[0] == target.split()[0] for source, target in pairs)
    marked = np.flatnonzero(["SATZ" in source for source, _ in pairs])
    stages = np.split(np.array([int(source.split()[0]) for source, _ in pairs]), [marked[0], marked[-1] + 1])
    for ranks, mixture, length in zip(stages, MIXTURES, [1050, 1010, 1370], strict=True):
        assert len(ranks) == pytest.approx(length, rel=0.05)
        assert np.histogram(ranks, EDGES)[0] / len(ranks) == pytest.approx(mixture.shares(EDGES), abs=0.01)
    assert stages[2].max() < 250


@pytest.mark.parametrize("pairs", [10**4, 10**9])
def test_a_schedule_is_rescaled_and_reads_back(scripted_run, tmp_path, pairs):
    run = scripted_run(MIXTURES, pairs=[200, 500, 300])
    assert export(run, tmp_path / "out" / "mine.yml", "--pairs", pairs) == 0
    schedule = read_schedule(tmp_path / "out" / "mine.yml", History(run).bins)
    assert schedule.starts == pytest.approx([0, 0.2, 0.7], abs=0.01)
    for read, mixture in zip(schedule.mixtures, MIXTURES, strict=True):
        assert read.shares(EDGES) == pytest.approx(mixture.shares(EDGES), abs=0.01)


def test_a_gradual_schedule_becomes_few_stages_with_the_same_totals(scripted_run, tmp_path):
    mixtures = [Mixture.first(round(600 * wang_fraction(step / 100))) for step in range(100)]
    run = scripted_run(mixtures)
    assert export(run, tmp_path / "out", "--stages", 4, "--epochs", 100) == 0
    schedule = read_schedule(tmp_path / "out" / "curriculum.yml", History(run).bins)
    assert len(schedule.mixtures) == 4
    totals = np.diff([*schedule.starts, 1]) @ [mixture.shares(EDGES) for mixture in schedule.mixtures]
    assert totals == pytest.approx(np.mean([mixture.shares(EDGES) for mixture in mixtures], axis=0), abs=0.01)


def test_the_trusted_text_of_a_fine_tuning_run_is_exported(tiny_text, tiny_data, tiny_flags, tmp_path):
    run = tmp_path / "run"
    assert main(["train", str(tiny_data), "--save-dir", str(run), "--policy", "finetune:0.25", *tiny_flags]) == 0
    assert export(run, tmp_path / "out", "--pairs", 10_000) == 0
    config = yaml.safe_load((tmp_path / "out" / "curriculum.yml").read_text())
    text = gzip.decompress((tmp_path / "out" / config["datasets"][config["stage2"][0].split()[0]]).read_bytes())
    targets = {line.split("\t")[1] for line in text.decode().splitlines()}
    assert len(targets) > 150 and targets <= set((tiny_text / "trusted.en").read_text("utf-8").splitlines())


def test_an_earlier_export_is_kept(scripted_run, tmp_path, capsys):
    run = scripted_run(MIXTURES)
    assert [export(run, tmp_path / "out", "--pairs", pairs) for pairs in (5000, 9000)] == [0, 2]
    assert "exists already" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("--pairs 50", "too small"),
        ("--stages 0", "--stages"),
        ("--epochs nan", "--epochs"),
        ("--keep 0.5", "--to text"),
    ],
)
def test_bad_options_write_nothing(scripted_run, tmp_path, capsys, flags, message):
    assert export(scripted_run(MIXTURES), tmp_path / "out", *flags.split()) == 2
    assert message in capsys.readouterr().err and not (tmp_path / "out").exists()


def test_the_cleanest_text_is_exported(awkward_data, tmp_path):
    assert export(awkward_data, tmp_path / "clean", "--keep", 0.25, to="text") == 0
    assert {int(line.split()[0]) for line in (tmp_path / "clean.en").read_text().splitlines()} == set(range(150))
