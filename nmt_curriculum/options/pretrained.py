"""The options of fine-tuning a transformers model."""

from dataclasses import dataclass


@dataclass(frozen=True)
class PretrainedOptions:
    pass
