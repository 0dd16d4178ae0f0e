"""A data set with its three splits and the labels that training sees."""

import hashlib
import logging
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from data_prep.errors import InputError
from nmt_curriculum.images.data.columns import as_labels, read_column
from nmt_curriculum.images.data.dataset import ImageSet, Split, load_images
from nmt_curriculum.images.options import DataOptions

logger = logging.getLogger(__name__)


@dataclass(frozen=True, eq=False)
class Task:
    """``positions`` says where each image of ``train`` stands in the data set's own train split."""

    options: DataOptions
    images: ImageSet
    train: Split
    valid: Split
    test: Split
    positions: NDArray[np.int64]

    @property
    def changed(self) -> NDArray[np.bool_]:
        """Which training labels differ from the data set's own."""
        return self.train.labels != self.images.splits["train"].labels[self.positions]

    @property
    def settings(self) -> dict[str, Any]:
        """What results depend on. Content counts, not paths, so data may move."""
        chosen = ("image_size", "label_noise", "holdout", "data_seed", "noisy_validation")
        labels = hashlib.sha256(self.train.labels.tobytes() + self.valid.labels.tobytes()).hexdigest()[:16]
        return {name: getattr(self.options, name) for name in chosen} | {
            "image_checksum": self.images.fingerprint,
            "label_checksum": labels,
        }


def permute_labels(labels: NDArray[np.int64], share: float, rng: np.random.Generator) -> NDArray[np.int64]:
    """Shuffle the labels of a ``share`` of the images among themselves. Class sizes stay; some labels stay right."""
    chosen = rng.permutation(len(labels))[: round(share * len(labels))]
    noisy = labels.copy()
    noisy[chosen] = labels[rng.permutation(chosen)]
    return noisy


def _hold_out(labels: NDArray[np.int64], names: list[str], share: float, rng: np.random.Generator) -> NDArray[np.str_]:
    """Each image's split. Every class gives the same share to each of ``names``, and keeps at least one image."""
    parts = np.full(len(labels), "train")
    for label in np.unique(labels):
        members = rng.permutation(np.flatnonzero(labels == label))
        for name in names:
            count = min(max(1, round(share * np.count_nonzero(labels == label))), len(members) - 1)
            parts[members[:count]], members = name, members[count:]
    return parts


def load_task(options: DataOptions) -> Task:
    """Missing splits are held out of the train split. Only ``noisy_validation`` changes labels outside it."""
    images = load_images(options.data, options.image_size, options.cache_dir)
    whole = images.splits["train"]
    rng = np.random.default_rng(options.data_seed)
    missing = [name for name in ("valid", "test") if name not in images.splits]
    parts = _hold_out(whole.labels, missing, options.holdout, rng)
    splits = {**images.splits, **{name: whole[parts == name] for name in ("train", *missing)}}
    if not all(map(len, splits.values())):
        raise InputError(f"{options.data} has too few images to hold any out: give each class at least three.")
    if options.noisy_validation and options.labels and "valid" not in missing:
        raise InputError(f"--labels covers the train split, but {options.data} has a validation split of its own.")
    for name in ("train", "valid") if options.noisy_validation else ("train",):
        labels = splits[name].labels
        if options.labels:
            wanted = np.flatnonzero(parts == name)
            cells = read_column(options.labels, images, wanted, "label", options.label_column, options.encoding)
            labels = as_labels(options.labels, cells, images.classes)
        splits[name] = replace(splits[name], labels=permute_labels(labels, options.label_noise, rng))
    task = Task(options, images, splits["train"], splits["valid"], splits["test"], np.flatnonzero(parts == "train"))
    sizes = ", ".join(f"{len(splits[name]):,} {name}" for name in ("train", "valid", "test"))
    noise = f"; {task.changed.mean():.1%} of the training labels are changed" if task.changed.any() else ""
    logger.info("%s: %d classes; %s%s", options.data, len(images.classes), sizes, noise)
    return task
