"""Data sets that come as arrays: CIFAR's binary files, IDX, npz and the built-in digits."""

import gzip
import io
import math
import re
import zipfile
import zlib
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

import numpy as np
import psutil
from numpy.typing import NDArray

from data_prep.errors import InputError
from data_prep.formats.lines import stream_lines
from nmt_curriculum.images.data.files import MOST_FILE_BYTES

SPLIT_NAMES = {
    **dict.fromkeys(["train", "training"], "train"),
    **dict.fromkeys(["valid", "val", "validation", "dev"], "valid"),
    **dict.fromkeys(["test", "testing", "t10k"], "test"),
}
CIFAR_FILE = re.compile(r"(data_batch_\d|test_batch|train|test)\.bin|batches\.meta\.txt|fine_label_names\.txt")
IDX_FILE = re.compile(r".*(images|labels)[-.]idx\d-ubyte(\.gz)?")
_CIFAR_PIXELS = 3 * 32 * 32


@dataclass(frozen=True)
class Arrays:
    """``splits`` maps train, valid or test to bytes of shape (count, height, width[, channels]) and their labels."""

    splits: dict[str, tuple[NDArray[np.uint8], NDArray[np.generic]]]
    class_names: list[str] | None = None
    mirror: bool = True  # whether a mirrored image keeps its class


def read_digits() -> Arrays:
    """The 1,797 UCI handwritten digits (Alpaydin and Kaynak 1998) that scikit-learn ships."""
    from sklearn.datasets import load_digits

    digits = load_digits()
    return Arrays({"train": ((digits.images * 255 / 16).astype(np.uint8), digits.target)}, mirror=False)


def read_cifar(files: Mapping[str, bytes]) -> Arrays:
    """A record is one label byte (CIFAR-100: the coarse, then the fine one) and three planes of 32 x 32."""
    if len(homes := sorted({str(PurePosixPath(path).parent) for path in files})) > 1:
        raise InputError(f"Both {homes[0]} and {homes[1]} hold CIFAR files. Name one of these folders.")
    parts: dict[str, list[NDArray[np.uint8]]] = {}
    class_names = None
    for path, content in sorted(files.items()):
        name = PurePosixPath(path).name
        if name.endswith(".txt"):
            class_names = [line.strip() for line in stream_lines(io.BytesIO(content), path) if line.strip()]
            continue
        width = _CIFAR_PIXELS + (1 if "batch" in name else 2)
        if not content or len(content) % width:
            raise InputError(f"{path} is cut short: {len(content):,} bytes are not whole records of {width:,}.")
        records = np.frombuffer(content, np.uint8).reshape(-1, width)[:, -_CIFAR_PIXELS - 1 :]
        parts.setdefault("test" if name.startswith("test") else "train", []).append(records)
    joined = {split: np.concatenate(records) for split, records in parts.items()}
    splits = {
        split: (rows[:, 1:].reshape(-1, 3, 32, 32).transpose(0, 2, 3, 1), rows[:, 0]) for split, rows in joined.items()
    }
    if class_names and (highest := max(rows[:, 0].max() for rows in joined.values())) >= len(class_names):
        raise InputError(f"The CIFAR files hold label {highest} but name only {len(class_names)} classes.")
    return Arrays(dict(splits), class_names)


def _parse_idx(path: str, content: bytes) -> NDArray[np.uint8]:
    """Two zero bytes, the type (8: unsigned bytes), the number of axes, each axis's big-endian length, the values."""
    try:
        if path.endswith(".gz"):
            content = gzip.GzipFile(fileobj=io.BytesIO(content)).read(MOST_FILE_BYTES)
        shape = np.frombuffer(content, ">u4", content[3], 4).tolist()
    except (OSError, EOFError, zlib.error, ValueError, IndexError) as error:
        raise InputError(f"{path} is damaged ({error}). Copy or download it again.") from None
    start = 4 + 4 * len(shape)
    if content[:3] != b"\0\0\x08" or len(content) - start != math.prod(shape):
        raise InputError(f"{path} is cut short, or is not an IDX file of unsigned bytes.")
    return np.frombuffer(content, np.uint8, offset=start).reshape(shape)


def read_idx(files: Mapping[str, bytes]) -> Arrays:
    plain = {path.removesuffix(".gz"): path for path in sorted(files, reverse=True)}  # torchvision keeps both forms
    return Arrays(_pair_up({path: _parse_idx(path, files[path]) for path in plain.values()}), mirror=False)


def read_npz(path: Path) -> Arrays:
    try:
        with np.load(path, allow_pickle=False) as stored:
            # Arrays are read whole, and those of fractions are copied as they are scaled.
            size, limit = sum(part.file_size for part in stored.zip.infolist()), psutil.virtual_memory().available // 3
            if size > limit:
                raise InputError(
                    f"{path} unpacks to {size / 1e9:.1f} GB, over the limit of a third of the free memory. "
                    "Save its images as files in class folders."
                )
            arrays = {f"{path}/{key}": stored[key] for key in stored if _role(key)[1]}
            if not arrays:
                raise InputError(
                    f"{path} holds the arrays {', '.join(stored)}. Name them x_train, y_train, x_test and y_test, "
                    "or images and labels."
                )
    except InputError:
        raise
    except (ValueError, TypeError, zipfile.BadZipFile, EOFError, zlib.error):
        raise InputError(f"{path} is damaged or holds Python objects. Save plain arrays with numpy.savez.") from None
    return Arrays(_pair_up(arrays))


def _role(name: str) -> tuple[str, str | None]:
    """The split and the content that a name such as ``x_train`` or ``t10k-labels-idx1-ubyte`` stands for."""
    words = set(re.split(r"[-_.]", PurePosixPath(name).name.lower()))
    split = next((split for word, split in SPLIT_NAMES.items() if word in words), "train")
    if words & {"y", "labels", "label", "targets"}:
        return split, "labels"
    return split, "images" if words & {"x", "images", "image", "data"} else None


def _pair_up(arrays: Mapping[str, NDArray[np.generic]]) -> dict[str, tuple[NDArray[np.uint8], NDArray[np.generic]]]:
    names: dict[tuple[str, str | None], str] = {}
    for name in arrays:
        if (other := names.setdefault(_role(name), name)) != name:
            raise InputError(f"Both {other} and {name} look like the {' '.join(map(str, _role(name)))}. Keep one.")
    splits = {}
    for (split, _), name in names.items():
        for content in ("images", "labels"):
            if (split, content) not in names:
                raise InputError(f"{name} has no matching {content}.")
    # One scale for all splits, so that a dark split is not taken for one of fractions.
    fractions = all(arrays[name].max(initial=0) <= 1 for role, name in names.items() if role[1] == "images")
    for split in dict.fromkeys(split for split, _ in names):
        image_name, label_name = names[split, "images"], names[split, "labels"]
        images, labels = (
            _as_bytes(image_name, arrays[image_name], fractions),
            _as_labels(label_name, arrays[label_name]),
        )
        if len(images) != len(labels):
            raise InputError(f"{image_name} has {len(images):,} images but {label_name} has {len(labels):,} labels.")
        splits[split] = images, labels
    return splits


def _as_bytes(name: str, images: NDArray[np.generic], fractions: bool) -> NDArray[np.uint8]:
    if images.ndim == 4 and images.shape[3] not in (1, 3, 4):
        images = images.transpose(0, 2, 3, 1)
    if not images.size or not (images.ndim == 3 or (images.ndim == 4 and images.shape[3] in (1, 3, 4))):
        raise InputError(f"{name} must have the shape (count, height, width), with 1, 3 or 4 channels or none.")
    low, high = float(images.min()), float(images.max())
    if not 0 <= low <= high <= 255:
        raise InputError(f"{name} has values from {low:g} to {high:g}. Save pixels from 0 to 255, or from 0 to 1.")
    if images.ndim == 4 and images.shape[3] == 1:
        images = images[..., 0]
    return (np.rint(np.multiply(images, 255.0)) if fractions else images).astype(np.uint8, copy=False)


def _as_labels(name: str, labels: NDArray[np.generic]) -> NDArray[np.generic]:
    if labels.ndim == 2 and labels.shape[1] == 1:
        labels = labels[:, 0]
    elif labels.ndim == 2 and np.isin(labels, (0, 1)).all() and (labels.sum(axis=1) == 1).all():
        labels = labels.argmax(axis=1)
    if labels.ndim != 1 or (labels.dtype.kind == "f" and not (np.mod(labels, 1) == 0).all()):
        raise InputError(f"{name} must hold one class for each image: a whole number, a name or a one-hot row.")
    return labels.astype(str if labels.dtype.kind in "SU" else np.int64)
