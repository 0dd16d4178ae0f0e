"""Between raw text and the ids that a model reads and writes."""

import base64
from collections.abc import Iterable, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any, Literal

import numpy as np

from data_prep.errors import InputError
from data_prep.vocabulary.dictionary import BOS, EOS, FILLER, PAD, UNK, Dictionary

if TYPE_CHECKING:
    from data_prep.vocabulary.segmenter import Segmenter

SideName = Literal["source", "target"]
SIDES: tuple[SideName, SideName] = ("source", "target")
_WORD_MARKS = {"sentencepiece": "▁", "wordpiece": "_", "letter": "|"}


def join_subwords(text: str, rule: str | None) -> str:
    """Undo a segmentation by one of the rules of fairseq's ``--remove-bpe``."""
    if rule in (None, "none"):
        return text
    if rule in _WORD_MARKS:
        return text.replace(" ", "").replace(_WORD_MARKS[rule], " ").strip()
    if rule in ("subword_nmt", "@@ ", "@@"):
        return f"{text} ".replace("@@ ", "").rstrip()
    raise InputError(f"--remove-bpe {rule} is unknown. Choose from subword_nmt, {', '.join(_WORD_MARKS)}, none.")


class Codec:
    """Two dictionaries and, where the text is raw, the SentencePiece ``model`` that both languages share."""

    def __init__(
        self, source: Dictionary, target: Dictionary, model: bytes | None = None, post_process: str | None = None
    ) -> None:
        self.source, self.target, self.model, self.post_process = source, target, model, post_process

    def dictionary(self, side: SideName) -> Dictionary:
        return {"source": self.source, "target": self.target}[side]

    @cached_property
    def segmenter(self) -> "Segmenter":
        from data_prep.vocabulary.segmenter import Segmenter

        symbols = self.source.symbols[UNK + 1 :] + self.target.symbols[UNK + 1 :]
        return Segmenter(self.model, (symbol for symbol in symbols if not (self.model and symbol.startswith(FILLER))))

    @cached_property
    def _ids_of_pieces(self) -> dict[str, np.ndarray]:
        return {side: np.array(self.dictionary(side).ids(self.segmenter.pieces), np.int32) for side in SIDES}

    def finish(self, pieces: np.ndarray, lengths: np.ndarray, side: SideName) -> tuple[np.ndarray, np.ndarray]:
        """The segmenter's output as flat dictionary ids and sizes, with each sentence's end symbol."""
        return np.insert(self._ids_of_pieces[side].take(pieces), np.cumsum(lengths), EOS), lengths + 1

    def encode(self, lines: Iterable[str], side: SideName) -> list[np.ndarray]:
        """Each line's int64 ids, ending in the end symbol."""
        tokens, sizes = self.finish(*self.segmenter(list(lines)), side)
        return np.split(tokens.astype(np.int64), np.cumsum(sizes))[:-1]

    def _symbols(self, ids: Sequence[int] | np.ndarray, side: SideName) -> list[str]:
        symbols = self.dictionary(side).symbols
        return [symbols[index] for index in np.asarray(ids).tolist() if index not in (BOS, PAD, EOS)]

    def pieces(self, ids: Sequence[int] | np.ndarray, side: SideName) -> str:
        return " ".join(self._symbols(ids, side))

    def decode(self, ids: Sequence[int] | np.ndarray, side: SideName, post_process: str | None = None) -> str:
        """Detokenised text, always on one line. ``post_process`` applies only where there is no model."""
        if not self.model:
            return join_subwords(self.pieces(ids, side), post_process or self.post_process)
        pieces = [symbol for symbol in self._symbols(ids, side) if not symbol.startswith(FILLER)]
        return " ".join(self.segmenter.processor.decode_pieces(pieces).split()) if pieces else ""

    def state_dict(self) -> dict[str, Any]:
        return {
            "source": self.source.symbols,
            "target": self.target.symbols,
            "model": base64.b64encode(self.model or b"").decode(),
            "post_process": self.post_process or "",
        }

    @classmethod
    def from_state_dict(cls, state: dict[str, Any]) -> "Codec":
        source, target = (Dictionary.from_symbols(state[side]) for side in SIDES)
        return cls(source, target, base64.b64decode(state["model"]) or None, state["post_process"] or None)
