"""A data set, decoded once into a memory-mapped cache."""

import hashlib
import io
import json
import logging
import os
import zlib
from collections import Counter
from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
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
from data_prep.runtime.workers import available_cores
from nmt_curriculum.images.data import arrays, folders
from nmt_curriculum.images.data.files import folder_files, members

logger = logging.getLogger(__name__)

CACHE_VERSION = 1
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
_PENDING_FILES, _PENDING_BYTES = 256, 1 << 25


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

    def pixels(self) -> NDArray[np.uint8]:
        """Shape (rows, size, size, 3), mapped from the disk."""
        return np.asarray(np.memmap(self.path, np.uint8, "r")).reshape(-1, self.size, self.size, 3)


def load_images(data: str | Path, size: int = 32, cache: Path | None = None) -> ImageSet:
    """``data`` is a path or, where no such path exists, a known name. A changed source is decoded anew."""
    cache = (cache or cache_directory()).absolute() / "images"
    source = Path(data)
    if not source.exists():
        name = str(data).lower().replace("-", "")
        if name in DOWNLOADS:
            url, sha256 = DOWNLOADS[name]
            cache.mkdir(parents=True, exist_ok=True)
            with FileLock(cache / f"{name}.lock"):
                source = fetch(url, cache / PurePosixPath(url).name, sha256)
        elif data != "digits":
            raise InputError(f"{data} does not exist. Give a path, or one of {', '.join(DOWNLOADS)} and digits.")
    entry = cache / f"{source.resolve().name[:60]}-{_stamp(source, size)}"
    entry.mkdir(parents=True, exist_ok=True)
    with FileLock(entry / ".lock"):
        if not (index := _read_index(entry, size)):
            with atomic_path(entry / "pixels") as scratch, scratch.open("wb") as file:
                index = _decode(source, _Writer(file, size))
            write_text(entry / "index.json", json.dumps(index))
    splits = {
        name: Split(np.array(rows), np.array(labels), np.array(names, dtype=object))
        for name, (names, labels, rows) in index["splits"].items()
    }
    return ImageSet(entry / "pixels", size, index["classes"], splits, index["mirror"], index["fingerprint"])


def _stamp(source: Path, size: int) -> str:
    digest = hashlib.sha256(repr((CACHE_VERSION, size)).encode())
    if source.exists():
        for path in folder_files(source.resolve()) if source.is_dir() else [source.resolve()]:
            if path.suffix.lower() in folders.SUFFIXES or not source.is_dir() or _is_companion(path.as_posix()):
                status = path.stat()
                digest.update(os.fsencode(f"{path} {status.st_size} {status.st_mtime_ns}\n"))
    return digest.hexdigest()[:16]


def _read_index(entry: Path, size: int) -> dict[str, Any] | None:
    try:
        index = json.loads((entry / "index.json").read_bytes())
        return index if (entry / "pixels").stat().st_size == index["rows"] * size * size * 3 else None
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

    def add(self, images: Iterable[bytes]) -> range:
        start = len(self.checksums)
        for image in images:
            self.file.write(image)
            self.checksums.append(zlib.crc32(image))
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
        fingerprint = digest.hexdigest()[:16]
        rest = {"classes": classes, "mirror": mirror, "fingerprint": fingerprint, "rows": len(self.checksums)}
        return {"splits": columns, **rest}


def _decode(source: Path, writer: _Writer) -> dict[str, Any]:
    logger.info("Decoding %s to %d x %d pixels (once)", source, writer.size, writer.size)
    if not source.exists():
        return _store_arrays(arrays.read_digits(), writer)
    if source.suffix.lower() == ".npz":
        return _store_arrays(arrays.read_npz(source), writer)
    paths: list[str] = []
    companions: dict[str, bytes] = {}
    skipped: Counter[str] = Counter()

    def batches() -> Iterator[list[tuple[str, bytes]]]:
        pending, held = [], 0
        for path, read in tqdm(members(source), unit=" files", disable=None, leave=False):
            if path.lower().endswith(folders.SUFFIXES):
                paths.append(path)
                pending.append((f"{source}/{path}", content := read()))
                if len(pending) == _PENDING_FILES or (held := held + len(content)) > _PENDING_BYTES:
                    yield pending
                    pending, held = [], 0
            elif _is_companion(path):
                companions[path] = read()
            else:
                skipped[PurePosixPath(path).suffix or PurePosixPath(path).name] += 1
        yield pending

    with ThreadPoolExecutor(available_cores()) as pool:
        for batch in batches():
            # Threads pay only for files so large that decoding, not Python, takes the time.
            spread = pool.map if batch and len(batch[0][1]) > 10_000 else map
            writer.add(spread(lambda file: folders.decode(file[0], file[1], writer.size), batch))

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
        rows = writer.add(folders.square(Image.fromarray(image), writer.size) for image in images)
        names = (found.class_names[label] if found.class_names else str(label) for label in labels.tolist())
        splits[split] = [(name, str(index), row) for index, (name, row) in enumerate(zip(names, rows, strict=True))]
    seen = np.unique(found.splits["train"][1]).tolist() if "train" in found.splits else []
    return writer.index(splits, found.class_names or [str(label) for label in seen], found.mirror)
