"""The parts of the report that need text. All are noted first and then filled in, in one pass over the stored text."""

import numpy as np

from data_prep.corpus import Corpus
from data_prep.runtime.records import Record
from data_prep.scoring.identifier import language_mixture
from data_prep.vocabulary.codec import SIDES

IDENTIFIED_PAIRS, FEWEST_IDENTIFIED = 10_000, 100
SHOWN_CHARACTERS = 400
LEAST_LANGUAGE_SHARE = 0.005


def _shortened(text: str) -> str:
    return text if len(text) <= SHOWN_CHARACTERS else text[: SHOWN_CHARACTERS - 1] + "…"


class Samples:
    def __init__(self, corpus: Corpus, scores: np.ndarray, count: int) -> None:
        self.corpus, self.scores, self.count = corpus, scores, count
        self._random = np.random.default_rng(0)
        self._examples: list[tuple[list[Record], np.ndarray]] = []
        self._languages: list[tuple[Record, np.ndarray]] = []

    def _draw(self, rows: np.ndarray, count: int) -> np.ndarray:
        return np.sort(self._random.choice(rows, min(count, len(rows)), replace=False))

    def at(self, rows: np.ndarray) -> list[Record]:
        """A list that will hold the pairs of these input rows."""
        self._examples.append((examples := list[Record](), rows))
        return examples

    def among(self, chosen: np.ndarray) -> list[Record]:
        return self.at(self._draw(np.flatnonzero(chosen), self.count))

    def languages(self, rows: np.ndarray, parts: int = 1) -> Record:
        """A mapping that will hold each side's commonest languages. ``parts`` such calls share the work."""
        self._languages.append(
            (shares := Record(), self._draw(rows, max(FEWEST_IDENTIFIED, IDENTIFIED_PAIRS // parts)))
        )
        return shares

    def fill(self) -> None:
        corpus, shown = self.corpus, np.concatenate([rows for _, rows in self._examples])
        wanted = np.unique(np.concatenate([shown, *(rows for _, rows in self._languages)]))
        pairs = zip(*corpus.store.take(wanted), strict=True) if corpus.manifest["chunks"] else corpus.pairs(wanted)
        text = dict(zip(wanted.tolist(), pairs, strict=True))
        origins = dict(zip(shown.tolist(), corpus.origins(shown), strict=True))
        for examples, rows in self._examples:
            for row in rows.tolist():
                (file, line), score = origins[row], float(self.scores[row])
                sides: dict[str, str] = dict(zip(SIDES, map(_shortened, text[row]), strict=True))
                examples.append({"file": file.name, "line": line, "score": None if np.isnan(score) else score, **sides})
        for shares, rows in self._languages:
            for axis, side in enumerate(SIDES):
                found = language_mixture([text[row][axis] for row in rows.tolist()])
                shares[side] = {code: share for code, share in found.items() if share >= LEAST_LANGUAGE_SHARE}
