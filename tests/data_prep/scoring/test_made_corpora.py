import gzip
import hashlib
import re
import threading
from collections import Counter
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler

import pytest

from data_prep.errors import InputError
from data_prep.formats.lines import read_lines
from data_prep.made.corpus import DEFAULT_KINDS, add_noise, write_made_corpus
from data_prep.made.grammar import Grammar
from data_prep.made.multi30k import CHECKSUMS, write_multi30k_corpus
from data_prep.made.noise import KINDS, NoiseMaker


def read_all(folder):
    return {path.name: list(read_lines(path)) for path in folder.iterdir()}


def test_a_made_corpus_is_labelled_repeatable_and_holds_out_its_test_text(tmp_path):
    for name, seed in [("first", 1), ("again", 1), ("other", 2)]:
        write_made_corpus(tmp_path / name, pairs=500, noise=0.6, seed=seed, trusted=50, valid=40, test=30)
    files = read_all(tmp_path / "first")
    assert files == read_all(tmp_path / "again") != read_all(tmp_path / "other")
    assert Counter(files["train.kind"]) == {"clean": 200, **dict.fromkeys(DEFAULT_KINDS, 60)}
    assert "Generated" in files["README.txt"][0]
    held_out = files["trusted.de"] + files["valid.de"] + files["test.de"]
    assert len(set(held_out) - set(files["train.de"])) == 120


def test_the_grammar_agrees_and_reorders():
    grammar = Grammar(1)
    pairs = [grammar.pair() for _ in range(4000)]
    assert len(dict(pairs)) == len(set(pairs)), "a German sentence has one translation"
    german = " ".join(de for de, _ in pairs).lower()
    assert set(re.findall(r"\b(?:der|den|dem|ein\w*) klein\w* hund\b", german)) <= {
        "der kleine hund",
        "den kleinen hund",
        "dem kleinen hund",
        "ein kleiner hund",
        "einen kleinen hund",
    }
    assert "einen kleinen" in german and "ein kleines" in german
    assert re.search(r"weil [^,.]* gekauft hat\.", german) and re.search(r"heute (hat|will|kann) ", german)


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize(
    "text", ["Der Hund schläft heute im Garten.", "犬は今日庭で寝ています。", "הכלב ישן היום בגינה שלנו."]
)
def test_noise_changes_one_side_in_any_script(kind, text):
    pool = [(text[::-1][1:], "A cat sits on the wall.")]
    for seed in range(20):
        source, target = NoiseMaker(pool, seed, target_share=0).spoil((text, "The dog sleeps out there."), kind)
        assert target == "The dog sleeps out there." and source.strip() and source != text
        if kind == "shuffled":
            assert sorted(source) == sorted(text)
        if kind in ("truncated", "gapped"):
            assert len(source) < len(text) and set(source) <= set(text)


def test_noise_that_cannot_be_made_is_refused():
    with pytest.raises(InputError, match="too short to make shuffled"):
        add_noise([("Ja", "Yes"), ("Nein", "No")], 0.5, kinds=["shuffled"])
    with pytest.raises(InputError, match="below 1"):
        add_noise([("Ja", "Yes")], 1)


@pytest.fixture
def publisher(tmp_path):
    """A local stand-in for Multi30k's publisher: its folder, its address and its files' checksums."""
    folder, grammar, checksums = tmp_path / "published", Grammar(3), {}
    folder.mkdir()
    rows = [dict(zip(("de", "en", "fr"), (*grammar.pair(), grammar.french()), strict=True)) for _ in range(80)]
    for name in CHECKSUMS:
        split, language, _ = name.split(".")
        chosen = {"train": rows[:60], "val": rows[60:72]}.get(split, rows[72:])
        (folder / name).write_bytes(gzip.compress("".join(row[language] + "\n" for row in chosen).encode()))
        checksums[name] = hashlib.sha256((folder / name).read_bytes()).hexdigest()
    with HTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=folder)) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield folder, {"base_url": f"http://127.0.0.1:{server.server_port}", "checksums": checksums}
        server.shutdown()


def test_multi30k_is_downloaded_once(publisher, tmp_path):
    folder, source = publisher
    write_multi30k_corpus(tmp_path / "first", tmp_path / "cache", trusted=20, **source)
    for path in folder.iterdir():
        path.unlink()
    write_multi30k_corpus(tmp_path / "second", tmp_path / "cache", trusted=20, **source)
    files = read_all(tmp_path / "first")
    assert files == read_all(tmp_path / "second")
    assert [len(files[f"{split}.en"]) for split in ("train", "trusted", "valid", "test")] == [100, 20, 12, 8]
    assert not set(files["trusted.de"]) & set(files["train.de"])


def test_a_changed_multi30k_file_is_refused_and_nothing_is_written(publisher, tmp_path):
    folder, source = publisher
    (folder / "val.en.gz").write_bytes(gzip.compress(b"other text\n"))
    with pytest.raises(InputError, match=r"val\.en\.gz has SHA-256"):
        write_multi30k_corpus(tmp_path / "corpus", tmp_path / "cache", **source)
    assert not (tmp_path / "corpus").exists() and not (tmp_path / "cache" / "val.en.gz").exists()
