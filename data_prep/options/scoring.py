"""The options of the noise scorers."""

from dataclasses import dataclass
from typing import Annotated


@dataclass(frozen=True)
class ScorerOptions:
    scorer: Annotated[
        str,
        "default, best (needs a download), contrastive, dual-xent, embeddings, length, rarity or FILE.py:NAME; "
        "join several with + and weigh them with :, as in default+embeddings:2",
    ] = "default"
    scorer_updates: Annotated[int, "training updates of each model behind contrastive and dual-xent"] = 1500
    embedding_model: Annotated[str, "sentence-transformers name or folder for the best and embeddings scorers"] = (
        "sentence-transformers/LaBSE"
    )
