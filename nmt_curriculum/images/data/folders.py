"""Image files in class folders: decoding one, and reading its split and class from its path."""

import io
import posixpath
from collections.abc import Collection, Sequence

import numpy as np
from PIL import Image, ImageOps

from data_prep.errors import InputError
from nmt_curriculum.images.data.arrays import SPLIT_NAMES

SUFFIXES = (".jpg", ".jpeg", ".jfif", ".png", ".bmp", ".gif", ".webp", ".tif", ".tiff", ".ppm", ".pgm", ".pbm")
_FORMATS = ("JPEG", "PNG", "BMP", "GIF", "WEBP", "TIFF", "PPM")


def square(image: Image.Image, size: int) -> bytes:
    """RGB bytes of the image's central square, scaled to ``size``. What is transparent becomes white."""
    if image.mode.startswith("I"):  # Pillow would clip 16-bit values, not scale them
        image = Image.fromarray((np.asarray(image) >> 8).clip(0, 255).astype(np.uint8))
    elif image.mode == "F":
        raise ValueError("its pixels are floating-point numbers")
    elif image.has_transparency_data:
        image = Image.alpha_composite(Image.new("RGBA", image.size, "white"), image.convert("RGBA"))
    image = image if image.mode == "RGB" else image.convert("RGB")
    return (image if image.size == (size, size) else ImageOps.fit(image, (size, size))).tobytes()


def decode(name: str, content: bytes, size: int) -> bytes:
    try:
        with Image.open(io.BytesIO(content), formats=_FORMATS) as image:
            image.draft(
                None, (2 * size, 2 * size)
            )  # a large JPEG decodes several times faster at a fraction of its size
            ImageOps.exif_transpose(image, in_place=True)
            return square(image, size)
    except (OSError, ValueError, SyntaxError, Image.DecompressionBombError) as error:
        reason = "not an image" if isinstance(error, Image.UnidentifiedImageError) else error
        raise InputError(f"{name} cannot be read ({reason}). Replace or delete it.") from None


def place(paths: Sequence[str], listed_tests: Collection[str]) -> list[tuple[str, str, str]]:
    """Each image's split, class and name, from paths ``[WRAPPERS/][SPLIT/]CLASS/[.../]FILE``.

    ``listed_tests`` are names without a suffix that belong to the test split, as FOOD-101 lists them.
    """
    wrappers = posixpath.commonpath([posixpath.dirname(path) for path in paths])
    rows = [path[len(wrappers) :].lstrip("/").split("/") for path in paths]
    tops = {parts[0] for parts in rows}
    has_splits = any(SPLIT_NAMES.get(top.lower()) == "train" for top in tops) and any(
        len(parts) > 2 and parts[0].lower() in SPLIT_NAMES for parts in rows
    )
    if has_splits and (strays := sorted(top for top in tops if top.lower() not in SPLIT_NAMES)):
        raise InputError(f"{strays[0]} stands beside the split folders. Move it, or name it train, valid or test.")
    placed = []
    for path, parts in zip(paths, rows, strict=True):
        split, inside = (SPLIT_NAMES[parts[0].lower()], parts[1:]) if has_splits else ("train", parts)
        if len(inside) < 2:
            raise InputError(f"{path} is not inside one of several class folders. Lay images out as CLASS/FILE.")
        name = "/".join(inside)
        placed.append(("test" if posixpath.splitext(name)[0] in listed_tests else split, inside[0], name))
    return placed
