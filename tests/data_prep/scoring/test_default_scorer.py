import logging
import pickle
import random

import numpy as np
import pytest
from scipy.stats import spearmanr

from data_prep.made.corpus import DEFAULT_KINDS, add_noise
from data_prep.made.grammar import Grammar
from data_prep.options.scoring import ScorerOptions
from data_prep.scoring.columns import KIND, LITERALNESS, NOISE_KINDS, SCORE, SOUND_TARGET
from data_prep.scoring.fitting import fit_scorer
from data_prep.scoring.pairs import Pairs


def fit(made, sample, trusted, languages=("de", "en")):
    return fit_scorer(ScorerOptions(), sample, trusted, languages, made.subwords)


def encode(pairs, subwords):
    return Pairs.encode(*zip(*pairs, strict=True), subwords)


@pytest.fixture(scope="module")
def scores(default_scorer, made):
    return default_scorer.score(made.sample)


@pytest.mark.parametrize("kind", DEFAULT_KINDS)
def test_each_kind_of_noise_scores_above_clean_pairs(scores, made, auc, kind):
    rows = np.isin(made.kinds, ["clean", kind])
    assert auc(scores[rows], made.kinds[rows] == kind) > 0.98


def test_scores_are_probabilities_at_the_corpus_s_own_noise_share(default_scorer, scores, made):
    assert default_scorer.calibrated and scores.dtype == np.float32
    assert scores.min() > 0 and scores.max() < 1
    assert scores.mean() == pytest.approx(0.6, abs=0.04)
    assert ((scores > 0.5) == (made.kinds != "clean")).mean() > 0.96
    assert np.unique(scores, return_counts=True)[1].max() < 10, "plain noise is still ranked"


def test_pairs_outside_the_sample_score_like_those_inside(default_scorer, scores, made):
    later = default_scorer.score(made.later)
    for kind in ("clean", "misaligned", "shuffled"):
        assert later[made.later_kinds == kind].mean() == pytest.approx(scores[made.kinds == kind].mean(), abs=0.04)


def test_clean_pairs_are_not_ranked_by_length(scores, made):
    clean = made.kinds == "clean"
    assert abs(spearmanr(scores[clean], made.sample.target.lengths[clean])[0]) < 0.3


def test_a_worker_s_copy_gives_the_same_scores_in_any_chunks(default_scorer, scores, made):
    copy = pickle.loads(pickle.dumps(default_scorer))
    for rows in (np.arange(0), np.array([7]), np.arange(2999, 0, -13)):
        np.testing.assert_allclose(copy.score(made.sample.take(rows)), scores[rows], atol=1e-4)


def test_a_clean_corpus_is_found_clean(made):
    clean = made.sample.take(np.flatnonzero(made.kinds == "clean"))
    assert (fit(made, clean, made.trusted).score(clean) < 0.1).mean() > 0.98


def test_fitting_again_gives_the_same_scores(made):
    first, second = (fit(made, made.sample.head(30), made.trusted.head(20)).score(made.valid) for _ in range(2))
    assert np.array_equal(first, second)


def test_without_trusted_text_or_language_codes_it_says_what_it_used(made, auc, caplog):
    with caplog.at_level(logging.INFO):
        scores = fit(made, made.sample, None, ("src", "tgt")).score(made.sample)
    assert auc(scores, made.kinds != "clean") > 0.98
    assert "No trusted text" in caplog.text and ".src side looks like the language 'de'" in caplog.text


def test_files_that_are_a_line_out_of_step_draw_a_warning(made, caplog):
    clean = np.flatnonzero(made.kinds == "clean")
    slipped = Pairs(made.sample.source.take(clean[1:]), made.sample.target.take(clean[:-1]))
    assert (fit(made, slipped, made.trusted).score(slipped) > 0.5).mean() > 0.98
    assert "Hardly a pair looks like a translation" in caplog.text


def test_translations_unlike_the_trusted_text_are_less_literal_and_no_noise(made, auc):
    grammar = Grammar(5)
    pairs = [grammar.pair() for _ in range(2000)]
    noisy = np.arange(len(pairs)) % 5 == 0
    marked_up = [
        (f"<p>{de}</p>", f"<p>{en}</p>") if bad else (de, en) for (de, en), bad in zip(pairs, noisy, strict=True)
    ]
    corpus = encode(marked_up, made.subwords)
    columns = fit(made, corpus, made.trusted).assess(corpus)
    assert auc(-columns[LITERALNESS], noisy) > 0.95 and (columns[SCORE][noisy] < 0.1).mean() > 0.95


def test_targets_that_are_sound_by_themselves_are_told_from_spoiled_ones(default_scorer, made):
    sound = default_scorer.assess(made.sample)[SOUND_TARGET] > 0.5
    assert sound[made.kinds == "misaligned"].mean() > 0.9
    assert sound[np.isin(made.kinds, ["copy", "wrong-language", "shuffled"])].mean() < 0.25, "a fifth is in sources"


@pytest.mark.parametrize(
    ("german", "english", "kind"),
    [
        ("{} 18 Mal.", "{} 45 times.", "numbers differ"),
        ("{} von 9 bis 17.", "{} from 11 to 14.", "numbers differ"),
        ("{} schÃ¶n.", "{} nicely.", "mojibake"),
        ("{}.", "{} &amp; so on.", "mojibake"),
        ("{}.", "{}. | Login | FAQ | RSS", "boilerplate"),
    ],
)
def test_a_fault_that_a_rule_sees_is_noise_of_its_kind(default_scorer, made, german, english, kind):
    text = zip(made.valid.source.text[:40], made.valid.target.text, strict=False)
    pairs = encode([(german.format(de[:-1]), english.format(en[:-1])) for de, en in text], made.subwords)
    columns = default_scorer.assess(pairs)
    assert (columns[SCORE] > 0.5).all() and NOISE_KINDS.index(kind) in columns[KIND]


def test_varieties_of_one_language_are_not_copies(made):
    english = made.sample.target.take(np.flatnonzero(made.kinds == "clean")).text
    pairs = encode([(line, line.replace("small", "wee").replace(" a ", " ae ")) for line in english], made.subwords)
    assert (fit(made, pairs, None, ("en", "en-GB")).score(pairs) > 0.5).mean() < 0.05


def test_a_script_without_spaces_against_one_written_from_right_to_left(auc, learn_subwords):
    grammar, draw, spellings = Grammar(2), random.Random(2), {}

    def respell(sentence, alphabet, size):
        for word in sentence[:-1].lower().split():
            yield spellings.setdefault((word, size), "".join(map(chr, draw.choices(alphabet, k=size))))

    han, hebrew = range(0x4E00, 0x4E96), range(0x5D0, 0x5EB)
    pairs = [grammar.pair() for _ in range(2300)]
    pairs = [("".join(respell(de, han, 2)) + "。", " ".join(respell(en, hebrew, 4)) + ".") for de, en in pairs]
    train = add_noise(pairs[300:1300], 0.5, spare=pairs[1300:], target_share=0.5)
    subwords = learn_subwords([text for pair in pairs for text in pair], 700)
    corpus = encode([pair for pair, _ in train], subwords)
    scorer = fit_scorer(ScorerOptions(), corpus, encode(pairs[:300], subwords), ("xx", "yy"), subwords)
    assert auc(scorer.score(corpus), np.array([kind != "clean" for _, kind in train])) > 0.97


@pytest.mark.filterwarnings("error")
def test_odd_pairs_get_scores_and_too_few_are_not_called_probabilities(default_scorer, made, caplog):
    odd = encode([(".", "."), ("ein Hund " * 300, "dog"), ("\x01 x", "١٢"), ("☃", "\U0010ffff")], made.subwords)
    assert (default_scorer.score(odd) > 0.5).all()
    for sample in (odd, odd.head(1)):
        scorer = fit(made, sample, None)
        assert not scorer.calibrated and np.isfinite(scorer.score(odd)).all()
    assert "--trustedpref" in caplog.text
