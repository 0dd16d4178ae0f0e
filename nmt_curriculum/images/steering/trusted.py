"""A small set of pictures whose labels were checked."""

import logging
import unicodedata
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from data_prep.errors import InputError
from nmt_curriculum.images.data import copies
from nmt_curriculum.images.data.dataset import Split, load_images
from nmt_curriculum.images.steering.bins import Pictures
from nmt_curriculum.images.task import Task

logger = logging.getLogger(__name__)


@dataclass(frozen=True, eq=False)
class Trusted:
    """No picture both rewards and trains. ``superseded`` marks the training images that are copies of these."""

    rewarding: Pictures
    training: Pictures
    superseded: NDArray[np.bool_]


def load_trusted(path: Path, task: Task) -> Trusted:
    cache, depth = task.options.cache_dir, task.images.depth
    images, small = (load_images(path, size, cache, depth) for size in (task.images.size, copies.SIDE))
    if len(images.splits) > 1:
        raise InputError(f"--trusted {path} has splits. Lay its images out as CLASS/FILE.")
    known, given = ([unicodedata.normalize("NFC", name) for name in one.classes] for one in (task.images, images))
    if unknown := sorted(set(given) - set(known)):
        raise InputError(f"--trusted {path} has the class {unknown[0]!r}, which {task.options.data} lacks.")
    whole = images.splits["train"]
    whole = replace(whole, labels=np.array(list(map(known.index, given)))[whole.labels])
    pixels, others = small.pixels(), task.small_images().pixels()

    def without(chosen: Split, held_out: Split) -> Split:
        return chosen[~copies.repeated(pixels, chosen.rows, others, held_out.rows)] if len(chosen) else chosen

    # Files are sorted by class, so every other one keeps the classes in both halves.
    usable = without(whole, task.test)
    rewarding, training = usable[::2], without(usable[1::2], task.valid)
    if not len(training):
        raise InputError(f"--trusted {path} has too few pictures that are not copies of held-out ones. Add some.")
    superseded = copies.repeated(others, task.train.rows, pixels, whole.rows)
    logger.info(
        "Trusted images: %d give the reward and %d are a bin; %d that repeat held-out ones are left out, and so are "
        "%d training images that repeat them",
        *(len(rewarding), len(training), len(whole) - len(rewarding) - len(training), superseded.sum()),
    )
    return Trusted(Pictures(images, rewarding), Pictures(images, training), superseded)
