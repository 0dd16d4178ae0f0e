import csv
import logging

import numpy as np
import pytest
from scipy.stats import spearmanr

from data_prep.runtime.jobs import JobOptions
from nmt_curriculum.images.measures.difficulty import learned_iteration
from nmt_curriculum.images.options import DataOptions, Recipe, ScoreOptions
from nmt_curriculum.images.reports.scores import spearman
from nmt_curriculum.images.scoring import read_scores, score_images
from nmt_curriculum.images.task import load_task

QUICK = ("--folds", 2, "--repeats", 1, "--score-epochs", 2)


def test_learned_iteration_counts_from_the_last_mistake_and_breaks_ties_by_loss():
    correct = np.array([[1, 1, 1], [1, 0, 1], [0, 1, 1], [1, 1, 0], [0, 0, 0]], bool).T
    scores = learned_iteration(correct, np.tile([0.1, 0.1, 50.0, 1.0, 2.0], (3, 1)))
    assert np.floor(scores).tolist() == [1, 3, 2, 4, 4] and scores[3] < scores[4]


def test_spearman_matches_scipy_with_ties():
    values = np.random.default_rng(0).integers(0, 5, (3, 50)).astype(float)
    assert spearman(dict(zip("abc", values, strict=True))) == pytest.approx(spearmanr(values.T).statistic)


def test_every_score_finds_the_wrong_labels_and_reads_back(tmp_path, folder):
    task = load_task(DataOptions(str(folder), image_size=8, label_noise=0.25))
    options = ScoreOptions(folds=3, repeats=1, score_epochs=6)
    columns = score_images(task, tmp_path / "out", Recipe(batch_size=16), options, jobs=JobOptions(1))
    assert set(columns) == {"cscore_loss", "cscore_error", "loss", "learned_iteration", "wrong_label"}
    for name, scores in columns.items():
        assert np.median(scores[task.changed]) > np.quantile(scores[~task.changed], 0.85), name
        assert np.array_equal(read_scores(task, ScoreOptions(tmp_path / "out", name)), scores)
    assert np.array_equal(read_scores(task, ScoreOptions(tmp_path / "out")), columns["cscore_loss"])
    page = (tmp_path / "out/report.html").read_text(encoding="utf-8")
    assert "The implicit curriculum" in page and "tiny:adam" in page and page.count("data:image/png") > 3 * 12


def test_a_cscore_comes_only_from_models_that_never_saw_the_image(tmp_path):
    rng = np.random.default_rng(0)
    np.savez(tmp_path / "noise.npz", x=rng.integers(0, 256, (80, 8, 8, 3)), y=np.arange(80) % 4)
    task = load_task(DataOptions(str(tmp_path / "noise.npz"), image_size=8))
    recipe, options = Recipe(batch_size=64, augment="none"), ScoreOptions(folds=2, repeats=1, score_epochs=30)
    columns = score_images(task, tmp_path / "out", recipe, options, jobs=JobOptions(1))
    assert (columns["learned_iteration"] < 31).mean() > 0.9  # memorised when seen
    assert columns["cscore_error"].mean() > 0.55  # chance is 0.75


def test_scores_of_other_labels_are_refused_and_finished_ones_are_kept(tmp_path, images_command, caplog):
    caplog.set_level(logging.INFO)
    (tmp_path / "mine.txt").write_text("\n".join(map(str, range(60))))
    flags = ["--out", tmp_path / "out", *QUICK, "--methods", "cscore", "--scores", tmp_path / "mine.txt"]
    status, output = images_command("score", *flags, "--higher-is", "easier")
    assert status == 0 and "given" in output
    written = (tmp_path / "out/scores.csv").stat().st_mtime_ns
    assert images_command("score", *flags, "--higher-is", "easier")[0] == 0 and "is finished" in caplog.text
    assert (tmp_path / "out/scores.csv").stat().st_mtime_ns == written
    status, output = images_command(
        "train", "--out", tmp_path / "run", "--scores", tmp_path / "out", "--label-noise", 0.5
    )
    assert status == 2 and "label_noise was 0.0 and is now 0.5" in output


def test_class_names_stay_text_in_the_page_and_the_table(tmp_path, images_command, write_files, class_files):
    data = write_files({path.replace("ant", "=a&b,c"): content for path, content in class_files.items()}, "odd")
    assert images_command("score", "--out", tmp_path / "out", *QUICK, "--methods", "cscore", data=data)[0] == 0
    assert "=a&amp;b,c" in (tmp_path / "out/report.html").read_text(encoding="utf-8")
    rows = list(csv.reader((tmp_path / "out/scores.csv").read_text().splitlines()))
    assert rows[1][0].startswith("./=a&b,c/")
    assert len(read_scores(load_task(DataOptions(str(data), image_size=8)), ScoreOptions(tmp_path / "out"))) == 48
