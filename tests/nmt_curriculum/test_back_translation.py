import signal
import sys

import numpy as np
import pytest
import torch

from agents.baselines.schedules import Stages
from agents.mixture import Mixture
from data_prep.formats.lines import read_lines
from data_prep.vocabulary.dictionary import EOS
from nmt_curriculum.backtranslation.pairs import REVERSE_TAG, SYNTHETIC_TAG, tagged
from nmt_curriculum.batches import Sentences
from nmt_curriculum.cli.main import main
from nmt_curriculum.environment.decisions import begin_decision
from nmt_curriculum.environment.env import CurriculumEnv
from nmt_curriculum.learners.files.checkpoint import load_checkpoint
from nmt_curriculum.runs import rundir


@pytest.fixture
def env(tiny_data, tiny_setup):
    env = CurriculumEnv(tiny_data, back_translate=True, augment="none", **tiny_setup)
    env.restart(1)
    return env


def trained_on(env, mixture):
    """The sources and targets of one decision."""
    seen, update = [], env.learner.update
    env.learner.update = lambda batches: seen.extend(batches) or update(batches)
    env.train_on(mixture)
    env.learner.update = update
    assert all(max(len(batch.source.tokens), len(batch.target.tokens)) <= 256 for batch in seen)
    return [pair for batch in seen for pair in zip(batch.source.split(), batch.target.split(), strict=True)]


def test_the_reverse_direction_is_learned_first_and_then_translates(env):
    halves = Mixture.over([0, env.pairs.first], [100, env.bins.edges[-1]], [1, 1])
    best = env.pairs.gather(np.arange(100))
    real = {(tuple(s), tuple(t)) for s, t in zip(best.source.split(), best.target.split(), strict=True)}
    early = trained_on(env, halves)
    turned = [(tuple(t), (*s[:-2], EOS)) for s, t in early if s[-2] == REVERSE_TAG]
    assert set(turned) <= real and 0.3 < len(turned) / len(early) < 0.7
    assert env.tally.sentences[-2:] == [0, 0]

    weights = env.learner.weights()
    synthetic = [(s, t) for s, t in trained_on(env, halves) if s[-2] == SYNTHETIC_TAG]
    assert len(synthetic) == sum(env.tally.sentences[-2:]) > 10
    env.learner.load_weights(weights)
    found = env.learner.translate(tagged(Sentences.of([t for _, t in synthetic]), REVERSE_TAG), env.pairs._search)
    assert [s[:-2].tolist() for s, _ in synthetic] == [best.tokens[:-1].tolist() for best, *_ in found]


def test_text_that_the_policy_does_not_want_costs_nothing(env, monkeypatch):
    monkeypatch.setattr(env.learner, "translate", None)
    for _ in range(3):
        assert not any(REVERSE_TAG in source for source, _ in trained_on(env, env.bins.only(0)))


@pytest.mark.parametrize(("updates", "given"), [(0, 0.6), (60, 0.6), (99, 0.1)])
@pytest.mark.parametrize("by_utility", [True, False])
def test_synthetic_pairs_crowd_out_real_ones_only_by_fixed_weights(env, updates, given, by_utility):
    policy = Stages([Mixture.over([0, env.pairs.first], [100, env.bins.edges[-1]], [1, 9])])
    policy.by_utility, env.budget, env.tally.updates, env.pairs.round = by_utility, 100, updates, 1
    record, _ = begin_decision(env, policy, 0)
    assert sum(record["requested"][-2:]) == pytest.approx(given if by_utility else 0.9)


def test_a_stopped_run_resumes_exactly_and_shows_its_pairs(train_command, tiny_text, tmp_path, monkeypatch):
    flags, update = ["--back-translate", "--back-translate-topk=3", "--policy=uniform-bins"], CurriculumEnv.update

    def stopping(env):
        update(env)
        if env.tally.updates == 12:
            signal.raise_signal(signal.SIGINT)

    assert main(train_command(tmp_path / "unbroken", *flags)) == 0
    with monkeypatch.context() as patch:
        patch.setattr(CurriculumEnv, "update", stopping)
        assert main(train_command(tmp_path / "stopped", *flags)) == 130
    assert main(train_command(tmp_path / "stopped", *flags)) == 0
    one, other = (load_checkpoint(tmp_path / name / rundir.LAST)["weights"] for name in ("unbroken", "stopped"))
    torch.testing.assert_close(one, other, atol=0, rtol=0)

    run = tmp_path / "stopped"
    assert main(["inspect", str(run)]) == 0
    assert "back-translated" in (run / "inspect.html").read_text("utf-8")
    assert main(["export", str(run), "--to=opustrainer", "--pairs=5000", f"--out={tmp_path / 'schedule'}"]) == 0
    for name in ("pairs.tsv", "pairs.jsonl", "pairs.tmx", "pairs"):
        assert main(["export", str(run), "--to=text", f"--out={tmp_path / name}"]) == 0
    sources, targets = zip(*(line.split("\t") for line in read_lines(tmp_path / "pairs.tsv")), strict=True)
    assert all(sources) and list(read_lines(tmp_path / "pairs.en")) == list(targets)
    assert set(targets) <= set(read_lines(next(tiny_text.glob("train.en*"))))


def test_the_agent_decides_on_the_synthetic_bins(train_command, tmp_path):
    assert main(train_command(tmp_path, "--back-translate")) == 0
    assert [one["name"] for one in rundir.read_config(tmp_path)["bins"][-2:]] == ["synthetic0", "synthetic1"]
    assert all(len(record["requested"]) == 8 for record in rundir.read_log(tmp_path))
    assert all(sum(record["requested"][-2:]) < 0.601 for record in rundir.read_log(tmp_path))


@pytest.mark.skipif(sys.platform != "linux", reason="binds Gloo to Linux's loopback interface")
def test_two_ranks_make_the_sources_of_one(train_command, tmp_path, monkeypatch):
    monkeypatch.setenv("GLOO_SOCKET_IFNAME", "lo")
    flags = ["--back-translate", "--policy=uniform-bins", "--max-update=8", "--decision-interval=2", "--lr=1e-9"]
    sources = []
    for name, flag in (("one", "--update-freq=2"), ("two", "--distributed-world-size=2")):
        assert main(train_command(tmp_path / name, *flags, flag)) == 0
        sources.append(load_checkpoint(tmp_path / name / rundir.LAST)["environment"]["back_translation"])
    assert sources[0]["rounds"].count_nonzero() > 10
    assert sources[0]["tokens"].tolist() == sources[1]["tokens"].tolist()
