"""Translates a prepared split and reports it in fairseq-generate's lines."""

import math
from collections.abc import Iterator
from pathlib import Path

from data_prep.corpus import Corpus
from data_prep.errors import InputError
from nmt_curriculum.evaluation import bleu_metric, split_sources, split_text
from nmt_curriculum.learners.files.checkpoint import check_vocabulary
from nmt_curriculum.options import HardwareOptions
from nmt_curriculum.options.search import SearchOptions
from nmt_curriculum.translation import Translator


def generate(
    data: Path,
    checkpoint: Path,
    subset: str = "test",
    search: SearchOptions | None = None,
    hardware: HardwareOptions | None = None,
    post_process: str | None = None,
    fairseq_flags: tuple[str, ...] = (),
) -> Iterator[str]:
    """S, T, H, D and P lines in input order, with scores as base-2 logs, and last the line with BLEU."""
    corpus, translator, search = (
        Corpus.open(data),
        Translator(checkpoint, hardware, fairseq_flags),
        search or SearchOptions(),
    )
    check_vocabulary(checkpoint, translator.codec, corpus.codec)
    if not corpus.has_split(subset):
        raise InputError(f"{data} has no {subset} split. Choose another --gen-subset, or prepare the data with one.")
    post_process = post_process or translator.post_process
    sources, references = (split_text(corpus, subset, side, post_process) for side in ("source", "target"))
    outputs = []
    for number, hypotheses in enumerate(translator.hypotheses(split_sources(corpus, subset), search)):
        yield f"S-{number}\t{' '.join(sources[number].split())}"
        yield f"T-{number}\t{' '.join(references[number].split())}"
        texts = [corpus.codec.decode(hypothesis.tokens, "target", post_process) for hypothesis in hypotheses]
        outputs.append(texts[0])
        for hypothesis, text in zip(hypotheses, texts, strict=True):
            bits = hypothesis.score / math.log(2)
            yield f"H-{number}\t{bits}\t{text if post_process else corpus.codec.pieces(hypothesis.tokens, 'target')}"
            yield f"D-{number}\t{bits}\t{text}"
            token_bits = (hypothesis.token_scores / math.log(2)).tolist()
            yield f"P-{number}\t{' '.join(f'{value:.4f}' for value in token_bits)}"
    metric = bleu_metric(corpus.target_lang)
    result = metric.corpus_score(outputs, [references])
    yield f"Generate {subset} with beam={search.beam}: {result} {metric.get_signature()}"
