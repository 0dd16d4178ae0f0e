"""Whether a sentence is in its side's language: the identifier's margin, and a subword model that it teaches."""

import logging
from collections import Counter
from collections.abc import Sequence

import numpy as np
from scipy.sparse import csr_array

from data_prep.scoring.default.counts import KeyIndex
from data_prep.scoring.default.words import CHARACTERS, LETTERS, Words, WordSplitter
from data_prep.scoring.identifier import identifier_code, load_identifier
from data_prep.scoring.pairs import Side

logger = logging.getLogger(__name__)

COMPARED_LANGUAGES = 16  # the side's own and its likeliest rivals; all 140 would take several times as long
COPIED_WEIGHT = 0.2  # a word on both sides is mostly a name, which says little of either language


def expected_languages(code: str, found: Sequence[str], trusted: bool) -> set[str]:
    """What the identifier calls this side's language, given its verdicts on trusted text or else on the corpus.

    File suffixes such as ``src`` name no language, and the identifier takes one that it lacks for its neighbours.
    """
    shares = {language: count / len(found) for language, count in Counter(found).most_common()}
    named, commonest = identifier_code(code), next(iter(shares))
    if not trusted and shares.get(named, 0) >= 0.1:
        return {named}
    if named != commonest:
        unexpected = named in load_identifier().languages and shares.get(named, 0) < 0.1
        text = "trusted text" if trusted else "corpus"
        message = "Most of the %s's .%s side looks like the language %r, which the scorer takes to be right."
        logger.log(logging.WARNING if unexpected else logging.INFO, message, text, code, commonest)
    return {commonest} | {language for language, share in shares.items() if share >= 0.1}


class LanguageModel:
    def __init__(self, code: str, side: Side, opposite: Side, splitter: WordSplitter, trusted: int) -> None:
        """The first ``trusted`` sentences are trusted."""
        self.code, self.splitter = identifier_code(code), splitter
        identifier, words = load_identifier(), splitter.split(side)
        bags, ngrams = self._count(side, words, np.ones(len(words.forms), np.float32))
        likelihoods = bags @ identifier.log_likelihoods(ngrams)
        found = identifier.likeliest(likelihoods)
        self.expected = expected_languages(code, found[: trusted or None], trusted > 0)

        own = np.isin(identifier.languages, list(self.expected))
        near_wins = np.exp((likelihoods - likelihoods.max(1, keepdims=True)) / 8).sum(0)
        compared = np.lexsort((-near_wins, ~own))[:COMPARED_LANGUAGES]
        self.own = max(1, int(own.sum()))  # so many columns come first
        self.log_probabilities = np.ascontiguousarray(identifier.log_probabilities[:, compared], np.float32)

        # Naive Bayes over subwords: this side's language against the other side's and any third one in the corpus.
        right, vocabulary = np.repeat(np.isin(found, list(self.expected)), side.lengths), len(splitter.kinds)
        native, *rivals = (
            np.bincount(ids, minlength=vocabulary) + 0.1 for ids in (side.ids[right], side.ids[~right], opposite.ids)
        )
        rival = sum(counts / counts.sum() for counts in rivals) / 2
        self.surprisal = -np.log(native / native.sum()).astype(np.float32)
        self.log_odds = np.log(native / native.sum() / rival).clip(-4, 4).astype(np.float32)

    def mean_log_odds(self, side: Side) -> np.ndarray:
        return np.add.reduceat(self.log_odds.take(side.ids), side.starts) / side.lengths

    def _count(self, side: Side, words: Words, weights: np.ndarray) -> tuple[csr_array, csr_array]:
        """(sentences, distinct words) and (distinct words, n-grams), so that each word is read only once."""
        index = KeyIndex(words.forms)
        numbers, examples = index.find(words.forms) - 1, np.zeros(len(index) - 1, int)
        examples[numbers] = np.arange(len(numbers))
        weights = weights * ((words.kinds == LETTERS) | (words.kinds == CHARACTERS))
        bags = csr_array((weights, numbers, np.append(words.starts, len(numbers))))
        return bags, load_identifier().count_ngrams(*self.splitter.spell(side, words, examples))

    def margin(self, side: Side, words: Words, copied: np.ndarray) -> np.ndarray:
        """The log odds of this language against its best rival, over the root of the number of n-grams."""
        bags, ngrams = self._count(side, words, np.where(copied, np.float32(COPIED_WEIGHT), np.float32(1)))
        likelihoods = np.ascontiguousarray((bags @ (ngrams @ self.log_probabilities)).T)
        return (likelihoods[: self.own].max(0) - likelihoods[self.own :].max(0)) / np.sqrt(bags @ ngrams.sum(1) + 4)

    def features(self, side: Side, words: Words, copied: np.ndarray) -> dict[str, np.ndarray]:
        log_odds, margin = self.log_odds.take(side.ids), self.margin(side, words, copied)
        return {
            "language margin": margin.clip(-4, 1),
            "language odds": np.add.reduceat(log_odds, side.starts) / side.lengths,
            "foreign stretch": np.log1p(-np.add.reduceat(np.minimum(log_odds, 0), side.starts)),
            "strangest subword": np.maximum.reduceat(self.surprisal.take(side.ids), side.starts),
        }


def one_language(source: LanguageModel, target: LanguageModel) -> bool:
    """Whether the sides are varieties of one language, or too close to tell apart. A copy is then a translation."""
    if source.code == target.code:
        return True
    if not source.expected & target.expected:
        return False
    # A side that is named for a language, and is hardly ever in it, is untranslated.
    return all(side.code in side.expected or side.code not in load_identifier().languages for side in (source, target))
