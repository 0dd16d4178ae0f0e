import json
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from data_prep.corpus import Corpus
from data_prep.errors import InputError
from data_prep.made.corpus import write_made_corpus

INPUTS = "-s de -t en --trainpref train --validpref valid --testpref test --vocab-size 200"
PREPARE = f"prepare {INPUTS} --destdir data"
BY_LENGTH = f"{PREPARE} --scorer length"
BY_NUMBER = f"{PREPARE} --scores numbers --higher-is noisier"


def everything(path="data"):
    corpus = Corpus.open(path)
    return corpus.text(range(len(corpus.order)))


def test_the_default_scorer_puts_noise_in_the_last_bins(write, run):
    write_made_corpus(Path(), pairs=1500, noise=0.5, trusted=300, valid=20, test=20)
    printed = run(f"{PREPARE} --trustedpref trusted")
    corpus = Corpus.open("data")
    clean = np.array(Path("train.kind").read_text().split()) == "clean"
    by_rank = clean[corpus.input_rows()[corpus.order]]
    assert corpus.calibrated and len(corpus.bins) == 6 and corpus.bins[0].noise < 0.1 < 0.9 < corpus.bins[-1].noise
    assert by_rank[: corpus.edges[1]].mean() > 0.95 and by_rank[corpus.edges[-2] :].mean() < 0.05
    assert printed.count("\n  de  ") == 12 and "no --trustedpref" not in printed


def test_ids_text_and_scores_stay_together_across_chunks(files, pairs, run, small_chunks):
    run(f"{PREPARE} --scores numbers --higher-is cleaner")
    corpus = Corpus.open("data")
    train, decode = corpus.split("train"), corpus.codec.decode
    assert everything() == pairs[:120][::-1]
    assert [decode(train.target[index], "target") for index in corpus.order] == [en for _, en in everything()]
    assert np.loadtxt("data/scores.txt").tolist() == [-number for number in range(120)]
    assert corpus.edges.tolist() == [0, 20, 40, 60, 80, 100, 120] and corpus.bins[0].mean_score == -109.5
    assert corpus.raw("test", "target") == [en for _, en in pairs[130:140]] and corpus.raw("train", "source") is None


def test_dropped_pairs_are_counted_and_marked_nan(files, write, pairs, run, small_chunks):
    spaced_test_pair = pairs[130][0].replace(".", " ."), pairs[130][1]
    extra = [("", "a"), (" \t", "a"), ("\x01", "a"), pairs[3], pairs[120], spaced_test_pair, ("Hund " * 300, "dog")]
    write("train", pairs[:50] + extra + [("x" * 100_000, "y")] + pairs[50:112])
    write("trusted", pairs[138:160])
    printed = run(f"{BY_NUMBER} --trustedpref trusted")
    assert "Dropped: 3 with an empty side, 2 also in the validation or test text, 1 repeated, 2 too long" in printed
    assert "trusted text: 2 also in the validation or test text" in printed
    assert np.flatnonzero(np.isnan(np.loadtxt("data/scores.txt"))).tolist() == list(range(50, 58))
    assert everything() == pairs[:112] and len(Corpus.open("data").split("trusted")) == 20


def test_the_length_limit_counts_the_end_symbol_and_spares_held_out_text(write, run, caplog):
    write("train", [(" ".join("a" * words), "b") for words in range(1, 12)])
    write("valid", [("a " * 30, "b"), ("", "")])
    line = "prepare -s de -t en --trainpref train --validpref valid --destdir data --scorer length --max-length 9"
    run(f"{line} --allow-mismatch")
    corpus = Corpus.open("data")
    assert corpus.split("train").source.sizes.tolist() == list(range(2, 10))
    assert corpus.split("valid").source.sizes.tolist() == [31, 1] and not corpus.has_split("test")
    assert "valid source, line 1: 31 subwords" in caplog.text


def test_odd_characters_keep_the_sides_aligned(files, write, pairs, run):
    odd = [(f"a{mark}b {number}", f"c {number}") for number, mark in enumerate("\r\u2028\u2029\x85\f\v\t\x1b")]
    write("train", odd + pairs[:112])
    write("valid", [(f"c{de}", en) for de, en in odd] + pairs[120:122])
    assert "\x1b" not in run(f"{BY_NUMBER} --bins 120")
    assert everything() == odd + pairs[:112] and len(Corpus.open("data").raw("valid", "source")) == 10


def test_several_files_with_whole_corpora_beside_them(files, write, pairs, run):
    Path("more.tsv").write_text("".join(f"{de}\t{en}\n" for de, en in pairs[200:230]), encoding="utf-8")
    write("clean", pairs[300:320] + pairs[:1])
    write("back", pairs[320:330])
    run(f"{BY_LENGTH} --trainpref more.tsv --wholepref clean back --bins 2")
    corpus = Corpus.open("data")
    found = [(entry.name, entry.stop - entry.start, entry.whole) for entry in corpus.bins]
    assert found == [("bin0", 74, False), ("bin1", 75, False), ("clean", 21, True), ("back", 10, True)]
    assert corpus.scored == 149 and set(everything()[149:170]) == {*pairs[300:320], pairs[0]}
    assert np.isnan(np.loadtxt("data/scores.txt")).tolist() == [True] + [False] * 149


def test_outside_scores_from_a_column_or_from_opusfilter(files, pairs, run):
    rows = [f"url\t{en}\t{de}\t{number / 200}\r\n" for number, (de, en) in enumerate(pairs[:120])]
    Path("crawl.tsv").write_bytes("".join([*rows[:5], "a\tb\n", *rows[5:]]).encode())
    line = PREPARE.replace("trainpref train", "trainpref crawl.tsv --columns 3 2")
    assert "1 with the wrong fields" in run(f"{line} --score-column 4 --higher-is cleaner --cuts 0.5 --skip-bad-rows")
    assert everything() == pairs[:120][::-1] and Corpus.open("data").edges.tolist() == [0, 20, 120]
    records = (json.dumps({"LengthRatioFilter": 1, "CrossEntropyFilter": [0, number]}) for number in range(120))
    Path("filter.jsonl").write_text("\ufeff" + "\n".join(records) + "\n\n", encoding="utf-8")
    run(f"{PREPARE}2 --scores filter.jsonl --score-column CrossEntropyFilter.1 --higher-is noisier")
    assert everything("data2") == pairs[:120]


SCORED = "--scores bad --higher-is noisier"


@pytest.mark.parametrize(
    ("name", "content", "flags", "message"),
    [
        ("train.en", b"a\n" * 119, "", "train.de has 120 lines, but train.en has 119 lines"),
        ("test.en", b"a\n" * 11, "", "test.de has 10 lines, but test.en has 11 lines"),
        ("train.en", b"a\n" * 99 + b"caf\xe9\n", "", "train.en, line 100: the text is not utf-8"),
        ("train.en", b"\n" * 120, "", "no pair with usable text on both sides in train.de and train.en"),
        ("train.en.gz", b"", "", "Both train.en and train.en.gz exist"),
        ("bad", b"1\n2\n", SCORED, "bad has 2 scores, but train.de and train.en has 120 pairs"),
        ("bad", b"1\n0,5\n", SCORED, "bad, line 2: '0,5' is not a finite number"),
        ("bad", b"q\n" + b"1\n" * 120, f"{SCORED} --score-column q", "score column 'q' of bad is the same"),
        ("bad", b"q\nhigh\n", f"{SCORED} --score-column q", "line 2: 'high' in score column 'q'"),
        ("bad", b"", "--scores numbers", "--higher-is cleaner"),
        ("bad", b"", "--scores numbers --higher-is noisier --scorer length", "not both"),
        ("bad", b"", "--scorer lenght", "Choose from"),
        ("bad", b"", "--bins 121", "120 usable pairs are too few for 121 bins"),
        ("bad", b"", "--trustedpref valid", "--trustedpref has no usable pair"),
        ("bad", b"", "--max-length 2 --scores numbers --higher-is noisier", "120 too long"),
        ("bad", b"", "--vocab-size 10", "leaves no room"),
        ("bad", b"", "--testpref absent", "absent.de and absent.en"),
        ("scores.txt", b"mine", "--destdir .", "scores.txt would be overwritten"),
    ],
)
def test_bad_input_is_named_and_leaves_nothing(files, refused, small_chunks, name, content, flags, message):
    Path(name).write_bytes(content)
    assert message in refused(f"{PREPARE} {flags}")


def test_finished_data_is_recognised_and_never_overwritten(files, write, pairs, run, refused, caplog):
    assert "no --trustedpref" in run(BY_LENGTH)
    written = Path("data/corpus.json").stat().st_mtime_ns
    run(f"{BY_LENGTH} --workers 1")
    assert "already prepared" in caplog.text and Path("data/corpus.json").stat().st_mtime_ns == written
    assert "--max-length was 256 and is now 99" in refused(f"{BY_LENGTH} --max-length 99")
    write("train", pairs[1:121])
    assert "--trainpref was train (content" in refused(BY_LENGTH)


def test_test_text_influences_nothing_else(files, write, pairs, run):
    run(BY_LENGTH)
    write("test", [("Жук", "Beetle"), *pairs[300:390]])
    run(f"{BY_LENGTH} --destdir other")
    for name in ("sentencepiece.model", "dict.de.txt", "train.de-en.en.bin", "scores.txt"):
        assert Path("data", name).read_bytes() == Path("other", name).read_bytes()


KILLED_AT_THE_THIRD_CHUNK = """
import os, signal, sys
import data_prep.formats.pairs, data_prep.pipeline.chunks
from nmt_curriculum.cli.main import main
data_prep.formats.pairs.BLOCK_PAIRS = 25
work = data_prep.pipeline.chunks.ChunkTask.__call__
def dying(task, chunk, reasons):
    return os.kill(os.getpid(), signal.SIGTERM) if chunk == 2 else work(task, chunk, reasons)
data_prep.pipeline.chunks.ChunkTask.__call__ = dying
main(sys.argv[1:])
"""


def test_a_killed_job_goes_on_in_workers_to_the_same_result(files, run, refused, environment, caplog):
    command = [sys.executable, "-c", KILLED_AT_THE_THIRD_CHUNK, *BY_LENGTH.split()]
    assert abs(subprocess.run(command, env=environment, capture_output=True).returncode) == signal.SIGTERM
    with pytest.raises(InputError, match="unfinished"):
        Corpus.open("data")
    assert "--seed was 1 and is now 2" in refused(f"{BY_LENGTH} --seed 2")
    run(f"{BY_LENGTH} --workers 2")
    assert "2 of 5 chunks are finished" in caplog.text and not Path("data/.work").exists()
    run(f"{BY_LENGTH} --destdir unbroken")
    assert Corpus.open("data").fingerprint == Corpus.open("unbroken").fingerprint
    assert everything() == everything("unbroken")


def test_cuts_that_fail_do_not_cost_the_scoring(files, run, caplog):
    with pytest.raises(AssertionError, match="leave bin 1 empty"):
        run(f"{BY_LENGTH} --cuts 1000")
    run(f"{BY_LENGTH} --bins 2")
    assert "1 of 1 chunks are finished" in caplog.text


def test_a_models_subwords_and_dictionaries_are_reused(files, write, pairs, run):
    run(BY_LENGTH)
    write("train", pairs[200:300])
    reusing = BY_LENGTH.replace("--vocab-size 200", "--srcdict data/dict.de.txt --tgtdict data/dict.en.txt")
    run(f"{reusing} --spm-model data/sentencepiece.model --destdir raw")
    old, new = Corpus.open("data"), Corpus.open("raw")
    assert new.codec.state_dict() == old.codec.state_dict() and new.fingerprint != old.fingerprint
    for name, rows in (("train", pairs[200:300]), ("valid", pairs[120:130]), ("test", pairs[130:140])):
        write(name, [[old.codec.pieces(ids, "source") for ids in old.codec.encode(pair, "source")] for pair in rows])
    run(f"{reusing} --remove-bpe sentencepiece --destdir segmented")
    assert Path("segmented/train.de-en.de.bin").read_bytes() == Path("raw/train.de-en.de.bin").read_bytes()
    assert Corpus.open("segmented").raw("test", "target") == old.raw("test", "target")


def test_score_writes_what_prepare_would(files, write, pairs, run, refused):
    write("train", [*pairs[:60], ("", ""), pairs[120]])
    line = f"score {INPUTS} --scorer rarity --out"
    assert "1 with an empty side, 1 also in" in run(f"{line} rarity.txt")
    run(f"{PREPARE} --scorer rarity")
    assert Path("rarity.txt").read_bytes() == Path("data/scores.txt").read_bytes() and not list(Path().glob(".*work"))
    assert "already finished" in run(f"{line} rarity.txt")
    assert "--seed was 1" in refused(f"{line} rarity.txt --seed 2")
    assert "train.de exists already" in refused(f"{line} train.de")


def test_data_may_move_but_not_change(files, run):
    run(BY_LENGTH)
    shutil.copytree("data", "moved")
    assert Corpus.open("moved").fingerprint == Corpus.open("data").fingerprint
    Path("moved/train.de-en.en.bin").write_bytes(b"")
    with pytest.raises(InputError, match=r"train\.de-en\.en\.bin is missing or has changed"):
        Corpus.open("moved")
    with pytest.raises(InputError, match="not prepared data"):
        Corpus.open(".")
