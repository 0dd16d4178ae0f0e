"""Choosing the best model, several validation sets, and fairseq's flags for them."""

import json
import shlex
import sys
from pathlib import Path
from types import SimpleNamespace
from unittest.mock import MagicMock

import pytest

from data_prep.corpus import Corpus
from data_prep.formats.lines import read_lines
from nmt_curriculum.cli.main import main
from nmt_curriculum.learners.files.checkpoint import load_checkpoint
from nmt_curriculum.options import Setup
from nmt_curriculum.options.decoding import DECODING_ONLY
from nmt_curriculum.options.fairseq_flags import COMMON, TRAIN_ONLY
from nmt_curriculum.runs import rundir
from nmt_curriculum.runs.history import validation_records
from nmt_curriculum.training import progress, validation

IWSLT14 = """--arch transformer_iwslt_de_en --share-decoder-input-output-embed --optimizer adam
--adam-betas '(0.9, 0.98)' --clip-norm 0.0 --lr 5e-4 --lr-scheduler inverse_sqrt --warmup-updates 4000 --dropout 0.3
--weight-decay 0.0001 --criterion label_smoothed_cross_entropy --label-smoothing 0.1 --max-tokens 4096 --eval-bleu
--eval-bleu-args '{"beam": 5, "max_len_a": 1.2, "max_len_b": 10}' --eval-bleu-detok moses --eval-bleu-remove-bpe
--eval-bleu-print-samples --best-checkpoint-metric bleu --maximize-best-checkpoint-metric"""
BY_BLEU = ["--best-checkpoint-metric", "bleu", "--maximize-best-checkpoint-metric"]


def test_fairseqs_iwslt14_recipe_runs(tiny_data, tiny_flags, tmp_path, caplog, capsys):
    small = [word for word in tiny_flags if word not in ("--arch", "transformer_micro", "--fp32")]
    more = ["--max-update=2", "--fp16", "--num-workers", "4", "--ddp-backend=legacy_ddp", "--log-format=json"]
    assert main(["train", str(tiny_data), *shlex.split(IWSLT14), *small, *more, f"--save-dir={tmp_path}"]) == 0
    assert "no effect here: --num-workers 4 --ddp-backend=legacy_ddp" in caplog.text
    assert "example hypothesis" in caplog.text
    line = json.loads(capsys.readouterr().out.splitlines()[-1])
    assert line["valid_bleu"] == line["valid_best_bleu"] == round(rundir.read_log(tmp_path)[-1]["valid_bleu"], 3)


def test_bleu_chooses_the_best_checkpoints_and_ends_patience(train_command, tmp_path, monkeypatch, caplog):
    scripted = iter([3.0, 9.0, 7.0, 8.0, 1.0, 5.0, 5.0])
    monkeypatch.setattr(validation, "translate_split", lambda *_: [""])
    monkeypatch.setattr(validation, "score", lambda *_: {"bleu": next(scripted), "chrf": 0.0})
    flags = ["--policy=uniform", "--validate-interval-updates=2", "--patience=3", "--keep-best-checkpoints=2"]
    assert main(train_command(tmp_path, *BY_BLEU, *flags)) == 0
    summary, log = rundir.read_summary(tmp_path), rundir.read_log(tmp_path)
    assert [one["valid_bleu"] for one in validation_records(log)] == [3, 9, 7, 8, 1]
    assert load_checkpoint(tmp_path / rundir.BEST)["environment"]["tally"]["updates"] == summary["best_update"] == 4
    kept = sorted(path.name for path in tmp_path.glob("checkpoint.best*"))
    assert kept == ["checkpoint.best_bleu_8.000_8.pt", "checkpoint.best_bleu_9.000_4.pt"]
    assert summary["ended_by"] == log[-1]["ended_by"] == "patience"
    assert "--patience ran out" in caplog.text


def test_the_final_bleu_is_in_the_log(short_run):
    summary = rundir.read_summary(short_run)
    measured = {one["valid_update"]: one.get("valid_bleu") for one in validation_records(rundir.read_log(short_run))}
    assert measured == {10: None, 20: None, summary["best_update"]: summary["valid_bleu"]}


def test_moses_detokenises_both_sides(tiny_data, monkeypatch):
    monkeypatch.setattr(validation, "translate_split", lambda *_: ["it &apos;s a well @-@ known dog , too ."])
    monkeypatch.setattr(validation, "split_text", lambda *_: ["it 's a well-known dog , too ."])
    env = SimpleNamespace(corpus=Corpus.open(tiny_data), learner=None, setup=Setup.of(eval_bleu_detok="moses"))
    lines, scores = validation.translate_and_score(env, "valid")
    assert (lines, scores["bleu"]) == (["it's a well-known dog, too."], pytest.approx(100))


@pytest.mark.parametrize(
    ("flags", "weights"),
    [([], [0.5, 0.5]), (["--valid-weights", 3, 1], [0.75, 0.25]), (["--valid-subset", "valid1,valid"], [0, 1])],
)
def test_each_validation_set_is_reported_and_weighted(two_sets, tiny_flags, tmp_path, capsys, flags, weights):
    words = [two_sets, "--save-dir", tmp_path, *tiny_flags, "--max-update=2", "--log-format=json", *flags]
    assert main(["train", *map(str, words)]) == 0
    for record in (rundir.read_summary(tmp_path), rundir.read_log(tmp_path)[-1]):
        sets = [record["valid_sets"][name] for name in ("valid", "valid1")]
        assert [own["weight"] for own in sets] == weights
        assert sets[0]["nll"] != sets[1]["nll"]
        for key in ("nll", "chrf"):
            assert record[f"valid_{key}"] == pytest.approx(sum(own["weight"] * own[key] for own in sets))
    assert len(list(read_lines(tmp_path / "valid1.hyp"))) == 12
    assert '"valid1_nll_loss"' in capsys.readouterr().out


@pytest.fixture(scope="module")
def two_sets(tiny_text, tmp_path_factory):
    data = tmp_path_factory.mktemp("two-sets") / "data"
    words = ["--trainpref", tiny_text / "trusted", "--validpref", tiny_text / "valid", tiny_text / "test"]
    assert main(["prepare", "-s", "de", "-t", "en", *map(str, words), "--vocab-size=400", f"--destdir={data}"]) == 0
    return data


def test_curves_go_to_weights_and_biases(train_command, tmp_path, monkeypatch):
    wandb = MagicMock()
    monkeypatch.setitem(sys.modules, "wandb", wandb)
    monkeypatch.setattr(progress, "find_spec", lambda _: True)
    assert main(train_command(tmp_path, "--wandb-project", "mine", "--max-update", 2)) == 0
    assert wandb.init.call_args.kwargs["project"] == "mine"
    logged = {name: call.kwargs["step"] for call in wandb.init().log.call_args_list for name in call.args[0]}
    assert logged["valid/nll_loss"] == 2
    wandb.init().finish.assert_called_once()


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--best-checkpoint-metric", "bleu"], "Add --maximize-best-checkpoint-metric"),
        (["--maximize-best-checkpoint-metric"], "would keep the worst model"),
        (["--eval-bleu-args", '{"baem": 5}'], "does not support: baem"),
        (["--eval-bleu-args", "beam=5"], "must be a JSON object"),
        (["--valid-subset", "valid,valid7"], "must name some of valid"),
        (["--valid-weights", "1", "2"], "one for each of: valid"),
        (["--upsample-primary", "16"], "--upsample-primary 16 is not supported"),
        (["--ddp-backend=fully_sharded"], "--ddp-backend=fully_sharded is not supported"),
    ],
)
def test_mistakes_are_refused_by_name(train_command, tmp_path, capsys, flags, message):
    assert main(train_command(tmp_path / "run", *flags)) == 2
    assert message in capsys.readouterr().err
    assert not (tmp_path / "run").exists()


def test_the_docs_hold_the_table_of_flags():
    page = (Path(__file__).parents[3] / "docs" / "fairseq.md").read_text(encoding="utf-8")
    for table in (COMMON, TRAIN_ONLY, DECODING_ONLY):
        assert table.markdown() in page, "run python scripts/checks/fairseq_flags_table.py"
