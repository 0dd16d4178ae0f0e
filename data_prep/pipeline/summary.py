"""What a DATA directory holds, in words."""

import math
import shlex
import textwrap

import numpy as np

from data_prep.corpus import Corpus
from data_prep.pipeline.dropping import describe_dropped
from data_prep.store.manifest import LABEL
from data_prep.utility.order import NOISE, open_order
from data_prep.utility.words import bin_in_words

_SAMPLES = 2
_SAMPLE_WIDTH = 110


def printable(text: str, width: int = _SAMPLE_WIDTH) -> str:
    """Crawled text can hold escape sequences, which a terminal would obey."""
    plain = "".join(character if character.isprintable() else " " for character in text[: 2 * width])
    return textwrap.wrap(plain + " ", width, max_lines=1, placeholder="…")[0] if plain.strip() else ""


def describe_columns(columns_read: dict[str, str]) -> list[str]:
    return [printable(f"Read from {table}: {columns}", 400) for table, columns in columns_read.items()]


def _validation(corpus: Corpus) -> list[str]:
    if not corpus.valid_splits:
        return ["There is no validation set, so this data can be inspected and exported. To train, give --validpref."]
    if not (held_out := corpus.manifest["held_out"]):
        return []
    if held_out["from"] == "trusted":
        origin, aim = "the trusted text, at random", "the trusted text"
    else:
        sure = "the scorer is sure of" if corpus.calibrated else "are in the cleaner half"
        origin, aim = f"those that {sure}, across all lengths", "the corpus's clean part, whatever its domains"
    return [
        f"Validation: there was no --validpref, so {held_out['pairs']:,} pairs were set aside from {origin}. "
        f"The agent will aim at text like {aim}. To aim it at other text, give that as --validpref."
    ]


def summarise(corpus: Corpus) -> str:
    manifest, total = corpus.manifest, len(corpus.order)
    read = manifest["input_pairs"] + manifest["whole_input_pairs"]
    sizes = [f"{name} {len(corpus.split(name)):,}" for name in corpus.splits[1:]]
    lines = [
        f"{corpus.path}: {corpus.source_lang} to {corpus.target_lang}, {total:,} of {read:,} training pairs kept; "
        + ", ".join([*sizes, f"{len(corpus.codec.target):,} target symbols"]),
        *describe_columns(manifest["columns_read"]),
        f"Dropped: {describe_dropped(manifest['dropped'])}",
    ]
    if manifest["trusted_dropped"]:
        lines.append(f"Dropped from the trusted text: {describe_dropped(manifest['trusted_dropped'])}")
    lines += _validation(corpus)
    if mono := manifest["monolingual"]:
        lines.append(
            f"For --back-translate: {mono['given']:,} sentences of --monopref and {mono['rejected']:,} sound targets "
            "of pairs that look like noise"
        )
    if (labels := corpus.column(LABEL)) is not None:
        counts = zip(corpus.labels, np.bincount(labels), strict=False)
        lines.append("Labels: " + ", ".join(f"{printable(name)} {count:,}" for name, count in counts))
    meaning = "the probability that a pair is noise" if corpus.calibrated else "higher is noisier"
    lines.append(f"Scores: {manifest['scorer']}{', with the sign changed' if manifest['negated'] else ''}; {meaning}")
    if manifest["scorer"] != "outside scores" and not manifest["settings"].get("--trustedpref"):
        lines.append("There was no --trustedpref, so the scorer was fitted on the training corpus alone")
    order, shares = open_order(corpus), (np.arange(_SAMPLES) + 0.5) / _SAMPLES
    lines.append(f"Bins: by {order.name}")
    ranks = [np.unique((entry.start + shares * (entry.stop - entry.start)).astype(int)) for entry in order.bins]
    samples = iter(order.text(np.concatenate(ranks)))
    for entry, described, shown in zip(order.bins, order.describe(), ranks, strict=True):
        size, about = entry.stop - entry.start, bin_in_words(described)
        if order.name == NOISE:
            low, high = corpus.ranked_scores[[entry.start, entry.stop - 1]]
            about = "not scored" if math.isnan(low) else f"scores {low:.3g} to {high:.3g}, mean {entry.mean_score:.3g}"
        name = printable(entry.name) + (" (a whole corpus)" if entry.whole else "")
        lines += ["", f"{name}: {size:,} pairs ({size / len(order.indices):.1%}), {about}"]
        for _ in shown:
            lines += [
                f"  {code}  {printable(text)}" for code, text in zip(corpus.languages, next(samples), strict=True)
            ]
    lines += ["", f"To see what it holds: nmt-curriculum inspect {shlex.quote(str(corpus.path))}"]
    return "\n".join(lines)
