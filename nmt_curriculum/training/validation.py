"""Measures the model on the validation sets: its likelihood, and the BLEU and chrF of its translations."""

import logging
import math
from collections.abc import Mapping
from functools import cache
from typing import Any

from data_prep.languages import language_code
from nmt_curriculum.environment.env import CurriculumEnv
from nmt_curriculum.evaluation import score, split_text, translate_split
from nmt_curriculum.options import SearchOptions
from nmt_curriculum.options.validation import SCORES

logger = logging.getLogger(__name__)

Measures = dict[str, Any]


def subsets(env: CurriculumEnv) -> dict[str, float]:
    return env.setup.validation.subsets(env.corpus.valid_splits)


def scored_splits(env: CurriculumEnv) -> list[str]:
    """Those that a finished run translates."""
    return list(filter(env.corpus.has_split, dict.fromkeys(["valid", *subsets(env), "test"])))


@cache
def _moses(language: str) -> Any:
    from sacremoses import MosesDetokenizer

    return MosesDetokenizer(language_code(language))


def translate_and_score(
    env: CurriculumEnv, name: str, search: SearchOptions | None = None
) -> tuple[list[str], Measures]:
    corpus, setup, options = env.corpus, env.setup, env.setup.validation
    lines = translate_split(env.learner, corpus, name, setup.batches.max_source_positions, setup.remove_bpe, search)
    references = split_text(corpus, name, "target", setup.remove_bpe)
    if options.eval_bleu_detok == "moses":
        moses = _moses(options.detokeniser_language() or corpus.target_lang)
        lines, references = ([moses.detokenize(line.split()) for line in side] for side in (lines, references))
    if options.eval_bleu_print_samples:
        logger.info("example hypothesis: %s\nexample reference: %s", lines[0], references[0])
    return lines, score(lines, references, corpus.target_lang, "none" if options.eval_tokenized_bleu else None)


def combined(sets: Mapping[str, Measures], weights: Mapping[str, float]) -> Measures:
    """Each measure's weighted mean as ``valid_NAME``, and, if there are several sets, each one's own."""
    first = sets[next(iter(weights))]
    means = {
        f"valid_{key}": value if isinstance(value, str) else sum(sets[name][key] * w for name, w in weights.items())
        for key, value in first.items()
    }
    if list(weights) == ["valid"]:
        return means
    return {**means, "valid_sets": {name: {"weight": weight, **sets[name]} for name, weight in weights.items()}}


def validate(env: CurriculumEnv) -> Measures:
    options, sets = env.setup.validation, {name: {"nll": nll} for name, nll in env.signals.valid_nlls().items()}
    for name in sets if options.scores_text else ():
        scores = translate_and_score(env, name, options.search())[1]
        sets[name].update({key: scores[key] for key in SCORES})
    return combined(sets, subsets(env))


def metric_value(metric: str, measures: Measures) -> float:
    """``--best-checkpoint-metric`` in fairseq's unit."""
    if metric in SCORES:
        return measures[f"valid_{metric}"]
    return math.exp(min(measures["valid_nll"], 80)) if metric == "ppl" else measures["valid_nll"] / math.log(2)
