"""Pipes as input. A corpus is read more than once, so a pipe is first copied to a temporary file."""

import atexit
import os
import shutil
import stat
import sys
import tempfile
from pathlib import Path

STANDARD_INPUT = Path("-")
_copies: dict[tuple[int, int] | Path, Path] = {}


def _pipe(path: Path) -> tuple[int, int] | Path | None:
    """What tells this pipe from others: a name such as /dev/fd/63 is used again for the next one."""
    if path == STANDARD_INPUT:
        return path
    if not path.exists() or path.is_file() or path.is_dir():
        return None
    status = path.stat()
    return (status.st_dev, status.st_ino) if stat.S_ISFIFO(status.st_mode) else None


def is_readable(path: Path) -> bool:
    return path.is_file() or _pipe(path) is not None


def copy_of(path: Path | str) -> Path:
    """Where ``rereadable`` put the contents of ``path``, or else ``path`` itself."""
    return _copies.get(_pipe(Path(path)) or Path(), Path(path))


def rereadable(path: Path) -> Path:
    """A regular file with the contents of ``path``. A pipe is read to its end, once."""
    if (pipe := _pipe(path)) and pipe not in _copies:
        handle, name = tempfile.mkstemp(prefix="nmt-curriculum-")
        atexit.register(Path(name).unlink, missing_ok=True)
        with os.fdopen(handle, "wb") as copy:
            if path == STANDARD_INPUT:
                shutil.copyfileobj(sys.stdin.buffer, copy)
            else:
                with path.open("rb") as stream:
                    shutil.copyfileobj(stream, copy)
        _copies[pipe] = Path(name)
    return copy_of(path)
