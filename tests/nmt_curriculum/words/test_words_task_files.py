from pathlib import Path

import pytest

from data_prep.errors import InputError
from nmt_curriculum.words.tasks.data import Sentence, read_entities, read_labelled, read_splits, read_tags, read_trees

DATA = Path(__file__).parents[4] / "shared" / "data" / "words"


def row(number, form, tag="X", head=0):
    return f"{number}\t{form}\t_\t{tag}\t_\t_\t{head}\t_\t_\t_\n"


def test_conllu_skips_comments_multiword_tokens_and_empty_nodes(write):
    rows = [row("1-2", "don't", "_", "_"), row(1, "do", "AUX", 3), row(2, "n't", "PART", 3), row("2.1", "e", "_", "_")]
    path = write("t.conllu", "# a comment\n# text = x\n" + "".join(rows) + row(3, "10 000", "NUM"))
    assert read_tags(path) == [Sentence(("do", "n't", "10 000"), ("AUX", "PART", "NUM"))]
    assert read_trees(path)[0].labels == ("3", "3", "0")


@pytest.mark.parametrize(
    "text",
    [
        "#\tO\nBo\tB-PER\n\t\n#tag\tO\n",
        "\ufeff-DOCSTART- -X- O\r\n\r\n# SYM O\r\nBo  NNP B-PER \r\n\r\n\r\n#tag NN O",
        "# id = 1\n# O\nBo B-PER\n\n# id = 2\n#tag O\n\n",
    ],
)
def test_conll_keeps_hash_tokens_however_it_is_laid_out(write, text):
    found = [(sentence.words, sentence.labels) for sentence in read_entities(write("e.conll", text))]
    assert found == [(("#", "Bo"), ("O", "B-PER")), (("#tag",), ("O",))]


@pytest.mark.parametrize(
    "text",
    [
        '1\tso "good\n',
        'sentence\tlabel\r\nso " good \t1\r\n\r\n',
        'id\tLabel\tText\n7\t1\tso " good\t\n',
        'Reviews\n\ntext;label\n"so ""good";1\n',
        '1\t"so ""good"\n',
    ],
)
def test_labelled_rows_are_read_with_or_without_a_header(write, text):
    assert read_labelled(write("s.tsv", text)) == [Sentence(("so", '"', "good"), ("1",))]


@pytest.mark.parametrize(
    ("reader", "text", "message"),
    [
        (read_entities, "a O\nb\n", "expected 2 filled columns, found 1"),
        (read_entities, "a O\nb NN O\n", "expected 2 filled columns, found 3"),
        (read_entities, "a O\nb PER\n", "'PER' is not an entity tag"),
        (read_entities, "\n" + "a O\n" * 2001, "a sentence of 2,001 tokens"),
        (read_tags, row(1, "a") + "2\tb\t_\n", "expected 10"),
        (read_tags, row(1, "a") + row(2, "b", "_"), "the part of speech is missing"),
        (read_tags, row(1, "a") + row(1, "b"), "expected word number 2"),
        (read_trees, row(1, "a") + row(2, "b", head=3), "the head '3'"),
        (read_trees, row(1, "a") + row(2, "b", head=2), "the head '2'"),
        (read_trees, row(1, "a") + row(2, "b", head="_"), "the head '_'"),
        (read_trees, "\na DT\n", "parsing needs the 10 columns"),
        (read_labelled, "1\tgood\n0 bad\n", "expected 2 fields"),
        (read_labelled, "1\tgood\n0\tbad\tfilm\n", "expected 2 fields"),
        (read_labelled, "1\tgood\nNaN\tbad\n", "the label or the text is empty"),
        (read_labelled, "1\tgood\n0\t \n", "the label or the text is empty"),
    ],
    ids=lambda value: value[:25] if isinstance(value, str) else None,
)
def test_a_malformed_line_is_reported_by_file_and_line(write, reader, text, message):
    with pytest.raises(InputError, match=rf"bad\.txt, line 2: {message}"):
        reader(write("bad.txt", text))


def test_one_file_is_split_by_document(write):
    text = "".join(f"a{number} O\n\nb{number} O\n\n-DOCSTART- O\n\n" for number in range(20))
    splits = read_splits("ner", [write("e.conll", text)], read_entities)
    documents = [{sentence.document for sentence in split} for split in splits.values()]
    assert [len(part) for part in documents] == [14, 3, 3]
    assert set.union(*documents) == set(range(20))


def test_held_out_sentences_leave_the_training_data(write):
    paths = [write(name, text) for name, text in {"a": "1\tx\n0\tY.\n1\tz", "b": "0\ty", "c": "1\tz"}.items()]
    assert [sentence.words for sentence in read_splits("sentiment", paths, read_labelled)["train"]] == [("x",)]
    again = ([*paths[:2], paths[1]], "one file twice"), ([*paths[:2], write("d", "0\ty")], "same sentences")
    for wrong, message in ((paths[:2], "three files"), *again):
        with pytest.raises(InputError, match=message):
            read_splits("sentiment", wrong, read_labelled)


@pytest.mark.skipif(not DATA.exists(), reason="needs the public data in ../shared/data")
@pytest.mark.parametrize(
    ("reader", "name", "sentences"),
    [
        (read_labelled, "sst2/dev.tsv.xz", 872),
        (read_entities, "ner/wikigold.conll.xz", 1696),
        (read_entities, "ner/wnut17-train.conll.xz", 3394),
        (read_trees, "ud-ewt/en_ewt-ud-dev.conllu.xz", 2001),
    ],
)
def test_public_files_have_their_published_sizes(reader, name, sentences):
    assert len(reader(DATA / name)) == sentences
