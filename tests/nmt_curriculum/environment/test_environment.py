import runpy
import sys
from pathlib import Path

import gymnasium
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env
from stable_baselines3 import DQN

from data_prep.errors import InputError


@pytest.fixture
def make(tiny_data, tiny_setup):
    return lambda name="NMTCurriculum-v0", **flags: gymnasium.make(
        f"nmt_curriculum:{name}", data=tiny_data, **{**tiny_setup, **flags}
    )


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("name", ["NMTCurriculum-v0", "NMTCurriculumBox-v0"])
def test_gymnasiums_checker_passes(make, name):
    check_env(make(name).unwrapped)


def test_rewards_add_up_to_the_episodes_gain(make):
    env = make()
    _, start = env.reset(seed=1)
    steps = [env.step(0) for _ in range(4)]
    assert [step[2:4] for step in steps] == [(False, False)] * 3 + [(True, False)]
    gain = steps[-1][4]["valid_log_likelihood"] - start["valid_log_likelihood"]
    assert sum(step[1] for step in steps) == pytest.approx(gain)
    assert gain > 0.3


@pytest.mark.parametrize(
    ("name", "action", "used"),
    [
        ("NMTCurriculum-v0", 1, [0, 1]),
        ("NMTCurriculum-v0", 10, [5]),
        ("NMTCurriculumBox-v0", [-1, 1, -1, -1, 0, -1], [1, 4]),
    ],
)
def test_an_action_trains_on_its_bins_alone(make, name, action, used):
    env = make(name)
    env.reset(seed=1)
    assert np.flatnonzero(env.step(action)[4]["epochs"]).tolist() == used


def test_observing_does_not_change_training(make):
    watched, unwatched = make().unwrapped, make().unwrapped
    for env in (watched, unwatched):
        env.restart(1)
        for _ in range(2):
            if env is watched:
                env.features(), env.prototypes()
            env.train_on(env.bins.only(0))
    assert watched.signals.valid_nll() == unwatched.signals.valid_nll()


def test_stable_baselines3_trains_on_it(make):
    model = DQN("MlpPolicy", make(), learning_starts=4, buffer_size=100, batch_size=4, train_freq=1, seed=1)
    before = [parameter.clone() for parameter in model.q_net.parameters()]
    model.learn(12)
    assert [episode["l"] for episode in model.ep_info_buffer] == [4, 4, 4]
    assert not any(old.equal(new) for old, new in zip(before, model.q_net.parameters(), strict=True))


def test_a_misspelt_option_is_named(make):
    with pytest.raises(InputError, match="max_updates"):
        make(max_updates=3)


def test_the_example_loop_learns(tiny_data, monkeypatch, capsys):
    monkeypatch.setattr(sys, "argv", ["own_loop.py", str(tiny_data)])
    runpy.run_path(str(Path(__file__).parents[3] / "examples" / "own_loop.py"), run_name="__main__")
    losses = [float(line.split()[-1]) for line in capsys.readouterr().out.splitlines()]
    assert losses[-1] < losses[0] - 1
