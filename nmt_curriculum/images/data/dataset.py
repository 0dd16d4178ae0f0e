"""A data set, decoded once into a memory-mapped cache."""

import hashlib
import io
import json
import logging
import os
import zlib
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from typing import Any, BinaryIO

import numpy as np
from filelock import FileLock
from numpy.typing import NDArray
from PIL import Image
from tqdm import tqdm

from data_prep.errors import InputError
from data_prep.formats.lines import stream_lines
from data_prep.runtime.atomic import atomic_path, write_text
from data_prep.runtime.download import cache_directory, fetch
from nmt_curriculum.images.data import arrays, copies, folders
from nmt_curriculum.images.data.decoding import FULL_DEPTH, SUFFIXES, Decoded, decode_all, square
from nmt_curriculum.images.data.files import Member, folder_files, members

logger = logging.getLogger(__name__)

CACHE_VERSION = 2
DOWNLOADS = {
    "cifar10": (
        "https://www.cs.toronto.edu/~kriz/cifar-10-binary.tar.gz",
        "c4a38c50a1bc5f3a1c5537f2155ab9d68f9f25eb1ed8d9ddda3db29a59bca1dd",
    ),
    "cifar100": (
        "https://www.cs.toronto.edu/~kriz/cifar-100-binary.tar.gz",
        "58a81ae192c23a4be8b1804d68e518ed807d710a4eb253b1f2a199162a40d8ec",
    ),
}


@dataclass(frozen=True, eq=False)
class Split:
    """Images by their ``rows`` in the cache, with their class numbers and their names."""

    rows: NDArray[np.int64]
    labels: NDArray[np.int64]
    names: NDArray[np.object_]

    def __len__(self) -> int:
        return len(self.rows)

    def __getitem__(self, chosen: Any) -> "Split":
        return Split(self.rows[chosen], self.labels[chosen], self.names[chosen])


@dataclass(frozen=True, eq=False)
class ImageSet:
    """Arrays keep their order; files are sorted by class and name, as torchvision's ``ImageFolder`` sorts them."""

    path: Path
    size: int
    classes: list[str]
    splits: dict[str, Split]
    mirror: bool
    fingerprint: str
    files: list[str]  # by row: the path inside the source, or for arrays the split and the index
    largest_side: int  # of the central squares in the source
    depth: int  # the bits that its 16-bit images use

    def pixels(self) -> NDArray[np.uint8]:
        """Shape (rows, size, size, 3), mapped from the disk."""
        return np.asarray(np.memmap(self.path, np.uint8, "r")).reshape(-1, self.size, self.size, 3)


def _locate(data: str | Path, cache: Path) -> Path:
    name = str(data).lower().replace("-", "")
    if Path(data).exists() or data == "digits":
        return Path(data)
    if name not in DOWNLOADS:
        raise InputError(f"{data} does not exist. Give a path, or one of {', '.join(DOWNLOADS)} and digits.")
    url, sha256 = DOWNLOADS[name]
    cache.mkdir(parents=True, exist_ok=True)
    with FileLock(cache / f"{name}.lock"):
        return fetch(url, cache / PurePosixPath(url).name, sha256)


def load_images(data: str | Path, size: int = 32, cache: Path | None = None, depth: int | None = None) -> ImageSet:
    """``data`` is a path or, where no such path exists, a known name. A changed source is decoded anew.

    16-bit images all get one scale: that of ``depth`` bits, or else of as many as the brightest one needs.
    """
    if depth is None and size != copies.SIDE:
        depth = load_images(data, copies.SIDE, cache).depth
    cache = (cache or cache_directory()).absolute() / "images"
    source = _locate(data, cache)
    entry = cache / f"{source.resolve().name[:60]}-{_stamp(source, size, depth)}"
    entry.mkdir(parents=True, exist_ok=True)
    with FileLock(entry / ".lock"):
        if not (index := _read_index(entry, size)):
            with atomic_path(entry / "pixels") as scratch:
                index = _decode_to(scratch, source, size, depth or FULL_DEPTH)
                if depth is None and index["depth"] < FULL_DEPTH:
                    index = _decode_to(scratch, source, size, index["depth"])
            write_text(entry / "index.json", json.dumps(index))
    splits = {
        name: Split(np.array(rows), np.array(labels), np.array(names, dtype=object))
        for name, (names, labels, rows) in index.pop("splits").items()
    }
    return ImageSet(entry / "pixels", size, splits=splits, **index)


def _stamp(source: Path, size: int, depth: int | None) -> str:
    digest = hashlib.sha256(repr((CACHE_VERSION, size, depth)).encode())
    if source.exists():
        for path in folder_files(source.resolve()) if source.is_dir() else [source.resolve()]:
            if path.suffix.lower() in SUFFIXES or not source.is_dir() or _is_companion(path.as_posix()):
                status = path.stat()
                digest.update(os.fsencode(f"{path} {status.st_size} {status.st_mtime_ns}\n"))
    return digest.hexdigest()[:16]


def _read_index(entry: Path, size: int) -> dict[str, Any] | None:
    try:
        index = json.loads((entry / "index.json").read_bytes())
        return index if (entry / "pixels").stat().st_size == len(index["files"]) * size * size * 3 else None
    except (FileNotFoundError, ValueError):
        return None


def _is_companion(path: str) -> bool:
    name = PurePosixPath(path).name
    return bool(arrays.CIFAR_FILE.fullmatch(name) or arrays.IDX_FILE.fullmatch(name)) or path.endswith("meta/test.txt")


class _Writer:
    """Appends images in the order in which they arrive, so that an archive is read once."""

    def __init__(self, file: BinaryIO, size: int) -> None:
        self.file, self.size = file, size
        self.checksums: list[int] = []
        self.files: list[str] = []
        self.largest_side = self.depth = 0

    def add(self, images: Iterable[Decoded]) -> range:
        start = len(self.checksums)
        for image in images:
            self.file.write(image.pixels)
            self.checksums.append(zlib.crc32(image.pixels))
            self.largest_side, self.depth = max(self.largest_side, image.side), max(self.depth, image.depth)
        return range(start, len(self.checksums))

    def index(self, splits: dict[str, list[tuple[str, str, int]]], classes: list[str], mirror: bool) -> dict[str, Any]:
        """``splits`` lists each image's class, name and row."""
        numbers = {name: number for number, name in enumerate(classes)}
        if "train" not in splits or len(classes) < 2:
            raise InputError(f"The data needs training images of at least two classes; found {len(classes)}.")
        columns = {}
        digest = hashlib.sha256()
        for split, images in sorted(splits.items()):
            labels, names, rows = zip(*images, strict=True)
            if unknown := sorted(set(labels) - set(numbers)):
                raise InputError(f"The {split} split has the class {unknown[0]!r}, which the train split lacks.")
            columns[split] = names, [numbers[label] for label in labels], rows
            digest.update(repr((split, columns[split][1], [self.checksums[row] for row in rows])).encode())
        found = {"files": self.files, "largest_side": self.largest_side, "depth": self.depth or FULL_DEPTH}
        return {
            "splits": columns,
            "classes": classes,
            "mirror": mirror,
            "fingerprint": digest.hexdigest()[:16],
            **found,
        }


def _decode_to(path: Path, source: Path, size: int, depth: int) -> dict[str, Any]:
    with path.open("wb") as file:
        return _decode(source, _Writer(file, size), depth)


def _decode(source: Path, writer: _Writer, depth: int) -> dict[str, Any]:
    logger.info("Decoding %s to %d x %d pixels (once)", source, writer.size, writer.size)
    if not source.exists():
        return _store_arrays(arrays.read_digits(), writer)
    if source.suffix.lower() == ".npz":
        return _store_arrays(arrays.read_npz(source), writer)
    paths: list[str] = []
    companions: dict[str, bytes] = {}
    skipped: Counter[str] = Counter()

    def pictures() -> Iterator[Member]:
        for path, read in tqdm(members(source), unit=" files", disable=None, leave=False):
            if path.lower().endswith(SUFFIXES):
                paths.append(path)
                yield path, read
            elif _is_companion(path):
                companions[path] = read()
            else:
                skipped[PurePosixPath(path).suffix or PurePosixPath(path).name] += 1

    writer.add(decode_all(source, pictures(), writer.size, depth))
    writer.files += paths
    cifar = {path: content for path, content in companions.items() if arrays.CIFAR_FILE.fullmatch(Path(path).name)}
    if any(path.endswith(".bin") for path in cifar):
        return _store_arrays(arrays.read_cifar(cifar), writer)
    if idx := {path: content for path, content in companions.items() if arrays.IDX_FILE.fullmatch(path)}:
        return _store_arrays(arrays.read_idx(idx), writer)
    if not paths:
        pickled = "data_batch_1" in skipped or {"train", "meta"} <= set(skipped)
        advice = "CIFAR's Python version is pickled, which is unsafe to load: use its binary version."
        raise InputError(f"{source} holds no images, CIFAR binary files or IDX files. {advice if pickled else ''}")
    if skipped:
        kinds = ", ".join(f"{count:,} {kind}" for kind, count in skipped.most_common(5))
        logger.info("Skipped %s files that are not images of a known kind: %s", f"{skipped.total():,}", kinds)
    lists = (stream_lines(io.BytesIO(text), path) for path, text in companions.items() if path.endswith("test.txt"))
    return _index_folders(paths, {line.strip() for lines in lists for line in lines}, writer)


def _index_folders(paths: list[str], listed_tests: set[str], writer: _Writer) -> dict[str, Any]:
    splits: dict[str, list[tuple[str, str, int]]] = {}
    for row, (split, label, name) in enumerate(folders.place(paths, listed_tests)):
        splits.setdefault(split, []).append((label, name, row))
    for images in splits.values():
        images.sort(key=lambda image: (image[0], image[1].rpartition("/")))
    return writer.index(splits, sorted({label for label, _, _ in splits.get("train", [])}), mirror=True)


def _store_arrays(found: arrays.Arrays, writer: _Writer) -> dict[str, Any]:
    splits = {}
    for split, (images, labels) in found.splits.items():
        rows = writer.add(Decoded(square(Image.fromarray(one), writer.size), min(one.shape[:2])) for one in images)
        writer.files += [f"{split}/{index}" for index in range(len(images))]
        names = (found.class_names[label] if found.class_names else str(label) for label in labels.tolist())
        splits[split] = [(name, str(index), row) for index, (name, row) in enumerate(zip(names, rows, strict=True))]
    seen = np.unique(found.splits["train"][1]).tolist() if "train" in found.splits else []
    return writer.index(splits, found.class_names or [str(label) for label in seen], found.mirror)
