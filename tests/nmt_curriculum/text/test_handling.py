import re
import string
import time
import unicodedata

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from nmt_curriculum.options.text import TextOptions
from nmt_curriculum.text.handling import TextHandler
from nmt_curriculum.text.spans import find_spans

WORDS = "je Je ne sais pas pourquoi il est parti ma Ma maison trop petite Tom oui Oui veux partir us Hund der Der sieht"
PIECES = ["▁", *string.printable, *"éèàäöüß", *(f"▁{word}" for word in WORDS.split())]
JAPANESE = [*PIECES, *"これはペンです。私学生！「本当？」と彼言った猫が好きあいうえおかく万円一二三四五六"]


def handled(lines, model=lambda text: text, language="fr", target="en", pieces=PIECES, **options):
    """The translations, and the sentences that the model was given."""
    given = []

    def translate(sentences):
        given.extend(sentences)
        return [[model(sentence)] for sentence in sentences]

    return TextHandler(language, target, pieces, TextOptions(**options)).translate(lines, translate), given


def forgetful(text):
    """Copies words and stand-ins, like a small model, and nothing else."""
    return " ".join(re.findall(r"(?<!\S)(?:X\d|[a-zA-Zé]+)(?![^\s.,])[.,]?", text))


@pytest.mark.parametrize(
    ("language", "sentences", "space"),
    [
        ("fra_Latn", ["M. Dupont a 3.5 ans, etc. et voilà !", "Il est parti ?", "Oui."], " "),
        ("de", ["Am 3. Mai kam z. B. Dr. Meier.", "Er ging."], " "),
        ("ja", ["これはペンです。", "私は学生です！", "「本当？」と彼は言った。"], ""),
        ("src", ["Go to www.example.org/a.b?c now.", "It works."], " "),
    ],
)
def test_a_paragraph_is_translated_by_the_sentence_and_joined_as_the_target_joins(language, sentences, space):
    line = space.join(sentences)
    assert handled([line], language=language, pieces=JAPANESE) == ([line], sentences)
    assert handled([line], language=language, pieces=JAPANESE, split_sentences=False) == ([line], [line])


def test_a_quotation_of_several_sentences_is_cut_and_keeps_its_marks():
    line = "« Je sais. Il est parti. » « Où est-il ? » dit-elle."
    assert handled([line]) == ([line], ["Je sais.", "Il est parti.", "« Où est-il ? » dit-elle."])


def test_text_without_full_stops_is_cut_at_spaces():
    clause = "วันนี้อากาศดีมากและเราจะไปเดินเล่นที่สวน" * 2
    assert handled([f"{clause} {clause}"], language="th", pieces=clause) == ([f"{clause} {clause}"], [clause, clause])


def test_the_output_decides_how_sentences_are_joined():
    assert handled(["これです。ペンです。"], lambda _: "Yes.", "ja", pieces=JAPANESE)[0] == ["Yes. Yes."]
    assert handled(["Oui. Je sais."], lambda _: "はい。")[0] == ["はい。はい。"]


def test_tags_and_emoji_around_sentences_never_reach_the_model():
    line = "<p><b>Je sais.</b> Il est parti. 🐶 <i>Oui.</i></p><p>Ma maison<br>Tom</p>"
    assert handled([line]) == ([line], ["Je sais.", "Il est parti.", "Oui.", "Ma maison", "Tom"])


def test_a_line_with_nothing_to_translate_is_copied():
    lines = ["", " ", "-", "...", "***", "\u200b", "https://example.org/aide", "2031", " {user}: %1$s <br/> 🐶", "李明"]
    assert handled(lines) == (lines, [])


@pytest.mark.parametrize(
    ("line", "given", "output"),
    [
        ("JE NE SAIS PAS POURQUOI TOM EST PARTI.", "Je ne sais pas pourquoi Tom est parti.", None),
        ("JE VEUX <b>PARTIR</b> {name}, www.a.org/Bc", "Je veux <b>partir</b> {name}, www.a.org/Bc", None),
        ("OUI !", "Oui !", None),
        ("Ma Maison Est Trop Petite.", "Ma maison est trop petite.", "Ma maison est trop petite."),
        ("Je veux PARTIR.", "Je veux partir.", "Je veux partir."),
        *((tidy, tidy, tidy) for tidy in ("Je sais Tom Durand.", "Il est US, pas UNESCO.", "PDF")),
    ],
)
def test_the_model_reads_ordinary_case_and_capitals_come_back(line, given, output):
    assert handled([line]) == ([output or line], [given])
    assert handled([line], recase=False) == ([line], [line])


def test_german_nouns_keep_their_capitals():
    assert handled(["DER HUND SIEHT KATZEN."], language="de")[1] == ["Der Hund sieht Katzen."]


def test_equivalent_text_is_the_same_sentence():
    line = "Il est réveillé."
    assert set(handled([line, unicodedata.normalize("NFD", line), "Il\xa0est ré\xadveillé."])[1]) == {line}


THINGS = {
    "address": ["https://a.org/b_(c)?d=1&e=%20", "www.a.fr", "jean.dupont+x@mail.co.uk", "notes.txt", "/usr/bin/env"],
    "placeholder": [
        "{user}",
        "{ -brand-name }",
        "{{a.b}}",
        "${HOME}",
        "%1$s",
        "%(n)d",
        "%.2f",
        "%S",
        "&amp;",
        "{0:>3}",
    ],
    "code": ["XK-4471-B", "A7X99", "v2.10.3", "max_tokens", "3f2a9c"],
    "symbol": ["🐶", "👩‍👩‍👧", "🇮🇸", "👍🏽", "1️⃣"],
    "number": ["48815", "0455512", "1 234,50", "+33123456789", "٤٥٦٧"],
    "tag": ["<img/>", '<x id="1"/>'],
}


@pytest.mark.parametrize(("kind", "thing"), [(kind, thing) for kind, things in THINGS.items() for thing in things])
def test_what_a_model_loses_arrives_in_its_place(kind, thing):
    line = f"Je sais {thing}, il est parti."
    assert [(span.kind, span.text) for span in find_spans(line)] == [(kind, thing)]
    assert handled([line], forgetful)[0] == [line]
    assert thing not in handled([line], forgetful, protect=False)[0][0]


@pytest.mark.parametrize("line", ["Il aime Łódź, pas ici.", "Mon ami 李明 est ici.", "Je veux <b>partir</b> vite."])
def test_rare_words_and_inline_tags_arrive(line):
    assert handled([line], forgetful)[0] == [line]


@pytest.mark.parametrize("text", ["and/or", "50% sure", "a < b > c", "U.S.A.", "end.Next", "100万円"])
def test_ordinary_text_has_nothing_to_copy_but_numbers(text):
    assert [span.text for span in find_spans(text)] == (["50"] if "50" in text else [])


@pytest.mark.parametrize(
    ("line", "output"),
    [
        ("Il a 1 234,5 ans.", "He is 1,234.5."),
        ("Il a 2 ans.", "He is two."),
        ("Il a 37 ans.", "عمره ٣٧"),
        ("Le 31.12.2030 il part.", "On 12/31/2030."),
    ],
)
def test_numbers_may_change_their_format(line, output):
    assert handled([line], lambda _: output) == ([output], [line])


@pytest.mark.parametrize(
    ("number", "wrong"), [("37", "3"), ("37", "377"), ("37", "old"), ("3,75", "375"), ("375", "3.75"), ("+33", "33")]
)
def test_a_wrong_number_is_not_accepted(number, wrong):
    outputs, _ = handled([f"Il a {number} ans."], lambda text: "He is X1." if "X1" in text else f"He is {wrong}.")
    assert outputs == [f"He is {number}."]


def test_a_later_candidate_that_has_everything_wins():
    handler = TextHandler("fr", "en", PIECES)
    assert handler.translate(["Je vois %d."], lambda _: [["I see %s.", "I see %d %d.", "I see %d."]]) == ["I see %d."]


def test_spans_follow_the_model_unless_that_would_break_them():
    def swapping(text):
        return "a X2 b X1 c" if "X1" in text else "lost"

    lines = ["Je {a} de {b} ici", "Je %s de %d ici", "Je <b>sais</b> pas"]
    assert handled(lines, swapping)[0] == ["a {b} b {a} c", "a %s b %d c", "a <b>b</b> c"]


def test_a_span_that_the_model_never_copies_is_put_where_it_stood():
    assert handled(["Bonjour {name}, merci bien."], lambda _: "Hello, thanks a.")[0] == ["Hello {name}, thanks a."]


PARTS = st.sampled_from([*WORDS.split()[:6], ".", "。", "猫", "\n", "<i>", "</i>", "X1", "17", "{a}", "%d", "🐶", "É"])


@settings(max_examples=80, derandomize=True, deadline=None, database=None)
@given(st.lists(st.tuples(PARTS, st.sampled_from(["", " "])), max_size=12), st.text("X127 ab.", max_size=12))
def test_whatever_the_model_writes_each_tag_and_placeholder_arrives_once(parts, written):
    line = "".join(map("".join, parts))
    (output,), _ = handled([line], lambda _: written)
    assert "\n" not in output
    assert all(output.count(thing) == line.count(thing) for thing in ("<i>", "</i>", "{a}", "🐶"))


@pytest.mark.parametrize("unit", ["a", "A1-", "1 ", "{", "<a ", "a.", "a@", "%", "/a", "www.", "Oui. "])
def test_a_long_line_of_anything_is_handled_quickly(unit):
    start = time.process_time()
    handled(["Je " + unit * (5000 // len(unit))])
    assert time.process_time() - start < 2
