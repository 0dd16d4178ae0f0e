"""Arrays beside the manifest. Their names carry a digest, so those of an old manifest stay valid until it goes."""

import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
from xxhash import xxh3_64_hexdigest

from data_prep.errors import InputError
from data_prep.runtime.atomic import atomic_path

_NAME = re.compile(r"\w+-[0-9a-f]{16}\.npy")


def damaged(path: Path) -> InputError:
    return InputError(f"{path} is missing, cut short or damaged. Copy or prepare the data again.")


def save_array(folder: Path, key: str, array: np.ndarray) -> str:
    """Returns the file's name."""
    name = f"{key}-{xxh3_64_hexdigest(np.ascontiguousarray(array).data)}.npy"
    if not (folder / name).exists():
        with atomic_path(folder / name) as scratch:
            np.save(scratch, array)
    return name


def load_array(path: Path) -> np.ndarray:
    """Mapped, and read-only."""
    try:
        return np.asarray(np.lib.format.open_memmap(path, "r"))
    except (ValueError, FileNotFoundError):
        raise damaged(path) from None


def _names(value: Any) -> Iterator[str]:
    if isinstance(value, Mapping | list):
        for inner in value.values() if isinstance(value, Mapping) else value:
            yield from _names(inner)
    elif isinstance(value, str) and _NAME.fullmatch(value):
        yield value


def remove_replaced(folder: Path, old: Mapping[str, Any], new: Mapping[str, Any]) -> None:
    """Delete the arrays that only the ``old`` manifest names. The caller must have let go of them."""
    for name in set(_names(old)) - set(_names(new)):
        with suppress(PermissionError):  # Windows keeps a file that another program has mapped
            (folder / name).unlink(missing_ok=True)
