"""The options of changing training pairs as they are drawn."""

from dataclasses import dataclass


@dataclass(frozen=True)
class AugmentationOptions:
    pass
