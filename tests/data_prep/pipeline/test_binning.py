import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from data_prep.errors import InputError
from data_prep.options.bins import BinOptions
from data_prep.pipeline import dropping
from data_prep.pipeline.binning import cut, rank

SCORES = st.lists(st.sampled_from([0, 0.1, 0.5, 1]) | st.floats(0, 1), min_size=6, max_size=120).map(np.array)


@given(SCORES, st.none() | st.integers(1, 6), st.booleans())
def test_bins_cover_every_pair_once_from_clean_to_noisy(scores, bins, calibrated):
    order = rank(scores)
    assert sorted(order) == list(range(len(scores))) and (np.diff(scores[order]) >= 0).all()
    edges = cut(scores[order], BinOptions(bins=bins), calibrated)
    sizes = np.diff(edges)
    assert (edges[0], edges[-1], len(sizes)) == (0, len(scores), bins or 6) and sizes.min() > 0
    if bins or not calibrated:
        assert sizes.max() - sizes.min() <= 1


def test_ties_are_split_the_same_way_every_time_and_not_by_position():
    order = rank(np.zeros(6000))
    assert (order == rank(np.zeros(6000))).all()
    assert abs(order[:1000].mean() - 3000) < 200


def test_default_bins_isolate_a_small_clean_part():
    scores = np.repeat([0.01, 0.3, 0.7, 0.99], [100, 10, 50, 840])
    # The cut at 0.1 would leave a bin of 1%, so it is left out, and the noise is divided instead.
    assert cut(scores, BinOptions(), calibrated=True).tolist() == [0, 110, 160, 370, 580, 790, 1000]


def test_cuts_by_score_and_by_share():
    scores = np.arange(10.0)
    assert cut(scores, BinOptions(cuts=(6.5, 2)), False).tolist() == [0, 3, 7, 10]
    assert cut(-scores[::-1], BinOptions(cuts=(7,)), False, negated=True).tolist() == [0, 3, 10]
    assert cut(scores, BinOptions(cut_shares=(0.1, 0.5)), False).tolist() == [0, 1, 5, 10]
    with pytest.raises(InputError, match=r"bin 1 empty.* from 0 \(cleanest\) to 9"):
        cut(scores, BinOptions(cuts=(50,)), False)


@given(st.lists(st.integers(0, 12), min_size=1, max_size=40), st.integers(0, 40))
def test_one_of_each_repeated_pair_stays_even_when_sorted_in_parts(values, preferred_from):
    reasons = np.zeros(len(values), np.uint8)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(dropping, "_SORTED_AT_ONCE", 7)
        dropping.mark_repeats(reasons, np.array(values, np.uint64), preferred_from)
    first = {}
    for row in sorted(range(len(values)), key=lambda row: (row < preferred_from, row)):
        first.setdefault(values[row], row)
    assert np.flatnonzero(reasons == dropping.KEPT).tolist() == sorted(first.values())
