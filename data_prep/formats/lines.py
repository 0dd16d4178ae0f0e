"""The one reader of text lines. Only LF ends a line, so a stray CR or U+2028 never shifts one side of a corpus."""

import codecs
import lzma
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import chain
from pathlib import Path
from typing import BinaryIO, cast

from data_prep.errors import InputError

MAX_LINE_LENGTH = 10_000_000  # characters
COMPRESSION_SUFFIXES = (".gz", ".xz", ".bz2", ".zst")
_BLOCK_BYTES = 1 << 20
_BOM = "\ufeff"


@contextmanager
def open_binary(path: Path | str) -> Iterator[BinaryIO]:
    """Open a plain, gzip, xz, bzip2 or zstd file for reading."""
    from xopen import xopen

    if not Path(path).exists() or Path(path).is_dir():
        raise InputError(f"{path} is not a file. Check the path.")
    with xopen(path, "rb", threads=0) as stream:
        yield cast(BinaryIO, stream)


def read_bytes(stream: BinaryIO, name: str) -> Iterator[bytes]:
    """A stream's bytes, as soon as they arrive. A damaged archive is reported by name."""
    read = getattr(stream, "read1", stream.read)
    try:
        while data := read(_BLOCK_BYTES):
            yield data
    except Exception as error:
        # The optional, faster decompressors each have an error class of their own.
        known = (EOFError, OSError, lzma.LZMAError, zlib.error, zipfile.BadZipFile)
        if not isinstance(error, known) and type(error).__name__ not in ("IsalError", "ZstdError", "error"):
            raise
        raise InputError(f"{name} is damaged or cut short ({error}). Copy or download it again.") from None


def stream_blocks(stream: BinaryIO, name: str, encoding: str = "utf-8") -> Iterator[list[str]]:
    """The lines of a binary stream, many at a time, without line ends or byte order marks."""
    try:
        decoder = codecs.getincrementaldecoder(encoding)()
    except LookupError:
        raise InputError(f"--encoding {encoding} is unknown. Examples: utf-8, utf-16, cp1252, shift_jis.") from None
    done, unfinished = 0, ""
    for data in chain(read_bytes(stream, name), [b""]):
        state = decoder.getstate()
        try:
            text = unfinished + decoder.decode(data, final=not data)
        except UnicodeError as error:
            decoder.setstate(state)
            decoder.errors = "replace"
            unread = len(error.object) - error.start if isinstance(error, UnicodeDecodeError) else len(data)
            good = data[: max(0, len(data) - unread)]
            line = done + 1 + (decoder.decode(good).count("\n") if good else 0)
            raise InputError(
                f"{name}, line {line}: the text is not {encoding}. "
                "Save it as UTF-8, or name its encoding with --encoding (such as cp1252 or utf-16)."
            ) from None
        if not data and text:
            if not done and text.count("\r") > 1:
                raise InputError(f"{name} ends its lines with CR alone. Save it with LF or CRLF line ends.")
            text += "\n"
        lines = (text.replace("\r\n", "\n") if "\r" in text else text).split("\n")
        if len(text) > MAX_LINE_LENGTH and len(longest := max(lines, key=len)) > MAX_LINE_LENGTH:
            raise InputError(
                f"{name}, line {done + lines.index(longest) + 1}: longer than the limit of {MAX_LINE_LENGTH:,} "
                "characters. Check that this is text, with LF or CRLF line ends."
            )
        unfinished = lines.pop()
        if _BOM in text:  # files joined with cat have one at the start of each part
            lines = [line.lstrip(_BOM) for line in lines]
        if lines and (data or text != _BOM + "\n"):
            done += len(lines)
            yield lines


def stream_lines(stream: BinaryIO, name: str = "standard input", encoding: str = "utf-8") -> Iterator[str]:
    """The lines of a binary stream such as ``sys.stdin.buffer``; ``name`` appears in error messages."""
    return chain.from_iterable(stream_blocks(stream, name, encoding))


def read_blocks(path: Path | str, encoding: str = "utf-8") -> Iterator[list[str]]:
    with open_binary(path) as stream:
        yield from stream_blocks(stream, str(path), encoding)


def read_lines(path: Path | str, encoding: str = "utf-8") -> Iterator[str]:
    """The lines of a plain or compressed text file."""
    return chain.from_iterable(read_blocks(path, encoding))
