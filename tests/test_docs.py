"""The docs' examples. Each runs as written, on tiny inputs under the names that it uses, with a tiny budget."""

import io
import re
import shlex
import shutil
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from data_prep.corpus import Corpus
from data_prep.formats.lines import read_lines
from data_prep.runtime.jobs import JobOptions
from nmt_curriculum.cli.main import main, parse

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
TEXTS = {
    "train": ("crawl", "new"),
    "trusted": ("trusted", "news", "general"),
    "valid": ("valid", "dev"),
    "test": ("test",),
}
PREPARE = "-s de -t en --trainpref crawl --validpref dev --destdir other"  # stands for an example's "..."
# These need what other tests set up: fairseq, a cluster, or another tool's files. Here their flags are only parsed.
NEEDS_MORE = re.compile(r"data-bin|--backend|--scheduler|old/|general/|--score-column|wiki\.|Helsinki|images export")
HAS_WORDS = all(map(find_spec, ("gensim", "optuna", "spacy")))


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text(encoding="utf-8"), re.MULTILINE | re.DOTALL)


def commands(page):
    lines = "".join(blocks(page, "sh")).replace("\\\n", " ").replace(" ... ", f" {PREPARE} ").splitlines()
    return [shlex.split(line, comments=True)[1:] for line in lines if line.startswith("nmt-curriculum ")]


@pytest.fixture(scope="module")
def inputs(tiny_text, tiny_data, tiny_flags, tmp_path_factory):
    folder = tmp_path_factory.mktemp("docs")
    for split, names in TEXTS.items():
        for side in ("de", "en"):
            text = "".join(f"{line}\n" for line in read_lines(next(tiny_text.glob(f"{split}.{side}*"))))
            for name in names:
                (folder / f"{name}.{side}").write_text(text, encoding="utf-8")
    shutil.copy(folder / "test.de", folder / "source.txt")
    for name in ("labse.txt", "bicleaner.txt"):
        np.savetxt(folder / name, np.random.default_rng(0).random(len(list(read_lines(folder / "crawl.de")))))
    for name in ("DATA", "DATA1", "DATA2"):
        shutil.copytree(tiny_data, folder / name)
    for number, pixels in enumerate(np.random.default_rng(0).integers(0, 256, (40, 8, 8, 3), np.uint8)):
        (folder / f"photos/{number % 2}").mkdir(parents=True, exist_ok=True)
        Image.fromarray(pixels).save(folder / f"photos/{number % 2}/{number}.png")
    training = [*tiny_flags, "--max-update=5", "--save-interval-updates=1"]
    assert main(["train", str(folder / "DATA"), f"--save-dir={folder / 'RUN'}", *training]) == 0
    return folder


@pytest.fixture
def workplace(inputs, tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(inputs, tmp_path / "work"))
    monkeypatch.setenv("NMT_CURRICULUM_CACHE", str(tmp_path / "cache"))


def quickly(words, tiny_flags):
    """The flags that make a command small."""
    training, images = [*tiny_flags, "--max-update=5"], "--image-size=8 --batch-size=16 --workers=1 --cpu --folds=2"
    return {
        "train": [*training, "--save-interval-updates=1"],
        "teach": [*training, "--episodes=1", "--tries=2", "--simulations=12"],
        "compare": [*training, "--workers=1", *["--seeds", "1"] * ("--seeds" not in words)],
        "images score": f"{images} --score-epochs=1".split(),
        "images train": f"{images} --steps=2".split(),
        "images sweep": f"{images} --score-epochs=1 --steps=2 --sample=1 --finalists=1 --final-seeds=1".split(),
        "words search": ["--trials=1", "--random-trials=1", "--seeds=1", "--max-sentences=20", "--workers=1"],
    }.get(" ".join(words[: 1 + (words[0] in ("images", "words"))]), [])


@pytest.mark.parametrize("page", list(filter(commands, PAGES)), ids=lambda page: page.name)
def test_shell_examples(page, workplace, tiny_flags, monkeypatch):
    for words in commands(page):
        if "<" in words:
            words, (_, source, *_) = words[: words.index("<")], words[words.index("<") :]
            monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(Path(source).read_bytes())))
        _, options = parse(words)
        if NEEDS_MORE.search(" ".join(words)) or words[0] == "demo" or (words[0] == "words" and not HAS_WORDS):
            continue
        # Examples are alternatives as often as steps, so what a command makes must not be there yet.
        for made in filter(None, (getattr(options, name, None) for name in ("destdir", "save_dir"))):
            shutil.rmtree(made, ignore_errors=True)
        assert main([*words, *quickly(words, tiny_flags)]) == 0, words


@pytest.mark.parametrize("page", [page for page in PAGES if blocks(page, "python")], ids=lambda page: page.name)
def test_python_examples(page, workplace):
    if not Path("data").exists():
        shutil.copytree("DATA", "data")
    if page.stem == "words":
        if not HAS_WORDS:
            pytest.skip("needs the words extra")
        from nmt_curriculum.words.example import write_example

        write_example(Path(), paragraphs=200, sentences=100)
    names = {"ALONE": JobOptions(workers=1)}
    for block in blocks(page, "python"):
        block = block.replace('"digits",', '"digits", image_size=8,').replace("budget=", "jobs=ALONE, budget=")
        exec(re.sub(r"\b(max_update|steps|sample|trials)=\d+", r"\1=2", block), names)
    worked = {
        "agents": lambda: names["reward"] > 0,
        "corpus": lambda: names["noisiest"].stop == len(Corpus.open("data").order),
        "extending": lambda: issubclass(names["BestLast"], names["Policy"]),
        "images": lambda: Path("digits-sweep/report.html").exists(),
        "scoring": lambda: Path("text").is_dir(),
        "text": lambda: len(names["translations"]) == 1,
        "words": lambda: Path("vectors.txt").exists(),
    }
    assert worked[page.stem]()
