"""How a task sees word vectors: which row a word takes, and the scale of the rows."""

from collections.abc import Sequence

import numpy as np
from gensim.models import KeyedVectors
from numpy.typing import NDArray

from nmt_curriculum.words.corpus import UNKNOWN, normalise

FLOOR = 1e-2  # of the mean variance: directions with less than this are not stretched further


def look_up(
    vectors: KeyedVectors, words: Sequence[str], training_words: int
) -> tuple[NDArray[np.float32], NDArray[np.int64]]:
    """A table of the vectors that ``words`` need, and each word's row in it.

    A word without a vector takes that of its lower-case form, or else that of ``UNK``, or else zeros. The table is
    centred and whitened over the first ``training_words`` words: one pass of CBOW leaves nearly all the variance in
    a few directions, and a briefly trained model would see no others. The map is linear, so it adds no information.
    """
    index = vectors.key_to_index
    unknown = index.get(UNKNOWN, -1)
    found = [index.get(form, index.get(form.lower(), unknown)) for form in map(normalise, words)]
    used, rows = np.unique(found, return_inverse=True)
    table = np.where(used[:, None] >= 0, vectors.vectors[used], 0).astype(np.float64)
    seen = np.unique(rows[:training_words])
    table -= table[seen].mean(axis=0)
    variances, axes = np.linalg.eigh(np.cov(table[seen].T, bias=True).reshape(table.shape[1], -1))
    scales = (variances.clip(0) + FLOOR * variances.mean() + 1e-30) ** -0.5
    table = table @ (axes * scales @ axes.T)
    return (table / (table[seen].std() or 1)).astype(np.float32), rows
