"""BLEU and chrF of detokenised output against raw references."""

from collections.abc import Sequence
from typing import Any, Literal

import numpy as np
from sacrebleu.metrics import BLEU, CHRF

from data_prep.corpus import Corpus
from data_prep.errors import InputError
from data_prep.languages import language_code
from nmt_curriculum.batches import Ints, Sentences
from nmt_curriculum.hardware import ranks
from nmt_curriculum.learners.protocol import Learner
from nmt_curriculum.options.search import SearchOptions
from nmt_curriculum.translation import translate_ids

# sacreBLEU's own tokenisers for Japanese and Korean need MeCab. Characters need nothing, and the signature says so.
BY_CHARACTER = ("ja", "ko", "th", "km", "lo", "my", "bo", "dz", "shn")
CHINESE = ("zh", "yue", "wuu", "lzh", "gan", "hak", "nan")


def bleu_metric(language: str) -> BLEU:
    code = language_code(language)
    return BLEU(tokenize="zh" if code in CHINESE else "char" if code in BY_CHARACTER else "13a")


def split_text(corpus: Corpus, name: str, side: Literal["source", "target"], post_process: str | None) -> list[str]:
    """The raw text. Where the data came without it, the text is rebuilt from the ids."""
    store = getattr(corpus.split(name), side)
    return corpus.raw(name, side) or [corpus.codec.decode(store[i], side, post_process) for i in range(len(store))]


def split_sources(corpus: Corpus, name: str) -> list[Ints]:
    split = corpus.split(name)
    return Sentences.gather(split.source, np.arange(len(split))).split()


def translate_split(
    learner: Learner,
    corpus: Corpus,
    name: str,
    longest: int,
    post_process: str | None,
    search: SearchOptions | None = None,
) -> list[str]:
    """By default at beam 5 and length penalty 1. Ranks share the work, and each gets all of the lines."""
    sources = split_sources(corpus, name)
    found = translate_ids(learner, sources[ranks.rank() :: ranks.world_size()], search or SearchOptions(), longest)
    shares = ranks.gather_lines([corpus.codec.decode(best.tokens, "target", post_process) for best, *_ in found])
    return [shares[number % len(shares)][number // len(shares)] for number in range(len(sources))]


def score(
    hypotheses: Sequence[str], references: Sequence[str], language: str, tokenize: str | None = None
) -> dict[str, Any]:
    if len(hypotheses) != len(references) or not references:
        raise InputError(f"There are {len(hypotheses)} translations for {len(references)} references.")
    bleu, chrf = BLEU(tokenize=tokenize) if tokenize else bleu_metric(language), CHRF()
    result = bleu.corpus_score(hypotheses, [references])
    return {
        "bleu": result.score,
        "chrf": chrf.corpus_score(hypotheses, [references]).score,
        "bleu_signature": str(bleu.get_signature()),
        "chrf_signature": str(chrf.get_signature()),
        "length_ratio": result.ratio,
    }
