"""Reads an image's split and class from its path."""

import posixpath
from collections.abc import Collection, Sequence

from data_prep.errors import InputError
from nmt_curriculum.images.data.arrays import SPLIT_NAMES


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
