"""The options of the noise scorers."""

from dataclasses import dataclass
from typing import Annotated


@dataclass(frozen=True)
class ScorerOptions:
    scorer: Annotated[
        str,
        "default, contrastive, dual-xent, embeddings, length or rarity; "
        "join several with + and weigh them with :, as in default+embeddings:2",
    ] = "default"
    scorer_updates: Annotated[int, "training updates of each model behind contrastive and dual-xent"] = 1500
    embedding_model: Annotated[str, "sentence-transformers name or folder for the embeddings scorer"] = (
        "sentence-transformers/LaBSE"
    )
