"""Makes tests/stored/format-N.tar.xz: a tiny sample of everything that users store, written by our own commands.

Run it when a format's version rises, and keep the earlier samples. The commands go into the sample as commands.txt.
"""

import argparse
import os
import shutil
import tempfile
from pathlib import Path

from data_prep.made.corpus import write_made_corpus
from nmt_curriculum.cli.main import main

SIZES = {"embed-dim": 8, "ffn-embed-dim": 8, "layers": 1, "attention-heads": 1}
TINY = " ".join(f"--{side}-{name} {size}" for side in ("encoder", "decoder") for name, size in SIZES.items())
TINY += " --max-tokens 256 --max-update 4 --decision-interval 2 --max-target-positions 128 --fp32 --cpu"
TEXT = "-s de -t en --trainpref text/train --trustedpref text/trusted --validpref text/valid --testpref text/test"
IMAGES = "--image-size 8 --batch-size 16 --cache-dir cache --precision fp32 --cpu --workers 1"
WORDS = "--cache-dir cache --dimensions 4 --hidden-size 4 --max-sentences 20 --workers 1"
COMMANDS = f"""\
prepare {TEXT} --vocab-size 100 --destdir data
train data --save-dir run --fresh-agent {TINY}
teach data --out agent.pt --tries 2 --simulations 12 {TINY}
compare data --out comparison --policies wang --seeds 1 --workers 1 {TINY}
images sweep digits --out sweep --steps 2 --sample 1 --finalists 1 --final-seeds 1 --folds 2 --score-epochs 1 {IMAGES}
words search --example --out study --groups diversity --trials 1 --random-trials 1 --seeds 1 {WORDS}
"""

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("out", type=Path, help="the archive, without .tar.xz")
    out = parser.parse_args().out.resolve()
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        write_made_corpus(Path("text"), pairs=200, trusted=40, valid=12, test=4)
        Path("commands.txt").write_text(COMMANDS)
        if any(main(line.split()) for line in COMMANDS.splitlines()):
            raise SystemExit(1)
        for remade in ("cache", "study/example", *Path().rglob("tensorboard")):
            shutil.rmtree(remade)
        shutil.make_archive(str(out), "xztar")
        os.chdir(out.parent)
