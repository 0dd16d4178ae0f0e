import gzip
import json
import unicodedata

import numpy as np
import pytest

from data_prep.errors import InputError
from nmt_curriculum.words import annotation, corpus
from nmt_curriculum.words.corpus import MAX_PARAGRAPH_LENGTH, load_corpus, read_paragraphs
from nmt_curriculum.words.options import CorpusOptions
from nmt_curriculum.words.vectors import OrderedText

PARAGRAPHS = ["A café opened.", "It closed in 1999.", "No one came."]


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("plain.txt", "\n".join(PARAGRAPHS)),
        ("windows.txt", "\ufeff" + "\r\n\r\n".join(PARAGRAPHS) + "\r\n"),
        ("spaces.txt", "\n".join(p.replace(" ", "\u00a0\t\u2028") for p in PARAGRAPHS)),
        ("decomposed.txt", unicodedata.normalize("NFD", "\n".join(PARAGRAPHS))),
        ("articles.jsonl", json.dumps({"paragraphs": PARAGRAPHS[:2]}) + "\n" + json.dumps({"text": PARAGRAPHS[2]})),
        ("array.json", json.dumps([{"text": text} for text in PARAGRAPHS], indent=2)),
        ("wiki_00", json.dumps({"id": 1, "text": "\n\n".join(PARAGRAPHS)})),
    ],
)
def test_every_form_gives_the_same_paragraphs(tmp_path, write, name, text):
    (tmp_path / f"{name}.gz").write_bytes(gzip.compress(text.encode()))
    assert list(read_paragraphs(write(name, text))) == list(read_paragraphs(tmp_path / f"{name}.gz")) == PARAGRAPHS


@pytest.mark.parametrize(
    "line",
    [
        '{"text": "cut',
        '{"body": "x"}',
        '{"paragraphs": [1]}',
        '{"text": "\\ud800"}',
        json.dumps({"text": "x" * (MAX_PARAGRAPH_LENGTH + 1)}),
    ],
    ids=["cut", "key", "number", "surrogate", "long"],
)
def test_a_bad_record_is_reported_by_line(write, line):
    with pytest.raises(InputError, match=r"c\.jsonl, line 2"):
        list(read_paragraphs(write("c.jsonl", '{"text": "fine"}\n' + line)))


@pytest.mark.parametrize("spelling", ["deu_Latn", "deu", "de-AT", "German"])
def test_any_spelling_of_a_language_gives_its_tokeniser(corpus_of, spelling):
    assert "z.B." in corpus_of("Es regnet z.B. oft", model=spelling).words


def test_invisible_characters_make_no_new_words(corpus_of):
    assert corpus_of("window win\xaddow \u200ewindow می\u200cروم").words == ["window", "می\u200cروم"]


def test_digits_and_rare_words_are_replaced_and_case_is_kept(corpus_of):
    made = corpus_of("The cat 12", "The the ٣٤ the", min_count=2)
    assert list(OrderedText(made, np.arange(2))) == [["The", "UNK", "DGDG"], ["The", "the", "DGDG", "the"]]


@pytest.mark.parametrize(("paragraphs", "message"), [((" ",), "no text"), (("one two",), "--min-count")])
def test_too_little_text_is_refused(corpus_of, paragraphs, message):
    with pytest.raises(InputError, match=message):
        corpus_of(*paragraphs, min_count=2)


def test_an_unknown_pipeline_is_refused(corpus_of):
    with pytest.raises(InputError, match="spacy download en_core_wbe"):
        corpus_of("some text", model="en_core_wbe")


def test_only_new_chunks_are_annotated_and_chunking_changes_nothing(corpus_of, monkeypatch):
    whole = list(OrderedText(corpus_of(*PARAGRAPHS), np.arange(3)))
    monkeypatch.setattr(corpus, "CHUNK_LENGTH", 1)
    assert list(OrderedText(corpus_of(*PARAGRAPHS), np.arange(3))) == whole
    seen, annotate = [], annotation.annotate
    monkeypatch.setattr(annotation, "annotate", lambda text, *rest: (seen.extend(text), annotate(text, *rest)))
    edited = corpus_of(PARAGRAPHS[0], "Edited.", "Edited.", PARAGRAPHS[2])
    assert seen == ["Edited."]
    assert [edited.text(index) for index in range(4)] == [PARAGRAPHS[0], "Edited.", "Edited.", PARAGRAPHS[2]]


def test_a_script_without_spaces_is_tokenised_by_its_language(tmp_path, write):
    made = load_corpus(write("zh.txt", "猫在家。\n狗在家。"), CorpusOptions(tmp_path, spacy_model="zh", min_count=1))
    assert np.diff(made.offsets).tolist() == [4, 4]
