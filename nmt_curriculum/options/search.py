"""The options of decoding."""

from dataclasses import dataclass
from typing import Annotated

from annotated_types import Ge, Le

from data_prep.errors import InputError
from data_prep.runtime.checks import Amount, Checked, Count, Positive, Seed

WIDEST_BEAM = 100  # a sentence's memory grows with the square of the beam


@dataclass(frozen=True)
class SearchOptions(Checked):
    beam: Annotated[Positive, "beam size; with --sampling, the number of samples", Le(WIDEST_BEAM)] = 5
    nbest: Annotated[Positive, "hypotheses to give for each sentence"] = 1
    lenpen: Annotated[float, "a score is divided by the length to this power", Ge(-10), Le(10)] = 1.0
    unnormalized: Annotated[bool, "do not divide scores by the length"] = False
    unkpen: Annotated[float, "subtracted from the unknown symbol's log-probability"] = 0.0
    max_len_a: Annotated[Amount | None, "outputs have at most a * source length + b subwords"] = None
    max_len_b: Annotated[Count | None, "see --max-len-a; with neither, 200 or twice the source if that is more"] = None
    min_len: Annotated[Count, "outputs have at least this many subwords"] = 1
    no_repeat_ngram_size: Annotated[Count, "no run of this many subwords occurs twice in an output; 0 is off"] = 0
    prefix_size: Annotated[Count, "start each output with this many subwords of its reference"] = 0
    score_reference: Annotated[bool, "score the references, and search for nothing"] = False
    sampling: Annotated[bool, "draw outputs from the model's distribution"] = False
    sampling_topk: Annotated[int, "draw from this many likeliest subwords; -1 is all", Ge(-1)] = -1
    sampling_topp: Annotated[float, "draw from the fewest subwords that have this probability; -1 is all", Le(1)] = -1.0
    temperature: Annotated[float, "logits are divided by this", Ge(1e-3), Le(1e3)] = 1.0
    seed: Annotated[Seed, "seed of --sampling"] = 1
    max_tokens: Annotated[Positive, "most source tokens decoded at once"] = 4096
    batch_size: Annotated[Count, "most sentences decoded at once", "--max-sentences"] = 0

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.nbest > self.beam:
            raise InputError(f"--nbest {self.nbest} needs --beam {self.nbest} or more.")
        if max(self.sampling_topk, self.sampling_topp) > 0 and not self.sampling:
            raise InputError("--sampling-topk and --sampling-topp need --sampling.")
        if min(self.sampling_topk, self.sampling_topp) > 0:
            raise InputError("Give only one of --sampling-topk and --sampling-topp.")

    def length_limit(self, source_length: int) -> int:
        """Subwords before the end symbol, for a source of this length without its own."""
        if self.max_len_a is None and self.max_len_b is None:
            return max(200, 2 * source_length, self.min_len)
        return max(1, int((self.max_len_a or 0) * source_length + (200 if self.max_len_b is None else self.max_len_b)))
