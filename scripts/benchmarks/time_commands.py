"""Times every command, start-up included, and the Python entry points that no command covers. Run it on idle cores.

    python scripts/benchmarks/time_commands.py DATA_FOLDER WORK [--sizes small large]

DATA_FOLDER holds parallel/, images/ and words/. Budgets are short, so that the costs around training show.
"""

import argparse
import os
import shlex
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from functools import partial
from itertools import islice
from pathlib import Path

import gymnasium
import numpy as np
from PIL import Image

from data_prep.corpus import Corpus
from data_prep.formats.lines import read_lines
from nmt_curriculum.cli.main import COMMANDS
from nmt_curriculum.reports.table import Table
from nmt_curriculum.translation import Translator
from nmt_curriculum.words.corpus import read_paragraphs

# Training pairs, held-out pairs and pictures to predict, paragraphs, and images.
SIZES = {"small": (2000, 100, 500, "digits"), "large": (None, 1000, 10_000, "images/cifar100/cifar100-jpeg.tar.xz")}
TEXT = "-s de -t en --trainpref train --trustedpref trusted"
LINES = f"""\
prepare {TEXT} --validpref valid --testpref test --destdir data
score {TEXT} --out scores.txt
inspect data
bin data
train data --save-dir run --max-update 200 --save-interval-updates 100
generate data --path run/checkpoint_best.pt
translate --path run/checkpoint_best.pt --input test.de
average --inputs run --num-update-checkpoints 2 --output average.pt
inspect run
export run --to fairseq --out model.pt
export run --to ctranslate2 --out ctranslate2
export run --to transformers --out transformers
export run --to opustrainer --out schedule
export data --to text --keep 0.5 --out half
compare data --out comparison --policies uniform dqn --seeds 1 --max-update 200
teach data --out agent.pt --max-update 80 --tries 2
images score {{images}} --out scores --folds 2 --score-epochs 1
images train {{images}} --scores scores --steps 50 --save-dir images
images train {{images}} --scores scores --steps 50 --policy dqn --save-dir steered
images predict images pictures --out predictions.csv
images export images --out timm
images sweep {{images}} --scores scores --steps 50 --sample 1 --finalists 1 --final-seeds 1 --out sweep
words search --corpus wiki.txt {{task}} --groups diversity --trials 2 --random-trials 1 --seeds 1 --out study
words train --corpus wiki.txt --weights study/weights/sentiment.json --out vectors.txt"""


def write_inputs(data: Path, pairs: int | None, held_out: int, paragraphs: int) -> None:
    sources = {
        "train": (("opus100/sample", "tatoeba/en-de"), pairs),
        "trusted": (("news/newstest2009",), pairs),
        "valid": (("news/ntrex",), held_out),
        "test": (("news/newstest2014",), held_out),
    }
    for split, (names, count) in sources.items():
        for side in ("de", "en"):
            lines = (f"{line}\n" for name in names for line in read_lines(data / f"parallel/{name}.{side}.xz"))
            Path(f"{split}.{side}").write_text("".join(islice(lines, count)), encoding="utf-8")
    Path("pictures").mkdir()
    for number, pixels in enumerate(np.random.default_rng(0).integers(0, 256, (held_out, 240, 320, 3), np.uint8)):
        Image.fromarray(pixels).save(f"pictures/{number}.jpg")
    wikipedia = read_paragraphs(data / "words/wikipedia/enwiki-2015-10M.jsonl.xz")
    Path("wiki.txt").write_text("\n".join(islice(wikipedia, paragraphs)), encoding="utf-8")


def command(words: list[str]) -> None:
    done = subprocess.run([sys.executable, "-m", "nmt_curriculum", *words], capture_output=True, text=True)
    if done.returncode:
        raise SystemExit(done.stderr)


def seconds(work: Callable[[], object]) -> float:
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def measure(data: Path, size: str) -> Iterator[tuple[str, float]]:
    pairs, held_out, paragraphs, images = SIZES[size]
    write_inputs(data, pairs, held_out, paragraphs)
    task = shlex.join(["--sentiment", *(str(data / f"words/sst2/{name}.tsv.xz") for name in ("train", "dev", "test"))])
    lines = LINES.format(images=images if images == "digits" else shlex.quote(str(data / images)), task=task)
    yield "the slowest --help", max(seconds(partial(command, [*name.split(), "--help"])) for name in COMMANDS)
    for words in map(shlex.split, lines.splitlines()):
        name = words[: 2 if words[0] in ("images", "words", "inspect") else 1]
        name += [word for flag in ("--to", "--policy") if flag in words for word in words[words.index(flag) :][:2]]
        yield " ".join(name), seconds(partial(command, words))
    yield "Corpus.open, and 100 pairs' text", seconds(lambda: Corpus.open("data").text(range(100)))
    make = partial(gymnasium.make, "nmt_curriculum:NMTCurriculum-v0", data="data", decision_interval=10)
    yield "gymnasium.make", seconds(make)
    env = make()
    yield "env.reset", seconds(env.reset)
    yield "env.step, of 10 updates", seconds(partial(env.step, 2))
    yield "Translator", seconds(partial(Translator, "run/checkpoint_best.pt"))
    model = Translator("run/checkpoint_best.pt")
    yield "Translator.translate, one sentence", seconds(partial(model.translate, ["Das ist ein Haus."]))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("work", type=Path, help="a new folder")
    parser.add_argument("--sizes", nargs="+", choices=SIZES, default=list(SIZES))
    arguments = parser.parse_args()
    data, work, rows = arguments.data.resolve(), arguments.work.resolve(), {}
    os.environ["NMT_CURRICULUM_CACHE"] = str(work / "cache")
    for size in arguments.sizes:
        (work / size).mkdir(parents=True)
        os.chdir(work / size)
        for name, taken in measure(data, size):
            print(f"{size} {name}: {taken:.2f} s", file=sys.stderr)
            rows.setdefault(name, [name]).append(f"{taken:.2f}")
    print(Table(["seconds", *arguments.sizes], list(rows.values())))
