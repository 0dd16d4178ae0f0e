"""The corpus's own text, in compressed Arrow chunks, so that workers share it and exports lose nothing."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import pyarrow as pa

from data_prep.store.arrays import damaged
from data_prep.vocabulary.codec import SIDES

LINE = "line"
OTHER = "other:"  # begins the name of each further column of the input


@dataclass
class TextStore:
    """Rows count through all chunks, in input order. Dropped pairs have rows too, and no chunk spans two inputs."""

    folder: Path
    sizes: list[int] = field(default_factory=list)

    @property
    def bounds(self) -> np.ndarray:
        return np.cumsum([0, *self.sizes])

    def _path(self, chunk: int) -> Path:
        return self.folder / f"{chunk:06d}.arrow"

    def append(
        self, source: Sequence[str], target: Sequence[str], lines: np.ndarray, others: Mapping[str, Sequence[str]]
    ) -> None:
        texts = [pa.array(column, pa.large_string()) for column in (source, target, *others.values())]
        names = [*SIDES, *(OTHER + name for name in others), LINE]
        batch = pa.record_batch([*texts, pa.array(lines, pa.int64())], names=names)
        options = pa.ipc.IpcWriteOptions(compression="zstd")
        with pa.ipc.new_file(str(self._path(len(self.sizes))), batch.schema, options=options) as writer:
            writer.write_batch(batch)
        self.sizes.append(len(source))

    def _read(self, chunk: int, fields: list[int] | None) -> pa.RecordBatch:
        try:
            with pa.OSFile(str(self._path(chunk))) as file:
                batch = pa.ipc.open_file(file, options=pa.ipc.IpcReadOptions(included_fields=fields)).get_batch(0)
        except (pa.ArrowInvalid, OSError):
            raise damaged(self._path(chunk)) from None
        if len(batch) != self.sizes[chunk]:
            raise damaged(self._path(chunk))
        return batch

    def read(self, chunk: int) -> pa.RecordBatch:
        """The source and the target."""
        return self._read(chunk, [0, 1])

    def records(self, chunk: int) -> pa.RecordBatch:
        """The source, the target, the input's other columns and ``LINE``. Format version 1 has only the first two."""
        return self._read(chunk, None)

    def by_chunk(self, rows: np.ndarray) -> Iterator[tuple[int, np.ndarray]]:
        """Each chunk that holds some of the ascending ``rows``, with their places in it."""
        bounds = self.bounds
        for chunk, group in enumerate(np.split(rows, np.searchsorted(rows, bounds[1:-1]))):
            if len(group):
                yield chunk, group - bounds[chunk]

    def take(self, rows: np.ndarray) -> tuple[list[str], list[str]]:
        """The sources and targets of ``rows``, in that order."""
        if not len(rows):
            return [], []
        by_row = np.argsort(rows)
        parts = [self.read(chunk).take(places) for chunk, places in self.by_chunk(rows[by_row])]
        table = pa.Table.from_batches(parts).take(np.argsort(by_row))
        return table["source"].to_pylist(), table["target"].to_pylist()
