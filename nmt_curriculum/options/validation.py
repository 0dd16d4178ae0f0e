"""The options of validation, and of choosing the best checkpoint."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Annotated, Any, Literal

from data_prep.errors import InputError
from data_prep.runtime.checks import Amount, Checked, Count
from data_prep.runtime.flags import from_flat
from nmt_curriculum.options.search import SearchOptions

SCORES = ("bleu", "chrf")  # the metrics that are better when higher


def _json_object(flag: str, text: str) -> dict[str, Any]:
    try:
        values = json.loads(text)
    except (ValueError, RecursionError):
        values = None
    if not isinstance(values, dict):
        raise InputError(f"""{flag} must be a JSON object, written like '{{"name": 5}}', not {text!r}.""")
    return values


@dataclass(frozen=True)
class ValidationOptions(Checked):
    valid_subset: Annotated[
        str | None, "validation sets, with commas; without --valid-weights the first decides. Unset, all count alike"
    ] = None
    valid_weights: Annotated[tuple[Amount, ...], "each validation set's weight in the reward and the best model"] = ()
    validate_after_updates: Annotated[Count, "do not validate before this update"] = 0
    best_checkpoint_metric: Annotated[
        Literal["loss", "nll_loss", "ppl", "bleu", "chrf"],
        "what checkpoint_best.pt and --patience go by; loss is nll_loss, without label smoothing",
    ] = "loss"
    maximize_best_checkpoint_metric: Annotated[bool, "higher is better: needed for bleu and chrf, as in fairseq"] = (
        False
    )
    eval_bleu: Annotated[bool, "measure BLEU and chrF at every validation"] = False
    eval_bleu_args: Annotated[str, "its search, as JSON with the options of generate: '{\"beam\": 1}'"] = "{}"
    eval_bleu_detok: Annotated[Literal["space", "moses"], "moses undoes Moses's tokenisation before scoring"] = "space"
    eval_bleu_detok_args: Annotated[str, "JSON that may give that detokeniser a target_lang"] = "{}"
    eval_bleu_remove_bpe: Annotated[str | None, "the same as --remove-bpe", "?subword_nmt"] = None
    eval_tokenized_bleu: Annotated[bool, "BLEU takes words as they are spaced, without sacreBLEU's tokeniser"] = False
    eval_bleu_print_samples: Annotated[bool, "log a translation and its reference at every such validation"] = False

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.maximize_best_checkpoint_metric != (self.best_checkpoint_metric in SCORES):
            remedy = "Leave out" if self.maximize_best_checkpoint_metric else "Add"
            raise InputError(
                f"--best-checkpoint-metric {self.best_checkpoint_metric} would keep the worst model. "
                f"{remedy} --maximize-best-checkpoint-metric."
            )
        if self.valid_weights and not any(self.valid_weights):
            raise InputError("--valid-weights needs a weight above 0.")
        self.search()
        self.detokeniser_language()

    @property
    def scores_text(self) -> bool:
        """Whether every validation translates."""
        return self.eval_bleu or self.best_checkpoint_metric in SCORES

    def search(self) -> SearchOptions:
        values = _json_object("--eval-bleu-args", self.eval_bleu_args)
        search = from_flat(SearchOptions, values)
        if values:
            raise InputError(f"--eval-bleu-args does not support: {', '.join(values)}. See generate --help.")
        return search

    def detokeniser_language(self) -> str | None:
        values = _json_object("--eval-bleu-detok-args", self.eval_bleu_detok_args)
        # The others steer only Moses's tokeniser, which scoring does not use.
        if unknown := values.keys() - {"target_lang", "source_lang", "moses_no_dash_splits", "moses_no_escape"}:
            raise InputError(f"--eval-bleu-detok-args does not support: {', '.join(sorted(unknown))}.")
        return values.get("target_lang")

    def subsets(self, valid_splits: Sequence[str]) -> dict[str, float]:
        """Each set to validate on, out of the data's, with its weight. These add up to 1; a set may have none."""
        names = [name.strip() for name in self.valid_subset.split(",")] if self.valid_subset else list(valid_splits)
        if len(set(names)) < len(names) or not set(names) <= {*valid_splits, "test"}:
            raise InputError(
                f"--valid-subset {self.valid_subset} must name some of {', '.join(valid_splits)} and test, each once."
            )
        weights = self.valid_weights or [float(not self.valid_subset or name == names[0]) for name in names]
        if len(weights) != len(names):
            raise InputError(f"--valid-weights has {len(weights)} values. Give one for each of: {', '.join(names)}.")
        return {name: weight / sum(weights) for name, weight in zip(names, weights, strict=True)}
