"""Reading a prepared DATA directory: a fairseq data-bin with a rank order and bins beside it."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from itertools import count, takewhile
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from data_prep.errors import InputError
from data_prep.formats.lines import read_lines
from data_prep.store.arrays import load_array
from data_prep.store.bins import Bin
from data_prep.store.indexed import IndexedTokens
from data_prep.store.manifest import MANIFEST, MONO, RAW, REASON, ROWS, SPM_MODEL, TEXT, InputFile, read_manifest
from data_prep.store.reasons import KEPT, UNRECORDED
from data_prep.vocabulary.codec import SIDES, Codec, SideName
from data_prep.vocabulary.dictionary import Dictionary

if TYPE_CHECKING:
    from data_prep.store.text import TextStore


@dataclass(frozen=True)
class Split:
    source: IndexedTokens
    target: IndexedTokens

    def __len__(self) -> int:
        return len(self.source)


@dataclass(frozen=True)
class Monolingual:
    """Sentences of the target language that have no translation."""

    tokens: IndexedTokens
    origins: np.ndarray  # (sentences,) the train index of the rejected pair, or -1 for text from --monopref

    def __len__(self) -> int:
        return len(self.tokens)


def split_names(valid_splits: Iterable[str]) -> list[str]:
    """The splits of pairs that data with these validation splits may have."""
    return ["train", *valid_splits, "test", "trusted"]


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


def valid_splits_in(path: Path, languages: tuple[str, str]) -> list[str]:
    names = (f"valid{number or ''}" for number in count())
    return list(takewhile(lambda name: open_split(path, name, languages) is not None, names))


def open_monolingual(path: Path, manifest: dict[str, Any]) -> Monolingual | None:
    if not (entry := manifest["monolingual"]) or not entry["origins"]:
        return None
    prefix = split_prefix(path, MONO, (manifest["source_lang"], manifest["target_lang"]), "target")
    return Monolingual(IndexedTokens(prefix), load_array(path / entry["origins"]))


def read_rows(path: Path, manifest: dict[str, Any]) -> np.ndarray:
    """(train pairs,) each pair's input row."""
    return load_array(path / ROWS) if manifest["chunks"] else np.arange(manifest["input_pairs"])


def read_column(path: Path, manifest: dict[str, Any], name: str) -> np.ndarray | None:
    """(train pairs,) a column's values."""
    file = manifest["columns"].get(name)
    return load_array(path / file)[read_rows(path, manifest)] if file else None


class Corpus:
    """Ranks ``0`` to ``scored - 1`` run from cleanest to noisiest. Corpora that are bins of their own follow.

    A pair has three numbers: its row in the input, its index in the ``train`` split if it was kept, and its rank.
    """

    def __init__(self, path: Path, manifest: dict[str, Any]) -> None:
        self.path = path
        self.manifest = manifest
        self.source_lang: str = manifest["source_lang"]
        self.target_lang: str = manifest["target_lang"]
        self.calibrated: bool = manifest["calibrated"]
        self.fingerprint: str = manifest["fingerprint"]
        self.bins = [Bin.of(entry) for entry in manifest["bins"]]
        self.edges = np.array([0, *(entry.stop for entry in self.bins)], np.int64)
        self.scored = max(entry.stop for entry in self.bins if not entry.whole)
        self.order = load_array(path / manifest["order"])
        self.ranked_scores = load_array(path / manifest["ranked_scores"])
        self.valid_splits: tuple[str, ...] = tuple(manifest["valid_splits"])
        self.labels: list[str] = manifest["labels"]  # the names of the codes in the column "labels"
        self.inputs = [InputFile(**entry) for entry in manifest["inputs"]]
        self._splits: dict[str, Split | None] = {}

    @classmethod
    def open(cls, path: Path | str) -> "Corpus":
        path = Path(path)
        manifest = read_manifest(path)
        for name, size in manifest["files"].items():
            if not (path / name).is_file() or (path / name).stat().st_size != size:
                raise InputError(
                    f"{path / name} is missing or has changed since the bins were cut. Copy or prepare the data "
                    f"again; for a fairseq data-bin, delete {MANIFEST} and scores.txt, and run `nmt-curriculum bin`."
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

    @property
    def splits(self) -> list[str]:
        return list(filter(self.has_split, split_names(self.valid_splits)))

    def split(self, name: str) -> Split:
        if (split := self._split(name)) is None:
            raise InputError(f"{self.path} has no split {name!r}. It has {', '.join(self.splits)}.")
        return split

    def raw(self, name: str, side: SideName) -> list[str] | None:
        """The text of a validation or test split as it was given, one line for each sentence of the split."""
        path = self.path / RAW / f"{name}.{self.languages[SIDES.index(side)]}"
        return list(read_lines(path)) if path.exists() else None

    def monolingual(self) -> Monolingual | None:
        return open_monolingual(self.path, self.manifest)

    def input_rows(self) -> np.ndarray:
        """(train pairs,) each pair's position in the input, from 0."""
        return read_rows(self.path, self.manifest)

    def column(self, name: str) -> np.ndarray | None:
        """(train pairs,) ``kinds`` of noise, ``literalness`` or ``labels``, if the data has them."""
        return read_column(self.path, self.manifest, name)

    def input_column(self, name: str) -> np.ndarray | None:
        """(input rows,) the same. A dropped pair's value means nothing."""
        return load_array(self.path / file) if (file := self.manifest["columns"].get(name)) else None

    def _by_row(self, name: str, missing: np.generic, by_rank: np.ndarray | int) -> np.ndarray:
        """Format version 1 has no columns, so it knows only the values of the pairs that have a rank."""
        if (stored := self.input_column(name)) is not None:
            return stored
        values = np.full(self.inputs[-1].stop, missing)
        values[self.input_rows()[self.order]] = by_rank
        return values

    def reasons(self) -> np.ndarray:
        """(input rows,) codes from ``data_prep.store.reasons``; 0 for a pair that has a rank."""
        return self._by_row(REASON, np.uint8(UNRECORDED), KEPT)

    def input_scores(self) -> np.ndarray:
        """(input rows,) higher is noisier. Dropped pairs have nan, but for those set aside for validation."""
        return self._by_row("scores", self.ranked_scores.dtype.type("nan"), self.ranked_scores)

    @cached_property
    def store(self) -> "TextStore":
        """The text of every input row. For a fairseq data-bin it has no chunks."""
        from data_prep.store.text import TextStore

        return TextStore(self.path / TEXT, self.manifest["chunks"])

    def origins(self, rows: np.ndarray) -> list[tuple[InputFile, int]]:
        """For each input row, its input and its line, row or unit there, from 1."""
        from data_prep.store.text import LINE

        starts = np.array([entry.start for entry in self.inputs])
        files = np.searchsorted(starts, rows, side="right") - 1
        lines, by_row, done = rows - starts[files] + 1, np.argsort(rows), 0
        for chunk, places in self.store.by_chunk(rows[by_row]) if self.store.sizes else ():
            if LINE in (records := self.store.records(chunk)).schema.names:
                lines[by_row[done : done + len(places)]] = records[LINE].to_numpy()[places]
            done += len(places)
        return [(self.inputs[file], line) for file, line in zip(files.tolist(), lines.tolist(), strict=True)]

    def text(self, ranks: Iterable[int] | np.ndarray) -> list[tuple[str, str]]:
        """The pairs at ``ranks`` as they were given. A fairseq data-bin has no such text, so its ids are decoded.

        A call reads each chunk of text that it touches once, so ask for many ranks at a time.
        """
        return self.pairs(self.order[np.fromiter(ranks, np.int64)])

    def pairs(self, indices: np.ndarray) -> list[tuple[str, str]]:
        """The same, by index in the training split."""
        if self.manifest["chunks"]:
            return list(zip(*self.store.take(self.input_rows()[indices]), strict=True))
        train, decode = self.split("train"), self.codec.decode
        return [(decode(train.source[index], "source"), decode(train.target[index], "target")) for index in indices]

    def __reduce__(self) -> tuple[type, tuple[Path, dict[str, Any]]]:
        return type(self), (self.path, self.manifest)
