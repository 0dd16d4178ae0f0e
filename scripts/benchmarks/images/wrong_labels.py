"""Finding CIFAR-10N's wrong labels, beside cleanlab with the same features or probabilities. Needs timm and cleanlab.

    python scripts/benchmarks/images/wrong_labels.py DATA/images OUT [--images 4000] [--seeds 1 2 3]

DATA and OUT are those of policies.py, whose c-score models give the probabilities. Times are CPU seconds.
"""

import argparse
import time
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
from cleanlab.count import estimate_cv_predicted_probabilities
from cleanlab.filter import find_label_issues
from cleanlab.rank import get_label_quality_scores
from policies import QUICK_SCORING, data_options, scored
from scipy.special import softmax
from sklearn.linear_model import LogisticRegression, LogisticRegressionCV
from sklearn.metrics import average_precision_score
from sklearn.preprocessing import normalize

from data_prep.runtime.jobs import JobOptions
from nmt_curriculum.images.directory import task_for
from nmt_curriculum.images.measures.difficulty import estimate_cscores
from nmt_curriculum.images.measures.features import cross_validate, frozen_features
from nmt_curriculum.images.measures.labels import check_labels
from nmt_curriculum.images.options import Recipe, ScoreOptions
from nmt_curriculum.images.task import Task, load_task
from nmt_curriculum.reports.spread import Spread
from nmt_curriculum.reports.table import Table

RANKINGS = ("self_confidence", "normalized_margin", "confidence_weighted_entropy")
Result = tuple[float, float]  # average precision, and the estimated share of wrong labels


def ours(task: Task, logits: np.ndarray) -> Result:
    check = check_labels(task, logits)
    return average_precision_score(task.changed, check.wrong[: len(task.train)]), check.share("train")


def cleanlab(task: Task, probabilities: np.ndarray) -> Result:
    """It gets the best of its rankings, chosen with the answers."""
    labels = task.train.labels
    qualities = (get_label_quality_scores(labels, probabilities, method=name) for name in RANKINGS)
    precision = max(average_precision_score(task.changed, -quality) for quality in qualities)
    return precision, find_label_issues(labels, probabilities, n_jobs=1).mean()


def row(name: str, calls: list[Callable[[], Result]]) -> list[str]:
    start = time.process_time()
    precisions, shares = 100 * np.array([call() for call in calls]).T
    return [
        name,
        f"{Spread.of(precisions):.1f}",
        f"{shares.mean():.1f}",
        f"{(time.process_time() - start) / len(calls):.1f}",
    ]


def from_features(task: Task, arguments: argparse.Namespace) -> Iterator[list[str]]:
    recipe, out = (
        Recipe(arguments.model, pretrained=True),
        arguments.out / f"{Path(arguments.model).name}-{arguments.images}",
    )
    first = np.argsort([int(Path(name).stem) for name in task.train.names])[: arguments.images]
    few = {"valid": task.valid[::100], "test": task.test[::200], "with_copies": None}
    task = task_for(out, replace(task, train=task.train[first], positions=task.positions[first], **few), recipe)
    start = time.process_time()
    features, labels = frozen_features(task, recipe, out, JobOptions(1)), task.train.labels
    print(f"Features: {time.process_time() - start:.0f} s. Of their labels, {task.changed.mean():.1%} are wrong.")

    def fitted(seed: int) -> Result:
        return ours(task, cross_validate(features, labels, len(task.images.classes), ScoreOptions(), seed))

    def fitted_by_cleanlab(inputs: np.ndarray, classifier: object, seed: int) -> Result:
        return cleanlab(task, estimate_cv_predicted_probabilities(inputs[: len(labels)], labels, classifier, seed=seed))

    tuned = LogisticRegressionCV(Cs=[0.3, 1, 3, 10], cv=3, scoring="neg_log_loss", max_iter=500)
    calls = {
        "features: ours": fitted,
        "features: cleanlab, its default classifier": partial(fitted_by_cleanlab, features, LogisticRegression()),
        "features: cleanlab, unit length and a tuned penalty": partial(fitted_by_cleanlab, normalize(features), tuned),
    }
    for name, call in calls.items():
        yield row(name, [partial(call, seed) for seed in arguments.seeds])


def from_probabilities(task: Task, out: Path) -> Iterator[list[str]]:
    _, logits = estimate_cscores(task, Recipe(), QUICK_SCORING, scored(task, out).parent, JobOptions(1), seed=1)
    print(f"Of all {len(task.train):,} labels, {task.changed.mean():.1%} are wrong.")
    yield row("probabilities: ours", [partial(ours, task, logits)])
    yield row("probabilities: cleanlab", [partial(cleanlab, task, softmax(logits[: len(task.train)], axis=1))])


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("out", type=Path)
    parser.add_argument("--model", default="resnet18.a1_in1k")
    parser.add_argument("--images", type=int, default=4000, help="the first training images, for the features")
    parser.add_argument("--seeds", nargs="+", type=int, default=[1, 2, 3], help="of the features' folds")
    parsed = parser.parse_args()
    noisy = load_task(data_options(parsed.data, "cifar10n"))
    rows = [*from_features(noisy, parsed), *from_probabilities(noisy, parsed.out / "cifar10n")]
    print(Table(["method", "average precision", "estimated % wrong", "seconds"], rows))
