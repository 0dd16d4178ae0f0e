"""Neural scoring under torchrun. Rank 0 reads, fits and writes; every rank scores a share of each chunk."""

from collections.abc import Callable, Sequence
from datetime import timedelta
from pkgutil import resolve_name
from typing import Any

import numpy as np

from data_prep.options.scoring import ScorerOptions
from data_prep.scoring.base import Evidence
from data_prep.scoring.cascade import Cascade, join
from data_prep.scoring.default.scorer import fit_default
from data_prep.scoring.embeddings import Embeddings, fit_embeddings
from nmt_curriculum.hardware import ranks
from nmt_curriculum.hardware.device import pick_device

LONGEST_WAIT = timedelta(days=7)  # the others wait while rank 0 reads and fits; torchrun ends them if it dies


def _share_of_distances(rows: np.ndarray, model: str, sides: list[list[str]]) -> np.ndarray:
    return Embeddings(model).distances(*([side[row] for row in rows] for side in sides))


def _answer(request: dict[str, Any]) -> np.ndarray:
    values, mine = np.zeros(request["pairs"]), np.arange(ranks.rank(), request["pairs"], ranks.world_size())
    if len(mine):
        values[mine] = resolve_name(request["job"])(mine, **request["inputs"])
    return ranks.add_up_array(values)


def share(job: Callable[..., np.ndarray], pairs: int, **inputs: Any) -> np.ndarray:
    """On rank 0: one value for each pair. ``inputs`` are tensors and plain values."""
    name = f"{job.__module__}:{job.__name__}"
    return _answer(ranks.state_from_first_rank({"job": name, "pairs": pairs, "inputs": inputs}))


class SharedEmbeddings(Embeddings):
    def distances(self, sources: Sequence[str], targets: Sequence[str]) -> np.ndarray:
        if not ranks.joined():  # in one of rank 0's worker processes
            return super().distances(sources, targets)
        sides = [[*sources], [*targets]]
        return share(_share_of_distances, len(sources), model=self.model, sides=sides).astype(np.float32)


def fit_shared_embeddings(options: ScorerOptions, evidence: Evidence) -> Embeddings:
    return SharedEmbeddings(fit_embeddings(options, evidence).model)


def fit_shared_best(options: ScorerOptions, evidence: Evidence) -> Cascade:
    embeddings = fit_shared_embeddings(options, evidence)
    return join(fit_default(options, evidence), embeddings, evidence)


def lead_or_follow(work: Callable[[], None]) -> None:
    with ranks.process_group(pick_device(), LONGEST_WAIT):
        if ranks.rank():
            while request := ranks.state_from_first_rank():
                _answer(request)
        else:
            work()
            ranks.state_from_first_rank({})
