"""--max-minutes, on a clock that only updates and translations move."""

import signal
from types import SimpleNamespace

import pytest

from nmt_curriculum.cli.main import main
from nmt_curriculum.learners.native.learner import NativeLearner
from nmt_curriculum.options import Setup, TrainOptions
from nmt_curriculum.runs import rundir
from nmt_curriculum.training import timing, train


@pytest.fixture
def clock(monkeypatch, on_update):
    clock, translate = SimpleNamespace(now=0.0, update=lambda: 1.0), NativeLearner.translate

    def tick(_):
        clock.now += clock.update()

    def slowly(learner, sources, search, *rest):
        clock.now += 0.25 * len(sources)
        return translate(learner, sources, type(search)(beam=1, max_len_b=2), *rest)

    on_update(tick)
    monkeypatch.setattr(NativeLearner, "translate", slowly)
    monkeypatch.setattr(timing, "monotonic", lambda: clock.now)
    return clock


@pytest.fixture
def timed(tiny_data, tiny_setup, tmp_path):
    flags = {**tiny_setup, "max_update": None}
    return lambda **more: train(TrainOptions(tiny_data, tmp_path, "wang", setup=Setup.of(**{**flags, **more})))


@pytest.mark.parametrize("later", [0.6, 2.5])
def test_a_run_ends_on_time_and_annealed_although_its_speed_changes(clock, timed, tmp_path, later):
    clock.update = lambda: 1.0 if clock.now < 40 else later
    summary, log = timed(max_minutes=1.5), rundir.read_log(tmp_path)
    assert clock.now == summary["wall_seconds"] == pytest.approx(90, rel=0.05)
    assert summary["ended_by"] == log[-1]["ended_by"] == "max_minutes"
    assert log[-1]["lr"] == 0 < log[-2]["lr"]
    assert rundir.read_config(tmp_path)["planned_updates"] == summary["updates"]


def test_resuming_counts_the_time_used(clock, timed, tmp_path):
    clock.update = lambda: (clock.now == 30 and signal.raise_signal(signal.SIGINT)) or 1.0
    with pytest.raises(KeyboardInterrupt):
        timed(max_minutes=1.2)
    clock.now += 1000
    first = timed()
    assert clock.now - 1000 == pytest.approx(72, rel=0.05)
    assert timed(max_minutes=1.2) == first
    assert timed(max_minutes=1.8)["updates"] > first["updates"]
    assert clock.now - 1000 == pytest.approx(108, rel=0.05)


def test_a_limit_on_updates_that_comes_first_ends_the_run(clock, timed):
    summary = timed(max_minutes=10, max_update=7)
    assert (summary["updates"], summary["ended_by"]) == (7, "max_update")


def test_teaching_refuses_a_time_limit(tiny_data, tiny_flags, tmp_path, capsys):
    assert main(["teach", str(tiny_data), "--out", str(tmp_path / "agent.pt"), *tiny_flags, "--max-minutes=1"]) == 2
    assert "--max-minutes" in capsys.readouterr().err
