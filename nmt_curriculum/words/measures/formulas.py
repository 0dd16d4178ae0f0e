"""The arithmetic of the features. A *measure* maps a block of paragraphs to one value for each."""

import functools
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from nmt_curriculum.words.corpus import Corpus

BLOCK_TOKENS = 500_000
DISCOUNT = 0.75
_HASH_FACTOR = np.uint64(0x9E3779B97F4A7C15)
Values: TypeAlias = NDArray[np.float64]


@dataclass(frozen=True)
class Block:
    """Consecutive paragraphs. Work goes block by block, so its memory does not grow with the corpus."""

    paragraphs: slice
    offsets: NDArray[np.int64]  # from 0
    types: NDArray[np.int32]
    words: NDArray[np.int32]
    vocabulary_size: int

    @property
    def lengths(self) -> NDArray[np.int64]:
        return np.diff(self.offsets)

    def total(self, by_token: NDArray[Any]) -> Values:
        return np.add.reduceat(by_token.astype(np.float64), self.offsets[:-1])

    @functools.cached_property
    def counts(self) -> sparse.csr_array:
        """(paragraphs, words)"""
        shape = len(self.lengths), self.vocabulary_size
        counts = sparse.csr_array((np.ones(len(self.words)), self.words, self.offsets), shape, copy=True)
        counts.sum_duplicates()
        return counts

    def previous_words(self) -> NDArray[np.int64]:
        """The word before each token; at a paragraph's start, ``vocabulary_size``."""
        previous = np.roll(self.words, 1).astype(np.int64)
        previous[self.offsets[:-1]] = self.vocabulary_size
        return previous


Measure = Callable[[Block], Values]


def blocks(corpus: Corpus) -> Iterator[Block]:
    types, words, offsets = corpus.array("type_ids"), corpus.array("word_ids"), corpus.offsets
    edges = np.union1d(np.searchsorted(offsets, np.arange(0, offsets[-1], BLOCK_TOKENS)), [len(corpus)])
    for first, stop in pairwise(edges):
        tokens = slice(offsets[first], offsets[stop])
        local = offsets[first : stop + 1] - offsets[first]
        yield Block(slice(first, stop), local, types[tokens], words[tokens], len(corpus.words))


def mean_over_tokens(by_type: Values) -> Measure:
    """Tokens whose value is NaN are skipped, and a paragraph of only such tokens gets NaN."""

    def measure(block: Block) -> Values:
        values = by_type[block.types]
        with np.errstate(invalid="ignore"):
            return block.total(np.nan_to_num(values)) / block.total(~np.isnan(values))

    return measure


def over_probabilities(corpus: Corpus, source: str, formula: Callable[[sparse.csr_array], Values]) -> Measure:
    """``formula`` sees, for each paragraph, the probability of each of its words in the corpus or in the paragraph."""
    in_corpus = np.array(corpus.word_counts) / corpus.offsets[-1]

    def measure(block: Block) -> Values:
        probabilities = block.counts.copy()
        if source == "corpus":
            probabilities.data = in_corpus[probabilities.indices]
        else:
            probabilities.data /= np.repeat(block.lengths, np.diff(probabilities.indptr))
        return formula(probabilities)

    return measure


def entropy(p: sparse.csr_array) -> Values:
    return np.add.reduceat(-p.data * np.log(p.data), p.indptr[:-1])


def simpson_index(p: sparse.csr_array) -> Values:
    return np.add.reduceat(p.data**2, p.indptr[:-1])


def quadratic_entropy(vectors: NDArray[np.float32]) -> Callable[[sparse.csr_array], Values]:
    """The sum of ``cos(i, j) p_i p_j`` over all pairs is the squared length of the sum of ``p_i`` unit vectors."""
    units = vectors.astype(np.float64) / np.linalg.norm(vectors, axis=1, keepdims=True)
    return lambda p: np.square(p @ units).sum(axis=1)


def word_language_model(corpus: Corpus) -> Measure:
    """Nats per token under a bigram model of the corpus with absolute discounting; higher is likelier.

    Each token's own occurrence is left out of the counts, or a pair that occurs only there would seem familiar.
    """
    size = len(corpus.words)
    pairs = sparse.csr_array((size + 1, size))
    for block in blocks(corpus):
        pairs += sparse.coo_array(
            (np.ones(len(block.words)), (block.previous_words(), block.words)), pairs.shape
        ).tocsr()
    pairs.sum_duplicates()
    totals, followers = pairs.sum(axis=1), np.diff(pairs.indptr)
    unigrams = np.array(corpus.word_counts) / (corpus.offsets[-1] - 1 + size)  # less this token, plus one for each word

    def measure(block: Block) -> Values:
        previous = block.previous_words()
        seen, total = pairs[previous, block.words] - 1, totals[previous] - 1
        spare = DISCOUNT * (followers[previous] - (seen == 0))
        smoothed = ((seen - DISCOUNT).clip(0) + spare * unigrams[block.words]) / total.clip(1)
        return block.total(np.log(np.where(total > 0, smoothed, unigrams[block.words]))) / block.lengths

    return measure


def character_language_model(corpus: Corpus) -> Measure:
    """Nats per character under a trigram model of the corpus's spellings; each token's end counts as a character."""
    types = corpus.types()
    sizes = np.array([len(token) + 1 for token in types])
    characters = np.frombuffer("".join(f"{token} " for token in types).encode("utf-32-le"), np.uint32).astype(np.int64)
    last = np.roll(characters, 1)
    context = np.where(last == ord(" "), last, np.roll(characters, 2)) << 21 | last
    weights = np.repeat(corpus.array("type_counts"), sizes)

    def count(keys: NDArray[np.int64]) -> Values:
        index = np.unique(keys, return_inverse=True)[1]
        return np.bincount(index, weights).astype(np.float64)[index]

    probabilities = count(characters) / weights.sum()
    for history in (last, context):  # each order has the one below as a prior that is worth one observation
        probabilities = (count(history << 21 | characters) + probabilities) / (count(history) + 1)
    by_type = np.add.reduceat(np.log(probabilities), np.cumsum(sizes) - sizes)
    return lambda block: block.total(by_type[block.types]) / block.total(sizes[block.types])


def phrase_count(phrases: Iterable[Sequence[int]]) -> Measure:
    """How often any of ``phrases``, given as types, occurs in the paragraph. Overlapping occurrences all count."""
    by_length = defaultdict(list)
    for phrase in phrases:
        by_length[len(phrase)].append(phrase)
    whole, beginnings = {}, defaultdict(list)
    for length, group in by_length.items():
        hashes = np.zeros(len(group), np.uint64)
        for position, column in enumerate(np.array(group, np.uint64).T, 1):
            hashes = _extend(hashes, column)
            beginnings[position].append(hashes)
        whole[length] = np.unique(hashes)
    prefixes = {length: np.unique(np.concatenate(parts)) for length, parts in beginnings.items()}

    def measure(block: Block) -> Values:
        ends = np.repeat(block.offsets[1:], block.lengths)
        found = np.zeros(len(ends))
        starts, hashes = np.arange(len(ends)), np.zeros(len(ends), np.uint64)
        for length in sorted(prefixes):
            hashes = _extend(hashes, block.types[starts + length - 1].astype(np.uint64))
            if length in whole:
                found[starts] += _among(hashes, whole[length])
            going_on = _among(hashes, prefixes[length]) & (starts + length < ends[starts])
            starts, hashes = starts[going_on], hashes[going_on]
        return block.total(found)

    return measure


def _extend(hashes: NDArray[np.uint64], types: NDArray[np.uint64]) -> NDArray[np.uint64]:
    return (hashes + types) * _HASH_FACTOR


def _among(values: NDArray[np.uint64], ordered: NDArray[np.uint64]) -> NDArray[np.bool_]:
    return ordered.take(np.searchsorted(ordered, values), mode="clip") == values


def shares_in_class(corpus: Corpus, classes: Mapping[str, str | None]) -> dict[str, float]:
    """For each lower-cased word with a class, its share of the corpus's tokens of that class."""
    words: Counter[str] = Counter()
    totals: Counter[str | None] = Counter()
    for token, count in zip(corpus.types(), corpus.array("type_counts").tolist(), strict=True):
        if classes.get(word := token.lower()):
            words[word] += count
            totals[classes[word]] += count
    return {word: count / totals[classes[word]] for word, count in words.items()}
