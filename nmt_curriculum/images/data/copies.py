"""Finds the images of one split that another repeats, even if they were scaled or saved again."""

from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray
from scipy.spatial import KDTree

SIDE = 32  # images are compared at this size, whatever size they are trained at
_CELLS = 4
_CELL_TOLERANCE, _PIXEL_TOLERANCE = 3.0, 8.0  # in levels of 255: the mean of a cell, and the RMS over all pixels
_NEIGHBOURS, _STANDING_OUT = 4, 3.0
_AT_ONCE = 2048

Pixels: TypeAlias = NDArray[np.uint8]
Rows: TypeAlias = NDArray[np.int64]


def _outlines(pixels: Pixels, rows: Rows) -> NDArray[np.float32]:
    """The mean brightness of each cell of a coarse grid."""
    cell = SIDE // _CELLS
    shape = -1, _CELLS, cell, _CELLS, 3 * cell
    parts = (pixels[rows[start : start + _AT_ONCE]].reshape(shape) for start in range(0, len(rows), _AT_ONCE))
    sums = np.concatenate([part.sum(2, np.uint16).sum(3, np.uint16) for part in parts])
    return sums.reshape(len(rows), -1) / np.float32(3 * cell * cell)


def repeated(pixels: Pixels, rows: Rows, held_pixels: Pixels, held_rows: Rows) -> NDArray[np.bool_]:
    """Which of ``rows`` are copies of one of ``held_rows``.

    A copy that is not exact must also be much nearer to its original than to other images. So pictures that are all
    alike, such as those of one part on a production line, are not taken for copies.
    """
    tree, found = KDTree(_outlines(held_pixels, held_rows)), np.zeros(len(rows), bool)
    outlines = _outlines(pixels, rows)
    suspects = np.flatnonzero(np.isfinite(tree.query(outlines, p=np.inf, distance_upper_bound=_CELL_TOLERANCE)[0]))
    exact = {hash(held_pixels[row].tobytes()) for row in held_rows} if len(suspects) else set()
    nearest = tree.query(outlines[suspects], range(1, min(_NEIGHBOURS, len(held_rows)) + 1))[1]
    for suspect, neighbours in zip(suspects, nearest, strict=True):
        image = pixels[rows[suspect]]
        distances = np.sqrt(np.square(held_pixels[held_rows[neighbours]] - image.astype(np.float32)).mean((1, 2, 3)))
        near = distances.min() < min(_PIXEL_TOLERANCE, distances.max() / _STANDING_OUT)
        found[suspect] = near or hash(image.tobytes()) in exact
    return found
