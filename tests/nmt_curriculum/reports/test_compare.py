import json
import shutil
import statistics

import pytest

from nmt_curriculum.cli.main import main
from nmt_curriculum.reports.comparison.measures import paired_bootstrap, time_to
from nmt_curriculum.reports.comparison.study import run_directory
from nmt_curriculum.reports.comparison.views import verdict
from nmt_curriculum.runs import rundir

POLICIES = ["uniform", "filter:0.3"]


@pytest.fixture(scope="module")
def compare(tiny_data, tiny_flags):
    def call(out, *flags, policies=POLICIES, seeds="12"):
        chosen = ["--policies", *policies, "--seeds", *seeds, "--workers", "1", *flags]
        return main(["compare", str(tiny_data), "--out", str(out), *tiny_flags, *chosen])

    return call


@pytest.fixture(scope="module")
def original(compare, tmp_path_factory):
    out = tmp_path_factory.mktemp("comparison")
    assert compare(out) == 0
    return out


@pytest.fixture
def out(original, tmp_path):
    return shutil.copytree(original, tmp_path / "out")


def report(out):
    return json.loads((out / "comparison.json").read_bytes())


def run_files(out):
    return {path: path.stat().st_mtime_ns for path in (out / "runs").rglob("*") if path.name != ".lock"}


def test_figures_are_those_of_the_runs(original, in_browser):
    for policy in report(original)["policies"]:
        summaries = [rundir.read_summary(run_directory(original, policy["policy"], seed)) for seed in (1, 2)]
        nlls = [summary["valid_nll"] for summary in summaries]
        assert nlls[0] != nlls[1] and policy["updates"] == {"mean": 20, "std": 0, "count": 2}
        assert policy["valid_nll"] == pytest.approx({"mean": sum(nlls) / 2, "std": statistics.stdev(nlls), "count": 2})
    baseline, filtered = report(original)["policies"]
    assert filtered["gain"]["mean"] == pytest.approx(filtered["test_bleu"]["mean"] - baseline["test_bleu"]["mean"])
    assert all(run["to_baseline"]["update"] == run["best_update"] for run in baseline["runs"])
    seen = in_browser(original / "comparison.html")
    assert f"{statistics.mean(nlls):.3f} ± {statistics.stdev(nlls):.3f}" in seen["cells"]
    assert {"Learning by update", "Learning by training time"} <= set(seen["charts"])


def test_finished_runs_are_kept_while_policies_are_added(compare, out, capsys):
    before = run_files(out)
    assert compare(out) == 0 and run_files(out) == before
    assert compare(out, policies=[*POLICIES, "filter:1"], seeds="1") == 0
    assert before.items() - run_files(out).items() == set()
    row = next(line for line in capsys.readouterr().out.splitlines() if line.startswith("filter:1 "))
    assert "no difference" in row


def test_a_deleted_run_is_trained_again_to_the_same_result(compare, out):
    run = run_directory(out, "filter:0.3", 2)
    before = rundir.read_summary(run)
    shutil.rmtree(run)
    assert compare(out) == 0
    untimed = {"seconds": 0, "wall_seconds": 0}
    assert rundir.read_summary(run) | untimed == before | untimed


def test_another_budget_is_refused(compare, out, capsys):
    before = run_files(out)
    assert compare(out, "--max-update", "30") == 2
    assert "--max-update was 20 and is now 30" in capsys.readouterr().err and run_files(out) == before


def test_a_run_that_was_extended_by_hand_is_pointed_out(compare, out, tiny_data, tiny_flags, capsys):
    flags = ["--save-dir", str(run_directory(out, "uniform", 2)), "--policy", "uniform", "--seed", "2"]
    assert main(["train", str(tiny_data), *flags, *tiny_flags, "--max-update", "21"]) == 0
    assert compare(out) == 0
    assert "max_update was 20 and is now 21" in capsys.readouterr().out


def test_a_failing_baseline_leaves_the_others_reported(compare, out, capsys):
    assert compare(out, policies=["fixed:1,2", *POLICIES], seeds="1") == 2
    assert "fixed:1,2-seed1 failed" in capsys.readouterr().out
    assert [policy["policy"] for policy in report(out)["policies"]] == POLICIES


def test_a_mistake_does_not_block_the_corrected_command(compare, tmp_path, capsys):
    assert compare(tmp_path, policies=["unifrom"]) == compare(tmp_path, seeds="11") == 2
    assert compare(tmp_path, "--optimizer", "adma") == 2
    errors = capsys.readouterr().err
    assert all(part in errors for part in ("unifrom is not one of", "each once", "adma"))
    assert compare(tmp_path, policies=["uniform"], seeds="1") == 0


def test_the_bootstrap_tells_a_real_gain_from_chance_and_from_none():
    references = [f"the {index} dogs run across the green field" for index in range(40)]
    poor = [line.replace("across", "over") for line in references]
    half, other_half = references[:20] + poor[20:], poor[:19] + references[19:]
    real, chance, same = paired_bootstrap(half, [references, other_half, half], references, "en")
    assert real["gain"] > 20 and real["p_value"] < 0.01
    assert chance["gain"] > 0 and chance["p_value"] > 0.2
    assert (same["gain"], same["p_value"]) == (0, None)
    assert verdict([real, chance]) == f"{chance['p_value']:.3f}"
    assert verdict([real, {**real, "gain": -1}]) == verdict([real, same]) == "seeds disagree"


def test_time_to_quality_is_the_first_validation_that_reaches_it():
    curve = {"update": [10, 20, 30, 40], "seconds": [1, 2, 3, 4], "valid_nll": [5, 3, 4, 2]}
    assert time_to(curve, 3) == {"update": 20, "seconds": 2}
    assert time_to(curve, 1.9) is None
