"""Translates a prepared split and reports it in fairseq-generate's lines."""

import math
from collections.abc import Iterator
from pathlib import Path

from data_prep.errors import InputError
from nmt_curriculum.batches import Batch
from nmt_curriculum.evaluation import bleu_metric, split_text
from nmt_curriculum.options.search import SearchOptions
from nmt_curriculum.translation import Translator


def generate(
    data: Path, translator: Translator, subset: str = "test", search: SearchOptions | None = None
) -> Iterator[str]:
    """S, T, H, D and P lines in input order, with scores as base-2 logs, and last the line with BLEU."""
    corpus, search, post_process = translator.open_corpus(data), search or SearchOptions(), translator.post_process
    if corpus.languages == translator.languages[::-1]:
        translator.check_languages(*corpus.languages, asked_by=str(data))
    if not corpus.has_split(subset):
        raise InputError(f"{data} has no {subset} split. Choose another --gen-subset, or prepare the data with one.")
    sources, references = (split_text(corpus, subset, side, post_process) for side in ("source", "target"))
    split, outputs = corpus.split(subset), []
    pairs = Batch.gather(split, range(len(split)))
    for number, hypotheses in enumerate(translator.hypotheses(pairs.source.split(), search, pairs.target.split())):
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
