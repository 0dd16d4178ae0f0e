import re
import runpy
import shlex
from pathlib import Path

import pytest
import torch

from data_prep.errors import InputError
from nmt_curriculum.cli.main import COMMANDS, main, parse
from nmt_curriculum.learners.files.checkpoint import load_checkpoint

ROOT = Path(__file__).parents[3]


@pytest.fixture
def options(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def parsed(words, text="", encoding="utf-8"):
        Path("run.yaml").write_bytes(text.encode(encoding))
        return parse(shlex.split(words))[1]

    return parsed


def test_the_documented_file_equals_its_flags_and_flags_override_it(options):
    page = (ROOT / "docs/options.md").read_text(encoding="utf-8")
    text = re.search(r"```yaml\n(.*?)```", page, re.DOTALL)[1]
    plain, overridden = re.findall(r"^\$ nmt-curriculum (.*run\.yaml.*)", page, re.MULTILINE)
    shared = "train data --policy filter:0.5 -a transformer_micro --max-update 3000"
    assert options(plain, text) == options(f"{shared} --save-dir runs/small --cpu")
    assert options(overridden, text) == options(f"{shared} --save-dir runs/second --seed 2")
    assert options("train --config=run.yaml other", text).data == Path("other")


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_values_are_read_as_they_were_typed(options, encoding):
    text = "s: no\r\ntarget_lang: en\r\ntrainpref: [größe, ~/b]\r\ncolumns: [3, 4]\r\nseed: 010\r\nworkers:\r\nout: o"
    flags = f"score -s no -t en --trainpref größe {Path.home() / 'b'} --columns 3 4 --seed 10 --out o"
    assert options("score --config run.yaml", text, encoding) == options(flags)


def test_a_flag_replaces_a_whole_list(options):
    assert options("compare --config run.yaml --seeds 7", "data: d\nout: o\nseeds: [1, 2]").seeds == (7,)


def test_the_value_of_a_fairseq_flag_is_not_taken_for_the_data(options):
    found = options("train --config run.yaml --user-dir models", "data: d\nbackend: fairseq\nfairseq-flags: [--tpu]")
    assert (found.data, found.setup.fairseq_flags) == (Path("d"), ("--tpu", "--user-dir", "models"))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("data: d\nmax-updates: 3", r"line 2, max-updates: unknown key\. Did you mean max-update\?"),
        ("data: d\nmax-update: 3\nmax_update: 4", "line 3, max_update: line 2 sets this already"),
        ("data: d\nlr: .nan", "line 2, lr: --lr must be"),
        ("data: d\nseed: [1, 2]", "line 2, seed: --seed must be a whole number"),
        ("data: d\nseed: {a: 1}", "line 2, seed: give one value"),
        ("data: [d", "is not YAML"),
        ("--seed 1", "must have a line for each flag"),
        ("seed: 1", "required: DATA"),
        pytest.param("#" * 2**21, "over the limit", id="huge"),
    ],
)
def test_a_mistake_is_named(options, text, message):
    with pytest.raises(InputError, match=message):
        options("train --config run.yaml", text)


@pytest.mark.parametrize("command", COMMANDS)
def test_every_command_reads_a_file(options, command):
    with pytest.raises(InputError, match="colour: unknown key"):
        options(f"{command} --config run.yaml", "colour: red")


def test_a_saved_configuration_starts_the_same_run_again(tiny_data, tiny_flags, tmp_path):
    flags = [*tiny_flags, "--max-update=4", "--seed=5", "--policy=filter:0.5"]
    assert main(["train", str(tiny_data), f"--save-dir={tmp_path / 'a'}", *flags]) == 0
    assert main(["train", f"--config={tmp_path / 'a/config.json'}", f"--save-dir={tmp_path / 'b'}"]) == 0
    first, second = (load_checkpoint(tmp_path / name / "checkpoint_last.pt")["weights"] for name in "ab")
    torch.testing.assert_close(first, second, rtol=0, atol=0)


def test_the_reference_of_flags_is_true():
    script = runpy.run_path(str(ROOT / "scripts/checks/options_page.py"))
    assert script["PAGE"].read_text(encoding="utf-8") == script["page"](), "run scripts/checks/options_page.py"
