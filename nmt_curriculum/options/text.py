"""The options of what is done to text around a model."""

from dataclasses import dataclass
from typing import Annotated

from data_prep.runtime.checks import Checked


@dataclass(frozen=True)
class TextOptions(Checked):
    split_sentences: Annotated[bool, "translate a line's sentences one by one"] = True
    recase: Annotated[bool, "translate capitals and title case as ordinary text; capitals come back"] = True
    protect: Annotated[bool, "carry over numbers, URLs, codes, emoji, tags and placeholders"] = True
