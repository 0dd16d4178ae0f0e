"""Cosine distance between multilingual sentence embeddings of the two sides."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from typing import Any

import numpy as np

from data_prep.errors import InputError
from data_prep.options.scoring import ScorerOptions
from data_prep.runtime.extras import require_extra
from data_prep.scoring.base import Evidence
from data_prep.scoring.pairs import Pairs


@cache
def _load(name: str) -> Any:
    require_extra("embeddings", "This --scorer", "sentence_transformers")
    from sentence_transformers import SentenceTransformer

    try:
        return SentenceTransformer(name)
    except (OSError, ValueError) as error:
        reason = str(error).partition("\n")[0]
        raise InputError(f"--embedding-model {name} could not be loaded: {reason} Check the name or folder.") from None


@dataclass(frozen=True)
class Embeddings:
    """Holds only the model's name. One process scores, with all of its device, so the model is loaded once."""

    model: str
    calibrated = False
    threaded = True

    def score(self, pairs: Pairs) -> np.ndarray:
        return self.distances(pairs.source.text, pairs.target.text) if len(pairs) else np.zeros(0, np.float32)

    def distances(self, sources: Sequence[str], targets: Sequence[str]) -> np.ndarray:
        model = _load(self.model)
        import torch

        precision = torch.get_float32_matmul_precision()
        torch.set_float32_matmul_precision("medium")  # bfloat16 products, where the hardware has them
        try:
            source, target = (
                model.encode(list(text), normalize_embeddings=True, show_progress_bar=False)
                for text in (sources, targets)
            )
        finally:
            torch.set_float32_matmul_precision(precision)
        return (1 - (source * target).sum(1)).astype(np.float32)


def fit_embeddings(options: ScorerOptions, evidence: Evidence) -> Embeddings:
    _load(options.embedding_model)  # fail now, not in a worker
    return Embeddings(options.embedding_model)
