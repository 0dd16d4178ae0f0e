import json
import logging
import sys

import numpy as np
import pytest
import torch

from nmt_curriculum.images import run
from nmt_curriculum.images.models import build_model
from nmt_curriculum.images.options import Budget, Curriculum, DataOptions, Recipe
from nmt_curriculum.images.task import load_task
from nmt_curriculum.images.trainer import Trainer

STANDARD = ("--order", "standard", "--save-interval-updates", 3)


def weights(directory):
    return torch.load(directory / "checkpoint_last.pt", weights_only=True)["model"]


def same(first, second):
    return all(torch.equal(first[name], second[name]) for name in first)


def contents(directory):
    return {path: (path.read_bytes(), path.stat().st_mtime_ns) for path in directory.rglob("[!.]*.*")}


def test_the_built_in_digits_are_learned():
    task = load_task(DataOptions("digits", image_size=16))
    trainer = Trainer(task.images, task.train, Recipe(batch_size=64, augment="none"), Budget(80))
    trainer.train_until(80)
    assert trainer.evaluate(task.test).accuracy > 75


@pytest.mark.parametrize(("order", "first"), [("curriculum", 0), ("anti-curriculum", 2)])
def test_training_sees_only_what_the_pacing_has_admitted(task, order, first):
    scores, curriculum = task.train.labels.astype(float), Curriculum(order, "step", 0.4, 1 / 3)
    trainer = Trainer(task.images, task.train, Recipe(batch_size=16), Budget(50, False), curriculum, scores)
    trainer.train_until(20)
    assert np.array_equal(trainer.evaluate(task.train).correct, task.train.labels == first)
    trainer.train_until(50)
    assert trainer.evaluate(task.train).accuracy > 60


@pytest.mark.parametrize("optimizer", ["sgd", "adam"])
def test_an_interrupted_run_resumes_to_the_same_weights(tmp_path, images_command, monkeypatch, optimizer):
    flags = ["--steps", 8, "--optimizer", optimizer, "--folds", 2, "--repeats", 1, "--score-epochs", 1]
    assert images_command("train", "--save-dir", tmp_path / "whole", *flags)[0] == 0
    assert images_command("train", "--save-dir", tmp_path / "other", "--seed", 2, *flags)[0] == 0

    def interrupt(*_):
        raise KeyboardInterrupt

    with monkeypatch.context() as patch:
        patch.setattr(run, "_write_log", interrupt)
        assert images_command("train", "--save-dir", tmp_path / "cut", "--save-interval-updates", 3, *flags)[0] == 130
    assert not same(weights(tmp_path / "cut"), weights(tmp_path / "whole"))
    assert images_command("train", "--save-dir", tmp_path / "cut", *flags)[0] == 0
    assert same(weights(tmp_path / "cut"), weights(tmp_path / "whole"))
    assert not same(weights(tmp_path / "other"), weights(tmp_path / "whole"))
    assert [json.loads(line)["step"] for line in (tmp_path / "cut/log.jsonl").read_text().splitlines()] == [3, 8]


def test_a_finished_run_is_left_alone_unless_its_budget_grows(tmp_path, images_command, caplog):
    caplog.set_level(logging.INFO)
    flags = ["--save-dir", tmp_path / "run", *STANDARD]
    images_command("train", *flags, "--steps", 4)
    before = contents(tmp_path / "run")
    assert images_command("train", *flags, "--steps", 4)[0] == 0 and "is finished" in caplog.text
    for changed, message in [(("--steps", 2), "steps 4, not 2"), (("--lr", 0.5), "lr was 0.1 and is now 0.5")]:
        status, output = images_command("train", *flags, *changed)
        assert status == 2 and message in output
    assert contents(tmp_path / "run") == before
    assert images_command("train", *flags, "--steps", 6)[0] == 0 and "stretched from 4 to 6" in caplog.text
    assert json.loads((tmp_path / "run/summary.json").read_text())["steps"] == 6


def test_divergence_stops_the_run_and_saves_nothing_broken(tmp_path, images_command):
    status, output = images_command("train", "--save-dir", tmp_path / "run", *STANDARD, "--lr", 1e30)
    assert status == 2 and "Lower --lr" in output
    assert not (tmp_path / "run/checkpoint_last.pt").exists()


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (("--order", "anti-curr"), "anti-curriculum"),
        (("--label-noise", 40), "--label-noise must be at most 1"),
        (("-b", 0), "--pacing-b must be"),
        (("--seed", -1), "--seed must be"),
        (("--model", "resnet18"), ".[timm]"),
    ],
)
def test_bad_options_are_refused(tmp_path, images_command, monkeypatch, flags, message):
    monkeypatch.setitem(sys.modules, "timm", None)
    status, output = images_command("train", "--save-dir", tmp_path / "run", *flags)
    assert status == 2 and message in output


def test_a_directory_of_other_files_is_not_used(folder, images_command):
    status, output = images_command("train", "--save-dir", folder, *STANDARD)
    assert status == 2 and "holds other files" in output


@pytest.mark.parametrize("name", ["tiny", "small"])
@pytest.mark.parametrize("size", [8, 28, 33, 96])
def test_our_models_take_any_size(name, size):
    assert build_model(name, 7, size)(torch.zeros(2, 3, size, size)).shape == (2, 7)
