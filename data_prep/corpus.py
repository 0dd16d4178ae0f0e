"""Reading a prepared DATA directory: a fairseq data-bin with a rank order and bins beside it."""

import json
import math
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from data_prep.errors import InputError
from data_prep.formats.lines import read_lines
from data_prep.store.bins import Bin
from data_prep.store.indexed import IndexedTokens
from data_prep.vocabulary.codec import SIDES, Codec, SideName
from data_prep.vocabulary.dictionary import Dictionary

FORMAT_VERSION = 1
MANIFEST = "corpus.json"
SPLITS = ("train", "valid", "test", "trusted")
SPM_MODEL = "sentencepiece.model"
SCORES = "scores.txt"
ROWS = "rows.npy"
TEXT = "text"
RAW = "raw"
WORK = ".work"


@dataclass(frozen=True)
class Split:
    source: IndexedTokens
    target: IndexedTokens

    def __len__(self) -> int:
        return len(self.source)


def split_prefix(path: Path, name: str, languages: tuple[str, str], side: SideName) -> Path:
    """Where one side of a split lies. As in fairseq, the name may give the languages in either order."""
    language = languages[SIDES.index(side)]
    forward, backward = (path / f"{name}.{a}-{b}.{language}" for a, b in (languages, languages[::-1]))
    return backward if Path(f"{backward}.idx").exists() and not Path(f"{forward}.idx").exists() else forward


def open_split(path: Path, name: str, languages: tuple[str, str]) -> Split | None:
    prefixes = [split_prefix(path, name, languages, side) for side in SIDES]
    if not all(Path(f"{prefix}.idx").exists() for prefix in prefixes):
        return None
    source, target = map(IndexedTokens, prefixes)
    if len(source) != len(target):
        raise InputError(
            f"{source.prefix}.idx has {len(source):,} sentences, but {target.prefix}.idx has {len(target):,}. "
            "Encode sides that match line for line."
        )
    return Split(source, target)


def read_manifest(path: Path) -> dict[str, Any]:
    if not (path / MANIFEST).is_file():
        if (path / WORK).exists() and (path / TEXT).exists():
            raise InputError(f"{path} is unfinished. Run the same `nmt-curriculum prepare` command again.")
        if any(path.glob("train.*.idx")):
            raise InputError(f"{path} is a fairseq data-bin without bins. Run `nmt-curriculum bin {path}` first.")
        raise InputError(f"{path} is not prepared data. Give the --destdir of `nmt-curriculum prepare`.")
    try:
        manifest = json.loads((path / MANIFEST).read_bytes())
        version = manifest["version"]
    except (ValueError, KeyError, TypeError):
        raise InputError(f"{path / MANIFEST} is damaged. Copy or prepare the data again.") from None
    if version != FORMAT_VERSION:
        raise InputError(f"{path} has format version {version}, not {FORMAT_VERSION}. Prepare it again.")
    return manifest


class Corpus:
    """Ranks ``0`` to ``scored - 1`` run from cleanest to noisiest. Corpora that are bins of their own follow."""

    def __init__(self, path: Path, manifest: dict[str, Any]) -> None:
        self.path = path
        self.manifest = manifest
        self.source_lang: str = manifest["source_lang"]
        self.target_lang: str = manifest["target_lang"]
        self.calibrated: bool = manifest["calibrated"]
        self.fingerprint: str = manifest["fingerprint"]
        self.bins = [
            Bin(**{**entry, "mean_score": math.nan if entry["mean_score"] is None else entry["mean_score"]})
            for entry in manifest["bins"]
        ]
        self.edges = np.array([0, *(entry.stop for entry in self.bins)], np.int64)
        self.scored = max(entry.stop for entry in self.bins if not entry.whole)
        self.order = np.asarray(np.load(path / manifest["order"], mmap_mode="r"))
        self.ranked_scores = np.asarray(np.load(path / manifest["ranked_scores"], mmap_mode="r"))
        self._splits: dict[str, Split | None] = {}

    @classmethod
    def open(cls, path: Path | str) -> "Corpus":
        path = Path(path)
        manifest = read_manifest(path)
        for name, size in manifest["files"].items():
            if not (path / name).is_file() or (path / name).stat().st_size != size:
                raise InputError(
                    f"{path / name} is missing or has changed since the bins were cut. Copy or prepare the data "
                    f"again; for a fairseq data-bin, delete {MANIFEST} and run `nmt-curriculum bin`."
                )
        return cls(path, manifest)

    @property
    def languages(self) -> tuple[str, str]:
        return self.source_lang, self.target_lang

    @cached_property
    def codec(self) -> Codec:
        source, target = (Dictionary.load(self.path / f"dict.{language}.txt") for language in self.languages)
        model = (self.path / SPM_MODEL).read_bytes() if self.manifest["sentencepiece"] else None
        return Codec(source, target, model, self.manifest["remove_bpe"])

    def _split(self, name: str) -> Split | None:
        if name not in self._splits:
            self._splits[name] = open_split(self.path, name, self.languages)
        return self._splits[name]

    def has_split(self, name: str) -> bool:
        return self._split(name) is not None

    def split(self, name: str) -> Split:
        if (split := self._split(name)) is None:
            raise InputError(f"{self.path} has no split {name!r}. It has {', '.join(filter(self.has_split, SPLITS))}.")
        return split

    def raw(self, name: str, side: SideName) -> list[str] | None:
        """The text of ``valid`` or ``test`` as it was given, one line for each sentence of the split."""
        path = self.path / RAW / f"{name}.{self.languages[SIDES.index(side)]}"
        return list(read_lines(path)) if path.exists() else None

    def input_rows(self) -> np.ndarray:
        """(train pairs,) each pair's position in the input, from 0."""
        if not self.manifest["chunks"]:
            return np.arange(len(self.split("train")))
        return np.asarray(np.load(self.path / ROWS, mmap_mode="r"))

    def text(self, ranks: Iterable[int] | np.ndarray) -> list[tuple[str, str]]:
        """The pairs at ``ranks`` as they were given. A fairseq data-bin has no such text, so its ids are decoded.

        A call reads each chunk of text that it touches once, so ask for many ranks at a time.
        """
        indices = self.order[np.fromiter(ranks, np.int64)]
        if self.manifest["chunks"]:
            from data_prep.store.text import TextStore

            store = TextStore(self.path / TEXT, self.manifest["chunks"])
            return list(zip(*store.take(self.input_rows()[indices]), strict=True))
        train, decode = self.split("train"), self.codec.decode
        return [(decode(train.source[index], "source"), decode(train.target[index], "target")) for index in indices]

    def __reduce__(self) -> tuple[type, tuple[Path, dict[str, Any]]]:
        return type(self), (self.path, self.manifest)
