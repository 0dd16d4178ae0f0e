import shutil
from pathlib import Path

import numpy as np
import pytest

EXAMPLE = Path(__file__).parents[3] / "examples" / "scorer.py"
SCORE = "score -s de -t en --trainpref train --vocab-size 200 --out scores"


def test_the_example_scores_in_workers_and_counts_among_the_settings(write, pairs, run, refused, small_chunks):
    write("train", [*pairs[:59], (pairs[59][0], "No.")])
    shutil.copy(EXAMPLE, "mine.py")
    run(f"{SCORE} --scorer mine.py:LengthRatio --workers 2")
    assert np.loadtxt("scores").argmax() == 59
    run(f"{SCORE}2 --scorer mine.py:LengthRatio:9+length")
    assert np.loadtxt("scores2")[59] > 0.8
    Path("mine.py").write_text(EXAMPLE.read_text().replace("np.abs", "np.square"))
    assert "--scorer" in refused(f"{SCORE} --scorer mine.py:LengthRatio")


@pytest.mark.parametrize(
    ("made", "message"),
    [
        ("None", "a method score"),
        ("Space(calibrated=False, score=lambda pairs: [1.0])", "one finite number for each of 120"),
        ("Space(calibrated=True, score=lambda pairs: pairs.source.lengths)", "not from 0 to 1"),
    ],
)
def test_a_scorer_that_breaks_the_contract_is_refused(files, refused, monkeypatch, made, message):
    monkeypatch.setattr("sys.dont_write_bytecode", True)
    Path("mine.py").write_text(f"from types import SimpleNamespace as Space\n\nmake = lambda evidence: {made}\n")
    assert message in refused(f"{SCORE} --scorer mine.py:make")
