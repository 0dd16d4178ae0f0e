"""The noise scorers that need PyTorch, for ``fit_scorer``'s ``extra``. It loads only on use."""

import os
from collections.abc import Callable

from data_prep.scoring.base import Fitter, imported_on_use

NEURAL_FITTERS: dict[str, Fitter] = {
    "contrastive": imported_on_use("nmt_curriculum.scorers.cross_entropy", "fit_contrastive"),
    "dual-xent": imported_on_use("nmt_curriculum.scorers.cross_entropy", "fit_dual_cross_entropy"),
    "best": imported_on_use("nmt_curriculum.scorers.sharing", "fit_shared_best"),
    "embeddings": imported_on_use("nmt_curriculum.scorers.sharing", "fit_shared_embeddings"),
}


def on_first_rank(work: Callable[[], None]) -> None:
    """Do ``work``. Under torchrun only rank 0 does, and the others help its neural scorers."""
    if int(os.environ.get("WORLD_SIZE", "1")) == 1:
        return work()
    from nmt_curriculum.scorers.sharing import lead_or_follow

    return lead_or_follow(work)
