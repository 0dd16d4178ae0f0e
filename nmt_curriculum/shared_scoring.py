"""Neural scoring under torchrun. Rank 0 reads, fits and writes; every rank scores a share of each chunk."""

from collections.abc import Callable, Sequence
from datetime import timedelta
from typing import Any

import numpy as np

from data_prep.scoring.base import Evidence, ScorerOptions
from data_prep.scoring.embeddings import Embeddings, fit_embeddings
from nmt_curriculum import ranks
from nmt_curriculum.device import pick_device

LONGEST_WAIT = timedelta(days=7)  # the others wait while rank 0 reads and fits; torchrun ends them if it dies


def _share_of_distances(rows: np.ndarray, model: str, sides: list[list[str]]) -> np.ndarray:
    return Embeddings(model).distances(*([side[row] for row in rows] for side in sides))


def _answer(request: dict[str, Any]) -> np.ndarray:
    from nmt_curriculum.model_scores import share_of_cross_entropy

    jobs: dict[str, Callable[..., Any]] = {"cross_entropy": share_of_cross_entropy, "distances": _share_of_distances}
    values, mine = np.zeros(request["pairs"]), np.arange(ranks.rank(), request["pairs"], ranks.world_size())
    if len(mine):
        values[mine] = jobs[request["job"]](mine, **request["inputs"])
    return ranks.add_up_array(values)


def share(job: str, pairs: int, **inputs: Any) -> np.ndarray:
    """On rank 0: one value for each pair. ``inputs`` are tensors and plain values."""
    return _answer(ranks.state_from_first_rank({"job": job, "pairs": pairs, "inputs": inputs}))


class SharedEmbeddings(Embeddings):
    def distances(self, sources: Sequence[str], targets: Sequence[str]) -> np.ndarray:
        if not ranks.joined():  # in one of rank 0's worker processes
            return super().distances(sources, targets)
        return share("distances", len(sources), model=self.model, sides=[[*sources], [*targets]]).astype(np.float32)


def fit_shared_embeddings(options: ScorerOptions, evidence: Evidence) -> Embeddings:
    return SharedEmbeddings(fit_embeddings(options, evidence).model)


def lead_or_follow(work: Callable[[], None]) -> None:
    with ranks.process_group(pick_device(), LONGEST_WAIT):
        if ranks.rank():
            while request := ranks.state_from_first_rank():
                _answer(request)
        else:
            work()
            ranks.state_from_first_rank({})
