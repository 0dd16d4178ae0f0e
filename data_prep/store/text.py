"""The corpus's own text, in compressed Arrow chunks, so that workers share it and exports lose nothing."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import pyarrow as pa

from data_prep.vocabulary.codec import SIDES


@dataclass
class TextStore:
    """Rows count through all chunks, in input order."""

    folder: Path
    sizes: list[int] = field(default_factory=list)

    @property
    def bounds(self) -> np.ndarray:
        return np.cumsum([0, *self.sizes])

    def _path(self, chunk: int) -> str:
        return str(self.folder / f"{chunk:06d}.arrow")

    def append(self, source: Sequence[str], target: Sequence[str]) -> None:
        batch = pa.record_batch([pa.array(side, pa.large_string()) for side in (source, target)], names=SIDES)
        options = pa.ipc.IpcWriteOptions(compression="zstd")
        with pa.ipc.new_file(self._path(len(self.sizes)), batch.schema, options=options) as writer:
            writer.write_batch(batch)
        self.sizes.append(len(source))

    def read(self, chunk: int) -> pa.RecordBatch:
        with pa.OSFile(self._path(chunk)) as file:
            return pa.ipc.open_file(file).get_batch(0)

    def take(self, rows: np.ndarray) -> tuple[list[str], list[str]]:
        """The sources and targets of ``rows``, in that order."""
        if not len(rows):
            return [], []
        by_row, bounds = np.argsort(rows), self.bounds
        groups = np.split(rows[by_row], np.searchsorted(rows[by_row], bounds[1:-1]))
        parts = [self.read(chunk).take(group - bounds[chunk]) for chunk, group in enumerate(groups) if len(group)]
        table = pa.Table.from_batches(parts).take(np.argsort(by_row))
        return table["source"].to_pylist(), table["target"].to_pylist()
