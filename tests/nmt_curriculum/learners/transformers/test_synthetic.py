import numpy as np
import pytest

from data_prep.errors import InputError
from nmt_curriculum.environment.env import CurriculumEnv


def started(data, model):
    env = CurriculumEnv(data, finetune_from_model=model, back_translate=True, max_update=4, lr=0.1, cpu=True, fp32=True)
    env.restart(1)
    return env


def test_a_multilingual_model_back_translates_as_it_came(tiny_data, pretrained):
    fresh, trained = (started(tiny_data, pretrained("m2m100")) for _ in range(2))
    trained.train_on(trained.bins.only(0))
    fresh.begin(fresh.bins.only(-1))
    ranks, sources = fresh.pairs.first + np.arange(4), []
    for env in (fresh, trained):
        env.pairs.refresh(ranks)
        sources.append(env.pairs.gather(ranks).source.tokens.tolist())
    assert len(sources[0]) > 8 and sources[0] == sources[1]
    fresh.update()
    assert fresh.tally.sentences[-1]


def test_a_model_of_one_direction_is_refused(tiny_data, pretrained):
    with pytest.raises(InputError, match="also translates en to de"):
        started(tiny_data, pretrained("marian"))
