import os
import sys
from contextlib import ExitStack
from pathlib import Path

import numpy as np
import pytest

from data_prep.corpus import Corpus
from data_prep.errors import InputError
from data_prep.store.reasons import REASONS
from data_prep.utility.order import open_order

PREPARE = "prepare -s de -t en --trainpref train --validpref valid --vocab-size 200 --scorer length --destdir data"


def labels_of(corpus):
    return [corpus.labels[code] for code in corpus.column("labels")]


def test_every_input_row_has_its_reason_and_origin(files, write, pairs, run, small_chunks):
    near_duplicate, same_source = (pairs[120][0].upper().rstrip("."), pairs[120][1]), (pairs[121][0], "Other.")
    write("more", [pairs[200], ("", "x"), pairs[0], near_duplicate, same_source, pairs[201]])
    run(f"{PREPARE} --trainpref more --label-by-file")
    corpus = Corpus.open("data")
    held_out = "also in the validation or test text"
    expected = ["kept", "with an empty side", "repeated", held_out, held_out, "kept"]
    assert [REASONS[code] for code in corpus.reasons()[120:]] == expected
    origins = corpus.origins(np.array([125, 30, 121]))
    assert [(file.name, line) for file, line in origins] == [("more", 6), ("train", 31), ("more", 2)]
    assert labels_of(corpus) == ["train"] * 120 + ["more"] * 2


def test_several_validation_sets_are_all_kept_out(files, write, pairs, run):
    write("second", pairs[105:120])
    assert "valid 10, valid1 15" in run(f"{PREPARE} --validpref second")
    corpus = Corpus.open("data")
    assert corpus.valid_splits == ("valid", "valid1") and len(corpus.order) == 105
    assert corpus.raw("valid1", "target") == [en for _, en in pairs[105:120]]


def test_labels_come_from_a_file(files, write, pairs, run, refused):
    write("train", [("", ""), *pairs[1:120]])
    Path("domains").write_text(
        "\ufeffgone\r\n" + "legal text\r\n" * 59 + "news \r\n" * 59 + "\r\n\r\n", encoding="utf-8"
    )
    assert "numbers has more than 32 different labels" in refused(f"{PREPARE} --labels numbers")
    Path("few").write_text("a\nb\n")
    assert "few has 2 labels, but --trainpref has 120 pairs" in refused(f"{PREPARE} --labels few")
    assert "Labels: legal_text 59, news 59, unlabelled 1" in run(f"{PREPARE} --labels domains")
    assert labels_of(Corpus.open("data")) == ["legal_text"] * 59 + ["news"] * 59 + ["unlabelled"]


def test_a_table_gives_its_labels_lines_and_other_columns(files, pairs, run):
    rows = [f"{'ab'[number % 2]}\t{en}\t{de}\n" for number, (de, en) in enumerate(pairs[:120])]
    Path("table.tsv").write_text("".join(["domain\ten\tde\n", *rows]), encoding="utf-8")
    line = PREPARE.replace("pref train", "pref table.tsv --label-column domain")
    assert "Read from table.tsv: " in run(line) and "Read from table.tsv: " in run(line)
    corpus = Corpus.open("data")
    assert labels_of(corpus) == ["a", "b"] * 60 and corpus.origins(np.array([5]))[0][1] == 7
    assert corpus.store.records(0)["other:record"][1].as_py().count(pairs[1][0]) == 1


@pytest.mark.skipif(sys.platform == "win32", reason="has no /dev/fd")
def test_pipes_give_what_files_do(files, pairs, run):
    def piped(text):
        reader, writer = os.pipe()
        with os.fdopen(writer, "w", encoding="utf-8") as stream:
            stream.write(text)
        return f"/dev/fd/{stack.enter_context(os.fdopen(reader)).fileno()}"

    line = PREPARE.replace("--scorer length", "--scores numbers --higher-is cleaner")
    run(line)
    with ExitStack() as stack:
        table, scores = piped("".join(f"{de}\t{en}\n" for de, en in pairs[:120])), piped(Path("numbers").read_text())
        run(f"{line}2".replace("pref train", f"pref {table}").replace("numbers", scores))
    assert Corpus.open("data2").fingerprint == Corpus.open("data").fingerprint


def test_a_file_that_is_cut_short_is_named(files, run):
    run(PREPARE)
    stored = [path for pattern in ("*.npy", "text/*", "corpus.json", "*.idx") for path in Path("data").glob(pattern)]
    for path in stored:
        whole = path.read_bytes()
        for size in (0, 20, len(whole) - 9):
            path.write_bytes(whole[:size])
            with pytest.raises(InputError, match=path.name):
                corpus = Corpus.open("data")
                corpus.text([0])
                list(map(corpus.input_column, corpus.manifest["columns"]))
                open_order(corpus, "utility")
        path.write_bytes(whole)


@pytest.mark.parametrize("name", [".work/notes", "text/a.txt", "raw/valid.de", "corpus.json"])
def test_a_users_files_in_the_destination_are_left_alone(files, refused, name):
    Path("data", name).parent.mkdir(parents=True)
    Path("data", name).write_text("[]")
    assert name.partition("/")[0] in refused(PREPARE)
