from dataclasses import dataclass, field
from pathlib import Path
from typing import Annotated, Literal

import numpy as np
import pytest
from annotated_types import Ge, Le

from data_prep.errors import InputError
from data_prep.runtime.checks import DISTINCT, Checked, Fraction, Positive, Seed
from data_prep.runtime.flags import from_flat, to_flat


@dataclass(frozen=True)
class Model(Checked):
    dropout: Annotated[Fraction | None, "help"] = None
    layers: Annotated[int | None, "help", Ge(2), Le(9), "-l"] = None


@dataclass(frozen=True)
class Options(Checked):
    data: Annotated[Path, "help", "DATA"] = Path()
    order: Annotated[Literal["curriculum", "anti-curriculum"], "help"] = "curriculum"
    beam: Annotated[Positive, "help"] = 5
    lenpen: Annotated[float, "help"] = 1.0
    seeds: Annotated[tuple[Seed, ...], "help", DISTINCT] = (1,)
    names: Annotated[tuple[str, ...], "help"] = ()
    model: Model = field(default_factory=Model)


@pytest.mark.parametrize(
    ("values", "message"),
    [
        ({"order": "anti-curr"}, "--order must be 'curriculum' or 'anti-curriculum', not 'anti-curr'"),
        ({"beam": 0}, "--beam must be at least 1, not 0"),
        ({"beam": 2.5}, "--beam must be a whole number"),
        ({"beam": None}, "--beam must be a whole number"),
        ({"lenpen": float("nan")}, "--lenpen must be a finite number"),
        ({"seeds": [1, 1]}, "--seeds must be one or more values, each once"),
        ({"seeds": [1, -1]}, "--seeds must be at least 0, not -1"),
        ({"names": {"a": 1}}, "--names must be a list"),
        ({"data": 3}, "DATA must be a path"),
        ({"model": {"layers": 3}}, "model must be Model"),
    ],
)
def test_a_wrong_value_is_refused_by_its_flag(values, message):
    with pytest.raises(InputError, match=message):
        Options(**values)


def test_values_take_their_fields_types():
    given = Options(data="a/b", beam=np.int64(3), lenpen="0.5", seeds=range(2), names="one")
    assert given == Options(Path("a/b"), beam=3, lenpen=0.5, seeds=(0, 1), names=("one",))
    assert type(given.beam) is int


def test_flat_values_reach_the_groups_and_are_checked():
    options = from_flat(Options, {"layers": "4", "beam": 2})
    assert options == Options(beam=2, model=Model(layers=4)) == from_flat(Options, to_flat(options))
    for values, message in (({"layers": 10}, "at most 9"), ({"dropout": 1}, "below 1")):
        with pytest.raises(InputError, match=message):
            from_flat(Options, values)
