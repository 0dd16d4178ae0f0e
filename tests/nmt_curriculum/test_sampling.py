import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from agents.mixture import Mixture
from data_prep.corpus import Corpus
from nmt_curriculum.augmentation.augmenter import Augmenter
from nmt_curriculum.batches import cut_by_length, cut_in_order
from nmt_curriculum.feeder import Feeder, RankedPairs
from nmt_curriculum.options import Setup
from nmt_curriculum.sampler import RankSampler

quick = settings(max_examples=40, derandomize=True, deadline=None)


@quick
@given(st.integers(1, 5000), st.integers(0, 99))
def test_an_epoch_holds_each_example_once(size, seed):
    sampler = RankSampler([0, size], seed)
    for _ in range(2):
        assert sorted(sampler.draw(Mixture.first(size), size)) == list(range(size))


@quick
@given(st.integers(0, 999), st.integers(1, 1000), st.floats(0.05, 0.95))
def test_draws_keep_to_their_intervals_and_shares(start, length, share):
    mixture = Mixture.over([start, 3000], [start + length, 3007], [share, 1 - share])
    ranks = RankSampler([0, 1500, 4000], 1).draw(mixture, 500)
    inside = (ranks >= start) & (ranks < start + length)
    assert abs(inside.sum() - 500 * share) <= 1
    assert set(ranks[~inside]) <= set(range(3000, 3007))


@quick
@given(st.lists(st.tuples(st.integers(1, 50), st.integers(1, 50)), min_size=1, max_size=80), st.integers(0, 6))
def test_batches_hold_every_pair_once_within_the_limits(sizes, most):
    source, target = np.array(sizes).T
    for cut, cost in ((cut_in_order, np.sum), (cut_by_length, lambda own: own.max() * len(own))):
        groups = cut(source, target, 100, most)
        assert sorted(np.concatenate(groups)) == list(range(len(sizes)))
        assert all(max(cost(source[g]), cost(target[g])) <= 100 and len(g) <= (most or 100) for g in groups)


@pytest.mark.parametrize("cut", [cut_in_order, cut_by_length])
def test_feeding_does_not_favour_short_pairs(tiny_data, cut):
    pairs = RankedPairs(corpus := Corpus.open(tiny_data))
    unchanged = Augmenter(pairs, corpus, Setup.of(augment="none"), 1)
    feeder, everything = Feeder(pairs, lambda *sizes: cut(*sizes, 256), 1, unchanged), pairs.bins.only(slice(None))
    fed = np.concatenate([feeder.take(everything, 1, 5)[1] for _ in range(400)])
    assert pairs.sizes(fed)[0].mean() == pytest.approx(pairs.sizes(np.arange(pairs.bins.edges[-1]))[0].mean(), rel=0.02)
