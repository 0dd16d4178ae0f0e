import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import pytest

from data_prep.corpus import Corpus
from data_prep.errors import InputError
from data_prep.store.indexed import write_indexed
from data_prep.vocabulary.dictionary import EOS, Dictionary

PREPARE = "prepare -s de -t en --trainpref train --validpref valid --vocab-size 200 --scorer length --destdir data"
NUMBERS = "--scores numbers --higher-is noisier"


def contents(*patterns):
    return {path: path.read_bytes() for pattern in patterns for path in Path().glob(pattern)}


def split_words(line):
    return " ".join(f"{word[:3]}@@ {word[3:]}" if len(word) > 3 else word for word in line.split())


@pytest.fixture
def data_bin(files, pairs):
    """As fairseq-preprocess leaves it, with separate dictionaries. Pair 1 is empty; pair 2 is also in valid."""
    Path("bin").mkdir()
    splits = {"train": [pairs[0], ("", "x"), pairs[120], *pairs[3:120]], "valid": pairs[120:130]}
    for side, language in enumerate(("de", "en")):
        dictionary = Dictionary.from_symbols(sorted({s for pair in pairs for s in split_words(pair[side]).split()}))
        dictionary.save(f"bin/dict.{language}.txt")
        for name, rows in splits.items():
            encoded = [[*dictionary.ids(split_words(row[side]).split()), EOS] for row in rows]
            part = np.concatenate(encoded), np.array(list(map(len, encoded)))
            write_indexed(f"bin/{name}.de-en.{language}", [part], len(dictionary))


def test_train_gives_a_data_bin_its_bins(data_bin, run, tiny_flags):
    run(f"train bin --save-dir run --policy uniform --no-share-all-embeddings {' '.join(tiny_flags)} --max-update 2")
    assert len(Corpus.open("bin").bins) == 6


def test_other_bins_and_scores_leave_the_encoded_data_alone(files, write, pairs, run, caplog):
    write("train", [("", ""), *pairs[1:120]])
    write("clean", pairs[200:210])
    run(f"{PREPARE} --wholepref clean")
    first, encoded, old_scores = Corpus.open("data"), contents("data/*.bin"), Path("data/scores.txt").read_bytes()
    run("bin data --cut-shares 0.5")
    second = Corpus.open("data")
    assert second.edges.tolist() == [0, 60, 119, 129] and (second.order == first.order).all()
    assert second.fingerprint != first.fingerprint
    Path("numbers").write_text("".join(f"{'nan' if number == 1 else number}\n" for number in range(120)))
    assert "1 with an empty side, 1 without a score" in run("bin data --scores numbers --higher-is cleaner --cuts 100")
    third = Corpus.open("data")
    assert third.edges.tolist() == [0, 20, 118, 128] and third.text(range(118)) == pairs[2:120][::-1]
    assert set(third.text(range(118, 128))) == set(pairs[200:210])
    assert contents("data/*.bin") == encoded and Path("data/scores.1.txt").read_bytes() == old_scores
    assert len(list(Path("data").glob("order-*"))) == 1
    before = contents("data/*.*")
    run("bin data --scores numbers --higher-is cleaner --cuts 100")
    assert "nothing was changed" in caplog.text and contents("data/*.*") == before


def test_refusals_leave_the_old_bins(files, run, refused):
    run(PREPARE)
    Path("short").write_text("1\n2\n")
    assert "short has 2 scores, but the training text of data has 120" in refused(
        "bin data --scores short --higher-is noisier"
    )
    assert "leave bin 0 empty" in refused("bin data --cuts -5")
    assert "nmt-curriculum score" in refused("bin data --scorer rarity")
    assert "not prepared data" in refused("bin .")


def test_a_data_bin_takes_outside_scores_and_raw_references(data_bin, pairs, run, refused):
    original = contents("bin/*")
    with pytest.raises(InputError, match="Run `nmt-curriculum bin bin`"):
        Corpus.open("bin")
    assert "20 pairs in trusted.de and trusted.en, but 10 in the valid" in refused(
        f"bin bin {NUMBERS} --validpref trusted"
    )
    assert "1 with an empty side, 1 also in the validation" in run(f"bin bin {NUMBERS}")
    corpus = Corpus.open("bin")
    assert corpus.text(range(118)) == [pairs[0], *pairs[3:120]] and corpus.raw("valid", "target") is None
    run("bin bin --validpref valid --remove-bpe --bins 2")
    again = Corpus.open("bin")
    assert again.raw("valid", "target") == [en for _, en in pairs[120:130]] and (again.order == corpus.order).all()
    assert contents("bin/*.bin", "bin/*.idx", "bin/dict*") == original


def test_a_data_bin_is_scored_from_its_decoded_text_in_either_direction(data_bin, run, caplog):
    line = "bin bin -s en -t de --scorer length --trustedpref trusted"
    run(line)
    corpus = Corpus.open("bin")
    lengths = [len(source) for source, _ in corpus.text(range(118))]
    assert corpus.languages == ("en", "de") and np.corrcoef(lengths, range(118))[0, 1] > 0.8
    caplog.clear()
    run(line)
    assert "nothing was changed" in caplog.text and "Fitting" not in caplog.text


def test_a_data_bin_that_would_be_misread_is_refused(data_bin, refused):
    Path("bin/dict.en.txt").write_text("a 1\n")
    assert "ids beyond its dictionary" in refused(f"bin bin {NUMBERS}")
    Path("bin/train1.de-en.de.idx").touch()
    assert "a further part" in refused(f"bin bin {NUMBERS}")


@pytest.mark.skipif(not find_spec("fairseq"), reason="fairseq is not installed; see environment.yml")
def test_exchange_with_fairseq(files, write, pairs, run, environment):
    def fairseq(command, flags):
        line = [sys.executable, "-m", f"fairseq_cli.{command}", *flags.split()]
        done = subprocess.run(line, env=environment, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        return done.stdout + done.stderr

    run(PREPARE)
    model = "--arch lstm --encoder-embed-dim 8 --decoder-embed-dim 8 --decoder-out-embed-dim 8"
    log = fairseq(
        "train", f"data {model} --optimizer adam --max-tokens 500 --max-update 1 --cpu --no-save --num-workers 0"
    )
    assert "train de-en 120 examples" in log and "done training" in log

    segment = Corpus.open("data").codec.segmenter.processor.encode
    write("pieces", [[" ".join(segment(line, out_type=str)) for line in pair] for pair in pairs[:120]])
    fairseq("preprocess", "-s de -t en --trainpref pieces --destdir theirs")
    run(f"bin theirs {NUMBERS} --spm-model data/sentencepiece.model")
    assert Corpus.open("theirs").text(range(120)) == pairs[:120]

    reuse = "--spm-model data/sentencepiece.model --srcdict theirs/dict.de.txt --tgtdict theirs/dict.en.txt"
    run(f"{PREPARE.replace('--vocab-size 200', reuse)} --destdir ours")
    for name in ("dict.en.txt", "train.de-en.de.idx", "train.de-en.de.bin", "train.de-en.en.bin"):
        assert Path("ours", name).read_bytes() == Path("theirs", name).read_bytes()


def test_a_data_bin_keeps_its_owners_scores_and_raw_text(data_bin, refused):
    Path("bin/raw").mkdir()
    Path("bin/raw/valid.en").write_text("mine")
    assert "valid.en would be overwritten" in refused(f"bin bin {NUMBERS} --validpref valid")
    Path("numbers").rename("bin/scores.txt")
    assert "scores.txt would be overwritten" in refused("bin bin --scores bin/scores.txt --higher-is cleaner")


@pytest.mark.skipif(sys.platform != "linux", reason="reads the process's list of mapped files")
def test_no_file_is_deleted_while_it_is_mapped(files, run, monkeypatch):
    def checked_unlink(path, missing_ok=False):
        if path.suffix == ".npy" and path.exists():
            mapped[path.name] = str(path.resolve()) in Path("/proc/self/maps").read_text()
        unlink(path, missing_ok)

    run(PREPARE)
    mapped, unlink = {}, Path.unlink
    monkeypatch.setattr(Path, "unlink", checked_unlink)
    run(f"bin data {NUMBERS}")
    assert len(mapped) >= 3 and not any(mapped.values())
