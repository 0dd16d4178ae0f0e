"""The options of decoding."""

from dataclasses import dataclass
from typing import Annotated

from data_prep.errors import InputError
from data_prep.runtime.ranges import check_ranges


@dataclass(frozen=True)
class SearchOptions:
    beam: Annotated[int, "beam size"] = 5
    nbest: Annotated[int, "hypotheses to give for each sentence"] = 1
    lenpen: Annotated[float, "a score is divided by the length to this power"] = 1.0
    max_len_a: Annotated[float | None, "outputs have at most a * source length + b subwords"] = None
    max_len_b: Annotated[int | None, "see --max-len-a; with neither, 200 or twice the source if that is more"] = None
    max_tokens: Annotated[int, "most source tokens decoded at once"] = 4096
    batch_size: Annotated[int, "most sentences decoded at once", "--max-sentences"] = 0
    prefix_size: Annotated[int, "begin each output with this many subwords of its reference"] = 0
    score_reference: Annotated[bool, "score the references, and do not search"] = False

    def __post_init__(self) -> None:
        check_ranges(self, positive=("beam", "nbest", "max_tokens"))
        if self.nbest > self.beam:
            raise InputError(f"--nbest {self.nbest} needs --beam {self.nbest} or more.")

    def length_limit(self, source_length: int) -> int:
        """Subwords before the end symbol, for a source of this length without its own."""
        if self.max_len_a is None and self.max_len_b is None:
            return max(200, 2 * source_length)
        return max(1, int((self.max_len_a or 0) * source_length + (200 if self.max_len_b is None else self.max_len_b)))
