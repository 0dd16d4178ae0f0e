from collections import Counter

import numpy as np
import pytest

from data_prep.scoring.default.counts import FOLDS, FoldCounts, mix
from data_prep.scoring.default.language import expected_languages
from data_prep.scoring.default.numbers import unmatched_numbers
from data_prep.scoring.default.words import DIGITS, LETTERS, PUNCTUATION, WordSplitter
from data_prep.scoring.identifier import identify
from data_prep.scoring.pairs import Side


@pytest.mark.parametrize("size", [0, 1, 50, 5000])
def test_counts_leave_out_the_asker_s_fold(size):
    random = np.random.default_rng(size)
    keys, folds = mix(random.integers(size // 3 + 1, size=size)), random.integers(FOLDS, size=size)
    asked, asking = mix(np.arange(size + 5)), random.integers(FOLDS, size=size + 5)
    everywhere, by_fold = Counter(keys), Counter(zip(keys, folds, strict=True))
    expected = [everywhere[key] - by_fold[key, fold] for key, fold in zip(asked, asking, strict=True)]
    assert FoldCounts(keys, folds).get(asked, asking).tolist() == expected


def test_words_are_put_together_from_subwords(learn_subwords):
    text = ["Gärtner, gartnerei 12.", "gartnerei Gärtner ١٢", "Gartenhaus"]
    subwords = learn_subwords(text * 5, 34)
    words = WordSplitter(subwords).split(Side.encode(text, subwords))
    assert words.lengths.tolist() == [5, 3, 1]
    assert words.kinds[:5].tolist() == [LETTERS, PUNCTUATION, LETTERS, DIGITS, PUNCTUATION]
    assert words.sizes[:5].tolist() == [7, 1, 9, 2, 1]
    assert words.stems[0] == words.stems[2] != words.stems[8]
    assert words.forms[0] == words.forms[6] != words.forms[2]
    assert words.stems[3] == words.stems[7], "numbers match across scripts"
    assert words.folds[0] == words.folds[1]


@pytest.mark.parametrize(
    ("source", "target", "contradict"),
    [
        ("Es kostet 2.499,90 €.", "It costs €2,499.90.", False),
        ("Wir schließen um 18 Uhr.", "We close at 6 p.m.", False),
        ("Ich habe 4 Hunde.", "I have four dogs.", False),
        ("Am 05.03.2019 schneite es.", "It snowed on March 5, 2019.", False),
        ("لدي ٢٥ كتابا", "I have 25 books", False),
        ("150万人", "1.5 million people", False),
        ("Es sind 16 km.", "It is 10 miles.", False),
        ("Es wiegt 1,5 kg.", "It weighs 15 kg.", True),
        ("2 Zimmer für 310 Euro", "2 rooms for 130 euros", True),
        ("لدي ٢٦ كتابا", "I have 25 books", True),
    ],
)
def test_numbers_contradict_only_where_their_values_do(source, target, contradict):
    assert all(unmatched_numbers(source, target)) == contradict


def test_the_identifier_counts_what_the_library_counts():
    import py3langid

    text = ["le petit chien dort ici", "el perro duerme en el jardín", "пёс спит в саду", "de hond slaapt in de tuin"]
    assert identify(text) == [py3langid.classify(line)[0] for line in text] == ["fr", "es", "ru", "nl"]


def test_languages_are_identified():
    sentences = ["Der Hund schläft im Garten.", "Le chien dort dans le jardin.", "犬は庭で寝ています。", "\x01"]
    assert identify(sentences) == ["de", "fr", "ja", "und"]


def test_the_named_language_holds_in_a_corpus_that_is_mostly_another():
    assert expected_languages("de_DE", ["en"] * 7 + ["de"] * 3, trusted=False) == {"de"}


def test_trusted_text_in_another_language_than_named_draws_a_warning(caplog):
    assert expected_languages("de", ["en"] * 10, trusted=True) == {"en"}
    assert ".de side looks like the language 'en'" in caplog.text
