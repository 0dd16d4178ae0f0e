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
TYPOS = (
    "char_swap",
    "missing_char",
    "extra_char",
    "nearby_char",
    "similar_char",
    "skipped_space",
    "random_space",
    "repeated_char",
    "unichar",
)
# OpusTrainer's settings of each kind, with its defaults. Naming any typo's chance turns the other typos off.
SETTINGS: dict[str, dict[str, Any]] = {
    "merge": {"min_lines": 2, "max_lines": 4},
    "noise": {"min_word_length": 2, "max_word_length": 5, "max_words": 6},
    "typos": dict.fromkeys(TYPOS, 0.1),
}
MOST_SETTING = 100
DEFAULT = "copy:0.03,end-punctuation:0.01"


@dataclass(frozen=True)
class Modifier:
    """A kind of change, the share of pairs that get it, and its settings by OpusTrainer's names."""

    kind: str
    probability: float
    settings: dict[str, Any] = field(default_factory=dict)

    def __post_init__(self) -> None:
        name, known = KINDS[self.kind], SETTINGS.get(self.kind, {})
        if not 0 <= self.probability <= 1:
            raise ValueError(f"the probability of {name} lies from 0 to 1, not {self.probability}")
        for key, value in self.settings.items():
            if key not in known:
                raise ValueError(f"{name} has no setting {key}; it has {', '.join(known) or 'none'}")
            least, most, types = (0, 1, (int, float)) if self.kind == "typos" else (1, MOST_SETTING, (int,))
            if type(value) not in types or not least <= value <= most:
                raise ValueError(f"{key} of {name} lies from {least} to {most}, not {value!r}")
        for key in (key for key in known if key.startswith("min_")):
            if self.values[key] > self.values[key.replace("min_", "max_")]:
                raise ValueError(f"{key} of {name} is above its maximum")

    @property
    def values(self) -> dict[str, Any]:
        """The settings, with defaults filled in."""
        return (self.kind == "typos" and self.settings) or SETTINGS.get(self.kind, {}) | self.settings


def parse_modifiers(text: str) -> list[Modifier]:
    """``none``, or such as ``upper:0.05,typos:0.01``."""
    modifiers = []
    for entry in [] if text == "none" else text.split(","):
        kind, _, share = entry.strip().partition(":")
        try:
            modifiers.append(Modifier(kind, float(share)))
        except (KeyError, ValueError):
            raise InputError(
                f"--augment {entry} should be auto, none, or KIND:SHARE with a share from 0 to 1. "
                f"The kinds are {', '.join(KINDS)}."
            ) from None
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
