import numpy as np
import pytest
import yaml

from nmt_curriculum.cli.main import main
from nmt_curriculum.environment.env import CurriculumEnv
from nmt_curriculum.runs import rundir
from nmt_curriculum.runs.history import History

RANKS = np.arange(40)


@pytest.fixture(scope="module")
def changed(tiny_text, tiny_setup, tmp_path_factory):
    """The text that a run would train on in place of the best pairs, and those pairs."""
    data = tmp_path_factory.mktemp("spelling") / "data"  # with enough subwords to spell any character
    prefixes = [f"--trainpref={tiny_text / 'trusted'}", f"--validpref={tiny_text / 'valid'}", "--scorer=length"]
    assert main(["prepare", "-s", "de", "-t", "en", *prefixes, "--vocab-size=1000", f"--destdir={data}"]) == 0

    def draw(augment, seed=1):
        env = CurriculumEnv(data, augment=augment, **tiny_setup | {"max_target_positions": 256})
        env.restart(seed)
        batch, ranks = env.augmenter.take(env.augmenter.vary(RANKS))
        assert sorted(ranks) == list(RANKS)
        decode, sides = env.corpus.codec.decode, zip(batch.source.split(), batch.target.split(), strict=True)
        return [(decode(s, "source"), decode(t, "target")) for s, t in sides], env.pairs.order.text(RANKS)

    return draw


def test_casing_and_end_punctuation_change_both_sides(changed):
    pairs, plain = changed("title:1,end-punctuation:1")
    assert sorted(pairs) == sorted((s[:-1].title(), t[:-1].title()) for s, t in plain)


def test_typos_spare_the_target_and_follow_the_seed(changed):
    pairs, plain = changed("typos:1")
    assert sorted(t for _, t in pairs) == sorted(t for _, t in plain)
    assert 10 < len(set(pairs) - set(plain)) < 40
    assert pairs == changed("typos:1")[0] != changed("typos:1", seed=2)[0]


def test_merged_sentences_stay_aligned(changed):
    pairs, plain = changed("merge:0.5")
    assert len(pairs) < 35
    assert all(sum(t in target for s, t in plain if s in source) >= source.count(".") for source, target in pairs)


def test_copied_spans_are_the_same_on_both_sides(changed):
    for pair in changed("copy:1")[0]:
        source, target = (sorted(filter(str.isdigit, side)) for side in pair)
        assert source == target != []


def test_a_schedules_modifiers_are_applied_and_exported(train_command, tmp_path, monkeypatch):
    stages = [{"length": 1, "weights": {2: 1, 1: 3}}, {"length": 1, "weights": {"trusted": 1}}]
    stages[1]["modifiers"] = [{"UpperCase": 1.0}]
    (tmp_path / "schedule.yml").write_text(yaml.safe_dump({"stages": stages, "modifiers": []}))
    capitals, start = [], CurriculumEnv.restart

    def watched(env, seed):
        start(env, seed)
        update, decode = env.learner.update, env.corpus.codec.decode
        env.learner.update = lambda batches: (
            capitals.append(np.mean([decode(ids, "target").isupper() for ids in batches[0].target.split()]))
            or update(batches)
        )

    monkeypatch.setattr(CurriculumEnv, "restart", watched)
    assert main(train_command(tmp_path / "run", "--policy", f"schedule:{tmp_path / 'schedule.yml'}")) == 0
    assert max(capitals[:10]) == 0 and np.mean(capitals[12:]) > 0.5
    assert rundir.read_log(tmp_path / "run")[0]["requested"] == pytest.approx([0, 0.75, 0.25, 0, 0, 0])

    assert main(["export", str(tmp_path / "run"), "--to=opustrainer", "--pairs=9000", f"--out={tmp_path / 'out'}"]) == 0
    config = yaml.safe_load((tmp_path / "out" / "curriculum.yml").read_text())
    assert [config[name]["modifiers"] for name in config["stages"]] == [[], [{"UpperCase": 1.0}]]


def test_graded_weights_survive_replay_and_export(train_command, tmp_path):
    def shares(run, edges):
        return np.mean([mixture.shares(edges) for mixture in History(run).mixtures], axis=0)

    budget = ["--max-update", 20, "--max-tokens", 2048]
    assert main(train_command(tmp_path / "run", "--policy", "passes", *budget)) == 0
    assert main(["export", str(tmp_path / "run"), "--to=opustrainer", "--pairs=9000", f"--out={tmp_path / 'out'}"]) == 0
    first = History(tmp_path / "run").mixtures[0]
    edges = np.union1d(first.starts, first.stops)
    assert len(edges) > 14
    for number, (source, error) in enumerate([("run", 1e-9), ("out/curriculum.yml", 0.015)]):
        again = tmp_path / f"again{number}"
        assert main(train_command(again, "--policy", f"schedule:{tmp_path / source}", "--max-update", 2)) == 0
        assert shares(again, edges).cumsum() == pytest.approx(shares(tmp_path / "run", edges).cumsum(), abs=error)
