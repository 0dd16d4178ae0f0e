"""Scores from translation models: contrastive (Wang et al. 2018) and dual cross-entropy (Junczys-Dowmunt 2018)."""

import logging
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import islice
from typing import Any, cast

import numpy as np
import torch
from tqdm import tqdm

from data_prep.corpus import Corpus
from data_prep.errors import InputError
from data_prep.options.scoring import ScorerOptions
from data_prep.scoring.base import Evidence
from data_prep.scoring.default.scorer import fit_default
from data_prep.scoring.pairs import Pairs, Side
from data_prep.vocabulary.codec import Codec
from data_prep.vocabulary.dictionary import EOS, SPECIALS, Dictionary
from nmt_curriculum.batches import Batch, Sentences
from nmt_curriculum.hardware import ranks
from nmt_curriculum.learners.defaults import resolve
from nmt_curriculum.learners.protocol import Learner
from nmt_curriculum.learners.registry import make_learner
from nmt_curriculum.options import Setup
from nmt_curriculum.scorers.sharing import share

logger = logging.getLogger(__name__)

FEWEST_TRUSTED = 20
ENOUGH_TRUSTED = 50_000  # to train on alone
FINE_TUNING_RATE = 3e-4
CHECK_INTERVAL, PATIENCE, HELD_OUT_PAIRS = 10, 3, 500


def _batch(source: Side, target: Side) -> Batch:
    """SentencePiece's ids move up to make room for the dictionary's special symbols."""

    def sentences(side: Side) -> Sentences:
        lengths = side.lengths.astype(np.int64)
        return Sentences(np.insert(side.ids.astype(np.int64) + len(SPECIALS), np.cumsum(lengths), EOS), lengths + 1)

    return Batch(sentences(source), sentences(target))


@dataclass(frozen=True)
class _Sample:
    """As much of a ``Corpus`` as choosing a model's size and optimiser takes."""

    pairs: Batch
    codec: Codec

    @property
    def order(self) -> range:
        return range(len(self.pairs))

    def split(self, name: str) -> Batch:
        return self.pairs


@dataclass(frozen=True)
class _Model:
    """Travels to workers as plain weights."""

    setup: Setup
    codec: Codec
    weights: dict[str, torch.Tensor]

    @cached_property
    def learner(self) -> Learner:
        learner = make_learner(self.setup.changed(fp32=True), self.codec)  # scores are small differences
        learner.load_weights(self.weights)
        return learner

    def cross_entropy(self, pairs: Batch) -> np.ndarray:
        """Of each target, in nats per token."""
        if not ranks.joined():
            return self.cross_entropy_of(pairs, np.arange(len(pairs)))
        sides = [[torch.from_numpy(side.tokens), torch.from_numpy(side.sizes)] for side in (pairs.source, pairs.target)]
        model = {"setup": self.setup.flat(), "codec": self.codec.state_dict(), "weights": self.weights}
        return share(share_of_cross_entropy, len(pairs), sides=sides, **model)

    def cross_entropy_of(self, pairs: Batch, rows: np.ndarray) -> np.ndarray:
        chosen = Batch.gather(pairs, rows)
        return -self.learner.log_likelihoods(chosen) / chosen.target.sizes if len(rows) else np.zeros(0)

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.setup, self.codec, self.weights)


def share_of_cross_entropy(rows: np.ndarray, sides: list[Any], setup: Any, codec: Any, weights: Any) -> np.ndarray:
    source, target = (Sentences(tokens.numpy(), sizes.numpy()) for tokens, sizes in sides)
    pairs = Batch(source, target)
    return _Model(Setup.of(**setup), Codec.from_state_dict(codec), weights).cross_entropy_of(pairs, rows)


def _updates(learner: Learner, pairs: Batch, seed: int) -> Iterator[None]:
    """Take one update a step, for ever."""
    random = np.random.default_rng(seed)
    while True:
        order = random.permutation(len(pairs))
        for group in learner.cut(pairs.source.sizes[order], pairs.target.sizes[order]):
            learner.update([Batch.gather(pairs, order[group])])
            yield


@ranks.alone()
def _train(pairs: Batch, options: ScorerOptions, evidence: Evidence, name: str) -> _Model:
    dictionary = Dictionary.from_symbols([*SPECIALS, *map(str, range(evidence.subwords.get_piece_size()))])
    codec, updates = Codec(dictionary, dictionary), options.scorer_updates
    setup = resolve(Setup.of(max_update=updates), cast(Corpus, _Sample(pairs, codec)))
    logger.info("Training the %s: %s, %d updates on %d pairs", name, setup.model.arch, updates, len(pairs))
    learner = make_learner(setup, codec)
    learner.reset(evidence.seed)
    for _ in tqdm(islice(_updates(learner, pairs, evidence.seed), updates), name, updates, disable=None, leave=False):
        pass
    return _Model(setup, codec, learner.weights())


@ranks.alone()
def _fine_tune(model: _Model, trusted: Batch, most_updates: int, seed: int) -> _Model:
    """At a small learning rate, until a held-out tenth of the trusted pairs stops gaining."""
    order = np.random.default_rng(seed).permutation(len(trusted))
    held_out, rest = (Batch.gather(trusted, rows) for rows in np.split(order, [min(len(order) // 10, HELD_OUT_PAIRS)]))
    setup = model.setup.changed(optimizer="adam", lr=FINE_TUNING_RATE, lr_scheduler="fixed", warmup_updates=0)
    learner = make_learner(setup, model.codec)
    learner.reset(seed)
    learner.load_weights(model.weights)
    best, weights, best_update = -np.inf, model.weights, 0
    for update, _ in enumerate(islice(_updates(learner, rest, seed), most_updates), 1):
        if update % CHECK_INTERVAL == 0 or update == most_updates:
            if (likelihood := learner.log_likelihoods(held_out).sum()) > best:
                best, weights, best_update = likelihood, learner.weights(), update
            elif update - best_update >= PATIENCE * CHECK_INTERVAL:
                break
    logger.info("Fine-tuned on the trusted text for %d updates", best_update)
    return _Model(model.setup, model.codec, weights)


@dataclass(frozen=True)
class Contrastive:
    """How much likelier the noisy model finds the target than the fine-tuned one does, in nats per token."""

    noisy: _Model
    denoised: _Model
    calibrated = False

    def score(self, pairs: Pairs) -> np.ndarray:
        batch = _batch(*pairs.sides)
        return (self.denoised.cross_entropy(batch) - self.noisy.cross_entropy(batch)).astype(np.float32)


def fit_contrastive(options: ScorerOptions, evidence: Evidence) -> Contrastive:
    if evidence.trusted is None or len(evidence.trusted) < FEWEST_TRUSTED:
        raise InputError(
            f"--scorer contrastive fine-tunes on trusted text: give at least {FEWEST_TRUSTED} pairs with "
            "--trustedpref, or use the default scorer, which needs none."
        )
    noisy = _train(_batch(*evidence.sample.sides), options, evidence, "noisy model")
    trusted = _batch(*evidence.trusted.sides)
    return Contrastive(noisy, _fine_tune(noisy, trusted, options.scorer_updates, evidence.seed))


@dataclass(frozen=True)
class DualCrossEntropy:
    """``|A - B| + (A + B) / 2``, of the cross-entropies per token in the two directions."""

    forward: _Model
    backward: _Model
    calibrated = False

    def score(self, pairs: Pairs) -> np.ndarray:
        there = self.forward.cross_entropy(_batch(pairs.source, pairs.target))
        back = self.backward.cross_entropy(_batch(pairs.target, pairs.source))
        return (np.abs(there - back) + (there + back) / 2).astype(np.float32)


def fit_dual_cross_entropy(options: ScorerOptions, evidence: Evidence) -> DualCrossEntropy:
    """The paper trains on a large clean corpus. Where there is none, the default scorer picks one from the sample."""
    clean = evidence.trusted
    if clean is None or len(clean) < ENOUGH_TRUSTED:
        noise = fit_default(options, evidence).score(evidence.sample)
        picked = evidence.sample.take(np.flatnonzero(noise <= max(0.5, noise.min())))
        logger.info(
            "Too little trusted text to train on alone: adding %d pairs that the default scorer passes", len(picked)
        )
        clean = clean + picked if clean else picked
    return DualCrossEntropy(
        _train(_batch(clean.source, clean.target), options, evidence, "forward model"),
        _train(_batch(clean.target, clean.source), options, evidence, "backward model"),
    )
