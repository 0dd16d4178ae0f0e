"""The pairs that a stored run trained on, with its synthetic ones as its last checkpoint has them."""

from functools import partial
from pathlib import Path

import numpy as np

from data_prep.cleaning.export import write_pairs
from data_prep.corpus import Corpus
from data_prep.errors import InputError
from data_prep.utility.order import open_order, stored_order
from nmt_curriculum.backtranslation.order import SyntheticOrder, monolingual_text
from nmt_curriculum.backtranslation.pairs import Slots, Synthetic
from nmt_curriculum.batches import Sentences
from nmt_curriculum.feeder import RankedPairs
from nmt_curriculum.learners.files.checkpoint import load_checkpoint
from nmt_curriculum.learners.registry import load_codec
from nmt_curriculum.runs import rundir
from nmt_curriculum.runs.history import History

PAIRS_AT_ONCE = 25_000


def pairs_of_run(history: History, corpus: Corpus) -> RankedPairs:
    real = open_order(corpus, *stored_order(history.config))
    if not history.config["setup"].get("back_translate"):
        return RankedPairs(corpus, real)
    if not (path := history.run / rundir.LAST).exists():
        raise InputError(f"The synthetic pairs are kept in {path}, which does not exist.")
    checkpoint = load_checkpoint(path)
    state = checkpoint["environment"]["back_translation"]
    chosen, tokens, sizes, relevance = (state[name].numpy() for name in ("chosen", "tokens", "sizes", "relevance"))
    sources = Slots.of(Sentences(tokens, sizes), np.arange(len(chosen)))
    synthetic = Synthetic(sources, Slots.of(monolingual_text(corpus).tokens, chosen))
    text = partial(synthetic.text, load_codec(checkpoint), corpus.codec)
    return RankedPairs(corpus, SyntheticOrder.after(real, relevance, text), more=[synthetic])


def export_synthetic(history: History, corpus: Corpus, out: Path) -> list[Path]:
    """Writes the pairs that the run has translated, the most relevant first."""
    order = pairs_of_run(history, corpus).order
    if not isinstance(order, SyntheticOrder):
        raise InputError(f"{history.run} did not back-translate. For the corpus's own pairs, give its prepared data.")
    ranks = range(len(order.real.indices), len(order.indices))
    pairs = (pair for at in range(0, len(ranks), PAIRS_AT_ONCE) for pair in order.text(ranks[at : at + PAIRS_AT_ONCE]))
    return write_pairs(out, (pair for pair in pairs if pair[0]), corpus.languages)
