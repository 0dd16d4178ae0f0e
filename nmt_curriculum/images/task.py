"""A data set with its three splits and the labels that training sees."""

import hashlib
import logging
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from data_prep.errors import InputError
from nmt_curriculum.images.data import copies
from nmt_curriculum.images.data.columns import as_labels, read_column
from nmt_curriculum.images.data.dataset import ImageSet, Split, load_images
from nmt_curriculum.images.options import IMAGE_SIZE, DataOptions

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
    input_size: int  # the side at which a model sees the images; small ones are stored as they are
    with_copies: "Task | None" = None  # as it was before images that another split repeats were taken out

    @property
    def changed(self) -> NDArray[np.bool_]:
        """Which training labels differ from the data set's own."""
        return self.train.labels != self.images.splits["train"].labels[self.positions]

    @property
    def settings(self) -> dict[str, Any]:
        """What results depend on. Content counts, not paths, so data may move."""
        whole, chosen = self.with_copies or self, ("label_noise", "holdout", "data_seed", "noisy_validation")
        labels = hashlib.sha256(whole.train.labels.tobytes() + whole.valid.labels.tobytes()).hexdigest()[:16]
        return {name: getattr(self.options, name) for name in chosen} | {
            "image_size": self.input_size,
            "image_checksum": self.images.fingerprint,
            "label_checksum": labels,
            "copies_removed": len(whole.train) + len(whole.valid) - len(self.train) - len(self.valid) or None,
        }

    def small_images(self) -> ImageSet:
        """The same rows at the size at which images are compared and shown."""
        if self.images.size == copies.SIDE:
            return self.images
        return load_images(self.options.data, copies.SIDE, self.options.cache_dir)

    def at_size(self, size: int) -> "Task":
        """For a model that takes this ``size``. Smaller images are scaled up batch by batch, which saves the disk."""
        stored = min(size, max(copies.SIDE, self.images.largest_side))
        images = load_images(self.options.data, stored, self.options.cache_dir)
        whole = self.with_copies and replace(self.with_copies, images=images, input_size=size)
        return replace(self, images=images, input_size=size, with_copies=whole)

    def without(self, train: NDArray[np.bool_], valid: NDArray[np.bool_], repeats: str) -> "Task":
        """Without the marked images, which are copies of what ``repeats`` names."""
        if not (train.any() or valid.any()):
            return self
        lost = np.setdiff1d(self.train.labels, self.train.labels[~train])
        if len(lost) or valid.all():
            what = f"training image of the class {self.images.classes[lost[0]]!r}" if len(lost) else "validation image"
            raise InputError(
                f"Every {what} is a copy of {repeats}. Give each split pictures of its own, or delete the "
                "folders that repeat others: missing splits are held out."
            )
        logger.info("Removed %d training and %d validation images: copies of %s", train.sum(), valid.sum(), repeats)
        kept = {"train": self.train[~train], "valid": self.valid[~valid], "positions": self.positions[~train]}
        return replace(self, **kept, with_copies=self.with_copies or self)  # type: ignore[arg-type]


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


def _without_copies(task: Task) -> Task:
    pixels, held_out = task.small_images().pixels(), np.concatenate([task.valid.rows, task.test.rows])
    train = copies.repeated(pixels, task.train.rows, pixels, held_out)
    return task.without(train, copies.repeated(pixels, task.valid.rows, pixels, task.test.rows), "held-out images")


def load_task(options: DataOptions, pretrained: bool = False) -> Task:
    """Missing splits are held out of the train split. Only ``noisy_validation`` changes labels outside it.

    For a ``pretrained`` model the size is settled later, by ``Task.at_size``.
    """
    images = load_images(
        options.data, IMAGE_SIZE if pretrained else options.image_size or IMAGE_SIZE, options.cache_dir
    )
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
    positions = np.flatnonzero(parts == "train")
    task = _without_copies(
        Task(options, images, splits["train"], splits["valid"], splits["test"], positions, images.size)
    )
    sizes = ", ".join(f"{len(getattr(task, name)):,} {name}" for name in ("train", "valid", "test"))
    noise = f"; {task.changed.mean():.1%} of the training labels are changed" if task.changed.any() else ""
    logger.info("%s: %d classes; %s%s", options.data, len(images.classes), sizes, noise)
    return task
