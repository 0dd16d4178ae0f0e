"""What a DATA directory holds, in words."""

import math
import textwrap

import numpy as np

from data_prep.corpus import SPLITS, Corpus
from data_prep.pipeline.dropping import describe_dropped

_SAMPLES = 2
_SAMPLE_WIDTH = 110


def _printable(text: str) -> str:
    """Crawled text can hold escape sequences, which a terminal would obey."""
    plain = "".join(character if character.isprintable() else " " for character in text[: 2 * _SAMPLE_WIDTH])
    return textwrap.wrap(plain + " ", _SAMPLE_WIDTH, max_lines=1, placeholder="…")[0] if plain.strip() else ""


def summarise(corpus: Corpus) -> str:
    manifest, total = corpus.manifest, len(corpus.order)
    read = manifest["input_pairs"] + manifest["whole_input_pairs"]
    sizes = [f"{name} {len(corpus.split(name)):,}" for name in SPLITS[1:] if corpus.has_split(name)]
    lines = [
        f"{corpus.path}: {corpus.source_lang} to {corpus.target_lang}, {total:,} of {read:,} training pairs kept; "
        + ", ".join([*sizes, f"{len(corpus.codec.target):,} target symbols"]),
        f"Dropped: {describe_dropped(manifest['dropped'])}",
    ]
    if manifest["trusted_dropped"]:
        lines.append(f"Dropped from the trusted text: {describe_dropped(manifest['trusted_dropped'])}")
    meaning = "the probability that a pair is noise" if corpus.calibrated else "higher is noisier"
    lines.append(f"Scores: {manifest['scorer']}{', with the sign changed' if manifest['negated'] else ''}; {meaning}")
    if manifest["scorer"] != "outside scores" and not manifest["settings"].get("--trustedpref"):
        lines.append("There was no --trustedpref, so the scorer was fitted on the training corpus alone")
    shares = (np.arange(_SAMPLES) + 0.5) / _SAMPLES
    ranks = [np.unique((entry.start + shares * (entry.stop - entry.start)).astype(int)) for entry in corpus.bins]
    samples = iter(corpus.text(np.concatenate(ranks)))
    for entry, shown in zip(corpus.bins, ranks, strict=True):
        size, (low, high) = entry.stop - entry.start, corpus.ranked_scores[[entry.start, entry.stop - 1]]
        scores = "not scored" if math.isnan(low) else f"scores {low:.3g} to {high:.3g}, mean {entry.mean_score:.3g}"
        lines += [
            "",
            f"{entry.name}{' (a whole corpus)' if entry.whole else ''}: {size:,} pairs ({size / total:.1%}), {scores}",
        ]
        for _ in shown:
            lines += [
                f"  {code}  {_printable(text)}" for code, text in zip(corpus.languages, next(samples), strict=True)
            ]
    return "\n".join(lines)
