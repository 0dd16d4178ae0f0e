"""One trial: sort the corpus, train vectors in that order, and score them on some tasks."""

import copy
import math
from collections.abc import Mapping, Sequence
from typing import Any

from nmt_curriculum.words.features import Features
from nmt_curriculum.words.hashing import digest
from nmt_curriculum.words.options import VectorOptions
from nmt_curriculum.words.orders import Order
from nmt_curriculum.words.tasks.loading import Task
from nmt_curriculum.words.vectors import train_vectors

Record = dict[str, Any]


def run_trial(
    features: Features,
    order: Order,
    vector_options: VectorOptions,
    tasks: Mapping[str, Task],
    split: str,
    seed: int,
    modes: Sequence[str] = ("frozen",),
    earlier: Mapping[str, Record] | None = None,
) -> Record:
    """``scores[mode][task]``, ``errors[task]``, the ``weights``, and a hash of the ``paragraphs`` in their order.

    If that hash is among the ``earlier`` records, nothing is trained: that record returns, marked as a ``repeat``.
    A task that fails costs only its own score, unless all of them fail.
    """
    paragraphs = order.paragraphs(features)
    record = {"weights": dict(order.weights), "paragraphs": digest(paragraphs.tobytes()), "repeat": False}
    if same := (earlier or {}).get(str(record["paragraphs"])):
        return {**same, **record, "repeat": True}
    vectors = train_vectors(features.corpus, paragraphs, vector_options, seed)
    scores: dict[str, dict[str, float]] = {mode: {} for mode in modes}
    errors = {}
    for mode in modes:
        for name, task in tasks.items():
            own = copy.copy(vectors)  # what one task does to the vectors must not reach the next
            own.vectors = vectors.vectors.copy()
            try:
                score = float(task(own, split, seed, mode == "tuned"))
                if not math.isfinite(score):
                    raise FloatingPointError(f"the score is {score}")
                scores[mode][name] = score
            except Exception as error:
                errors[name] = f"{type(error).__name__}: {error}"
                if len(errors) == len(tasks) and mode == modes[-1] and not any(scores.values()):
                    raise
    return {**record, "scores": scores, "errors": errors}
