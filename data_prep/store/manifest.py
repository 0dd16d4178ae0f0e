"""The names in a DATA directory, and the record that describes it."""

from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

from data_prep.errors import InputError
from data_prep.runtime.records import Record, RecordFormat

MANIFEST = "corpus.json"
SPM_MODEL = "sentencepiece.model"
SCORES = "scores.txt"
ROWS = "rows.npy"
TEXT = "text"
RAW = "raw"
WORK = ".work"
MONO = "mono"

# Columns beside the scorer's own. All have a value for each input pair.
REASON = "reasons"
LABEL = "labels"
NO_LABEL = 255  # of a pair that was dropped, or belongs to a whole corpus


@dataclass(frozen=True)
class InputFile:
    """A training input, which gave the input rows from ``start`` up to ``stop``."""

    name: str
    paths: list[str]
    format: str
    start: int
    stop: int
    whole: bool
    layout: dict[str, Any] = field(default_factory=dict)


def undivided_inputs(pairs: int, whole_pairs: int = 0) -> list[Record]:
    """For data whose input files are not known."""
    parts = [
        InputFile("train", [], "", 0, pairs, False),
        InputFile("whole corpora", [], "", pairs, pairs + whole_pairs, True),
    ]
    return [asdict(part) for part in parts if part.stop > part.start]


def first_entries() -> Record:
    """What a manifest says of the parts that its data lacks."""
    return {"columns": {}, "labels": [], "columns_read": {}, "held_out": None, "monolingual": None}


def _from_version_1(old: Record) -> Record:
    has_valid = any(name.startswith("valid.") for name in old["files"])
    return {
        **old,
        **first_entries(),
        "inputs": undivided_inputs(old["input_pairs"], old["whole_input_pairs"]),
        "valid_splits": ["valid"] if has_valid else [],
    }


FORMAT = RecordFormat(
    version=2,
    fields={
        **dict.fromkeys(("source_lang", "target_lang", "fingerprint", "order", "ranked_scores"), str),
        **dict.fromkeys(("bins", "chunks", "inputs", "labels", "valid_splits"), list),
        **dict.fromkeys(("files", "settings", "dropped", "columns"), dict),
        **dict.fromkeys(("calibrated", "sentencepiece"), bool),
        **dict.fromkeys(("input_pairs", "whole_input_pairs"), int),
    },
    migrations={1: _from_version_1},
    remedy="Copy or prepare the data again.",
    key="version",
)


def is_data(path: Path) -> bool:
    """Whether this is prepared data, or would be once it is finished or binned."""
    return (path / MANIFEST).exists() or (path / WORK).exists() or any(path.glob("train.*.idx"))


def read_manifest(path: Path) -> Record:
    if not (path / MANIFEST).is_file():
        if (path / WORK).exists() and (path / TEXT).exists():
            raise InputError(f"{path} is unfinished. Run the same `nmt-curriculum prepare` command again.")
        if any(path.glob("train.*.idx")):
            raise InputError(f"{path} is a fairseq data-bin without bins. Run `nmt-curriculum bin {path}` first.")
        raise InputError(f"{path} is not prepared data. Give the --destdir of `nmt-curriculum prepare`.")
    return FORMAT.read(path / MANIFEST)
