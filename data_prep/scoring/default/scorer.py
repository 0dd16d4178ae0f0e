"""The default scorer: the probability that a pair is noise, in this corpus.

A classifier learns to tell good pairs from each kind of corruption of them. EM then finds how common each kind is in
the corpus (Saerens et al. 2002), and the corpus's own pairs, labelled that way, teach the next round. A judge
that was fitted on real crawls, and a few rules, add the noise that no corruption imitates.
"""

import logging
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
from threadpoolctl import threadpool_limits

from data_prep.made.noise import KINDS, NoiseMaker
from data_prep.options.scoring import ScorerOptions
from data_prep.scoring.base import Evidence
from data_prep.scoring.columns import KIND, LITERALNESS, NOISE_KINDS, SCORE, SOUND_TARGET
from data_prep.scoring.default.checks import RULES, Checks
from data_prep.scoring.default.features import Features, as_matrix, plausible
from data_prep.scoring.default.judge import Judge, shipped_weights
from data_prep.scoring.default.likeness import Likeness
from data_prep.scoring.default.network import Network, sigmoid, softmax
from data_prep.scoring.default.target import SoundTarget
from data_prep.scoring.default.words import Words
from data_prep.scoring.pairs import Pairs

logger = logging.getLogger(__name__)

TRUSTED_PAIRS = 20_000  # more are not used
TEACHING_PAIRS = 2000  # good pairs from each of the trusted text and the corpus
CORRUPTIONS = 12_000
SURVEYED_PAIRS = 10_000
ESTIMATED_PAIRS = 4000
PLAIN = 4.0  # log odds
STEPS = (400, 250, 250)
FEWEST_GOOD_PAIRS = 100  # with fewer to learn from, scores are a ranking and no more
TRUSTED_WEIGHT = 4.0  # against a pair of the corpus, whose label is a guess
_CHUNK = 20_000

CLASSES = ("clean", *KINDS)
# The subtle kinds need more examples.
_LESSONS = (*KINDS, "misaligned", "misaligned", "shuffled", "truncated", "spliced", "garbled")
_REPORTED_AS = {
    "wrong-language": "wrong language",
    "mixed": "partly untranslated",
    "replaced": "near miss",
    "repeated": "garbled",
    **dict.fromkeys(("truncated", "extended", "spliced", "gapped"), "partly parallel"),
}
_KIND_CODES = np.array([NOISE_KINDS.index(_REPORTED_AS.get(kind, kind)) for kind in KINDS])
_RULE_CODES = np.array([NOISE_KINDS.index(rule.kind) for rule in RULES.values()])
_NO_TRANSLATION = [NOISE_KINDS.index(kind) for kind in ("misaligned", "copy", "wrong language")]
_IN_THE_TEXT = [number for number, name in enumerate(RULES) if name in ("mojibake", "boilerplate")]
_COLUMNS = {SCORE: np.float32, KIND: np.uint8, LITERALNESS: np.float32, SOUND_TARGET: np.float32}


@dataclass(frozen=True)
class DefaultScorer:
    features: Features
    network: Network
    shift: np.ndarray  # (classes,) log of each class's share in the corpus over its share in teaching
    judge: Judge
    checks: Checks
    likeness: Likeness
    target: SoundTarget
    calibrated: bool

    def score(self, pairs: Pairs) -> np.ndarray:
        return self.assess(pairs)[SCORE]

    def assess(self, pairs: Pairs) -> dict[str, np.ndarray]:
        columns = {name: np.empty(len(pairs), dtype) for name, dtype in _COLUMNS.items()}
        with threadpool_limits(1):
            for start in range(0, len(pairs), _CHUNK):
                rows = np.arange(start, min(start + _CHUNK, len(pairs)))
                for name, values in self._assess(pairs.take(rows) if len(pairs) > _CHUNK else pairs).items():
                    columns[name][rows] = values
        return columns

    def judge_inputs(self, pairs: Pairs) -> np.ndarray:
        """(pairs, len(judge.INPUTS)), to fit the judge's weights on."""
        named = self.features.measure(pairs, self.features.words(pairs))
        return as_matrix(self.judge.inputs(named, _log_odds(self.network.logits(as_matrix(named)) + self.shift)))

    def _assess(self, pairs: Pairs) -> dict[str, np.ndarray]:
        words = self.features.words(pairs)
        named = self.features.measure(pairs, words)
        measured = as_matrix(named)
        logits = self.network.logits(measured) + self.shift
        classified = _log_odds(logits)
        judged, ruled = self.judge.log_odds(named, classified), self.checks.log_odds(pairs, named)
        kinds = _KIND_CODES[logits[:, 1:].argmax(1)]
        kinds = np.where(judged > np.maximum(classified, 0), self.judge.kinds(named), kinds)
        # A rule names the fault most exactly, unless the pair is plainly no translation at all.
        plain = (classified > PLAIN) & np.isin(kinds, _NO_TRANSLATION)
        kinds = np.where((ruled.max(0) > 0) & ~plain, _RULE_CODES[ruled.argmax(0)], kinds)
        scores = _probability(np.logaddexp(np.maximum(classified, judged), ruled.max(0)))
        looseness = _probability(classified) + sigmoid(-classified) * self.likeness.penalty(pairs, words, measured)
        sound = self.target.probability(measured) * (ruled[_IN_THE_TEXT].max(0) < 0)
        return {SCORE: scores, KIND: kinds, LITERALNESS: -np.log(looseness), SOUND_TARGET: sound}


def _log_odds(logits: np.ndarray) -> np.ndarray:
    """Of any kind of noise against none."""
    return np.logaddexp.reduce(logits[:, 1:], axis=1) - logits[:, 0]


def _probability(log_odds: np.ndarray) -> np.ndarray:
    """The last hundredth below 1 is spent slowly, or float32 would tie all the pairs that are plainly noise."""
    return sigmoid(log_odds.clip(-60)) * (1 - 0.01 * sigmoid(-log_odds / 8))


def _corrupt(good: Pairs, words: list[Words], features: Features, evidence: Evidence) -> tuple[np.ndarray, ...]:
    """The features, classes and originals' rows of corruptions of good pairs, and whether their targets show it.

    A corruption keeps its original's folds and borrows only from pairs of the same folds, so the counts behind its
    features have seen none of its text. Sorting by length makes the borrowed text as long as an aligner's mistakes.
    """
    random = np.random.default_rng(evidence.seed)
    text = list(zip(good.source.text, good.target.text, strict=True))
    made, origins, classes, visible = [], [], [], []
    passes = min(-(-CORRUPTIONS // len(good)), 2 * len(_LESSONS))
    turns = random.integers(len(_LESSONS), size=len(good))
    for number in range(passes):
        order = np.lexsort((good.source.lengths if number % 2 else random.random(len(good)), *(w.folds for w in words)))
        for rows in np.array_split(order, max(1, len(order) // 6)):
            maker = NoiseMaker([text[row] for row in rows], int(random.integers(2**32)))
            for row in rows:
                kind = _LESSONS[(turns[row] + number) % len(_LESSONS)]
                if features.one_language and kind in ("copy", "mixed"):
                    continue
                if pair := maker.spoil(text[row], kind):
                    made.append(pair)
                    origins.append(row)
                    classes.append(CLASSES.index(kind))
                    visible.append(pair[1] != text[row][1] and kind not in ("misaligned", "extended"))
    pairs = Pairs.encode([pair[0] for pair in made], [pair[1] for pair in made], evidence.subwords)
    rows = np.flatnonzero(np.minimum(pairs.source.lengths, pairs.target.lengths) > 0)
    pairs, origin = pairs.take(rows), np.array(origins, int)[rows]
    measured = features.measure(pairs, features.words(pairs, [side.folds[origin] for side in words]))
    return as_matrix(measured), np.array(classes, int)[rows], origin, np.array(visible, bool)[rows]


def _estimate_shares(logits: np.ndarray, taught: np.ndarray) -> np.ndarray:
    """The mixture of classes that best explains the corpus, given logits learned under the shares ``taught``."""
    likelihoods = softmax(logits - np.log(taught))
    shares = taught
    for _ in range(60):
        shares = shares * (likelihoods.T @ (1 / (likelihoods @ shares))) / len(logits)
        shares = np.maximum(shares, 5e-4)  # a kind that the survey missed may still occur
    return shares / shares.sum()


def _first_good_pairs(passed: np.ndarray, trusted: int) -> np.ndarray:
    """Rows of the trusted pairs, which come first, and of those of the corpus that pass plain rules."""
    good = np.concatenate([np.arange(trusted), trusted + np.flatnonzero(passed[trusted:])[:TEACHING_PAIRS]])
    if len(good) < FEWEST_GOOD_PAIRS:
        logger.warning(
            "Only %d pairs are trusted or look like translations, so the scores are a rough ranking and not "
            "probabilities. Give a few hundred good pairs with --trustedpref.",
            len(good),
        )
    elif not trusted:
        logger.info(
            "No trusted text: the scorer starts from %d pairs of the corpus that are in the right languages, fluent, "
            "of like length and word-aligned.",
            len(good),
        )
    return good


def _self_train(
    examples: np.ndarray, labels: np.ndarray, survey: slice, random: np.random.Generator
) -> tuple[Network, np.ndarray, np.ndarray]:
    """The classifier, and each class's share in the corpus and in its teaching. ``survey`` gives the corpus's rows."""
    network = Network(examples, len(CLASSES), random)
    for steps in STEPS:
        network.train(examples, labels, steps, random)
        taught = (labels.sum(0) + 1) / labels.sum()
        logits = network.logits(examples[survey])
        shares = _estimate_shares(logits, taught)
        posterior = softmax(logits + np.log(shares / taught))
        labels[survey] = posterior * min(1, 1.5 * TEACHING_PAIRS / (posterior[:, 0].sum() + 1))
    return network, shares, taught


@threadpool_limits.wrap(1)
def fit_default(
    options: ScorerOptions, evidence: Evidence, judge_weights: Mapping[str, float] | None = None
) -> DefaultScorer:
    random = np.random.default_rng(evidence.seed)
    corpus = evidence.sample.take(random.permutation(len(evidence.sample)))
    given = evidence.trusted or corpus.head(0)
    trusted = given.take(random.permutation(len(given))[:TRUSTED_PAIRS])
    features = Features(evidence, trusted + corpus, len(trusted))

    teachers = min(len(trusted), TEACHING_PAIRS)
    known = trusted.head(teachers) + corpus.head(SURVEYED_PAIRS)
    survey = slice(teachers, len(known))
    words = features.words(known)
    named = features.measure(known, words)
    measured = as_matrix(named)
    good = _first_good_pairs(plausible(named, features.one_language), teachers)
    calibrated = len(good) >= FEWEST_GOOD_PAIRS
    good = good if len(good) else np.arange(min(len(known), TEACHING_PAIRS))
    corrupted, classes, origins, visible = _corrupt(
        known.take(good), [side.take(good) for side in words], features, evidence
    )

    labels = np.zeros((len(measured) + len(corrupted), len(CLASSES)))
    labels[good, 0] = np.where(good < teachers, TRUSTED_WEIGHT, 1)
    labels[len(measured) + np.arange(len(classes)), classes] = labels[good[origins], 0]
    network, shares, taught = _self_train(np.concatenate([measured, corrupted]), labels, survey, random)
    shift = np.log(shares / taught)
    classified = _log_odds(network.logits(measured) + shift)
    judge = Judge(judge_weights or shipped_weights(), named, classified, teachers)
    sound = sigmoid(-np.maximum(classified, judge.log_odds(named, classified))) * (np.arange(len(known)) >= teachers)
    checks = Checks([language.code for language in features.languages], known, named, teachers, sound)

    clean = np.zeros(len(known))
    clean[survey] = sigmoid(-classified[survey]) + 1e-9
    # Without trusted text, the surest half of the corpus's good pairs stands in for it.
    model = clean == 0 if teachers else clean >= np.quantile(clean, 1 - clean.mean() / 2)
    vocabulary = evidence.subwords.get_piece_size()
    compared = teachers >= FEWEST_GOOD_PAIRS
    likeness = Likeness(known, words, measured, model, clean, vocabulary, random if compared else None)
    target = SoundTarget(list(named), measured[good], corrupted[visible], random)
    scorer = DefaultScorer(features, network, shift, judge, checks, likeness, target, calibrated)
    if calibrated:
        _log_estimate(scorer.assess(corpus.head(ESTIMATED_PAIRS)))
    return scorer


def _log_estimate(columns: dict[str, np.ndarray]) -> None:
    noise = np.bincount(columns[KIND], columns[SCORE], len(NOISE_KINDS)) / len(columns[SCORE])
    shares = {"clean": 1 - noise.sum(), **dict(zip(NOISE_KINDS, noise, strict=True))}
    kinds = ", ".join(f"{kind} {share:.0%}" for kind, share in shares.items() if share >= 0.005)
    logger.info("The scorer estimates the corpus as: %s.", kinds)
    if shares["clean"] < 0.02:
        logger.warning("Hardly a pair looks like a translation. Check -s and -t, and that the sides' lines match.")
