import json
import logging

import numpy as np
import pytest
from scipy.stats import ttest_ind

from nmt_curriculum.images import sweep
from nmt_curriculum.images.options import Curriculum
from nmt_curriculum.images.reports.verdict import Run, Try, Verdict, measure_gain

SMALL = ("--steps", 3, "--finalists", 1, "--final-seeds", 2)


def made_try(order, valid, test, seeds=3):
    runs = {seed: Run(valid, np.arange(2000) < 20 * test + seed) for seed in range(seeds)}
    return Try(Curriculum(order), 0.1, 1, runs)


def verdict(*tries):
    return Verdict(tries, {entry.curriculum.order: entry for entry in tries}, 352)


@pytest.mark.parametrize(
    ("test", "seeds", "answer"),
    [(60, 3, "Yes"), (50, 3, "No clear gain"), (40, 3, "No, standard"), (60, 1, "One seed cannot tell")],
)
def test_the_answer_follows_the_interval(test, seeds, answer):
    assert verdict(made_try("curriculum", 70, test, seeds), made_try("standard", 50, 50)).sentence.startswith(answer)


def test_validation_picks_the_order_even_where_test_would_pick_another():
    found = verdict(made_try("curriculum", 60, 90), made_try("random", 61, 50), made_try("standard", 50, 50))
    assert found.best.curriculum.order == "random" and found.sentence.startswith("No clear gain")


def test_the_interval_is_welchs_where_only_seeds_differ():
    rng = np.random.default_rng(0)
    ours, theirs = (
        rng.random((3, 50000)) < np.array(rates)[:, None] for rates in ([0.6, 0.7, 0.65], [0.5, 0.52, 0.55])
    )
    low, high = ttest_ind(100 * ours.mean(axis=1), 100 * theirs.mean(axis=1), equal_var=False).confidence_interval()
    gain = measure_gain(ours, theirs)
    assert (gain.points - gain.margin, gain.points + gain.margin) == pytest.approx((low, high), abs=0.05)


def test_one_test_image_is_no_gain_even_if_all_seeds_agree():
    gain = measure_gain(np.tile(np.arange(100) < 91, (3, 1)), np.tile(np.arange(100) < 90, (3, 1)))
    assert gain.points == pytest.approx(1) and gain.margin > 1


def test_a_sweep_finds_the_gain_from_leaving_out_wrong_labels(tmp_path, images_command):
    # Each class keeps 6 of its 20 labels and gives 14 to the next, so standard training learns the wrong classes.
    wrong = np.arange(60) % 20 >= 6
    np.savetxt(tmp_path / "labels", (np.arange(60) // 20 + wrong) % 3, "%d")
    np.savetxt(tmp_path / "scores", wrong, "%d")
    files = ["--labels", tmp_path / "labels", "--scores", tmp_path / "scores", "--higher-is", "harder"]
    grid = ["--pacings", "step", "-a", 1.6, "-b", 0.2, 0.9, "--finalists", 1, "--steps", 20]
    status, output = images_command("sweep", "--out", tmp_path / "out", *files, *grid)
    assert status == 0 and "Yes, a curriculum helps" in output
    summary = json.loads((tmp_path / "out/summary.json").read_text(encoding="utf-8"))
    assert summary["winners"]["curriculum"]["pacing_b"] == 0.2
    assert [len(entry["runs"]) for entry in summary["winners"].values()] == [3, 3, 3, 3]
    page = (tmp_path / "out/report.html").read_text(encoding="utf-8")
    assert "Yes, a curriculum helps" in page and "b: the starting fraction" in page


def test_a_sweep_resumes_grows_and_is_the_same_in_parallel(tmp_path, images_command, monkeypatch, caplog):
    caplog.set_level(logging.INFO)
    flags = [*SMALL, "--orders", "random"]
    images_command("sweep", "--out", tmp_path / "grown", *flags, "--sample", 1)
    first = {path: path.stat().st_mtime_ns for path in tmp_path.glob("grown/jobs/*.json")}
    images_command("sweep", "--out", tmp_path / "grown", *flags, "--sample", 2)
    assert len(first) == 4 and all(path.stat().st_mtime_ns == time for path, time in first.items())
    images_command("sweep", "--out", tmp_path / "parallel", *flags, "--sample", 2, "--workers", 2)
    assert (tmp_path / "grown/summary.json").read_bytes() == (tmp_path / "parallel/summary.json").read_bytes()
    monkeypatch.delattr(sweep, "Trainer")
    assert images_command("sweep", "--out", tmp_path / "grown", *flags, "--sample", 2)[0] == 0
    assert "is finished" in caplog.text
    status, output = images_command("sweep", "--out", tmp_path / "grown", *flags, "--steps", 4)
    assert status == 2 and "steps was 3 and is now 4" in output


def test_a_failed_try_is_recorded_and_the_sweep_goes_on(tmp_path, images_command):
    flags = [*SMALL, "--orders", "random", "--sample", 2]
    status, output = images_command("sweep", "--out", tmp_path / "some", *flags, "--standard-lrs", 1e30, 0.1)
    assert status == 0 and "1 of 4 tries failed" in output
    status, output = images_command("sweep", "--out", tmp_path / "all", *flags, "--standard-lrs", 1e30)
    assert status == 2 and "Too many runs failed" in output
