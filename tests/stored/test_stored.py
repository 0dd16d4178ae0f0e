"""What each released format stored still opens, wherever it has been moved."""

import json
import tarfile
from pathlib import Path

import pytest

from data_prep.corpus import Corpus
from data_prep.formats.lines import read_lines
from nmt_curriculum.cli.main import main
from nmt_curriculum.runs import rundir
from nmt_curriculum.translation import Translator


@pytest.fixture(params=sorted(Path(__file__).parent.glob("*.tar.xz")), ids=lambda path: path.name)
def commands(request, tmp_path, monkeypatch):
    """Unpacks a sample into the working directory, and gives the words of each command that made it."""
    with tarfile.open(request.param) as archive:
        archive.extractall(tmp_path, filter="data")
    monkeypatch.chdir(tmp_path)
    return {line.split()[0]: line.split() for line in read_lines(Path("commands.txt"))}


def results():
    kept = (path for path in Path().rglob("*") if path.is_file() and path.suffix != ".html" and path.name != ".lock")
    return {path: path.read_bytes() for path in kept if path.name != "comparison.json"}


@pytest.mark.parametrize("name", ["prepare", "train", "teach", "compare", "images", "words"])
def test_the_same_command_finds_its_work_finished(commands, name):
    if name == "words":
        for module in ("gensim", "optuna", "spacy"):
            pytest.importorskip(module)
    before = results()
    assert main(commands[name]) == 0
    after = results()
    assert [path for path in before if before[path] != after.get(path)] == []
    assert [path for path in after.keys() - before.keys() if not {"cache", "example"} & set(path.parts)] == []


def test_data_holds_its_text(commands):
    corpus = Corpus.open("data")
    given = set(zip(*(read_lines(next(Path("text").glob(f"train.{side}*"))) for side in ("de", "en")), strict=True))
    stored = corpus.text(range(len(corpus.order)))
    assert len(stored) > 150 and set(stored) <= given


def test_a_run_translates_is_inspected_and_goes_on(commands):
    sources = Corpus.open("data").raw("test", "source")
    assert Translator(Path("run") / rundir.BEST).translate(sources) == list(read_lines(Path("run/test.hyp")))
    assert main(["inspect", "run", "--data", "data"]) == 0
    assert json.loads(Path("run/inspect.json").read_bytes())
    earlier = rundir.read_log(Path("run"))
    assert main([*commands["train"], "--max-update", "6"]) == 0
    assert rundir.read_log(Path("run"))[:-1] == earlier


@pytest.mark.parametrize("agent", ["agent.pt", "run/agent.pt"])
def test_an_agent_steers_a_new_run(commands, agent):
    words = [word for word in commands["train"] if word != "--fresh-agent"]
    assert main([*words, "--save-dir", "new", "--agent", agent]) == 0
    assert rundir.read_log(Path("new"))[-1]["q_values"]
