"""The input's rows as they were stored, with all that their files held beside the two sides."""

import json
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from data_prep.corpus import Corpus
from data_prep.errors import InputError
from data_prep.formats.blocks import RECORD, Layout
from data_prep.formats.tables.delimited import quoted_records
from data_prep.formats.tables.keyed import leaves
from data_prep.store.text import OTHER

_DECODED_AT_ONCE = 25_000


class Row(NamedTuple):
    source: str
    target: str
    record: str  # the whole row, object or unit, which ``layout`` explains; "" if there was no more than the sides
    layout: Layout

    def cells(self) -> list[str]:
        """Of a row of TSV or CSV, at least as many as its table is wide."""
        if not self.layout["quoted"]:
            cells = self.record.split("\t")
        else:
            cells = next(quoted_records("", self.record.split("\n"), self.layout["delimiter"]))[1]
        cells += [""] * (self.layout["width"] - len(cells))
        if not self.record:
            cells[self.layout["sides"][0]], cells[self.layout["sides"][1]] = self.source, self.target
        return cells

    def others(self) -> dict[str, Any]:
        """Its further columns, keys or properties, by name."""
        if not self.record:
            return {}
        kind, names = self.layout["format"], self.layout.get("names") or []
        if kind == "tmx":
            from data_prep.formats.localisation.tmx import tmx_fields

            return tmx_fields(self.record)
        sides = self.layout.get("sides", []) if self.source or self.target else []
        try:
            if kind in ("tsv", "csv"):
                cells = [(place, cell) for place, cell in enumerate(self.cells()) if place not in sides]
                unique = {place: name for place, name in enumerate(names) if name and names.index(name) == place}
                return {unique.get(place, f"column {place + 1}"): cell for place, cell in cells}
            keys = self.layout.get("keys") or [names[place] for place in sides]
            return {
                key: value for key, value in leaves(json.loads(self.record, strict=False)).items() if key not in keys
            }
        except (ValueError, TypeError, RecursionError, InputError):  # a row that --skip-bad-rows dropped
            return {RECORD: self.record}


def stored_rows(corpus: Corpus, rows: np.ndarray) -> Iterator[Row]:
    """``rows`` ascend."""
    if not corpus.manifest["chunks"]:
        for start in range(0, len(rows), _DECODED_AT_ONCE):
            yield from (Row(*pair, "", {}) for pair in corpus.pairs(rows[start : start + _DECODED_AT_ONCE]))
        return
    bounds = corpus.store.bounds
    for chunk, places in corpus.store.by_chunk(rows):
        layout = next(file.layout for file in corpus.inputs if bounds[chunk] < file.stop)
        batch = corpus.store.records(chunk).take(places)
        records = batch[OTHER + RECORD].to_pylist() if OTHER + RECORD in batch.schema.names else [""] * len(places)
        for source, target, record in zip(
            batch["source"].to_pylist(), batch["target"].to_pylist(), records, strict=True
        ):
            yield Row(source, target, record, layout)
