"""What a name on the command line stands for: a pair of line-aligned files, or one file that holds both sides."""

from dataclasses import dataclass
from pathlib import Path

from data_prep.errors import InputError
from data_prep.formats.lines import COMPRESSION_SUFFIXES

_FORMATS = {"tab": "tsv", "ndjson": "jsonl", "json": "jsonl", "pq": "parquet"} | {
    name: name for name in ("tsv", "csv", "jsonl", "parquet", "tmx", "zip")
}


@dataclass(frozen=True)
class Input:
    name: str  # without folders or suffixes
    format: str
    files: tuple[Path, ...]

    def __str__(self) -> str:
        return " and ".join(map(str, self.files))


def _uncompressed(path: Path) -> Path:
    return path.with_suffix("") if path.suffix.lower() in COMPRESSION_SUFFIXES else path


def format_of(path: Path) -> str | None:
    return _FORMATS.get(_uncompressed(path).suffix.lower()[1:])


def _side_file(prefix: Path, language: str) -> Path | None:
    names = (Path(f"{prefix}.{language}{suffix}") for suffix in ("", *COMPRESSION_SUFFIXES))
    found = [path for path in names if path.is_file()]
    if len(found) > 1:
        raise InputError(f"Both {found[0]} and {found[1]} exist, and they may differ. Move one of them away.")
    return found[0] if found else None


def locate(given: Path | str, languages: tuple[str, str], fallback_format: str | None = None) -> Input:
    path = Path(given)
    source, target = (_side_file(path, language) for language in languages)
    kind = format_of(path) or fallback_format
    if path.is_file() and kind and kind != "moses":
        return Input(_uncompressed(path).stem, kind, (path,))
    if source and target:
        return Input(path.name, "moses", (source, target))
    if source or target:
        missing = f"{path}.{languages[1] if source else languages[0]}"
        raise InputError(f"{source or target} has no partner {missing}, plain or compressed. Check -s and -t.")
    if path.is_file():
        if (plain := _uncompressed(path)).suffix[1:] in languages:
            raise InputError(f"{path} is one side of a corpus. Give the prefix of both sides: {plain.with_suffix('')}")
        raise InputError(
            f"The name {path} does not tell its format. Give --format tsv, csv, jsonl, parquet, tmx or zip."
        )
    raise InputError(
        f"Found neither a file {path} nor {path}.{languages[0]} and {path}.{languages[1]}, plain or compressed. "
        "Check the path, -s and -t."
    )
