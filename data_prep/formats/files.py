"""What a name on the command line stands for: a pair of line-aligned files, or one file that holds both sides."""

import glob
import re
import shlex
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import get_args

from data_prep.errors import InputError
from data_prep.formats.lines import COMPRESSION_SUFFIXES, Encoding, read_opening
from data_prep.formats.pipes import is_readable, rereadable
from data_prep.languages import best_fits
from data_prep.options.reading import Format, ReadOptions

_NAMED = [name for name in get_args(Format) if name != "moses"]
_FORMATS = {name: name for name in _NAMED} | {
    "tab": "tsv", "ndjson": "jsonl", "json": "jsonl", "pq": "parquet", "xlsm": "xlsx",
    "xlf": "xliff", "sdlxliff": "xliff", "mqxliff": "xliff", "mxliff": "xliff", "pot": "po",
}  # fmt: skip
_OTHER_WORKBOOKS = (".xls", ".xlsb", ".ods", ".numbers")
# How a file begins, for pipes and for names such as corpus.txt. The first that matches counts.
_OPENINGS = {
    "parquet": rb"PAR1",
    "xlsx": rb"PK\x03\x04.*?(\[Content_Types\]\.xml|xl/|docProps/)",
    "zip": rb"PK\x03\x04",
    "tmx": rb"\s*(<[?!].*?)?<tmx\b",
    "xliff": rb"\s*(<[?!].*?)?<xliff\b",
    "jsonl": rb'\s*(\[\s*)?\{\s*"[^"]*"\s*:|\s*\[\s*\[',
    "po": rb'(\s*#[^\n]*\n)*\s*msg(id|ctxt) "',
    "tsv": rb"([^\n]*\n){0,5}[^\n]*\t",
}


@dataclass(frozen=True)
class Input:
    name: str  # without folders or suffixes
    format: str
    files: tuple[Path, ...]

    def __str__(self) -> str:
        return " and ".join(map(str, self.files))


def uncompressed(path: Path) -> Path:
    return path.with_suffix("") if path.suffix.lower() in COMPRESSION_SUFFIXES else path


def format_of(path: Path) -> str | None:
    return _FORMATS.get(uncompressed(path).suffix.lower()[1:])


def format_by_content(path: Path) -> str | None:
    # Without marks and zero bytes, the ASCII of UTF-16 reads like that of UTF-8.
    opening = read_opening(path, 4096).replace(b"\0", b"").lstrip(b"\xef\xbb\xbf\xff\xfe")
    return next((kind for kind, pattern in _OPENINGS.items() if re.match(pattern, opening, re.DOTALL)), None)


def encoding_of(path: Path, options: ReadOptions) -> Encoding:
    """``--encoding-of`` names a file by its path, by its name alone or, for two sides, by their prefix."""
    entries = [entry.rpartition("=")[::2] for entry in options.encoding_of]
    for known_as in (path, uncompressed(path).with_suffix("")):
        for name, encoding in entries:
            if name == known_as.name or Path(name).resolve() == known_as.resolve():
                return Encoding(encoding, "Check its --encoding-of.")
    example = shlex.quote(f"{path}={'cp1252' if options.encoding == 'utf-8' else 'utf-8'}")
    remedy = f"Name the encoding of this file alone, as in --encoding-of {example}; --encoding holds for every file."
    return Encoding(options.encoding, remedy, shared=True)


def sides_among(names: Sequence[str], languages: tuple[str, str]) -> tuple[list[str], list[str]]:
    """Of names that differ only in their suffixes, those whose suffix is each language, however it is spelt."""
    suffixes = [uncompressed(Path(name)).suffix[1:] for name in names]
    source, target = (
        [name for name, suffix in zip(names, suffixes, strict=True) if suffix == language]
        or [names[place] for place in places]
        for language, places in zip(languages, best_fits(suffixes, languages), strict=True)
    )
    return source, target


def _side_files(prefix: Path, languages: tuple[str, str]) -> list[Path | None]:
    beside = map(Path, sorted(glob.glob(f"{glob.escape(str(prefix))}.*")))  # noqa: PTH207
    names = [str(path) for path in beside if uncompressed(path).stem == prefix.name and is_readable(path)]
    sides = sides_among(names, languages)
    for found in sides:
        if len(found) > 1:
            raise InputError(f"Both {found[0]} and {found[1]} exist, and they may differ. Move one of them away.")
    if sides[0] and sides[0] == sides[1]:
        raise InputError(f"{sides[0][0]} could be either side. Give its exact suffix as -s or -t.")
    return [Path(found[0]) if found else None for found in sides]


def locate(given: Path | str, languages: tuple[str, str], fallback_format: str | None = None) -> Input:
    path = Path(given)
    plain, kind = uncompressed(path), format_of(path) or fallback_format
    if is_readable(path) and kind and kind != "moses":
        rereadable(path)
        return Input(plain.stem, kind, (path,))
    source, target = _side_files(path, languages)
    if source and target:
        with ThreadPoolExecutor(2) as threads:  # one program may be writing both pipes in turn
            list(threads.map(rereadable, (source, target)))
        return Input(path.name, "moses", (source, target))
    if source or target:
        missing = f"{path}.{languages[1] if source else languages[0]}"
        raise InputError(f"{source or target} has no partner {missing}, plain or compressed. Check -s and -t.")
    if path.is_dir():
        raise InputError(
            f"{path} is a folder. Name the files in it, as in {path / 'train-*.parquet'}, or their prefix."
        )
    if not is_readable(path):
        raise InputError(
            f"Found neither a file {path} nor {path}.{languages[0]} and {path}.{languages[1]}, plain or compressed. "
            "Check the path, -s and -t."
        )
    if any(sides_among([path.name], languages)):
        raise InputError(f"{path} is one side of a corpus. Give the prefix of both sides: {plain.with_suffix('')}")
    if plain.suffix.lower() in _OTHER_WORKBOOKS:
        raise InputError(f"{path} is a kind of workbook that is not read. Save it as .xlsx or .csv.")
    rereadable(path)
    if kind := format_by_content(path):
        return Input(plain.stem, kind, (path,))
    raise InputError(f"Neither the name {path} nor its first lines tell its format. Give --format {'|'.join(_NAMED)}.")
