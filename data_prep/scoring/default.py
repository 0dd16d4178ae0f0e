"""The default scorer: the probability that a pair is noise, in this corpus.

A classifier learns to tell good pairs from each kind of corruption of them. EM then finds how common each kind is in
the corpus (Saerens et al. 2002), and the corpus's own pairs, labelled that way, teach the next round.
"""

import logging
from dataclasses import dataclass

import numpy as np
from threadpoolctl import threadpool_limits

from data_prep.made.noise import KINDS, NoiseMaker
from data_prep.scoring.base import Evidence, ScorerOptions
from data_prep.scoring.features import Features, as_matrix, plausible
from data_prep.scoring.network import Network, softmax
from data_prep.scoring.pairs import Pairs
from data_prep.scoring.words import Words

logger = logging.getLogger(__name__)

TRUSTED_PAIRS = 20_000  # more are not used
TEACHING_PAIRS = 2000  # good pairs from each of the trusted text and the corpus
CORRUPTIONS = 9000
SURVEYED_PAIRS = 10_000
STEPS = (400, 250, 250)
FEWEST_GOOD_PAIRS = 100  # with fewer to learn from, scores are a ranking and no more
DOMAIN_RANGE = 0.04  # the most that being unlike the trusted text adds to a score
_CHUNK = 20_000

CLASSES = ("clean", *KINDS)
_LESSONS = (*KINDS, "misaligned", "misaligned", "shuffled", "truncated")  # the subtle kinds need more examples


def _sigmoid(values: np.ndarray) -> np.ndarray:
    return np.exp(-np.logaddexp(0, -values))


@dataclass(frozen=True)
class Domain:
    """How unlike the trusted text a pair's subwords are (Moore and Lewis 2010), among pairs of its length."""

    log_odds: np.ndarray  # (vocabulary,)
    trend: np.ndarray  # slope and intercept against log length
    scale: float

    @classmethod
    def fit(cls, trusted: Pairs, corpus: Pairs, clean: np.ndarray, vocabulary: int) -> "Domain":
        inside, outside = (
            sum(np.bincount(side.ids, minlength=vocabulary) for side in pairs.sides) for pairs in (trusted, corpus)
        )
        expected = outside * inside.sum() / outside.sum()
        log_odds = np.log((expected + 2) / (inside + 2))
        raw, length = cls._measure(log_odds, corpus)
        design = np.stack([length, np.ones(len(length))], 1)
        trend = np.linalg.lstsq(design * np.sqrt(clean)[:, None], raw * np.sqrt(clean), rcond=None)[0]
        return cls(log_odds, trend, float(np.sqrt(np.average((raw - design @ trend) ** 2, weights=clean))) + 1e-6)

    @staticmethod
    def _measure(log_odds: np.ndarray, pairs: Pairs) -> tuple[np.ndarray, np.ndarray]:
        lengths = pairs.source.lengths + pairs.target.lengths
        return sum(np.add.reduceat(log_odds[side.ids], side.starts) for side in pairs.sides) / lengths, np.log(lengths)

    def distance(self, pairs: Pairs) -> np.ndarray:
        """From 0 to 1."""
        raw, length = self._measure(self.log_odds, pairs)
        return _sigmoid((raw - self.trend[0] * length - self.trend[1]) / self.scale)


@dataclass(frozen=True)
class DefaultScorer:
    features: Features
    network: Network
    shift: np.ndarray  # (classes,) log of each class's share in the corpus over its share in teaching
    domain: Domain
    shares: dict[str, float]  # the estimated share of each class in the corpus
    calibrated: bool

    def score(self, pairs: Pairs) -> np.ndarray:
        scores = np.empty(len(pairs), np.float32)
        with threadpool_limits(1):
            for start in range(0, len(pairs), _CHUNK):
                rows = np.arange(start, min(start + _CHUNK, len(pairs)))
                scores[rows] = self._score(pairs.take(rows) if len(pairs) > _CHUNK else pairs)
        return scores

    def _score(self, pairs: Pairs) -> np.ndarray:
        logits = self.network.logits(as_matrix(self.features.measure(pairs, self.features.words(pairs)))) + self.shift
        log_odds = np.logaddexp.reduce(logits[:, 1:], axis=1) - logits[:, 0]
        noise = _sigmoid(log_odds)
        # The last hundredth below 1 is spent slowly, or float32 would tie all the pairs that are plainly noise.
        return noise * (1 - 0.01 * _sigmoid(-log_odds / 8)) + (1 - noise) * DOMAIN_RANGE * self.domain.distance(pairs)


def _corrupt(good: Pairs, words: list[Words], features: Features, evidence: Evidence) -> tuple[np.ndarray, np.ndarray]:
    """The features and classes of corruptions of good pairs.

    A corruption keeps its original's folds and borrows only from pairs of the same folds, so the counts behind its
    features have seen none of its text. Sorting by length makes the borrowed text as long as an aligner's mistakes.
    """
    random = np.random.default_rng(evidence.seed)
    text = list(zip(good.source.text, good.target.text, strict=True))
    made, origins, classes = [], [], []
    passes = min(-(-CORRUPTIONS // len(good)), 2 * len(_LESSONS))
    turns = random.integers(len(_LESSONS), size=len(good))
    for number in range(passes):
        order = np.lexsort((good.source.lengths if number % 2 else random.random(len(good)), *(w.folds for w in words)))
        for rows in np.array_split(order, max(1, len(order) // 6)):
            maker = NoiseMaker([text[row] for row in rows], int(random.integers(2**32)))
            for row in rows:
                kind = _LESSONS[(turns[row] + number) % len(_LESSONS)]
                if pair := maker.spoil(text[row], kind):
                    made.append(pair)
                    origins.append(row)
                    classes.append(CLASSES.index(kind))
    pairs = Pairs.encode([pair[0] for pair in made], [pair[1] for pair in made], evidence.subwords)
    rows = np.flatnonzero(np.minimum(pairs.source.lengths, pairs.target.lengths) > 0)
    pairs, origin = pairs.take(rows), np.array(origins, int)[rows]
    measured = features.measure(pairs, features.words(pairs, [side.folds[origin] for side in words]))
    return as_matrix(measured), np.array(classes, int)[rows]


def _estimate_shares(logits: np.ndarray, taught: np.ndarray) -> np.ndarray:
    """The mixture of classes that best explains the corpus, given logits learned under the shares ``taught``."""
    likelihoods = softmax(logits - np.log(taught))
    shares = taught
    for _ in range(60):
        shares = shares * (likelihoods.T @ (1 / (likelihoods @ shares))) / len(logits)
        shares = np.maximum(shares, 5e-4)  # a kind that the survey missed may still occur
    return shares / shares.sum()


@threadpool_limits.wrap(1)
def fit_default(options: ScorerOptions, evidence: Evidence) -> DefaultScorer:
    random = np.random.default_rng(evidence.seed)
    corpus = evidence.sample.take(random.permutation(len(evidence.sample)))
    given = evidence.trusted or corpus.take(np.arange(0))
    trusted = given.take(random.permutation(len(given))[:TRUSTED_PAIRS])
    features = Features(evidence, trusted + corpus, len(trusted))

    teachers = trusted.take(np.arange(min(len(trusted), TEACHING_PAIRS)))
    survey = corpus.take(np.arange(min(len(corpus), SURVEYED_PAIRS)))
    known = teachers + survey
    words = features.words(known)
    named = features.measure(known, words)
    measured = as_matrix(named)
    surveyed = measured[len(teachers) :]
    seeds = len(teachers) + np.flatnonzero(plausible(named)[len(teachers) :])
    good = np.concatenate([np.arange(len(teachers)), seeds[:TEACHING_PAIRS]])
    calibrated = len(good) >= FEWEST_GOOD_PAIRS
    if not calibrated:
        logger.warning(
            "Only %d pairs are trusted or look like translations, so the scores are a rough ranking and not "
            "probabilities. Give a few hundred good pairs with --trustedpref.",
            len(good),
        )
        good = good if len(good) else np.arange(min(len(known), TEACHING_PAIRS))
    elif not len(trusted):
        logger.info(
            "No trusted text: the scorer starts from %d pairs of the corpus that are in the right languages, fluent, "
            "of like length and word-aligned.",
            len(good),
        )
    corrupted, classes = _corrupt(known.take(good), [side.take(good) for side in words], features, evidence)

    examples = np.concatenate([measured, corrupted])
    labels = np.zeros((len(examples), len(CLASSES)))
    labels[good, 0] = 1
    labels[len(measured) + np.arange(len(classes)), classes] = 1
    network = Network(examples, len(CLASSES), random)
    for steps in STEPS:
        network.train(examples, labels, steps, random)
        taught = (labels.sum(0) + 1) / labels.sum()
        logits = network.logits(surveyed)
        shares = _estimate_shares(logits, taught)
        shift = np.log(shares / taught)
        posterior = softmax(logits + shift)
        clean = posterior[:, 0]
        labels[len(teachers) : len(measured)] = posterior * min(1, 1.5 * TEACHING_PAIRS / (clean.sum() + 1))
        logger.debug("%s", shares.round(3))

    model = trusted if len(trusted) else survey.take(np.flatnonzero(clean >= np.median(clean)))
    domain = Domain.fit(model, survey, clean + 1e-9, evidence.subwords.get_piece_size())
    estimate = dict(zip(CLASSES, shares.tolist(), strict=True))
    if calibrated:
        kinds = ", ".join(f"{kind} {share:.0%}" for kind, share in estimate.items() if share >= 0.005)
        logger.info("The scorer estimates the corpus as: %s.", kinds)
    return DefaultScorer(features, network, shift, domain, estimate, calibrated)
