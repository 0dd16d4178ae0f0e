import pickle

import numpy as np
import pytest
from scipy.stats import rankdata

from data_prep.errors import InputError
from data_prep.options.scoring import ScorerOptions
from data_prep.scoring.base import Evidence, chosen_scorers
from data_prep.scoring.cascade import join, unsure
from data_prep.scoring.fitting import fit_scorer
from data_prep.scoring.pairs import Pairs
from nmt_curriculum.scorers.registry import NEURAL_FITTERS


def fit(made, name, trusted=None, **options):
    return fit_scorer(
        ScorerOptions(name, **options), made.sample, trusted, ("de", "en"), made.subwords, 1, NEURAL_FITTERS
    )


def test_rarity_is_the_source_s_surprisal(made):
    ids = made.sample.source.ids
    pair = made.valid.head(1)
    shares = [((ids == piece).sum() + 1) / (len(ids) + len(made.subwords)) for piece in pair.source.ids]
    assert fit(made, "rarity").score(pair)[0] == pytest.approx(-np.log(shares).sum(), rel=1e-5)


def test_a_combination_weighs_percentiles(made):
    length, rarity, both = (fit(made, name) for name in ("length", "rarity", "length+rarity:3"))
    assert length.score(made.sample).tolist() == [len(made.subwords.encode(text)) for text in made.sample.source.text]
    expected = (rankdata(length.score(made.sample)) + 3 * rankdata(rarity.score(made.sample))) / 4 / len(made.sample)
    np.testing.assert_allclose(both.score(made.sample), expected, atol=0.03)
    assert not both.calibrated


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (ScorerOptions("lenght"), "'lenght' is unknown. Choose from best, contrastive, default, dual-xent"),
        (ScorerOptions("length+"), "'' is unknown"),
        (ScorerOptions("length:-1+rarity"), "positive number"),
        (ScorerOptions("length:much"), "positive number"),
        (ScorerOptions("absent.py:Scorer"), "there is no file absent.py"),
        (ScorerOptions(scorer_updates=0), "--scorer-updates"),
    ],
)
def test_bad_options_are_refused(options, message):
    with pytest.raises(InputError, match=message):
        chosen_scorers(options, NEURAL_FITTERS)


def test_contrastive_needs_trusted_text(made):
    with pytest.raises(InputError, match="--trustedpref"):
        fit(made, "contrastive")


@pytest.mark.parametrize("name", ["contrastive", "dual-xent"])
def test_briefly_trained_models_already_rank_the_wrong_language_last(made, auc, name):
    scorer = pickle.loads(pickle.dumps(fit(made, name, made.trusted, scorer_updates=12)))
    english = made.valid.head(60)
    german = Pairs(english.source, made.valid.source.take(np.arange(60, 120)))
    assert auc(scorer.score(english + german), np.arange(120) >= 60) > 0.9


def test_embeddings_give_the_cosine_distance_under_the_named_model(made, bag_of_words, tmp_path):
    pairs = Pairs.encode(["hotel", "hotel park", "ball"], ["hotel", "park", "park"], made.subwords)
    scores = fit(made, "embeddings", embedding_model=bag_of_words()).score(pairs)
    np.testing.assert_allclose(scores, [0, 1 - 0.5**0.5, 1], atol=1e-3)
    with pytest.raises(InputError, match="--embedding-model"):
        fit(made, "embeddings", embedding_model=str(tmp_path / "absent"))


def test_the_best_scorer_asks_the_embeddings_only_about_unsure_pairs(made, default_scorer):
    asked = []

    class Oracle:
        """Stands in for a model that needs a download."""

        def score(self, pairs):
            asked.extend(pairs.source.text)
            return np.array([pair not in good for pair in zip(pairs.source.text, pairs.target.text, strict=True)], "f")

    text = list(zip(made.sample.source.text, made.sample.target.text, strict=True))
    good, noisy = {text[row] for row in np.flatnonzero(made.kinds == "clean")}, made.kinds != "clean"
    best = join(default_scorer, Oracle(), Evidence(made.sample, None, ("de", "en"), made.subwords, 1))
    asked.clear()
    first, second = default_scorer.score(made.sample), best.score(made.sample)
    doubted = unsure(first)
    assert 0 < len(asked) == len(doubted) < len(first) / 5
    assert np.array_equal(np.delete(first, doubted), np.delete(second, doubted))
    assert np.abs(second - noisy)[doubted].mean() < np.abs(first - noisy)[doubted].mean() / 2
