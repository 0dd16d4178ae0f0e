"""The one reader of text lines. LF ends a line, so a stray CR or U+2028 never shifts one side of a corpus."""

import codecs
import lzma
import zipfile
import zlib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import chain
from pathlib import Path
from typing import BinaryIO, cast

from data_prep.errors import InputError
from data_prep.formats.pipes import copy_of

MAX_LINE_LENGTH = 10_000_000  # characters
COMPRESSION_SUFFIXES = (".gz", ".xz", ".bz2", ".zst")
_BLOCK_BYTES = 1 << 20
_BOM = "\ufeff"
_MARKED_ENCODINGS = {  # UTF-32's mark begins with UTF-16's, so it is tried first
    codecs.BOM_UTF32_LE: "utf-32",
    codecs.BOM_UTF32_BE: "utf-32",
    codecs.BOM_UTF16_LE: "utf-16",
    codecs.BOM_UTF16_BE: "utf-16",
    codecs.BOM_UTF8: "utf-8",
}


@dataclass(frozen=True)
class Encoding:
    """An encoding, and what to tell the user if a file does not have it. A byte order mark overrules it."""

    name: str = "utf-8"
    remedy: str = "Save it as UTF-8, or name its encoding with --encoding (such as cp1252 or utf-16)."
    shared: bool = False  # it was given for several files at once, and some of them may be UTF-8 after all


@contextmanager
def open_binary(path: Path | str) -> Iterator[BinaryIO]:
    """Open a plain, gzip, xz, bzip2 or zstd file for reading."""
    from xopen import xopen

    if not copy_of(path).exists() or Path(path).is_dir():
        raise InputError(f"{path} is not a file. Check the path.")
    with xopen(copy_of(path), "rb", threads=0) as stream:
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


def _opening(pieces: Iterator[bytes]) -> bytes:
    """Enough bytes to tell a byte order mark, without waiting for any that could not be part of one."""
    data = b""
    for piece in pieces:
        data += piece
        if not any(mark.startswith(data) for mark in _MARKED_ENCODINGS):
            break
    return data


def _reads_as_utf8(data: bytes) -> bool:
    """Text in other encodings hardly ever holds whole UTF-8 sequences and nothing else."""
    try:
        return not codecs.getincrementaldecoder("utf-8")().decode(data).isascii()
    except UnicodeDecodeError:
        return False


def stream_text(stream: BinaryIO, name: str, encoding: str | Encoding = "utf-8") -> Iterator[str]:
    """The text of a binary stream, in pieces that may end anywhere, without a leading byte order mark."""
    given = Encoding(encoding) if isinstance(encoding, str) else encoding
    pieces = read_bytes(stream, name)
    opening = _opening(pieces)
    marked = next((codec for mark, codec in _MARKED_ENCODINGS.items() if opening.startswith(mark)), None)
    try:
        "".encode(given.name)
        codec = marked or codecs.lookup(given.name).name
    except LookupError:
        raise InputError(
            f"{name}: the encoding {given.name} is unknown. Examples: utf-8, utf-16, cp1252, shift_jis."
        ) from None
    if codec == "utf-8" and len(opening) >= 16 and opening.count(0) > len(opening) / 3:
        raise InputError(f"{name}, line 1: the text is not utf-8, but perhaps utf-16-le. {given.remedy}")
    decoder, lines = codecs.getincrementaldecoder(codec)(), 0
    doubted, started = given.shared and not codec.startswith("utf-"), False
    for data in chain([opening], pieces, [b""]):
        if doubted and not data.isascii():
            if _reads_as_utf8(data):
                raise InputError(f"{name} is UTF-8, and --encoding {given.name} would garble it. {given.remedy}")
            doubted = False
        state = decoder.getstate()
        try:
            text = decoder.decode(data, final=not data)
        except UnicodeError as error:
            decoder.setstate(state)
            decoder.errors = "replace"
            unread = len(error.object) - error.start if isinstance(error, UnicodeDecodeError) else len(data)
            good = data[: max(0, len(data) - unread)]
            line = lines + 1 + (decoder.decode(good).count("\n") if good else 0)
            raise InputError(f"{name}, line {line}: the text is not {marked or given.name}. {given.remedy}") from None
        if text:
            lines += text.count("\n")
            yield text if started else text.removeprefix(_BOM)
            started = True


def _with_line_feeds(pieces: Iterator[str]) -> Iterator[str]:
    """Where a text has no LF, CR ends its lines, as Excel for Mac saves them."""
    opening, length = [], 0
    for piece in pieces:
        opening.append(piece)
        if "\n" in piece:
            return chain(["".join(opening)], pieces)
        if (length := length + len(piece)) > MAX_LINE_LENGTH:
            break
    several = sum(piece.count("\r") for piece in opening) > 1
    return (piece.replace("\r", "\n") if several else piece for piece in chain(opening, pieces))


def split_lines(pieces: Iterable[str], name: str) -> Iterator[list[str]]:
    """The lines that each piece of text completes, without line ends or byte order marks."""
    done, waiting, length = 0, [], 0
    for piece in chain(_with_line_feeds(filter(None, pieces)), [""]):
        waiting.append(piece)
        length += len(piece)
        if piece and "\n" not in piece and length <= MAX_LINE_LENGTH:
            continue
        text = "".join(waiting)
        if not piece and text:
            text += "\n"
        lines = (text.replace("\r\n", "\n") if "\r" in text else text).split("\n")
        if length > MAX_LINE_LENGTH and len(longest := max(lines, key=len)) > MAX_LINE_LENGTH:
            raise InputError(
                f"{name}, line {done + lines.index(longest) + 1}: longer than the limit of {MAX_LINE_LENGTH:,} "
                "characters. Check that this is text, with a sentence on each line."
            )
        waiting = [lines.pop()]
        length = len(waiting[0])
        if _BOM in text:  # files joined with cat have one at the start of each part
            lines = [line.lstrip(_BOM) for line in lines]
        if lines and (piece or text != _BOM + "\n"):
            done += len(lines)
            yield lines


def stream_blocks(stream: BinaryIO, name: str, encoding: str | Encoding = "utf-8") -> Iterator[list[str]]:
    """The lines of a binary stream, many at a time."""
    return split_lines(stream_text(stream, name, encoding), name)


def stream_lines(stream: BinaryIO, name: str = "standard input", encoding: str | Encoding = "utf-8") -> Iterator[str]:
    """The lines of a binary stream such as ``sys.stdin.buffer``; ``name`` appears in error messages."""
    return chain.from_iterable(stream_blocks(stream, name, encoding))


def waiting_lines(
    stream: BinaryIO, most: int, name: str = "standard input", encoding: str | Encoding = "utf-8"
) -> Iterator[list[str]]:
    """The whole lines that have arrived on a pipe or terminal, up to ``most`` at a time. It waits only for a first."""
    for lines in stream_blocks(stream, name, encoding):
        for start in range(0, len(lines), most):
            yield lines[start : start + most]


def read_text(path: Path | str, encoding: str | Encoding = "utf-8") -> Iterator[str]:
    with open_binary(path) as stream:
        yield from stream_text(stream, str(path), encoding)


def read_blocks(path: Path | str, encoding: str | Encoding = "utf-8") -> Iterator[list[str]]:
    return split_lines(read_text(path, encoding), str(path))


def read_lines(path: Path | str, encoding: str | Encoding = "utf-8") -> Iterator[str]:
    """The lines of a plain or compressed text file."""
    return chain.from_iterable(read_blocks(path, encoding))


def read_opening(path: Path | str, size: int = 1 << 16) -> bytes:
    """The first bytes of a plain or compressed file."""
    data = b""
    with open_binary(path) as stream:
        for piece in read_bytes(stream, str(path)):
            if len(data := data + piece) >= size:
                break
    return data[:size]
