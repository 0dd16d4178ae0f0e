"""Works out the parts of every pair's utility."""

import logging
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import logsumexp

from data_prep.corpus import Corpus
from data_prep.store.indexed import IndexedTokens
from data_prep.utility.parts import (
    FEWEST_WANTED,
    LITERALNESS,
    MOST_WANTED,
    PARTS,
    RELEVANCE,
    TRANSLATION,
    fitting_lines,
    log_probability,
)
from data_prep.utility.relevance import Relevance, Side, fit_relevance
from data_prep.vocabulary.codec import SIDES, SideName

logger = logging.getLogger(__name__)

CORPUS_SAMPLE = 6000
SAME_KIND = -1.0  # trusted text whose median relevance is above this is of the validation text's kind
_CHUNK = 20_000

Text = list[Side]


def _take(stores: Sequence[IndexedTokens], indices: np.ndarray) -> Text:
    return [(np.concatenate([store[index] for index in indices]), store.sizes[indices]) for store in stores]


def _joined(*texts: Text) -> Text:
    return [
        (np.concatenate([s[0] for s in sides]), np.concatenate([s[1] for s in sides]))
        for sides in zip(*texts, strict=True)
    ]


def _chunks(stores: Sequence[IndexedTokens]) -> Iterator[Text]:
    """All sentences in turn. The files are read and not mapped, so that they do not stay in memory."""
    for start in range(0, len(stores[0]), _CHUNK):
        yield [store.read(start, start + _CHUNK) for store in stores]


@dataclass(frozen=True)
class WantedText:
    """A model for each validation set. The wanted text is an even mixture of them."""

    models: list[Relevance]
    trusted_is_like: list[bool]

    def relevance(self, stores: Sequence[IndexedTokens], trusted: bool = False) -> np.ndarray:
        if not self.models or not len(stores[0]):
            return np.zeros(len(stores[0]), np.float32)
        # Text that is more typical than the wanted text's own median is worth no more.
        medians = np.array([[model.median] for model in self.models], np.float32)
        typical = np.array([[trusted and like] for like in self.trusted_is_like])
        found = []
        for text in _chunks(stores):
            ratios = np.where(typical, medians, np.minimum([model(text) for model in self.models], medians))
            found.append(np.minimum(0, logsumexp(ratios, axis=0) - medians.max()).astype(np.float32))
        return np.concatenate(found)


def fit_wanted(corpus: Corpus, clean: np.ndarray, sides: Sequence[SideName] = SIDES) -> WantedText:
    """``clean`` is each training pair's probability of being a translation."""

    def stores(name: str) -> list[IndexedTokens]:
        return [getattr(corpus.split(name), side) for side in sides]

    def fit(*wanted: Text) -> Relevance:
        text = _joined(sample, *wanted)
        return fit_relevance(text, np.arange(len(text[0][1])) >= len(drawn))

    spaced = (np.arange(CORPUS_SAMPLE) + 0.5) / CORPUS_SAMPLE * clean.sum(dtype=np.float64)
    drawn = np.unique(np.cumsum(clean, dtype=np.float64).searchsorted(spaced))
    if len(drawn) < FEWEST_WANTED:
        return WantedText([], [])
    sample, trusted = _take(stores("train"), drawn), None
    if corpus.has_split("trusted") and (size := len(corpus.split("trusted"))):
        trusted = _take(stores("trusted"), np.random.default_rng(0).permutation(size)[:MOST_WANTED])
    models, likes = [], []
    for name in corpus.valid_splits:
        if len(lines := fitting_lines(len(corpus.split(name)))):
            model = fit(valid := _take(stores(name), lines))
            likes.append(bool(trusted and np.median(model(trusted)) - model.median > SAME_KIND))
            models.append(fit(valid, trusted) if trusted and likes[-1] else model)
    if not models and trusted and len(trusted[0][1]) >= FEWEST_WANTED:
        return WantedText([fit(trusted)], [True])
    return WantedText(models, likes)


def measure_parts(corpus: Corpus) -> np.ndarray:
    """(training pairs + trusted pairs, len(PARTS)). Pairs that are in no bin have nan."""
    train, order = corpus.split("train"), corpus.order
    trusted = corpus.split("trusted") if corpus.has_split("trusted") else None
    parts = np.full((len(train) + len(trusted or ()), len(PARTS)), np.nan, np.float16)
    literalness = corpus.column("literalness") if corpus.calibrated else None
    # Of a share of noise nothing is known but the order, so a pair is as likely to be noise as its rank is high.
    ranks = np.where(np.arange(len(order)) < corpus.scored, np.arange(len(order), dtype=np.float32) / corpus.scored, 0)
    parts[order, TRANSLATION] = log_probability(corpus.ranked_scores if corpus.calibrated else ranks)
    clean = np.nan_to_num(np.exp(parts[: len(train), TRANSLATION], dtype=np.float32))
    by_literalness = order if literalness is None else order[np.argsort(-literalness[order], kind="stable")]
    places = np.cumsum(clean[by_literalness], dtype=np.float64)
    parts[by_literalness, LITERALNESS] = 1 - places / places[-1]
    if not corpus.calibrated:
        parts[order[corpus.scored :], LITERALNESS] = 0.5
    wanted = fit_wanted(corpus, clean)
    parts[: len(train), RELEVANCE] = wanted.relevance([train.source, train.target])
    if trusted:
        parts[len(train) :] = 0, 1, 0
        parts[len(train) :, RELEVANCE] = wanted.relevance([trusted.source, trusted.target], trusted=True)
        if wanted.models and not any(wanted.trusted_is_like):
            logger.info("The trusted text is unlike the validation text, so relevance follows the validation text.")
    return parts
