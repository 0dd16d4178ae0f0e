"""Random crops and flips of a whole batch at once."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

GREY = 128  # becomes zero once pixels are normalised


def augment(images: NDArray[np.uint8], rng: np.random.Generator, flip: bool) -> NDArray[np.uint8]:
    """Shift each of ``images`` (count, size, size, 3) by up to an eighth of its side: 4 pixels of CIFAR's 32."""
    count, size = images.shape[:2]
    margin = size // 8
    padded = np.full((count, size + 2 * margin, size + 2 * margin, 3), GREY, np.uint8)
    inside = padded[:, margin:-margin, margin:-margin]
    inside[...] = images
    if flip:
        chosen = rng.random(count) < 0.5
        # Gathering along rows of bytes is several times faster than reversing an axis of 3-byte pixels.
        mirrored = np.arange(size * 3).reshape(size, 3)[::-1].ravel()
        inside[chosen] = images[chosen].reshape(-1, size * 3).take(mirrored, axis=1).reshape(-1, size, size, 3)
    down, across = rng.integers(2 * margin + 1, size=(2, count))
    windows = sliding_window_view(padded, (size, size, 3), axis=(1, 2, 3))  # type: ignore[call-overload]
    return windows[np.arange(count), down, across, 0]
