"""The options of fine-tuning a transformers model."""

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

from data_prep.errors import InputError
from data_prep.runtime.checks import Checked, Count, PositiveAmount


@dataclass(frozen=True)
class PretrainedOptions(Checked):
    lora_rank: Annotated[Count, "train low-rank adapters of this rank, and not the weights; 0 is off"] = 0
    lora_alpha: Annotated[PositiveAmount | None, "adapters are scaled by this over the rank; unset, twice the rank"] = (
        None
    )
    gradient_checkpointing: Annotated[bool, "save memory by computing each layer again in the backward pass"] = False
    model_langs: Annotated[
        tuple[str, ...], "the model's own codes for the source and the target, such as zho_Hant; unset, from the data"
    ] = ()
    source_prefix: Annotated[str | None, "text to put before each source; unset, the model's own for the pair"] = None
    general_validpref: Annotated[
        Path | None, "pairs of general text, on which to report how much the starting model forgot"
    ] = None

    def __post_init__(self) -> None:
        super().__post_init__()
        if len(self.model_langs) not in (0, 2):
            raise InputError("--model-langs takes two codes: the source's and the target's.")
        if self.lora_alpha and not self.lora_rank:
            raise InputError("--lora-alpha needs --lora-rank.")
