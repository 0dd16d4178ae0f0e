"""A corpus of paragraphs: streamed from text or JSONL, tokenised once, and then mapped from the cache."""

import functools
import json
import re
import unicodedata
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np
from filelock import FileLock
from numpy.typing import NDArray
from tqdm import tqdm

from data_prep.errors import InputError
from data_prep.formats.lines import read_text, split_lines
from data_prep.formats.tables.keyed import json_records
from data_prep.runtime.atomic import atomic_path, write_json
from data_prep.runtime.workers import share_out
from data_prep.vocabulary.normalisation import REWRITTEN
from nmt_curriculum.words.hashing import digest
from nmt_curriculum.words.options import CorpusOptions

CACHE_VERSION = 1
MAX_PARAGRAPH_LENGTH = 100_000  # characters; spaCy's parser needs about 1 GB for that many
CHUNK_LENGTH = 250_000  # characters
UNKNOWN = "UNK"
_VISIBLE = str.maketrans({character: new for character, new in REWRITTEN.items() if new != " "})
_DIGIT = re.compile(r"\d")


def normalise(token: str) -> str:
    """A token as the vectors know it: case is kept, invisible characters go, and each digit becomes ``DG``."""
    return _DIGIT.sub("DG", unicodedata.normalize("NFC", token.translate(_VISIBLE) or token))


def _json_texts(path: Path, pieces: Iterator[str]) -> Iterator[tuple[int, str]]:
    for number, _, written in json_records(path, pieces):
        record = json.loads(written, strict=False) if written.strip() else {"text": ""}
        value = record.get("paragraphs", record.get("text")) if isinstance(record, dict) else None
        texts = value.split("\n") if isinstance(value, str) else value
        if not isinstance(texts, list) or not all(isinstance(text, str) for text in texts):
            raise InputError(
                f'{path}, line {number}: expected an object with "text" (a string) or "paragraphs" (a list of strings).'
            )
        yield from ((number, text) for text in texts)


def read_paragraphs(path: Path, encoding: str = "utf-8") -> Iterator[str]:
    """The non-empty paragraphs of a file, with single spaces: a line of text each, or as JSON records give them."""
    pieces = read_text(path, encoding)
    pieces = chain([opening := next(pieces, "")], pieces)
    if {".jsonl", ".ndjson", ".json"} & set(path.suffixes) or re.match(r'\s*(\[\s*)?\{\s*"', opening):
        texts = _json_texts(path, pieces)
    else:
        texts = enumerate(chain.from_iterable(split_lines(pieces, str(path))), 1)
    for number, text in texts:
        if len(text) > MAX_PARAGRAPH_LENGTH:
            raise InputError(
                f"{path}, line {number}: a paragraph of {len(text):,} characters is over the limit of "
                f"{MAX_PARAGRAPH_LENGTH:,}. Put each paragraph on a line of its own."
            )
        if words := unicodedata.normalize("NFC", text).split():
            yield " ".join(words)


@dataclass(frozen=True)
class Corpus:
    """A tokenised corpus in the cache. It pickles as its path, so workers map the same files.

    A *type* is a token as it was written. A *word* is what gets a vector: a normalised type, or ``UNK``.
    """

    directory: Path

    def __reduce__(self) -> tuple[Any, ...]:
        return _open_corpus, (self.directory,)

    def __len__(self) -> int:
        return len(self.offsets) - 1

    @functools.cached_property
    def _index(self) -> dict[str, Any]:
        return json.loads((self.directory / "index.json").read_bytes())

    @property
    def model(self) -> str:
        return self._index["model"]

    @property
    def words(self) -> list[str]:
        """By falling count."""
        return self._index["words"]

    @property
    def word_counts(self) -> list[int]:
        return self._index["word_counts"]

    def types(self) -> list[str]:
        return json.loads((self.directory / "types.json").read_bytes())

    def array(self, name: str) -> NDArray[Any]:
        """``type_ids`` or ``word_ids`` by token, ``type_counts`` or ``word_of_type`` by type, or ``syntax``."""
        return np.asarray(np.load(self.directory / f"{name}.npy", mmap_mode="r"))

    @functools.cached_property
    def offsets(self) -> NDArray[np.int64]:
        """Paragraph ``i`` is the tokens from ``offsets[i]`` to ``offsets[i + 1]``."""
        return self.array("offsets")

    def text(self, paragraph: int) -> str:
        chunk = int(np.searchsorted(self._index["chunk_starts"], paragraph, side="right")) - 1
        with np.load(self.directory.parent / "chunks" / f"{self._index['chunks'][chunk]}.npz") as arrays:
            return _lines(arrays["text"])[paragraph - self._index["chunk_starts"][chunk]]


@functools.lru_cache(maxsize=1)
def _open_corpus(directory: Path) -> Corpus:
    return Corpus(directory)


def _lines(data: NDArray[np.uint8]) -> list[str]:
    return data.tobytes().decode().split("\n")


def _chunks(paragraphs: Iterator[str]) -> Iterator[list[str]]:
    chunk, length = [], 0
    for paragraph in paragraphs:
        chunk.append(paragraph)
        length += len(paragraph)
        if length >= CHUNK_LENGTH:
            yield chunk
            chunk, length = [], 0
    if chunk:
        yield chunk


def _merge(chunks: list[Path], directory: Path, model: str, min_count: int) -> None:
    counts: Counter[str] = Counter()
    lengths, syntax = [], []
    for chunk in chunks:
        with np.load(chunk) as arrays:
            counts.update(dict(zip(_lines(arrays["types"]), np.bincount(arrays["tokens"]).tolist(), strict=True)))
            lengths.append(arrays["lengths"])
            syntax.append(arrays["syntax"])
    forms = [normalise(token) for token in counts]
    form_counts: Counter[str] = Counter()
    for form, count in zip(forms, counts.values(), strict=True):
        form_counts[form] += count
    word_counts = Counter({form: count for form, count in form_counts.items() if count >= min_count})
    if len(word_counts) < 2:
        raise InputError(f"Fewer than two words occur {min_count} times. Give more text, or lower --min-count.")
    if rare := counts.total() - word_counts.total():
        word_counts[UNKNOWN] += rare
    words = {word: index for index, (word, _) in enumerate(word_counts.most_common())}
    word_of_type = np.array([words[form if form in words else UNKNOWN] for form in forms], np.int32)

    directory.mkdir(exist_ok=True)
    type_index = {token: index for index, token in enumerate(counts)}
    with atomic_path(directory / "type_ids.npy") as type_path, atomic_path(directory / "word_ids.npy") as word_path:
        type_ids, word_ids = (
            np.lib.format.open_memmap(path, "w+", np.int32, (counts.total(),)) for path in (type_path, word_path)
        )
        start = 0
        for chunk in chunks:
            with np.load(chunk) as arrays:
                ids = np.array([type_index[token] for token in _lines(arrays["types"])])[arrays["tokens"]]
            type_ids[start : start + len(ids)] = ids
            word_ids[start : start + len(ids)] = word_of_type[ids]
            start += len(ids)
        type_ids.flush()
        word_ids.flush()
        del type_ids, word_ids
    np.save(directory / "offsets.npy", np.concatenate([[0], *lengths]).cumsum())
    np.save(directory / "syntax.npy", np.concatenate(syntax))
    np.save(directory / "type_counts.npy", np.array(list(counts.values())))
    np.save(directory / "word_of_type.npy", word_of_type)
    write_json(directory / "types.json", list(counts))
    index = {
        "model": model,
        "words": list(words),
        "word_counts": [word_counts[word] for word in words],
        "chunks": [chunk.stem for chunk in chunks],
        "chunk_starts": np.cumsum([0, *map(len, lengths)]).tolist(),
    }
    write_json(directory / "index.json", index)  # written last: it marks the directory as whole


def load_corpus(path: Path | str, options: CorpusOptions | None = None, workers: int = 1) -> Corpus:
    """Tokenise and parse a corpus, or find it in the cache.

    Chunks are cached under a hash of their text, so a stopped pass resumes and an edited corpus is never stale.
    """
    from nmt_curriculum.words.annotation import annotate, available_model, model_version

    options = options or CorpusOptions()
    model = available_model(options.spacy_model)
    version = model_version(model)
    cache = options.cache_dir.resolve()
    chunks: list[Path] = []
    seen: set[Path] = set()

    def missing() -> Iterator[tuple[list[str], str, Path]]:
        for paragraphs in tqdm(
            _chunks(read_paragraphs(Path(path), options.encoding)), "reading", unit=" chunks", disable=None
        ):
            chunk = cache / "chunks" / f"{digest(CACHE_VERSION, version, paragraphs)}.npz"
            if not chunk.exists() and chunk not in seen:
                yield paragraphs, model, chunk
            chunks.append(chunk)
            seen.add(chunk)

    cache.mkdir(parents=True, exist_ok=True)
    with FileLock(cache / ".lock"):
        share_out(annotate, missing(), lambda *_: None, workers)
        if not chunks:
            raise InputError(f"{path} holds no text.")
        directory = cache / digest([chunk.stem for chunk in chunks], options.min_count)
        if not (directory / "index.json").exists():
            _merge(chunks, directory, model, options.min_count)
    return Corpus(directory)
