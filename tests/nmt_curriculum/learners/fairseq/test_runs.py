"""Whole commands with --backend fairseq."""

import json
import subprocess
import sys

import gymnasium
import numpy as np
import pytest
import torch

from data_prep.corpus import Corpus
from data_prep.errors import InputError
from nmt_curriculum.learners.files.checkpoint import average_checkpoints, load_checkpoint, save_checkpoint
from nmt_curriculum.learners.registry import load_learner
from nmt_curriculum.options import HardwareOptions

pytestmark = pytest.mark.usefixtures("fairseq")

SHORT = ["--backend", "fairseq", "--max-tokens", 256, "--max-update", 8, "--max-target-positions", 96, "--cpu"]
PLUGIN = """
from fairseq.criterions import register_criterion
from fairseq.criterions.cross_entropy import CrossEntropyCriterion, CrossEntropyCriterionConfig
from fairseq.models import register_model_architecture
from fairseq.models.lstm import base_architecture


@register_criterion("own_criterion", dataclass=CrossEntropyCriterionConfig)
class OwnCriterion(CrossEntropyCriterion):
    pass


@register_model_architecture("lstm", "own_lstm")
def own_lstm(args):
    args.encoder_embed_dim = args.decoder_embed_dim = args.decoder_out_embed_dim = 16
    base_architecture(args)
"""
SMALL_FCONV = """
from fairseq.models import register_model_architecture
from fairseq.models.fconv import base_architecture


@register_model_architecture("fconv", "small_fconv")
def small_fconv(args):
    args.encoder_embed_dim = args.decoder_embed_dim = args.decoder_out_embed_dim = 8
    args.encoder_layers = args.decoder_layers = "[(8, 3)]"
    base_architecture(args)
"""


@pytest.fixture(scope="module")
def lstm_run(ours, tiny_data, tmp_path_factory):
    run = tmp_path_factory.mktemp("lstm")
    model = (
        "--arch lstm --encoder-embed-dim 16 --decoder-embed-dim 16 --decoder-out-embed-dim 24 --encoder-bidirectional"
    )
    pasted = ["--lr", 0.02, "--eval-bleu", "--eval-bleu-args", '{"beam": 5}', "--optimizer", "adamax"]
    pasted += ["--adamax-betas", "(0.9, 0.98)", "--lr-scheduler", "polynomial_decay", "--total-num-update", 8]
    assert ours("train", tiny_data, "--save-dir", run, "--policy", "wang", *SHORT, *model.split(), *pasted) == 0
    return run


def test_an_lstm_trains_scores_generates_and_translates(ours, lstm_run, tiny_data, tiny_text, capsys):
    summary, best = json.loads((lstm_run / "summary.json").read_text()), lstm_run / "checkpoint_best.pt"
    assert summary["valid_nll"] < np.log(300) - 0.2
    assert ours("generate", tiny_data, "--path", best, "--quiet") == 0
    assert f"BLEU = {summary['test_bleu']:.2f}" in capsys.readouterr().out
    assert ours("translate", "--path", best, "--input", tiny_text / "test.de") == 0
    assert capsys.readouterr().out == (lstm_run / "test.hyp").read_text(encoding="utf-8")


def test_the_convolutional_recipe_chooses_fairseq_and_anneals_by_epoch(ours, tiny_data, tmp_path):
    recipe = "--arch fconv_iwslt_de_en --dropout 0.2 --criterion label_smoothed_cross_entropy --label-smoothing 0.1 "
    recipe += "--optimizer nag --clip-norm 0.1 --lr 0.5 --lr-scheduler fixed --force-anneal 2 --max-tokens 4000"
    small = "--max-update 20 --decision-interval 1 --policy uniform --max-target-positions 96 --cpu"
    plugin = tmp_path / "small_fconv"
    plugin.mkdir()
    (plugin / "__init__.py").write_text(SMALL_FCONV)
    words = [*recipe.split(), *small.split(), "--user-dir", plugin, "--arch", "small_fconv"]
    assert ours("train", tiny_data, "--save-dir", tmp_path / "run", *words) == 0
    log = [json.loads(line) for line in (tmp_path / "run" / "log.jsonl").open()]
    epochs = np.cumsum([sum(record["sentences"]) for record in log]) // len(Corpus.open(tiny_data).order)
    assert epochs[0] == 0 < epochs[-1]
    assert [record["lr"] for record in log] == pytest.approx(0.5 * 0.1**epochs)


def test_an_averaged_lstm_exports(ours, lstm_run, tiny_data, valid, stock_log_likelihoods, tmp_path):
    average_checkpoints([lstm_run / "checkpoint_best.pt", lstm_run / "checkpoint_last.pt"], tmp_path / "mean.pt")
    assert ours("export", tmp_path / "mean.pt", "--to", "fairseq", "--out", tmp_path / "model.pt") == 0
    expected = load_learner(load_checkpoint(tmp_path / "mean.pt"), HardwareOptions(cpu=True)).log_likelihoods(valid)
    np.testing.assert_allclose(stock_log_likelihoods(tmp_path / "model.pt", tiny_data), expected, atol=1e-4, rtol=0)


def test_a_run_under_the_agent_resumes_exactly(ours, tiny_data, tiny_flags, tmp_path):
    words = ["train", tiny_data, "--save-dir", tmp_path, *tiny_flags, *SHORT, "--decision-interval", 3]
    words += ["--save-interval-updates", 4, "--layernorm-embedding"]
    assert ours(*words) == 0
    unbroken = load_checkpoint(tmp_path / "checkpoint_last.pt")["weights"]
    assert "encoder.layernorm_embedding.weight" in unbroken
    (tmp_path / "summary.json").unlink()
    (tmp_path / "checkpoint_1_4.pt").replace(tmp_path / "checkpoint_last.pt")
    assert ours(*words) == 0
    torch.testing.assert_close(load_checkpoint(tmp_path / "checkpoint_last.pt")["weights"], unbroken, atol=0, rtol=0)


def test_two_ranks_train_as_one_that_accumulates(ours, tiny_data, tiny_flags, tmp_path):
    words = ["train", tiny_data, *tiny_flags, *SHORT, "--policy", "follow-probes", "--dropout", 0]
    assert ours(*words, "--save-dir", tmp_path / "one", "--update-freq", 2) == 0
    launcher = [sys.executable, "-m", "torch.distributed.run", "--nproc-per-node=2", "--rdzv-backend=c10d"]
    launcher += ["--rdzv-endpoint=127.0.0.1:0", "--local-addr=127.0.0.1", "-m", "nmt_curriculum"]
    subprocess.run([*launcher, *map(str, words), "--save-dir", tmp_path / "two"], check=True, timeout=600)
    one, two = (json.loads((tmp_path / name / "summary.json").read_text()) for name in ("one", "two"))
    assert two["target_tokens"] == one["target_tokens"]
    assert two["valid_nll"] == pytest.approx(one["valid_nll"], abs=1e-4)
    losses = [[json.loads(line)["loss"] for line in (tmp_path / name / "log.jsonl").open()] for name in ("one", "two")]
    assert losses[1] == pytest.approx(losses[0], abs=1e-4)


def test_the_environment_takes_the_backend_and_repeats_an_episode(tiny_data, tiny_setup):
    env = gymnasium.make("nmt_curriculum:NMTCurriculum-v0", data=tiny_data, backend="fairseq", **tiny_setup)
    rewards = []
    for seed in (3, 3, 4):
        env.reset(seed=seed)
        rewards.append(env.step(0)[1])
    assert 0 < rewards[0] == rewards[1] != rewards[2]


def test_user_dir_trains_and_must_be_named_again_to_translate(ours, tiny_data, tmp_path, capsys):
    plugin = tmp_path / "own_plugin"
    plugin.mkdir()
    (plugin / "__init__.py").write_text(PLUGIN)
    model = ["--user-dir", plugin, "--arch", "own_lstm", "--criterion", "own_criterion"]
    assert ours("train", tiny_data, "--save-dir", tmp_path / "run", "--policy", "exp3", *SHORT, *model) == 0
    generate = ["generate", tiny_data, "--path", tmp_path / "run" / "checkpoint_best.pt", "--max-len-b", 5]
    assert ours(*generate) == 2
    assert "add --user-dir" in capsys.readouterr().err
    assert ours(*generate, "--user-dir", plugin) == 0


@pytest.mark.parametrize(
    "changes",
    [
        {"fairseq_flags": ["--user-dir", "marker_plugin"]},
        {"fairseq_flags": ["--user-dir=marker_plugin"]},
        {"fairseq_flags": ["--decoder-attention", "open('marker','w')"]},
        {"arch": "fconv", "encoder_layers": "open('marker','w')", "fairseq_flags": []},
    ],
)
def test_a_checkpoint_alone_runs_no_code(lstm_run, tmp_path, monkeypatch, changes):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "marker_plugin.py").write_text("open('marker', 'w')")
    state = load_checkpoint(lstm_run / "checkpoint_best.pt")
    save_checkpoint(tmp_path / "changed.pt", {**state, "setup": {**state["setup"], **changes}})
    with pytest.raises(InputError, match=r"run (as )?code|must be a whole number"):
        load_learner(load_checkpoint(tmp_path / "changed.pt"), HardwareOptions(cpu=True))
    assert not (tmp_path / "marker").exists()
