import csv

import numpy as np
import pytest
from scipy.special import softmax

from nmt_curriculum.images.measures.features import cross_validate
from nmt_curriculum.images.measures.noise import fit_noise
from nmt_curriculum.images.options import ScoreOptions


def made_logits(count, rng):
    """Logits that are calibrated by construction, and the true classes."""
    logits = 4 * rng.normal(size=(count, 4))
    return logits, (rng.random((count, 1)) > softmax(logits, axis=1).cumsum(axis=1)).sum(axis=1)


@pytest.mark.parametrize("share", [0, 0.3])
def test_the_noise_model_recovers_known_confusions_from_distorted_logits(share):
    rng = np.random.default_rng(0)
    logits, true = made_logits(4000, rng)
    labels = np.where((true == 0) & (rng.random(4000) < share), 1, true)
    distorted = logits / 5 + [1, 0, 0, -2]
    model = fit_noise(distorted, labels)
    expected = np.eye(4)
    expected[0, :2] = 1 - share, share
    assert model.confusions == pytest.approx(expected, abs=0.06)
    wrong = 1 - model.posterior(distorted, labels)[np.arange(4000), labels]
    assert wrong.mean() == pytest.approx((labels != true).mean(), abs=0.02)


def test_a_clean_split_is_not_given_the_noise_of_the_training_labels():
    rng = np.random.default_rng(0)
    logits, true = made_logits(2000, rng)
    labels = np.where(rng.random(2000) < 0.4, rng.integers(4, size=2000), true)
    model = fit_noise(logits[:1500], labels[:1500])
    assert model.for_split(logits[1500:], true[1500:]).confusions.diagonal().min() > 0.95
    assert model.for_split(logits[1500:], labels[1500:]).confusions.diagonal().max() < 0.8


def test_a_classifier_that_knows_nothing_accuses_no_label():
    rng = np.random.default_rng(0)
    logits, labels = rng.normal(size=(500, 4)), rng.integers(4, size=500)
    assert (fit_noise(logits, labels).posterior(logits, labels)[np.arange(500), labels] > 0.5).all()


def test_features_are_judged_without_their_own_labels():
    rng = np.random.default_rng(0)
    labels, noise = np.append(np.arange(199) % 2, 2), rng.normal(size=(220, 400))  # class 2 has a single image

    def accuracy(features):
        return (cross_validate(features, labels, 3, ScoreOptions(), 1)[:200].argmax(axis=1) == labels).mean()

    assert accuracy(noise) < 0.62
    noise[:200, :20] += 3 * labels[:, None]
    assert accuracy(noise) > 0.95


def test_misfiled_pictures_of_any_split_are_listed_as_text(tmp_path, images_command, write_files, class_files):
    files = {name.replace("ant/", "=ant;@x/"): content for name, content in class_files.items()}
    split = {name: "test" if name[-5] in "01" else "train" for name in files}
    moves = {"bee/p25.png": "=ant;@x", "=ant;@x/p03.png": "cat", "cat/p41.png": "bee"}
    placed = {f"{split[name]}/{moves.get(name, name[:-8])}/{name[-7:]}": files[name] for name in files}
    flags = [
        "--out",
        tmp_path / "out",
        "--methods",
        "cscore",
        "--repeats",
        1,
        "--score-epochs",
        20,
        "--augment",
        "none",
    ]
    assert images_command("score", *flags, data=write_files(placed, "misfiled"))[0] == 0
    text = (tmp_path / "out/wrong_labels.csv").read_text()
    assert {(row["file"], row["given"], row["suggested"]) for row in csv.DictReader(text.splitlines())} == {
        ("train/=ant;@x/p25.png", "'=ant;@x", "bee"),
        ("train/cat/p03.png", "cat", "'=ant;@x"),
        ("test/bee/p41.png", "bee", "cat"),
    }
    page = (tmp_path / "out/report.html").read_text(encoding="utf-8")
    assert "3 are more likely wrong" in page and "bee → cat" in page and "most often confused" in page
