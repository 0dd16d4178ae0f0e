"""The options of back-translating monolingual text during a run."""

from dataclasses import dataclass
from typing import Annotated

from data_prep.runtime.checks import Checked, Positive


@dataclass(frozen=True)
class BackTranslationOptions(Checked):
    back_translate: Annotated[
        bool, "also learn the reverse direction, and offer the data's monolingual text as bins of synthetic pairs"
    ] = False
    back_translate_rounds: Annotated[Positive, "how often a sentence is translated, at most"] = 3
    back_translate_topk: Annotated[Positive, "sample each subword from the likeliest so many; 1 is greedy search"] = 1
    back_translate_tag: Annotated[bool, "mark synthetic sources, so that the model can tell them from real ones"] = True
    back_translate_sentences: Annotated[Positive, "use at most so many sentences, the most relevant"] = 1_000_000
