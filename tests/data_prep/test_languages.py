import pytest

from data_prep.languages import best_fits, language_code, parse_language

SPELLINGS = {
    "de": ["DE", "deu", "ger", "deu_Latn", "de-AT", "de_CH", "German", "Deutsch", "German (Austria)", "German (de-AT)"],
    "en": ["eng_Latn", "English (US)", "English (United Kingdom)", "English US", "anglais"],
    "zh": ["zho_Hans", "cmn", "zh-TW", "Chinese (Simplified)", "Mandarin"],
    "ar": ["arb_Arab"],
    "he": ["iw"],
}


@pytest.mark.parametrize("code", SPELLINGS)
def test_every_spelling_gives_one_code(code):
    assert {spelling: language_code(spelling) for spelling in SPELLINGS[code]} == dict.fromkeys(SPELLINGS[code], code)


@pytest.mark.parametrize("text", ["src", "tgt", "source", "Germany", "English is hard", "German shepherd", "", "und"])
def test_other_words_name_no_language(text):
    assert parse_language(text) is None


@pytest.mark.parametrize(
    ("names", "languages", "places"),
    [
        ("en-US de-DE", "deu_Latn English", ([1], [0])),
        ("pt-BR pt-PT", "pt pt_BR", ([1], [0])),
        ("pt-PT en", "pt-BR en", ([], [1])),
        ("en-US en-GB en fr", "en fr", ([2], [3])),
        ("en-US en-GB fr", "en fr", ([0, 1], [2])),
        ("zh-CN zh-TW", "zho_Hant zho_Hans", ([1], [0])),
        ("nb nn en", "no en", ([0], [2])),
        ("tgt src", "src tgt", ([1], [0])),
    ],
)
def test_names_go_to_the_side_that_they_fit_best(names, languages, places):
    assert best_fits(names.split(), tuple(languages.split())) == places
