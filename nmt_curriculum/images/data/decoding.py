"""Image files to squares of RGB bytes."""

import io
import re
import threading
import warnings
from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import nullcontext
from pathlib import Path
from typing import NamedTuple

import numpy as np
from PIL import Image, ImageFile, ImageOps

from data_prep.errors import InputError
from data_prep.runtime.workers import available_cores
from nmt_curriculum.images.data.files import Member

SUFFIXES = (".jpg", ".jpeg", ".jfif", ".png", ".bmp", ".gif", ".webp", ".tif", ".tiff", ".ppm", ".pgm", ".pbm")
MOST_PIXELS = 64_000_000  # a JPEG counts at the fraction of its size at which it is decoded
FULL_DEPTH = 16
_FORMATS = ("JPEG", "PNG", "BMP", "GIF", "WEBP", "TIFF", "PPM")
_LARGE_PIXELS, _ONE_LARGE_IMAGE = 4_000_000, threading.Lock()
_PENDING_FILES, _PENDING_BYTES = 256, 1 << 25
_DEEP_COLOUR = re.compile(r"(RGB[AX]?;16)([BLN])")


class Decoded(NamedTuple):
    pixels: bytes
    side: int  # the shorter one, in the file
    depth: int = 0  # the bits that the largest value of a 16-bit image needs


def square(image: Image.Image, size: int) -> bytes:
    """RGB bytes of the image's central square, scaled to ``size``. What is transparent becomes white."""
    if image.mode == "F":
        raise ValueError("its pixels are floating-point numbers")
    if image.has_transparency_data:
        image = Image.alpha_composite(Image.new("RGBA", image.size, "white"), image.convert("RGBA"))
    image = image if image.mode == "RGB" else image.convert("RGB")
    return (image if image.size == (size, size) else ImageOps.fit(image, (size, size))).tobytes()


def _low_bytes(content: bytes) -> ImageFile.ImageFile:
    """Pillow keeps only the high bytes of 16-bit colour. Told the opposite byte order, it keeps the low ones."""

    def swapped(layout: str) -> str:
        return _DEEP_COLOUR.sub(lambda found: found[1] + ("L" if found[2] == "B" else "B"), layout)

    image = Image.open(io.BytesIO(content), formats=_FORMATS)
    image.tile = [
        tile._replace(
            args=(swapped(tile.args[0]), *tile.args[1:]) if type(tile.args) is tuple else swapped(str(tile.args))
        )
        for tile in image.tile
    ]
    ImageOps.exif_transpose(image, in_place=True)
    return image


def _to_bytes(image: Image.Image, content: bytes, depth: int) -> tuple[Image.Image, int]:
    """A 16-bit image with the top 8 of ``depth`` bits, and the bits that it uses. Pillow would clip it."""
    if image.mode.startswith("I"):
        values = np.asarray(image).clip(0, 2**FULL_DEPTH - 1).astype(np.uint16, copy=False)
    else:
        values = np.asarray(image)[..., :3].astype(np.uint16)
        values <<= 8
        values |= np.asarray(_low_bytes(content))[..., :3]
    used = max(8, int(values.max()).bit_length())
    values >>= depth - 8
    scaled = Image.fromarray(values.clip(max=255, out=values).astype(np.uint8))
    if image.mode == "RGBA":
        scaled.putalpha(image.getchannel("A"))
    return scaled, used


def decode(name: str, content: bytes, size: int, depth: int = FULL_DEPTH) -> Decoded:
    """``depth`` is the bits that the data set's 16-bit images use: cameras and scanners often fill 10 or 12."""
    try:
        with Image.open(io.BytesIO(content), formats=_FORMATS) as file:
            side = min(file.size)
            file.draft(None, (2 * size, 2 * size))  # a large JPEG decodes several times faster at a fraction
            if (pixels := file.width * file.height) > MOST_PIXELS:
                raise ValueError(f"{file.width:,} x {file.height:,} is over the limit of {MOST_PIXELS:,} pixels")
            deep = file.mode.startswith("I") or any(_DEEP_COLOUR.search(str(tile.args)) for tile in file.tile)
            with _ONE_LARGE_IMAGE if pixels > _LARGE_PIXELS else nullcontext():
                ImageOps.exif_transpose(file, in_place=True)
                image, used = _to_bytes(file, content, depth) if deep else (file, 0)
                return Decoded(square(image, size), side, used)
    except (OSError, ValueError, SyntaxError, Image.DecompressionBombError) as error:
        reason = "not an image" if isinstance(error, Image.UnidentifiedImageError) else error
        raise InputError(f"{name} cannot be read ({reason}). Replace or delete it.") from None


def decode_all(source: Path, files: Iterable[Member], size: int, depth: int) -> Iterator[Decoded]:
    """``files`` of ``source``, in their order. Only a few are held at a time."""

    def batches() -> Iterator[list[tuple[str, bytes]]]:
        pending, held = [], 0
        for path, read in files:
            pending.append((f"{source}/{path}", content := read()))
            if len(pending) == _PENDING_FILES or (held := held + len(content)) > _PENDING_BYTES:
                yield pending
                pending, held = [], 0
        yield pending

    warnings.filterwarnings("ignore", category=Image.DecompressionBombWarning)  # MOST_PIXELS is the limit
    with ThreadPoolExecutor(available_cores()) as pool:
        for batch in batches():
            # Threads pay only for files so large that decoding, not Python, takes the time.
            spread = pool.map if batch and len(batch[0][1]) > 10_000 else map
            yield from spread(lambda file: decode(file[0], file[1], size, depth), batch)
