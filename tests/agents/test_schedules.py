from types import SimpleNamespace

import numpy as np
import pytest

from agents.policy import Bins
from data_prep.errors import InputError
from nmt_curriculum.policies import Context, make_policy

BINS = Bins(np.array([0, 100, 200, 600, 1000]), 1000, np.array([0.01, 0.3, 0.6, 0.99]))


def shares(spec, progress=0.0, bins=BINS, **context):
    choice = make_policy(spec, Context(bins, **context)).choose(SimpleNamespace(progress=progress))
    return pytest.approx(choice.mixture.shares(bins.edges).tolist(), abs=2e-3)


@pytest.mark.parametrize(
    ("spec", "progress", "expected"),
    [
        ("uniform", 0, [0.1, 0.1, 0.4, 0.4]),
        ("uniform-bins", 0, [0.25] * 4),
        ("bookends", 0, [0.5, 0, 0, 0.5]),
        ("filter:0.4", 0, [0.25, 0.25, 0.5, 0]),
        ("fixed:8,0,2,0", 0, [0.8, 0, 0.2, 0]),
        ("noise-cut", 0, [0.5, 0.5, 0, 0]),
        ("wang", 0, [0.1, 0.1, 0.4, 0.4]),
        ("wang:0.25,0.8", 0.4, [0.2, 0.2, 0.6, 0]),
        ("wang", 0.9, [0.5, 0.5, 0, 0]),
        ("wang-bins:0.25,0.8", 0.4, [1 / 6, 1 / 6, 4 / 6, 0]),
        ("pacing:linear,0.8,0.2", 0.4, [1 / 6, 1 / 6, 4 / 6, 0]),
        ("competence:1,0.001", 0.04, [0.5, 0.5, 0, 0]),
        ("finetune:0.1", 0.89, [1 / 6, 1 / 6, 4 / 6, 0]),
        ("finetune:0.1", 0.9, [0, 0, 0, 1]),
        ("fixed-epsilon", 0.9, [1, 0, 0, 0]),
    ],
)
def test_mixtures(spec, progress, expected):
    assert shares(spec, progress) == expected


def test_a_filter_keeps_whole_corpora():
    bins = Bins(np.array([0, 400, 800, 1000]), 800, np.full(3, np.nan))
    assert shares("filter:0.25", bins=bins) == [0.5, 0, 0.5]


@pytest.mark.parametrize(
    ("spec", "message"),
    [
        ("unifrom", "not one of: dqn"),
        ("filter", "filter:FRACTION"),
        ("filter:33", "at most 1"),
        ("filter:nan", "at most 1"),
        ("fixed:1,2", "expected 4 weights"),
        ("fixed:0,0,0,0", "not all zero"),
        ("pacing:anti-curr", "choose from log"),
        ("dqn-kumar:bookend", "bookends"),
    ],
)
def test_bad_policies_are_named(spec, message):
    with pytest.raises(InputError, match=message):
        make_policy(spec, Context(BINS))


def test_our_schedule_file_as_windows_saves_it(tmp_path):
    text = "stages:\n- {length: 3, weights: [1, 1, 0, 0]}\n- {length: 1e0, weights: [1, 0, 0, 0]}\n"
    (tmp_path / "s.yml").write_text(text, encoding="utf-8-sig", newline="\r\n")
    assert shares(f"schedule:{tmp_path / 's.yml'}", 0.74) == [0.5, 0.5, 0, 0]
    assert shares(f"schedule:{tmp_path / 's.yml'}", 0.75) == [1, 0, 0, 0]


def test_an_opustrainer_schedule_keeps_its_stage_lengths(tmp_path, caplog):
    (tmp_path / "s.yml").write_text(
        "datasets: {bin0: a.tsv, bin1: b.tsv}\nstages: [broad, narrow]\nseed: 1\n"
        "broad: [bin0 0.5, [bin1 0.5], until bin1 2]\n"
        "narrow: {mix: [bin0 1.0, until bin0 inf], modifiers: [{UpperCase: 0.05}, {Prefix: 0.1}]}\n"
    )
    assert shares(f"schedule:{tmp_path / 's.yml'}", 0.39, planned_pairs=1000) == [0.5, 0.5, 0, 0]
    assert shares(f"schedule:{tmp_path / 's.yml'}", 0.41, planned_pairs=1000) == [1, 0, 0, 0]
    assert "not applied: Prefix" in caplog.text


@pytest.mark.parametrize("text", ["", "stages: 3", "stages: []", "[", "!!python/object/apply:os.getcwd []"])
def test_bad_schedule_files_are_refused(tmp_path, text):
    (tmp_path / "s.yml").write_text(text)
    with pytest.raises(InputError, match=r"s\.yml"):
        make_policy(f"schedule:{tmp_path / 's.yml'}", Context(BINS))
