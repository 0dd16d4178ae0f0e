"""The options of changing training pairs as they are drawn."""

from dataclasses import dataclass, field
from typing import Annotated, Any

from data_prep.errors import InputError
from data_prep.runtime.checks import Checked

# Each kind of change, with the OpusTrainer modifier that stands for it in a schedule file.
KINDS = {
    "merge": "Merge",
    "end-punctuation": "RemoveEndPunct",
    "typos": "Typos",
    "title": "TitleCase",
    "upper": "UpperCase",
    "noise": "Noise",
    "copy": "Noise",
}
DEFAULT = "copy:0.03,end-punctuation:0.01"


@dataclass(frozen=True)
class Modifier:
    """A kind of change, the share of pairs that get it, and its settings by OpusTrainer's names."""

    kind: str
    probability: float
    settings: dict[str, Any] = field(default_factory=dict)


def parse_modifiers(text: str) -> list[Modifier]:
    """``none``, or such as ``upper:0.05,typos:0.01``."""
    modifiers = []
    for entry in [] if text == "none" else text.split(","):
        kind, _, share = entry.strip().partition(":")
        try:
            probability = float(share)
        except ValueError:
            probability = -1
        if kind not in KINDS or not 0 <= probability <= 1:
            raise InputError(
                f"--augment {entry} should be auto, none, or KIND:SHARE with a share from 0 to 1. "
                f"The kinds are {', '.join(KINDS)}."
            )
        modifiers.append(Modifier(kind, probability))
    return modifiers


@dataclass(frozen=True)
class AugmentationOptions(Checked):
    augment: Annotated[
        str,
        f"change pairs as they are drawn: none, or KIND:SHARE,... of {', '.join(KINDS)}; "
        f"auto is {DEFAULT} for a new model on raw text, and otherwise none",
    ] = "auto"

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.augment != "auto":
            parse_modifiers(self.augment)
