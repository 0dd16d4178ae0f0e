"""Exports that are folders, written by other libraries and then taken through the guard for outputs."""

import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from data_prep.errors import InputError
from data_prep.runtime.outputs import RECEIPTS, check_outputs, output_path


def _files(folder: Path) -> list[Path]:
    return [path for path in (*folder.glob("[!.]*"), *folder.glob("[!.]*/[!.]*")) if not path.is_dir()]


def _earlier_files(out: Path) -> list[Path]:
    """An export needs a folder of its own: loaders would read a stray configuration or tokenizer as part of it."""
    if out.exists() and not out.is_dir():
        raise InputError(f"{out} is a file, and this export is a folder. Name a new folder.")
    files = _files(out)
    if files and not ((out / RECEIPTS / "README.md").exists() and (out / RECEIPTS / "config.json").exists()):
        raise InputError(f"{out} holds other files, such as {min(files).name}. Name a new or an empty folder.")
    check_outputs(*files)
    return files


@contextmanager
def output_folder(out: Path) -> Iterator[Path]:
    """Yield a scratch folder, whose files replace those of an earlier export in ``out`` once the block has ended."""
    _earlier_files(out)
    out.resolve().parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=".partial-", dir=out.resolve().parent) as scratch:
        yield Path(scratch)
        for earlier in _earlier_files(out):
            earlier.unlink()
        # The two files by which an export is known come first, so that one which was cut short can be made again.
        for path in sorted(_files(Path(scratch)), key=lambda path: path.name not in ("README.md", "config.json")):
            with output_path(out / path.relative_to(scratch)) as target:
                shutil.copyfile(path, target)  # a move would keep safetensors' mode, which only its owner can read
