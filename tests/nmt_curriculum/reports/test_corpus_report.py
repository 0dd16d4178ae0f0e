import json
import shlex
from collections import Counter
from pathlib import Path

import pytest

from data_prep.made.corpus import write_made_corpus
from nmt_curriculum.cli.main import main

MARKUP = "<script>alert(1)</script>\x1b[2J"


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """Noisy text beside a clean file, prepared without a validation set."""
    path = tmp_path_factory.mktemp("corpus")
    write_made_corpus(path, pairs=1200, noise=0.5, trusted=400, valid=300, test=1)
    for language in ("de", "en"):
        with (path / f"valid.{language}").open("a", encoding="utf-8") as stream:
            stream.write(f"{MARKUP} {language}\n" * 3)
    inputs = ["--trainpref", path / "train", path / "valid", "--trustedpref", path / "trusted"]
    assert main(["prepare", "-s", "de", "-t", "en", *map(str, inputs), "--destdir", str(path / "my data")]) == 0
    return path


def test_the_report_finds_the_noise_and_its_next_command_agrees_with_it(folder, monkeypatch, capsys):
    monkeypatch.chdir(folder)
    assert main(["inspect", "my data"]) == 0
    said, found = capsys.readouterr().out, json.loads(Path("my data/inspect.json").read_text(encoding="utf-8"))
    assert found["read"] == 1503 == found["kept"] + sum(entry["pairs"] for entry in found["dropped"])
    noisy, clean = found["files"]
    assert noisy["noise"] == pytest.approx(0.5, abs=0.05) and clean["noise"] < 0.05
    assert clean["languages"]["source"]["de"] > 0.95 > noisy["languages"]["target"]["en"]
    truth, sources = (Path(f"train.{end}").read_text(encoding="utf-8").split("\n") for end in ("kind", "de"))
    kinds = {entry["kind"]: entry for entry in found["noise"]["kinds"]}
    for kind in ("copy", "misaligned", "shuffled"):
        assert kinds[kind]["pairs"] == pytest.approx(Counter(truth)[kind], rel=0.25)
    for example in kinds["copy"]["examples"]:
        assert sources[example["line"] - 1] == example["source"] and truth[example["line"] - 1] == "copy"
    page = Path("my data/inspect.html").read_text(encoding="utf-8")
    assert "&lt;script&gt;" in page and "<script" not in page and "\x1b" not in said
    assert said.rstrip().endswith(found["next"]["train"])

    assert main(shlex.split(found["next"]["clean"])[1:]) == 0
    promised = next(cut["pairs"] for cut in found["cuts"] if cut["score"] == 0.5)
    assert Path("kept.de").read_bytes().count(b"\n") == promised
    reasons = Counter(line.split("\t")[0] for line in Path("rejects.reasons").read_text().splitlines())
    assert reasons["copy"] == kinds["copy"]["pairs"]


def test_text_can_stay_out_and_a_users_page_is_not_replaced(folder, tmp_path, capsys):
    command = ["inspect", str(folder / "my data"), "--examples", "0", "--out", str(tmp_path)]
    assert main(command) == 0
    assert not any("alert" in path.read_text(encoding="utf-8") for path in tmp_path.glob("inspect.*"))
    (tmp_path / "inspect.html").write_text("mine")
    assert main(command) == 2 and "would be overwritten" in capsys.readouterr().err
