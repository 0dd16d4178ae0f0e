import json

import numpy as np
import pytest
import torch
from gymnasium.utils.env_checker import check_env

from data_prep.errors import InputError
from nmt_curriculum.cli.main import main
from nmt_curriculum.images.options import Budget, DataOptions, Recipe, Steering
from nmt_curriculum.images.steering.bins import balanced_order
from nmt_curriculum.images.steering.env import ImageEnv
from nmt_curriculum.images.steering.probes import best_fit
from nmt_curriculum.images.steering.trusted import load_trusted
from nmt_curriculum.images.task import load_task
from nmt_curriculum.runs import rundir

RECIPE = Recipe(batch_size=16, cpu=True)
PLUGIN = """
from agents.baselines.schedules import Stages

def last_bin(context):
    return Stages([context.bins.only(-1)])
"""


@pytest.fixture
def steered(tmp_path, images_command):
    """Trains under a policy, on probabilities of wrong labels from a file, and gives the run's directory."""
    (tmp_path / "p.csv").write_text("wrong_label\n" + "\n".join(map(str, np.random.default_rng(0).random(60))))
    scores = ["--scores", tmp_path / "p.csv", "--score-column", "wrong_label", "--higher-is", "harder"]

    def train(policy, *flags, name="run", status=0):
        steps = ["--steps", 8, "--decision-interval", 2]
        found, output = images_command("train", "--out", tmp_path / name, "--policy", policy, *scores, *steps, *flags)
        assert found == status, output
        return tmp_path / name

    return train


@pytest.fixture
def checked(write_files, class_files):
    """Copies of some of the data's own pictures, without the first class."""
    return write_files({name: class_files[name] for name in list(class_files)[20::2]}, "checked")


def test_every_interval_of_the_order_has_the_classes_in_proportion():
    labels = np.repeat([0, 1, 2], [600, 300, 100])
    scores = labels + np.random.default_rng(0).random(1000)
    order = balanced_order(scores, labels)
    assert all(np.bincount(labels[part]).tolist() == [60, 30, 10] for part in np.split(order, 10))
    assert all((np.diff(scores[order][labels[order] == label]) > 0).all() for label in range(3))


def test_the_environment_keeps_gymnasiums_contract(task):
    scores = np.linspace(0, 1, len(task.train))
    check_env(ImageEnv(task, scores, True, RECIPE, Budget(8), Steering(2, policy="dqn")), skip_render_check=True)


def test_the_reward_prefers_being_right_to_doubting_even_with_noisy_labels():
    rng = np.random.default_rng(0)
    true = rng.integers(5, size=2000)
    labels = np.where(rng.random(2000) < 0.4, rng.integers(5, size=2000), true)
    sure, doubting = 12 * np.eye(5)[true], 1.5 * np.eye(5)[np.where(rng.random(2000) < 0.2, 0, true)]
    likelihood, _, share = best_fit(sure, labels)
    assert likelihood > best_fit(doubting, labels)[0] + 0.05
    assert share <= 0.45


@pytest.mark.parametrize("noisy_validation", [False, True])
def test_probes_tell_wrong_labels_from_right_ones_and_leave_the_model_alone(noisy_validation):
    task = load_task(DataOptions("digits", image_size=16, label_noise=0.5, noisy_validation=noisy_validation))
    recipe, steering = Recipe(augment="none", cpu=True), Steering(5, policy="dqn", bins=2)
    env = ImageEnv(task, task.changed.astype(float), True, recipe, Budget(100), steering)
    env.restart(1)
    for _ in range(3):
        env.train_on(env.bins.only(slice(None)))
        before = {name: values.clone() for name, values in env.trainer.model.state_dict().items()}
        (right, wrong) = env.features()[:, 0]
    assert right > wrong + 0.1
    assert all(torch.equal(before[name], values) for name, values in env.trainer.model.state_dict().items())


@pytest.mark.parametrize("policy", ["passes", "dqn-kumar", "exp3", "filter:0.5", "wang", "noise-cut", "follow-probes"])
def test_the_policies_of_translation_train(steered, policy):
    log = rundir.read_log(steered(policy))
    assert [record["update"] for record in log] == [2, 4, 6, 8] and all(sum(one["sentences"]) == 32 for one in log)


def test_a_plugin_trains_and_its_run_can_be_replayed(tmp_path, steered):
    (tmp_path / "mine.py").write_text(PLUGIN)
    run = steered(f"{tmp_path / 'mine.py'}:last_bin")
    for trained in (run, steered(f"schedule:{run}", name="again")):
        assert all(record["realised"][-1] == 1 for record in rundir.read_log(trained))


def test_the_agent_resumes_within_a_decision_and_is_inspected(steered, interrupted_at, capsys):
    whole = steered("dqn", "--steps", 12, name="whole")
    with interrupted_at(9, of=12):
        steered("dqn", "--steps", 12, name="cut", status=130)
    cut = steered("dqn", "--steps", 12, name="cut")
    first, second = (torch.load(run / rundir.LAST, weights_only=True)["model"] for run in (whole, cut))
    assert all(torch.equal(first[name], second[name]) for name in first)
    assert [one["reward"] for one in rundir.read_log(whole)] == [one["reward"] for one in rundir.read_log(cut)]
    assert main(["inspect", str(cut)]) == 0 and "wrong labels" in capsys.readouterr().out
    assert json.loads((cut / "inspect.json").read_bytes())["decisions"] == 6
    steered("dqn", "--agent", cut / rundir.AGENT, name="next")


def test_a_policy_computes_its_scores_and_spares_the_wrong_labels(tmp_path, images_command):
    flags = ["--policy", "passes", "--label-noise", 0.4, "--folds", 3, "--repeats", 1, "--steps", 10, "--lr", 0.03]
    assert images_command("train", "--out", tmp_path / "run", *flags)[0] == 0
    bins, (record,) = rundir.read_config(tmp_path / "run")["bins"], rundir.read_log(tmp_path / "run")
    assert bins[0]["noise"] < 0.2 < 0.6 < bins[-1]["noise"] and record["epochs"][0] > 2 > 1 > record["epochs"][-1]


def test_trusted_pictures_reward_or_train_but_never_both(task, checked):
    trusted = load_trusted(checked, task)
    rewarding, training = (set(part.split.names) for part in (trusted.rewarding, trusted.training))
    assert not rewarding & training and not training & set(task.valid.names)
    assert not (rewarding | training) & set(task.test.names)
    assert set(task.train.names[trusted.superseded]) == {
        f"{p.parent.name}/{p.name}" for p in checked.glob("*/*")
    } & set(task.train.names)
    env = ImageEnv(task, np.linspace(0, 1, len(task.train)), True, RECIPE, trusted=trusted)
    pixels, labels = env.ranked.batch(np.arange(env.bins.edges[-1]))
    assert np.array_equal(pixels.mean(axis=(1, 2)).argmax(axis=1), labels)
    assert env.ranked.names[0] == "trusted" and env.bins.sizes[0] == len(training) and env.bins.grades.utility[0] == 0


def test_fine_tuning_ends_on_the_trusted_pictures(steered, checked):
    run = steered("finetune:0.25", "--trusted", checked)
    assert rundir.read_config(run)["bins"][-1]["name"] == "trusted"
    assert [record["realised"][-1] for record in rundir.read_log(run)] == [0, 0, 0, 1]


def test_trusted_pictures_of_an_unknown_class_are_refused(task, checked):
    (checked / "cat").rename(checked / "cats")
    with pytest.raises(InputError, match="the class 'cats'"):
        load_trusted(checked, task)
