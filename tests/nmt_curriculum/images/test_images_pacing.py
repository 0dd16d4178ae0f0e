import numpy as np
import pytest

from agents.baselines.pacing import Pacing
from nmt_curriculum.images.data.augment import GREY, augment
from nmt_curriculum.images.data.order import arrange
from nmt_curriculum.images.options import Grid, Recipe
from nmt_curriculum.images.sweep import choose_pacings, plan_tries

SIZES = {
    "log": [200, 833, 944, 989, 1000],
    "root": [200, 482, 765, 948, 1000],
    "linear": [200, 300, 600, 900, 1000],
    "quadratic": [200, 212, 400, 812, 1000],
    "exp": [200, 200, 205, 429, 1000],
    "step": [200, 200, 200, 200, 1000],
}


@pytest.mark.parametrize("family", SIZES)
def test_pacing_values_follow_the_papers_formulas(family):
    assert [Pacing(family, 0.8, 0.2).size(step, 1000, 1000) for step in (0, 100, 400, 700, 800)] == SIZES[family]


@pytest.mark.parametrize("family", SIZES)
def test_no_ramp_or_a_full_start_is_standard_training(family):
    for pacing in (Pacing(family, 0, 0.2), Pacing(family, 0.8, 1)):
        assert {pacing.size(step, 1000, 1000) for step in (0, 500, 999)} == {1000}


def test_the_papers_grid_has_180_pacings_that_only_grow():
    pacings = choose_pacings(Grid(), seed=1)
    assert len(set(pacings)) == len(pacings) == 180
    for family, a, b in pacings:
        sizes = [Pacing(family, a, b).size(step, 35200, 45000) for step in range(0, 35200, 800)]
        assert sizes == sorted(sizes)
        assert (sizes[-1] == 45000) == (a < 1)


def test_a_sample_covers_the_families_and_every_order_gets_as_many_tries():
    assert {family for family, _, _ in choose_pacings(Grid(sample=6), 1)} == set(SIZES)
    assert choose_pacings(Grid(sample=12), 1)[:6] == choose_pacings(Grid(sample=6), 1)
    tries = plan_tries(Grid(sample=4, standard_lrs=(0.05, 0.2)), Recipe(), 1)
    assert np.unique([entry.curriculum.order for entry in tries], return_counts=True)[1].tolist() == [4, 4, 4, 4]
    standard = [entry for entry in tries if entry.curriculum.order == "standard"]
    assert len({entry.first_seed for entry in standard}) == 4
    assert [entry.lr for entry in standard] == [0.05, 0.2, 0.05, 0.2]


def test_orders_and_class_balance():
    scores, labels = np.array([0.1, 0.2, 0.3, 0.9, 0.8, 0.25]), np.array([0, 0, 0, 1, 1, 2])

    def order(name, balance, seed=0):
        return arrange(name, scores, labels, balance, np.random.default_rng(seed)).tolist()

    assert order("curriculum", False) == [0, 1, 5, 2, 4, 3]
    assert order("curriculum", True) == [0, 5, 4, 1, 3, 2]
    assert order("anti-curriculum", True) == [2, 3, 1, 4, 5, 0]
    assert sorted(order("random", True)) == list(range(6))
    assert order("random", True, seed=1) != order("random", True, seed=2)


@pytest.mark.parametrize("flip", [False, True])
def test_each_augmented_image_is_a_shift_of_itself_or_its_mirror(flip):
    images = np.random.default_rng(0).integers(0, 256, (200, 8, 8, 3), dtype=np.uint8)
    seen = set()
    for image, result in zip(images, augment(images, np.random.default_rng(1), flip), strict=True):
        padded = np.pad(image, ((1, 1), (1, 1), (0, 0)), constant_values=GREY)
        (match,) = [
            (down, across, side)
            for down, across, side in np.ndindex(3, 3, 2)
            if np.array_equal((padded[:, ::-1] if side else padded)[down : down + 8, across : across + 8], result)
        ]
        seen.add(match)
    assert seen == set(np.ndindex(3, 3, 1 + flip))
