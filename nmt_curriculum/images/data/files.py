"""The files of a folder, a tar or a zip, in one pass. Nothing is extracted."""

import lzma
import os
import tarfile
import zipfile
import zlib
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import IO, cast

from data_prep.errors import InputError

MOST_FILE_BYTES = 1 << 30

# A path inside the source, with forward slashes, and a function that reads the file until the next one is taken.
Member = tuple[str, Callable[[], bytes]]


def _is_clutter(name: str) -> bool:
    return any(part.startswith(".") or part == "__MACOSX" for part in name.split("/"))


def folder_files(folder: Path) -> Iterator[Path]:
    """Links are followed, as splits are often made of them, but never back into a folder that is being read."""

    def walk(directory: Path, above: tuple[Path, ...]) -> Iterator[Path]:
        if (real := directory.resolve()) not in above:
            for entry in sorted(os.scandir(directory), key=lambda entry: entry.name):
                if not _is_clutter(entry.name):
                    yield from walk(Path(entry), (*above, real)) if entry.is_dir() else [Path(entry)]

    return walk(folder, ())


def _entries(source: Path) -> Iterator[tuple[str, int, Callable[[], bytes]]]:
    if source.is_dir():
        for path in folder_files(source):
            yield path.relative_to(source).as_posix(), path.stat().st_size, path.read_bytes
    elif source.suffix.lower() == ".zip":
        with zipfile.ZipFile(source) as zipped:
            for entry in zipped.infolist():
                if not entry.is_dir():
                    yield entry.filename.replace("\\", "/"), entry.file_size, partial(zipped.read, entry)
    else:
        with tarfile.open(source) as tar:
            for item in tar:
                if item.issym() or item.islnk():
                    yield item.name, 0, partial(_refuse_link, source, item.name)
                elif file := tar.extractfile(item):
                    yield item.name, item.size, file.read
            # tarfile takes a cut or garbled header for the end, and a compressor checks its sum only at the very end.
            rest = cast(IO[bytes], tar.fileobj)
            if rest.read(tarfile.BLOCKSIZE) != bytes(tarfile.BLOCKSIZE):
                raise EOFError("the end-of-archive mark is missing")
            while rest.read(1 << 20):
                pass


def _refuse_link(source: Path, name: str) -> bytes:
    raise InputError(f"{name} in {source} is a link. Unpack the archive and name its folder.")


def _unreadable(source: Path, error: Exception) -> InputError:
    if isinstance(error, OSError) and error.filename:
        return InputError(f"{error.filename} cannot be read ({error.strerror}).")
    reason = str(error).partition("\n")[0].rstrip(":")
    return InputError(
        f"{source} is damaged, or is not a folder, a tar, a zip or an .npz ({reason}). "
        "For CIFAR's or IDX files, name their folder."
    )


def members(source: Path) -> Iterator[Member]:
    """Each file but hidden ones, in the order in which the source stores them."""
    # zipfile raises RuntimeError for an encrypted member.
    damage = (tarfile.TarError, zipfile.BadZipFile, EOFError, zlib.error, lzma.LZMAError, RuntimeError, OSError)

    def checked(name: str, size: int, read: Callable[[], bytes]) -> bytes:
        if size > MOST_FILE_BYTES:
            raise InputError(f"{name} in {source} is larger than the limit of {MOST_FILE_BYTES:,} bytes a file.")
        try:
            return read()
        except damage as error:
            raise _unreadable(source, error) from None

    try:
        for name, size, read in _entries(source):
            name = name.removeprefix("./").lstrip("/")
            if not _is_clutter(name):
                yield name, partial(checked, name, size, read)
    except damage as error:
        raise _unreadable(source, error) from None
