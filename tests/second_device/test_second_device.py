import csv
import json

import pytest

from nmt_curriculum.cli.main import main
from nmt_curriculum.environment.env import CurriculumEnv
from nmt_curriculum.options import HardwareOptions
from nmt_curriculum.options.search import SearchOptions
from nmt_curriculum.runs import rundir
from nmt_curriculum.translation import Translator


def test_a_translator_trains_resumes_and_translates(device, tiny_data, tiny_flags, tmp_path):
    flags = [flag for flag in tiny_flags if flag != "--cpu"]
    command = ["train", str(tiny_data), f"--save-dir={tmp_path}", *flags, "--decision-interval=2"]
    short = ["--eval-bleu", "--eval-bleu-args", '{"beam": 1, "max_len_b": 4}']
    for updates in (2, 4):
        before = device.operators
        assert main([*command, *short, f"--max-update={updates}"]) == 0
        assert device.operators > before + 500
    assert [record["update"] for record in rundir.read_log(tmp_path)] == [2, 4]
    lines = ["Der Hund schläft.", "Eine Frau liest ein Buch im Park."]
    there, here = (Translator(tmp_path, HardwareOptions(cpu=cpu)) for cpu in (False, True))
    assert there.learner.device != here.learner.device
    assert there.translate(lines, SearchOptions(max_len_b=6)) == here.translate(lines, SearchOptions(max_len_b=6))


@pytest.mark.parametrize("precision", ["fp32", "fp16"])
def test_an_update_never_waits_for_the_device(device, tiny_data, tiny_setup, precision):
    flags = tiny_setup | {"cpu": False, "fp32": False, "dropout": 0.1, "clip_norm": 1.0, "update_freq": 2}
    env = CurriculumEnv(tiny_data, **flags | {precision: True})
    env.restart(1)
    env.begin(env.bins.only(0))
    before = device.waits
    for _ in range(3):
        env.update()
    assert device.waits == before
    assert env.losses()[1] > 0 and device.waits == before + 1


def test_a_neural_scorer_scores(device, tiny_text, tmp_path):
    flags = ["-s", "de", "-t", "en", f"--trainpref={tiny_text / 'trusted'}", "--scorer=dual-xent", "--scorer-updates=2"]
    assert main(["score", *flags, "--workers=1", f"--out={tmp_path / 'scores'}"]) == 0
    assert device.operators and len(set((tmp_path / "scores").read_text().split())) > 100


def test_images_are_scored_trained_and_resumed(device, tmp_path):
    small = ["digits", "--image-size=8", "--workers=1", "--precision=fp32", f"--cache-dir={tmp_path / 'cache'}"]
    assert main(["images", "score", *small, "--folds=2", "--score-epochs=1", f"--out={tmp_path / 'scores'}"]) == 0
    assert len(list(csv.reader((tmp_path / "scores/scores.csv").read_text().splitlines()))) > 1000
    run = [f"--scores={tmp_path / 'scores'}", "--policy=dqn", f"--out={tmp_path / 'run'}"]
    for steps in (2, 4):
        before = device.operators
        assert main(["images", "train", *small, *run, f"--steps={steps}"]) == 0
        assert device.operators > before
    assert json.loads((tmp_path / "run/summary.json").read_bytes())["steps"] == 4
