import random
import re
from pathlib import Path

import pytest

from data_prep.checks.faults import Reference, Text
from data_prep.formats.pairs import Block

PREPARE = "prepare -s de -t en --trainpref train --vocab-size 200 --scorer length --destdir data"
RECIPE = [
    ("Den Ofen auf 180 Grad vorheizen.", "Preheat the oven to 180 degrees."),
    ("Salzen.", "Add salt."),
    (
        "Die Zwiebeln schälen, halbieren und in feine Ringe schneiden.",
        "Peel the onions, halve them and slice them finely.",
    ),
    ("Gut umrühren.", "Stir well."),
    (
        "Den Teig zugedeckt an einem warmen Ort eine Stunde gehen lassen.",
        "Leave the dough covered in a warm place for an hour.",
    ),
]


def block(rows):
    return Block(*map(list, zip(*rows, strict=True)))


def faults(corpus, text, languages=("de", "en")):
    return list(Reference(block(corpus), languages).faults(Text.of("it", block(text))))


def shifted(rows, start=0, lines=1):
    targets = [en for _, en in rows]
    targets[start:] = targets[start - lines if start else -lines :][:lines] + targets[start:-lines]
    return [(de, en) for (de, _), en in zip(rows, targets, strict=True)]


def swapped(rows):
    return [row[::-1] for row in rows]


def tokenised(rows):
    return [(de, re.sub(r"([.,])", r" \1", en)) for de, en in rows]


def lowered(rows):
    return [(de.lower(), en) for de, en in rows]


def in_subwords(rows):
    return [(de, re.sub(r"(\w{3})\B", r"\1@@ ", en)) for de, en in rows]


def shuffled(rows):
    return list(zip([de for de, _ in rows], random.Random(0).sample([en for _, en in rows], len(rows)), strict=True))


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (swapped, "it has its sides swapped"),
        (shifted, "each de line is translated by the en line 1 below it"),
        (lambda rows: shifted(rows, 50, 3), "from about line 5"),
        (shuffled, "it is misaligned"),
        (tokenised, "The en side of it is tokenised"),
        (lowered, "The de side of it is lower-cased"),
        (in_subwords, "The en side of it is segmented into subwords"),
        (lambda rows: [(f"Это предложение написано по-русски {len(de)} раз.", en) for de, en in rows], "like 'ru'"),
    ],
)
def test_plainly_wrong_text_is_named(pairs, spoil, message):
    assert message in faults(pairs[:300], spoil(pairs[300:]))[0]


@pytest.mark.parametrize("treat", [tokenised, lowered, in_subwords])
def test_a_treatment_must_be_of_both_texts_or_neither(pairs, treat):
    assert "side of the training corpus is" in faults(treat(pairs[:300]), pairs[300:])[0]
    assert faults(treat(pairs[:300]), treat(pairs[300:])) == []


def test_spaces_between_japanese_words_are_noticed():
    words = ["これ", "は", "私", "の", "新しい", "本", "です", "とても", "面白い"]
    rows = [(chosen := random.Random(n).choices(words, k=6 + n % 9), "word " * len(chosen)) for n in range(80)]
    spaced, raw = ([(space.join(ja), en) for ja, en in rows] for space in (" ", ""))
    assert "the training corpus is segmented into words" in faults(spaced[:50], raw[50:], ("ja", "en"))[0]
    assert faults(raw[:50], raw[50:], ("ja", "en")) == []


def test_thirty_pairs_another_domain_and_close_languages_pass(pairs):
    assert [fault for start in (300, 330, 360) for fault in faults(pairs[:300], pairs[start : start + 30])] == []
    assert faults(pairs, random.Random(0).choices(RECIPE, k=30)) == []
    swiss = [(de, de.replace("ß", "ss").replace("Fahrrad", "Velo")) for de, _ in pairs]
    assert faults(swiss[:300], swiss[300:], ("de", "de_CH")) == []


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("--validpref one", "has only 1 different pair"),
        ("--validpref valid --testpref valid", "--testpref valid.de and valid.en are copies of each other"),
        ("--validpref valid valid", "(valid1) are copies of each other"),
        ("--validpref train", "is a copy of the training corpus"),
        ("--validpref valid --trustedpref train", "is a copy of the training corpus"),
        ("--validpref valid --trustedpref trusted late", "--trustedpref late.de and late.en is shifted"),
        ("--validpref valid --testpref crossed", "--testpref crossed.de and crossed.en has its sides swapped"),
        ("--validpref valid --trainpref crossed", "--trainpref crossed.de and crossed.en has its sides swapped"),
        ("--validpref valid --wholepref crossed", "--wholepref crossed.de and crossed.en has its sides swapped"),
    ],
)
def test_prepare_refuses_before_it_fits_anything(files, write, pairs, refused, caplog, flags, message):
    write("one", pairs[200:201] * 40)
    write("late", shifted(pairs[200:260]))
    write("crossed", swapped(pairs[300:340]))
    assert message in refused(f"{PREPARE} {flags}")
    assert "Subwords" not in caplog.text


def test_a_swapped_corpus_is_refused_though_all_its_splits_agree(files, write, pairs, run, refused, caplog):
    write("train", swapped(pairs[:120]))
    write("valid", swapped(pairs[120:150]))
    assert "the de side is in en" in refused(f"{PREPARE} --validpref valid")
    run(f"{PREPARE} --validpref valid --allow-mismatch")
    assert "the de side is in en" in caplog.text and Path("data/corpus.json").exists()
