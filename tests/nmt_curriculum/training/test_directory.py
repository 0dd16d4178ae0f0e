"""What train does with the files that it finds in --save-dir."""

import json
import zipfile

import pytest
import torch

from data_prep.errors import InputError
from nmt_curriculum.cli.main import main
from nmt_curriculum.learners.files.checkpoint import load_checkpoint
from nmt_curriculum.options import Setup, TrainOptions
from nmt_curriculum.runs import rundir


def weights(run):
    return load_checkpoint(run / rundir.LAST)["weights"]


@pytest.mark.parametrize("name", ["config.json", "log.jsonl", "summary.json", "agent.pt", "valid1.hyp", "test.hyp"])
@pytest.mark.parametrize("text", ['{"model_type": "marian"}\n', "[]"])
def test_a_strangers_file_is_never_replaced(train_command, tmp_path, capsys, name, text):
    (tmp_path / name).write_text(text)
    assert main(train_command(tmp_path)) == 2
    assert f"{name} would be overwritten" in capsys.readouterr().err
    assert [(path.name, path.read_text()) for path in tmp_path.iterdir()] == [(name, text)]


@pytest.mark.parametrize("text", ["[]", "", '{"format_version": 2}', '{"format_version": 1, "setup": 3}'])
def test_a_damaged_configuration_gets_one_message(train_command, finished, capsys, text):
    (finished / rundir.CONFIG).write_text(text)
    assert main(train_command(finished)) == main(["inspect", str(finished)]) == 2
    assert capsys.readouterr().err.count("config.json is damaged") == 2


def test_without_its_last_checkpoint_a_run_goes_on_from_its_newest(train_command, short_run, finished, caplog):
    for path in [finished / rundir.LAST, finished / rundir.SUMMARY, *finished.glob("checkpoint_*_20.pt")]:
        path.unlink()
    (finished / rundir.BEST).write_bytes(b"damaged")
    assert main(train_command(finished)) == 0
    assert "Resuming at update 10" in caplog.text
    torch.testing.assert_close(weights(finished), weights(short_run), atol=0, rtol=0)


def test_a_run_that_lost_every_checkpoint_keeps_its_log(train_command, finished, contents, capsys):
    for path in [finished / rundir.SUMMARY, *finished.glob("checkpoint*")]:
        path.unlink()
    before = contents(finished)
    assert main(train_command(finished)) == 2
    assert "no checkpoint to go on from" in capsys.readouterr().err
    assert contents(finished) == before


def test_zeroed_weights_are_found_by_their_checksum(finished):
    with zipfile.ZipFile(finished / rundir.BEST) as archive:
        tensor = archive.read(max(archive.infolist(), key=lambda part: part.file_size * ("/data/" in part.filename)))
    (finished / rundir.BEST).write_bytes((finished / rundir.BEST).read_bytes().replace(tensor, bytes(len(tensor))))
    with pytest.raises(InputError, match=r"damaged.*checksum"):
        load_checkpoint(finished / rundir.BEST)


def test_unset_options_keep_the_runs_values(tiny_data, finished, caplog):
    earlier = rundir.read_config(finished)["setup"]
    assert main(["train", str(tiny_data), "--save-dir", str(finished), "--max-update=22", "--fp32", "--cpu"]) == 0
    assert rundir.read_config(finished)["setup"] == {**earlier, "max_update": 22}
    assert "--encoder-embed-dim 32" in caplog.text


def test_a_runs_configuration_starts_the_same_run_again(short_run, tmp_path):
    assert main(["train", "--config", str(short_run / rundir.CONFIG), "--save-dir", str(tmp_path)]) == 0
    torch.testing.assert_close(weights(tmp_path), weights(short_run), atol=0, rtol=0)


@pytest.mark.parametrize("flag", ["--policy", "--reward", "--user-dir"])
def test_a_runs_configuration_alone_imports_nothing(finished, tmp_path, capsys, flag):
    code, config = tmp_path / "own.py", json.loads((finished / rundir.CONFIG).read_bytes())
    code.write_text(f"open({str(tmp_path / 'ran')!r}, 'w')")
    if flag == "--user-dir":
        config["setup"]["fairseq_flags"] = [flag, str(code)]
    else:
        (config if flag == "--policy" else config["setup"])[flag[2:]] = f"{code}:make"
    (finished / rundir.CONFIG).write_text(json.dumps(config))
    assert main(["train", "--config", str(finished / rundir.CONFIG), "--save-dir", str(tmp_path / "new")]) == 2
    assert f"add {flag}" in capsys.readouterr().err
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize(
    "make",
    [
        lambda: Setup.of(backend="fairsek"),
        lambda: Setup(task="language_modeling"),
        lambda: Setup.of(log_format="jsno"),
        lambda: Setup.of(max_minutes=0),
        lambda: TrainOptions("data", seed=-1),
    ],
)
def test_python_callers_get_the_command_lines_checks(make):
    with pytest.raises(InputError, match="must be"):
        make()
