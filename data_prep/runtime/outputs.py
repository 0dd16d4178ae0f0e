"""The one guard for outputs: a command replaces only what this toolkit wrote.

A result that is a whole directory is known by its own record, such as a run's configuration. A loose file is known by
a receipt: the digest of what was written, kept in a hidden folder beside it. A file that was changed since is the
user's again.
"""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from xxhash import xxh3_64

from data_prep.errors import InputError
from data_prep.runtime.atomic import atomic_path, write_text

RECEIPTS = ".nmt-curriculum"


def digest(paths: Iterable[Path]) -> str:
    hasher = xxh3_64()
    for path in paths:
        with path.open("rb") as stream:
            while data := stream.read(1 << 22):
                hasher.update(data)
    return hasher.hexdigest()


def _refusal(path: Path) -> InputError:
    return InputError(
        f"{path} would be overwritten, and is not as nmt-curriculum wrote it. Move it, or write elsewhere."
    )


def _receipts(path: Path) -> list[str]:
    receipt = path.parent / RECEIPTS / path.name
    return receipt.read_text(encoding="utf-8").split() if receipt.is_file() else []


def check_outputs(*paths: Path) -> None:
    """Refuse unless each path is free or holds what ``output_path`` wrote. Call this before any long work."""
    for path in paths:
        if path.exists() and not (path.is_file() and (known := _receipts(path)) and digest([path]) in known):
            raise _refusal(path)


@contextmanager
def output_path(path: Path) -> Iterator[Path]:
    """``atomic_path`` for a file whose name the user chose, or that lies among the user's files."""
    check_outputs(path)
    earlier = [digest([path])] if path.exists() else []
    with atomic_path(path) as scratch:
        yield scratch
        # The receipt covers both contents, since a kill may come before or after the file is replaced.
        write_text(path.parent / RECEIPTS / path.name, "\n".join([*earlier, digest([scratch])]))


def write_output(path: Path, text: str) -> None:
    with output_path(path) as scratch:
        scratch.write_text(text, encoding="utf-8", newline="\n")


def check_directory(directory: Path, patterns: Iterable[str]) -> None:
    """Before a new result is begun in ``directory``: refuse if it has any of the names that the result would write."""
    if directory.exists() and not directory.is_dir():
        raise _refusal(directory)
    for pattern in patterns:
        for path in directory.glob(pattern):
            raise _refusal(path)
