"""fairseq's memory-mapped format: ``NAME.bin`` holds the ids back to back, ``NAME.idx`` each sentence's place."""

import struct
from collections.abc import Iterable
from functools import cached_property
from pathlib import Path

import numpy as np

from data_prep.errors import InputError

_HEADER = struct.Struct("<9sQBQ")  # magic, version, dtype code, sentences
_MAGIC = b"MMIDIDX\0\0"
_DTYPES = {1: "u1", 2: "i1", 3: "<i2", 4: "<i4", 5: "<i8", 8: "<u2", 9: "<u4"}


def _mapped(path: Path, dtype: np.dtype | str, offset: int, count: int) -> np.ndarray:
    return np.asarray(np.memmap(path, dtype, "r", offset, (count,))) if count else np.empty(0, dtype)


def token_dtype(vocabulary_size: int) -> np.dtype:
    return np.dtype("<u2" if vocabulary_size < 65500 else "<u4")


class IndexedTokens:
    """The sentences of one side of a split. Each ends in the end-of-sentence id."""

    def __init__(self, prefix: Path | str) -> None:
        self.prefix = prefix
        index, data = Path(f"{prefix}.idx"), Path(f"{prefix}.bin")
        with index.open("rb") as stream:
            magic, version, code, count = _HEADER.unpack(stream.read(_HEADER.size).ljust(_HEADER.size))
        if (magic, version) != (_MAGIC, 1) or code not in _DTYPES:
            raise InputError(f"{index} is not in fairseq's mmap format. Make it with --dataset-impl mmap.")
        dtype = np.dtype(_DTYPES[code])
        if index.stat().st_size < _HEADER.size + 12 * count:
            raise InputError(f"{index} is cut short. Copy or prepare it again.")
        self.sizes = _mapped(index, "<i4", _HEADER.size, count)
        self._offsets = _mapped(index, "<i8", _HEADER.size + 4 * count, count)
        total = int(self._offsets[-1]) // dtype.itemsize + int(self.sizes[-1]) if count else 0
        if data.stat().st_size < total * dtype.itemsize:
            raise InputError(f"{data} is cut short. Copy or prepare it again.")
        self.tokens = _mapped(data, dtype, 0, total)

    @cached_property
    def starts(self) -> np.ndarray:
        """(sentences,) int64 offsets into ``tokens``."""
        return self._offsets // self.tokens.itemsize

    def __len__(self) -> int:
        return len(self.sizes)

    def __getitem__(self, index: int) -> np.ndarray:
        start = self._offsets[index] // self.tokens.itemsize
        return self.tokens[start : start + self.sizes[index]]

    def read(self, start: int, stop: int) -> tuple[np.ndarray, np.ndarray]:
        """The flat ids and the sizes of these sentences, read from the file so that they do not stay in memory."""
        sizes = self.sizes[start:stop]
        offset = int(self._offsets[start]) if len(sizes) else 0
        return np.fromfile(f"{self.prefix}.bin", self.tokens.dtype, sizes.sum(dtype=np.int64), offset=offset), sizes

    def __reduce__(self) -> tuple[type, tuple[Path | str]]:
        """A copy maps the same files instead of reading them into memory."""
        return type(self), (self.prefix,)


def write_indexed(prefix: Path | str, parts: Iterable[tuple[np.ndarray, np.ndarray]], vocabulary_size: int) -> None:
    """Write ``parts``, each the flat ids of some sentences with their sizes."""
    dtype = token_dtype(vocabulary_size)
    all_sizes = []
    with Path(f"{prefix}.bin").open("wb") as data:
        for tokens, sizes in parts:
            data.write(np.ascontiguousarray(tokens, dtype).data)
            all_sizes.append(sizes.astype("<i4"))
    code = next(code for code, name in _DTYPES.items() if dtype == name)
    with Path(f"{prefix}.idx").open("wb") as index:
        index.write(_HEADER.pack(_MAGIC, 1, code, sum(map(len, all_sizes))))
        index.writelines(sizes.data for sizes in all_sizes)
        written = 0
        for sizes in all_sizes:
            index.write(((written + np.cumsum(sizes, dtype=np.int64) - sizes) * dtype.itemsize).astype("<i8").data)
            written += int(sizes.sum(dtype=np.int64))
