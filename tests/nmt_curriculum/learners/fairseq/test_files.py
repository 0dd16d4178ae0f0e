"""What works without fairseq installed: writing its checkpoints, and reading them safely."""

import argparse
import shutil
import sys
from pathlib import Path

import pytest
import torch

from data_prep.errors import InputError
from nmt_curriculum.learners.fairseq.install import INSTALL
from nmt_curriculum.learners.files.checkpoint import load_checkpoint, read_starting_point
from nmt_curriculum.learners.files.fairseq_model import FINGERPRINTS
from nmt_curriculum.learners.registry import resolve
from nmt_curriculum.options import Setup


@pytest.fixture(scope="module")
def run(ours, tiny_data, tiny_flags, tmp_path_factory):
    run = tmp_path_factory.mktemp("run")
    flags = [*tiny_flags, "--max-update", 1, "--no-share-all-embeddings", "--policy", "uniform"]
    assert ours("train", tiny_data, "--save-dir", run, *flags) == 0
    assert ours("export", run, "--to", "fairseq", "--out", run / "fairseq.pt") == 0
    return run


@pytest.fixture
def foreign(run):
    """The export, without the fingerprints that fairseq's own files lack."""
    with torch.serialization.safe_globals([argparse.Namespace]):
        state = torch.load(run / "fairseq.pt", weights_only=True)
    del state[FINGERPRINTS]
    return state


def assert_reads_back(path, run, corpus):
    flags, weights = read_starting_point(path, corpus.codec)
    torch.testing.assert_close(weights, load_checkpoint(run / "checkpoint_best.pt")["weights"], atol=0, rtol=0)
    assert flags["decoder_attention_heads"] == 2


def test_the_error_without_fairseq_gives_the_command(ours, tiny_data, tmp_path, monkeypatch, capsys):
    monkeypatch.setitem(sys.modules, "fairseq.trainer", None)
    assert ours("train", tiny_data, "--save-dir", tmp_path / "run", "--backend", "fairseq") == 2
    assert INSTALL in capsys.readouterr().err
    assert INSTALL in (Path(__file__).parents[4] / "environment.yml").read_text()
    assert not (tmp_path / "run").exists()


def test_an_export_reads_back_and_replaces_only_itself(ours, run, corpus):
    assert ours("export", run, "--to", "fairseq", "--out", run / "fairseq.pt") == 0
    assert_reads_back(run / "fairseq.pt", run, corpus)
    assert ours("export", run, "--to", "fairseq", "--out", run / "checkpoint_last.pt") == 2


def test_the_layout_of_early_releases_is_read(foreign, run, corpus, tmp_path):
    weights = foreign["model"]
    for name in [name for name in weights if ".q_proj." in name]:
        parts = [weights.pop(name.replace("q_proj", f"{part}_proj")) for part in "qkv"]
        weights[name.replace("q_proj.", "in_proj_")] = torch.cat(parts)
    for name in [name for name in weights if name.startswith("encoder.layers")]:
        early = name.replace("self_attn_layer_norm", "layer_norms.0").replace("final_layer_norm", "layer_norms.1")
        weights[early] = weights.pop(name)
    weights["decoder.embed_out"] = weights.pop("decoder.output_projection.weight")
    foreign["args"].data = [str(corpus.path)]
    torch.save(foreign, tmp_path / "model.pt")
    assert_reads_back(tmp_path / "model.pt", run, corpus)


def test_dictionaries_are_compared_even_at_equal_size(foreign, run, corpus, tmp_path):
    foreign["args"].data = "gone"
    torch.save(foreign, tmp_path / "model.pt")
    with pytest.raises(InputError, match=r"Copy the model's dict\.LANG\.txt"):
        read_starting_point(tmp_path / "model.pt", corpus.codec)
    for language in corpus.languages:
        shutil.copy(corpus.path / f"dict.{language}.txt", tmp_path)
    assert_reads_back(tmp_path / "model.pt", run, corpus)
    lines = (tmp_path / "dict.en.txt").read_bytes().splitlines(keepends=True)
    (tmp_path / "dict.en.txt").write_bytes(b"".join(reversed(lines)))
    with pytest.raises(InputError, match=r"other dictionaries.*--srcdict"):
        read_starting_point(tmp_path / "model.pt", corpus.codec)


def test_other_heads_are_refused_although_the_weights_would_fit(run, corpus):
    with pytest.raises(InputError, match="--encoder-attention-heads 2, but this model has 4"):
        resolve(Setup.of(finetune_from_model=run / "fairseq.pt", encoder_attention_heads=4), corpus)


def test_pickled_code_is_not_run(foreign, corpus, tmp_path):
    class Touches:
        def __reduce__(self):
            return Path.touch, (tmp_path / "marker",)

    torch.save({**foreign, "extra_state": Touches()}, tmp_path / "model.pt")
    with pytest.raises(InputError, match="could run code"):
        read_starting_point(tmp_path / "model.pt", corpus.codec)
    assert not (tmp_path / "marker").exists()


@pytest.mark.parametrize("kept", [0, 1, 500, -100])
def test_a_cut_file_is_called_damaged(run, corpus, tmp_path, kept):
    (tmp_path / "model.pt").write_bytes((run / "fairseq.pt").read_bytes()[:kept])
    with pytest.raises(InputError, match="damaged"):
        read_starting_point(tmp_path / "model.pt", corpus.codec)
