"""``images predict``: the classes of new pictures."""

import logging
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

import numpy as np
from scipy.special import softmax

from data_prep.errors import InputError
from nmt_curriculum.images.data.decoding import SUFFIXES, decode_all
from nmt_curriculum.images.data.files import Member, members
from nmt_curriculum.images.use.trained import open_trained

logger = logging.getLogger(__name__)

_AT_ONCE = 256


@dataclass(frozen=True)
class Prediction:
    file: str
    label: str
    confidence: float


def predict(run: Path | str, pictures: Path | str, cpu: bool = False) -> Iterator[Prediction]:
    """``pictures`` is a folder at any depth, a tar, a zip or one image. They are read as the training images were."""
    source, names, skipped = Path(pictures), [], 0
    if not source.exists():
        raise InputError(f"{source} does not exist. Name a folder of pictures.")
    trained, single = open_trained(Path(run), cpu), source.is_file() and source.suffix.lower() in SUFFIXES

    def files() -> Iterator[Member]:
        nonlocal skipped
        for name, read in [(source.name, source.read_bytes)] if single else members(source):
            if name.lower().endswith(SUFFIXES):
                names.append(name)
                yield name, read
            else:
                skipped += 1

    decoded, done = decode_all(source.parent if single else source, files(), trained.side, trained.depth), 0
    while batch := b"".join(image.pixels for image in islice(decoded, _AT_ONCE)):
        pixels = np.frombuffer(batch, np.uint8).reshape(-1, trained.side, trained.side, 3)
        for probabilities in softmax(trained.classifier.outputs(pixels, np.arange(len(pixels))), axis=1):
            yield Prediction(names[done], trained.classes[probabilities.argmax()], float(probabilities.max()))
            done += 1
    if not done:
        raise InputError(f"{source} holds no images of a known kind ({', '.join(SUFFIXES)}).")
    if skipped:
        logger.info("Skipped %d files that are not images of a known kind", skipped)
