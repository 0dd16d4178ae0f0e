import os
from pathlib import Path

import pytest
from hypothesis import settings

from data_prep.formats.files import locate
from data_prep.formats.pairs import read_pairs
from data_prep.made.grammar import Grammar
from data_prep.options.reading import ReadOptions
from nmt_curriculum.cli.main import main

settings.register_profile("seeded", derandomize=True, database=None, deadline=None, max_examples=40)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def pairs():
    """400 distinct German-English pairs."""
    grammar, found = Grammar(0), {}
    while len(found) < 400:
        source, target = grammar.pair()
        found[source] = target
    return list(found.items())


@pytest.fixture
def write(tmp_path, monkeypatch):
    """Writes pairs as NAME.de and NAME.en in a scratch folder, which becomes the current one."""
    monkeypatch.chdir(tmp_path)

    def write(name, rows):
        for language, lines in zip(("de", "en"), zip(*rows, strict=True), strict=True):
            Path(f"{name}.{language}").write_bytes("".join(f"{line}\n" for line in lines).encode())

    return write


@pytest.fixture
def files(write, pairs):
    """train (120 pairs), valid, test, trusted, and `numbers`, which gives training pair i the score i."""
    for name, rows in (("train", pairs[:120]), ("valid", pairs[120:130]), ("test", pairs[130:140])):
        write(name, rows)
    write("trusted", pairs[140:160])
    Path("numbers").write_text("".join(f"{number}\n" for number in range(120)))


@pytest.fixture
def run(capsys):
    """Runs a command line that must succeed, and gives its output."""

    def run(line):
        status = main(line.split())
        output = capsys.readouterr()
        assert status == 0, output.err
        return output.out

    return run


@pytest.fixture
def refused(capsys):
    """Runs a command line that must exit with status 2 and change no file, and gives its message."""

    def state():
        return {path: path.is_file() and path.read_bytes() for path in Path().rglob("*") if path.name != ".lock"}

    def refused(line):
        before = state()
        assert main(line.split()) == 2
        assert state() == before
        return capsys.readouterr().err

    return refused


@pytest.fixture(scope="session")
def read():
    def read(path, languages=("de", "en"), **options):
        reading = ReadOptions(**options)
        blocks = read_pairs(locate(path, languages, reading.format), languages, reading)
        return [pair for block in blocks for pair in zip(block.source, block.target, strict=True)]

    return read


@pytest.fixture
def small_chunks(monkeypatch):
    monkeypatch.setattr("data_prep.formats.pairs.BLOCK_PAIRS", 25)


@pytest.fixture(scope="session")
def environment():
    """For child processes, so that they find this checkout from any folder."""
    return {**os.environ, "PYTHONPATH": str(Path(__file__).parents[2])}
