"""What a scorer may say of each pair beside its score, as named columns."""

from typing import TYPE_CHECKING

import numpy as np

from data_prep.errors import InputError

if TYPE_CHECKING:
    from data_prep.scoring.base import Scorer
    from data_prep.scoring.pairs import Pairs

SCORE = "scores"  # float32; higher is noisier
KIND = "kinds"  # uint8; the place in NOISE_KINDS of the pair's likeliest kind of noise, supposing that it is noise
LITERALNESS = "literalness"  # float32 on no fixed scale; higher is more complete and closer to word for word
SOUND_TARGET = (
    "sound_target"  # float32; the probability that the target, read alone, is a whole sentence of its language
)

# Prepared corpora store these codes, so add names only at the end. The first is for scorers that tell no kinds.
NOISE_KINDS = (
    "unspecified",
    "misaligned",
    "wrong language",
    "copy",
    "numbers differ",
    "mojibake",
    "boilerplate",
    "partly parallel",
    "near miss",
    "shuffled",
    "garbled",
    "partly untranslated",
)


def assess(scorer: "Scorer", pairs: "Pairs") -> dict[str, np.ndarray]:
    """``SCORE`` for each pair, and the further columns of a scorer that has a method ``assess`` to give them."""
    columns = scorer.assess(pairs) if hasattr(scorer, "assess") else {SCORE: scorer.score(pairs)}
    columns = {name: np.asarray(values, np.uint8 if name == KIND else np.float32) for name, values in columns.items()}
    scores = columns[SCORE]
    if scores.shape != (len(pairs),) or not np.isfinite(scores).all():
        raise InputError(f"--scorer must give one finite number for each of {len(pairs):,} pairs, not {scores}.")
    if scorer.calibrated and not ((scores >= 0) & (scores <= 1)).all():
        raise InputError("--scorer says that it is calibrated, but gave scores that are not from 0 to 1.")
    return columns
