"""Whether the two sides say the same: word alignment under a lexicon learned from the noisy corpus itself.

The lexicon is a symmetric relative of IBM model 1, fitted by EM. Each pair counts by the probability that it is a
translation at all, so a corpus that is mostly misaligned still yields a lexicon.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from data_prep.scoring.default.counts import FOLDS, FoldCounts, KeyIndex, mix, tally
from data_prep.scoring.default.words import LOWER_CASE, PUNCTUATION, SHAPES, Words
from data_prep.scoring.pairs import SIDES

ROUNDS = 2
FIT_CELLS = 10_000_000  # word pairs in the sentence pairs that the lexicon is fitted on
FIT_LENGTH = 60
LONGEST = 160  # later words are not aligned, since the cost grows with the square of the length
_BLOCK_CELLS = 600_000
_WIDTHS = np.array([4, 6, 8, 10, 12, 14, 16, 19, 23, 28, 36, 48, 64, 96, LONGEST])


def _blocks(source: Words, target: Words) -> Iterator[np.ndarray]:
    """Rows of like lengths, so that little of a block is padding."""
    widths = [np.searchsorted(_WIDTHS, np.minimum(side.lengths, LONGEST)) for side in (source, target)]
    shapes = (widths[0] * len(_WIDTHS) + widths[1]).astype(np.int16)
    order = np.argsort(shapes, kind="stable")
    for rows in np.split(order, np.flatnonzero(np.diff(shapes[order])) + 1):
        cells = len(rows) * _WIDTHS[widths[0][rows[0]]] * _WIDTHS[widths[1][rows[0]]]
        yield from np.array_split(rows, min(len(rows), cells // _BLOCK_CELLS + 1))


@dataclass(frozen=True)
class _Padded:
    """One side of a block. Arrays are (words, pairs), which keeps NumPy's inner loops long."""

    where: np.ndarray  # each word's place in the flat arrays
    present: np.ndarray
    lengths: np.ndarray
    places: np.ndarray  # from 0 to 1 along the sentence
    stems: np.ndarray
    rarity: np.ndarray  # 1 / (count + 1), and 0 for padding
    bound: np.ndarray  # how often the word has a counterpart in a translation
    spellings: np.ndarray
    bigrams: np.ndarray  # in the spelling

    @classmethod
    def of(cls, words: Words, rows: np.ndarray, rarity: np.ndarray, bound: np.ndarray) -> "_Padded":
        lengths = np.minimum(words.lengths[rows], LONGEST)
        steps = np.arange(lengths.max())[:, None]
        where = words.starts[rows] + np.minimum(steps, lengths - 1)
        inside = steps < lengths
        present = inside.astype(np.float32)
        places = ((steps.astype(np.float32) + 0.5) / lengths.astype(np.float32)).clip(max=1)
        arrays = words.stems.take(where), rarity.take(where) * present, bound.take(where) * present
        spellings = words.spellings.take(where) * inside
        return cls(where, present, lengths.astype(np.float32), places, *arrays, spellings, np.bitwise_count(spellings))

    def evidence(self, lifts: np.ndarray, other: "_Padded") -> np.ndarray:
        """Each word's log-likelihood ratio, of a translation against an unrelated sentence."""
        excused = other.rarity.sum(0) / other.lengths  # an unknown word might be anything's translation
        return np.log(1 - self.bound * (1 - excused) + lifts / other.lengths).clip(max=5) * self.present


@dataclass(frozen=True)
class _Aligned:
    rows: np.ndarray
    sides: tuple[_Padded, _Padded]
    keys: np.ndarray  # (source words, target words, pairs), as are the next four
    same: np.ndarray
    cognate: np.ndarray  # the same, or spelt much alike
    distances: np.ndarray
    links: np.ndarray  # the probability that two words translate each other
    evidence: tuple[np.ndarray, np.ndarray]


@dataclass(frozen=True)
class _Vocabulary:
    index: KeyIndex
    rarity: np.ndarray  # (stems, FOLDS)
    bound: np.ndarray
    kept: np.ndarray  # how often a translation holds the word itself, or a cognate
    kept_by_shape: np.ndarray  # the same for rare words of each shape, which stands in for a word's missing counts

    def look_up(self, words: Words, folds: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        entries = self.index.find(words.stems) * FOLDS + words.spread(folds)
        rarity = self.rarity.take(entries)
        return rarity, self.bound.take(entries), self.kept.take(entries) + rarity * self.kept_by_shape[words.shapes]


class Lexicon:
    def __init__(self, source: Words, target: Words, trusted: np.ndarray) -> None:
        """``trusted`` marks the pairs known to be translations. Earlier pairs are used first."""
        short = np.maximum(source.lengths, target.lengths) <= max(FIT_LENGTH, np.median(source.lengths) * 2)
        short[0] = True
        rows = np.flatnonzero(short & (np.cumsum(source.lengths * target.lengths * short) <= FIT_CELLS) | trusted)
        sides = source.take(rows), target.take(rows)
        trusted, folds = trusted[rows], sides[0].folds
        indexes = [KeyIndex(side.stems) for side in sides]
        numbers = [index.find(side.stems) for index, side in zip(indexes, sides, strict=True)]

        def count_words(weights: np.ndarray, linked: list[np.ndarray], kept: list[np.ndarray]) -> None:
            self.vocabularies: list[_Vocabulary] = []
            for side, index, number, share, alike in zip(sides, indexes, numbers, linked, kept, strict=True):
                word_folds, word_weights = side.spread(folds), side.spread(weights)
                rarity = 1 / (tally(number, word_folds, word_weights, len(index)) + 1)
                bound = tally(number, word_folds, word_weights * share, len(index)) * rarity
                by_word = tally(number, word_folds, word_weights * alike, len(index)) * rarity
                rare = word_weights * rarity.take(number * FOLDS + word_folds)
                by_shape = np.bincount(side.shapes, rare * alike, SHAPES) / (np.bincount(side.shapes, rare, SHAPES) + 1)
                self.vocabularies.append(
                    _Vocabulary(index, rarity, bound.clip(max=0.95), by_word, by_shape.astype(np.float32))
                )
            self.total = float(weights @ (sides[0].lengths + sides[1].lengths)) / 2

        guess = [np.full(len(number), 0.3) for number in numbers]
        count_words(np.ones(len(rows)), guess, guess)
        self.counts = _cooccurrences(sides, indexes, numbers)
        prior = 0.5
        for _ in range(ROUNDS):
            weights = np.zeros(len(rows))
            linked, kept = ([np.zeros(len(number), np.float32) for number in numbers] for _ in range(2))
            found = []
            for block in self._align(*sides, self._look_up(*sides)):
                evidence = (block.evidence[0].sum(0) + block.evidence[1].sum(0)) / 2
                weight = 1 / (1 + (1 - prior) / prior * np.exp(-evidence.clip(-20, 20)))
                weights[block.rows] = weight = np.maximum(weight, trusted[block.rows])
                for axis, side in enumerate(block.sides):
                    present = side.present > 0
                    linked[axis][side.where[present]] = block.links.sum(1 - axis)[present].clip(max=1)
                    kept[axis][side.where[present]] = np.asarray(block.cognate.any(1 - axis))[present]
                counts = block.links * weight
                cells = np.flatnonzero(counts > 0.06)
                found.append((block.keys.take(cells), folds[block.rows][cells % len(block.rows)], counts.take(cells)))
            prior = float(weights.mean().clip(0.02, 0.9))
            count_words(weights, linked, kept)
            self.counts = FoldCounts(*map(np.concatenate, zip(*found, strict=True)))

    def _look_up(self, *sides: Words) -> list[tuple[np.ndarray, ...]]:
        return [table.look_up(words, sides[0].folds) for table, words in zip(self.vocabularies, sides, strict=True)]

    def _align(
        self, source_words: Words, target_words: Words, known: list[tuple[np.ndarray, ...]]
    ) -> Iterator[_Aligned]:
        for rows in _blocks(source_words, target_words):
            source = _Padded.of(source_words, rows, *known[0][:2])
            target = _Padded.of(target_words, rows, *known[1][:2])
            keys = source.stems[:, None] ^ mix(target.stems, 3)
            same = source.stems[:, None] == target.stems
            shared = np.bitwise_count(source.spellings[:, None] & target.spellings)
            cognate = same | (shared * np.uint8(4) > (source.bigrams + np.uint8(4))[:, None] + target.bigrams)
            distances = source.places[:, None] - target.places
            nearness = np.abs(distances, out=distances) * np.float32(-1.3)
            nearness += 1.45
            # How much likelier the two words are together than apart. Names and numbers translate as themselves.
            lifts = self.counts.get(keys, source_words.folds[rows])
            lifts += (same.view(np.uint8) + cognate) * np.float32(0.25)
            lifts *= (source.rarity * self.total)[:, None]
            lifts *= target.rarity
            lifts *= nearness
            evidence = source.evidence(lifts.sum(1), target), target.evidence(lifts.sum(0), source)
            # Links compete within rows and columns, and words that are left over share what remains.
            nearness *= source.present[:, None]
            nearness *= target.present
            lifts += nearness
            rivals = np.subtract(lifts.sum(0), lifts, out=nearness)
            rivals += (lifts.sum(1) + 1)[:, None]
            links = np.divide(lifts, rivals, out=lifts)
            yield _Aligned(rows, (source, target), keys, same, cognate, distances, links, evidence)

    def features(self, source: Words, target: Words) -> tuple[dict[str, np.ndarray], list[np.ndarray]]:
        """Each pair's features, and for each side whether each of its words is also on the other."""
        blocks, order, known = [], [], self._look_up(source, target)
        copied = [np.zeros(len(words.stems), bool) for words in (source, target)]
        for block in self._align(source, target, known):
            linked = block.links.sum((0, 1)) + 0.5
            features = {
                "displacement": np.einsum("stp,stp->p", block.links, block.distances) / linked,
                "links in step": np.einsum("stp,stp->p", block.links[1:, 1:], block.links[:-1, :-1]) / linked,
            }
            for axis, words in enumerate((source, target)):
                copied[axis][block.sides[axis].where] = same = np.asarray(block.same.any(1 - axis))
                own = _describe(block, axis, words, same, known[axis][2], self.total)
                features |= {f"{SIDES[axis]} {name}": value for name, value in own.items()}
            blocks.append(np.array(list(features.values())))
            order.append(block.rows)
        columns = np.concatenate(blocks, axis=1)[:, np.argsort(np.concatenate(order))]
        return dict(zip(features, columns, strict=True)), copied


def _describe(
    block: _Aligned, axis: int, words: Words, same: np.ndarray, kept: np.ndarray, total: float
) -> dict[str, np.ndarray]:
    """How well the other side accounts for the words of this one."""
    side, evidence = block.sides[axis], block.evidence[axis]
    unlinked = side.present * (1 - block.links.sum(1 - axis)).clip(0)
    missed = side.bound * unlinked
    changed = side.present * ~same
    shapes, kinds = words.shapes.take(side.where), words.kinds.take(side.where)
    name = kept.take(side.where) * (shapes > LOWER_CASE)  # a word with a capital that translations keep
    lost = name * unlinked * ~block.cognate.any(1 - axis)
    content = np.log1p(side.rarity * np.float32(total / 300)) * (kinds < PUNCTUATION)  # rare words say the most
    sizes = side.present * words.sizes.take(side.where).astype(np.float32)
    stretch, worst = np.zeros((2, len(block.rows)), np.float32)
    for against in 0.5 * side.present - evidence:  # several times as fast as NumPy's accumulate along this axis
        stretch = np.maximum(stretch + against, 0)
        np.maximum(worst, stretch, out=worst)
    return {
        "evidence": evidence.sum(0) / side.lengths,
        "total evidence": np.arcsinh(evidence.sum(0) / 4),
        "evidence against": np.log1p(-np.minimum(evidence, 0).sum(0)),
        "worst stretch": np.log1p(worst),
        "early evidence": (evidence * np.maximum(0.5 - side.places, 0)).sum(0) / side.lengths,
        "late evidence": (evidence * np.maximum(side.places - 0.5, 0)).sum(0) / side.lengths,
        "missed": missed.sum(0) / (side.bound.sum(0) + 0.5),
        "rarity": side.rarity.sum(0) / side.lengths,
        "unknown": (changed * (side.rarity > 0.6)).sum(0) / side.lengths,
        "copied": 1 - (changed * sizes).sum(0) / np.maximum(sizes.sum(0), 1),
        "name": name.max(0),
        "lost name": lost.max(0),
        "lost names": np.log1p(lost.sum(0)),
        "content missed": (content * unlinked).sum(0) / (content.sum(0) + 1),
        "untranslated": np.log1p((content * (same & (shapes == LOWER_CASE))).sum(0)),
    }


def _cooccurrences(sides: tuple[Words, Words], indexes: list[KeyIndex], numbers: list[np.ndarray]) -> FoldCounts:
    """EM's starting point: how much more often than by chance two words share a sentence pair."""
    from scipy.sparse import csr_array

    bags = []
    for side, index, number in zip(sides, indexes, numbers, strict=True):
        bag = csr_array((np.ones(len(number), np.float32), number, np.append(side.starts, len(number))))
        bag.resize(len(side.lengths), len(index))
        bags.append(bag)
    together = (bags[0].T.tocsr() @ bags[1]).tocoo()
    repeated = together.data > 1
    rows, columns, observed = together.row[repeated], together.col[repeated], together.data[repeated]
    cells = float(sides[0].lengths @ sides[1].lengths)
    margins = bags[0].T @ sides[1].lengths, bags[1].T @ sides[0].lengths
    expected = margins[0][rows] * margins[1][columns] / cells
    excess = observed - expected - 2 * np.sqrt(expected) - 1
    kept = excess > 0
    keys = indexes[0].keys[rows[kept]] ^ mix(indexes[1].keys[columns[kept]], 3)
    counts = FoldCounts(keys, np.zeros(len(keys), np.int32), excess[kept])
    counts.counts[:, 0] = counts.counts[:, 1]
    return counts
