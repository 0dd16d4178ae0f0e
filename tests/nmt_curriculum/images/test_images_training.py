import json
import logging
import sys

import numpy as np
import pytest
import torch

from nmt_curriculum.images.models import build_model
from nmt_curriculum.images.options import Budget, Curriculum, DataOptions, Recipe
from nmt_curriculum.images.run import train_classifier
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
def test_an_interrupted_run_resumes_to_the_same_weights(tmp_path, images_command, interrupted_at, optimizer):
    flags = ["--steps", 8, "--optimizer", optimizer, "--folds", 2, "--repeats", 1, "--score-epochs", 1]
    assert images_command("train", "--save-dir", tmp_path / "whole", *flags)[0] == 0
    assert images_command("train", "--save-dir", tmp_path / "other", "--seed", 2, *flags)[0] == 0

    with interrupted_at(3, of=8):
        assert images_command("train", "--save-dir", tmp_path / "cut", *flags)[0] == 130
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


def test_a_run_that_has_lost_its_checkpoint_is_not_started_again(tmp_path, images_command):
    flags = ["--save-dir", tmp_path / "run", *STANDARD]
    images_command("train", *flags, "--steps", 4)
    (tmp_path / "run/checkpoint_last.pt").unlink()
    before = contents(tmp_path / "run")
    status, output = images_command("train", *flags, "--steps", 6)
    assert status == 2 and "has no checkpoint_last.pt" in output and contents(tmp_path / "run") == before


def test_a_run_that_began_with_copies_goes_on_with_them(tmp_path, images_command, write_files, class_files):
    data = write_files(
        class_files | {f"{name[:-4]}b.png": class_files[name] for name in list(class_files)[::2]}, "twice"
    )
    task = load_task(DataOptions(str(data), image_size=8))
    flags = ["--save-dir", tmp_path / "run", *STANDARD]
    train_classifier(task.with_copies, tmp_path / "run", Curriculum("standard"), Recipe(batch_size=16), Budget(3))
    settings = json.loads((tmp_path / "run/settings.json").read_text())
    del settings["copies_removed"]
    (tmp_path / "run/settings.json").write_text(json.dumps(settings))  # as the first release wrote them
    assert images_command("train", *flags, "--steps", 6, data=data)[0] == 0
    in_use = [json.loads(line)["in_use"] for line in (tmp_path / "run/log.jsonl").read_text().splitlines()]
    assert in_use == [len(task.with_copies.train)] * 2 and len(task.train) < in_use[0]


def test_momentum_is_zero_after_a_first_step_that_overflowed(task):
    optimizer = Trainer.of(task, Recipe(batch_size=4), Budget(2))._optimizer
    weights = optimizer.param_groups[0]["params"]
    for weight in weights:
        weight.grad = torch.full_like(weight, torch.inf)
    scaler = torch.amp.GradScaler("cpu")
    scaler.scale(torch.ones(()))
    scaler.step(optimizer)
    assert not any(optimizer.state[weight]["momentum_buffer"].any() for weight in weights)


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
        (("--pretrained",), ".[timm]"),
        (("--model", "tiny", "--pretrained"), "no published weights"),
        (("--model", "facebook/dinov2-small"), "Add --pretrained"),
        (("--policy", "dqn", "-b", 0.5), "takes the place of"),
        (("--policy", "dqm"), "is not one of"),
        (("--trusted", "somewhere"), "--trusted needs --policy"),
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
