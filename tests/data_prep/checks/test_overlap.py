import unicodedata

import pytest
from hypothesis import given
from hypothesis import strategies as st

from data_prep.checks.overlap import SentenceSet

HELD_OUT = ["Où est la Straße 12 ?", "한국어를 배워요.", "Việt Nam", "...", ""]


@pytest.mark.parametrize(
    "variant",
    ["OÙ EST LA STRASSE 12", "Où est la Stra\xadße\xa012\u202f?", "Où est la Straße １２。", "Viê\u0323t nam", ". . ."]
    + [unicodedata.normalize("NFD", sentence) for sentence in HELD_OUT[:3]],
)
def test_near_duplicates_are_found(variant):
    assert SentenceSet(HELD_OUT).holds(["other", variant]).tolist() == [False, True]


def test_other_words_numbers_and_orders_are_not():
    others = ["Ou est la Straße 12 ?", "Où est la Straße 21 ?", "Nam Việt", "!!!", ""]
    assert not SentenceSet(HELD_OUT).holds(others).any()


@given(st.text(st.characters(max_codepoint=0xFFFF, codec="utf-8"), min_size=1).filter(str.strip))
def test_the_checksums_hide_no_match(text):
    known = SentenceSet([text])
    variants = [text.upper(), text.lower(), *(unicodedata.normalize(form, text) for form in ("NFC", "NFKD"))]
    assert known.holds(variants).tolist() == [variant in known for variant in variants]
