"""Models and data, to and from fairseq's own commands."""

import json
import shutil
from itertools import pairwise

import numpy as np
import pytest
import sacrebleu
import sentencepiece

from data_prep.corpus import Corpus
from data_prep.errors import InputError
from data_prep.made.corpus import write_made_corpus
from nmt_curriculum.learners.files.checkpoint import load_checkpoint
from nmt_curriculum.learners.registry import load_learner, make_learner, resolve
from nmt_curriculum.options import HardwareOptions, SearchOptions, Setup

pytestmark = pytest.mark.usefixtures("fairseq")

STOCK_TRAINING = "--optimizer adam --lr 5e-3 --max-tokens 512 --num-workers 0 --no-epoch-checkpoints --log-format none"
STOCK_MODEL = "--arch transformer_tiny --encoder-layers 1 --decoder-layers 1 --share-decoder-input-output-embed"


@pytest.fixture(scope="module")
def native_run(ours, tiny_data, tiny_flags, tmp_path_factory):
    run = tmp_path_factory.mktemp("native")
    assert ours("train", tiny_data, "--save-dir", run, "--policy", "uniform", *tiny_flags, "--max-update", 900) == 0
    assert ours("export", run, "--to", "fairseq", "--out", run / "fairseq.pt") == 0
    return run


@pytest.fixture(scope="module")
def general_model(stock, tiny_data, tmp_path_factory):
    """Stock fairseq-train on our DATA. --eval-bleu puts NumPy objects into the checkpoint."""
    run = tmp_path_factory.mktemp("general")
    words = [*STOCK_MODEL.split(), *STOCK_TRAINING.split(), "--max-update", 40]
    stock("train", tiny_data, "--save-dir", run, *words, "--eval-bleu", "--eval-bleu-args", '{"beam":1,"max_len_b":9}')
    return run / "checkpoint_last.pt"


def test_an_export_scores_and_translates_the_same_in_fairseq(
    ours, stock, native_run, tiny_data, valid, stock_log_likelihoods, outputs, tmp_path
):
    best, exported = native_run / "checkpoint_best.pt", native_run / "fairseq.pt"
    expected = load_learner(load_checkpoint(best), HardwareOptions(cpu=True, fp32=True)).log_likelihoods(valid)
    np.testing.assert_allclose(stock_log_likelihoods(exported, tiny_data), expected, atol=1e-4, rtol=0)
    assert ours("generate", tiny_data, "--path", best, "--beam", 1, "--results-path", tmp_path / "ours", "--cpu") == 0
    stock("generate", tiny_data, "--path", exported, "--beam", 1, "--results-path", tmp_path, "--num-workers", 0)
    assert outputs(tmp_path) == outputs(tmp_path / "ours")
    assert len(set(outputs(tmp_path))) > 1


@pytest.fixture(scope="module")
def second_run(ours, tiny_data, tiny_flags, tmp_path_factory):
    run = tmp_path_factory.mktemp("second")
    assert ours("train", tiny_data, "--save-dir", run, "--policy", "filter:0.4", *tiny_flags, "--max-update", 150) == 0
    assert ours("export", run, "--to", "fairseq", "--out", run / "fairseq.pt") == 0
    return run


@pytest.mark.parametrize(
    "flags",
    [
        "--nbest 3 --lenpen 0.7 --min-len 12 --temperature 1.5",
        "--score-reference",
        "--no-repeat-ngram-size 2 --min-len 25",
        "--prefix-size 3 --unnormalized",
    ],
)
def test_an_ensemble_searches_as_in_fairseq(
    ours, stock, native_run, second_run, tiny_data, flags, tmp_path, monkeypatch
):
    from fairseq.ngram_repeat_block import NGramRepeatBlock

    # Without its CUDA extension, fairseq compares the padding after a hypothesis, and blocks nothing.
    block = NGramRepeatBlock.forward
    monkeypatch.setattr(NGramRepeatBlock, "forward", lambda *a: block(a[0], a[1][:, : a[-1] + 1], *a[2:]))
    found = []
    for generate, name in ((ours, "checkpoint_best.pt"), (stock, "fairseq.pt")):
        words = ["--path", f"{native_run / name}:{second_run / name}", "--results-path", tmp_path / name]
        generate("generate", tiny_data, *words, *flags.split(), "--max-len-b", 40, "--num-workers", 0)
        lines = (tmp_path / name / "generate-test.txt").read_text(encoding="utf-8").split("\n")
        rows = sorted((line[2:].split("\t") for line in lines if line.startswith("H-")), key=lambda row: int(row[0]))
        found.append(([row[2] for row in rows], [float(row[1]) for row in rows]))
    assert len(found[0][0]) >= 12
    assert found[0][0] == found[1][0]
    assert found[0][1] == pytest.approx(found[1][1], abs=1e-3)


def test_the_fairseq_learner_searches_as_the_native_one(native_run, corpus, valid):
    learners = []
    for backend in ("native", "fairseq"):
        setup = Setup.of(backend=backend, finetune_from_model=native_run / "fairseq.pt", fp32=True, cpu=True)
        learners.append(make_learner(resolve(setup, corpus), corpus.codec))
        learners[-1].reset(1)
    search = SearchOptions(beam=2, no_repeat_ngram_size=2, min_len=25, max_len_b=30, prefix_size=1)
    found = [one.translate(valid.source, search, valid.target, [one]) for one in learners]
    assert [best.tokens.tolist() for (best,) in found[0]] == [best.tokens.tolist() for (best,) in found[1]]


def test_fairseq_fine_tunes_an_export(stock, native_run, tiny_data, tiny_flags, stock_log_likelihoods, tmp_path):
    model = [word for flag, size in pairwise(tiny_flags) if "coder-" in flag for word in (flag, size)]
    model += [
        "--arch",
        "transformer",
        "--encoder-normalize-before",
        "--decoder-normalize-before",
        "--share-all-embeddings",
    ]
    words = [*STOCK_TRAINING.split(), "--lr", 1e-7, "--max-update", 1, "--save-dir", tmp_path]
    stock("train", tiny_data, *model, *words, "--finetune-from-model", native_run / "fairseq.pt")
    scores = [
        stock_log_likelihoods(path, tiny_data) for path in (native_run / "fairseq.pt", tmp_path / "checkpoint_last.pt")
    ]
    np.testing.assert_allclose(*scores, atol=0.05)


@pytest.mark.parametrize("backend", ["native", "fairseq"])
def test_both_learners_start_from_a_fairseq_model(general_model, corpus, valid, stock_log_likelihoods, backend):
    setup = Setup.of(backend=backend, finetune_from_model=general_model, fp32=True, cpu=True)
    learner = make_learner(resolve(setup, corpus), corpus.codec)
    learner.reset(1)
    expected = stock_log_likelihoods(general_model, corpus.path)
    np.testing.assert_allclose(learner.log_likelihoods(valid), expected, atol=1e-4, rtol=0)


def test_a_general_model_is_fine_tuned_under_a_curriculum_on_a_new_corpus(
    ours, general_model, tiny_data, stock_log_likelihoods, tmp_path
):
    write_made_corpus(tmp_path / "text", pairs=600, seed=5, trusted=150, valid=24, test=6)
    data, splits = (
        tmp_path / "data",
        [f"--{name}pref={tmp_path / 'text' / name}" for name in ("train", "trusted", "valid")],
    )
    reuse = ["--spm-model", tiny_data / "sentencepiece.model"]
    reuse += ["--srcdict", tiny_data / "dict.de.txt", "--tgtdict", tiny_data / "dict.en.txt"]
    assert ours("prepare", "-s", "de", "-t", "en", *splits, *reuse, "--destdir", data) == 0
    words = ["--finetune-from-model", general_model, "--max-update", 20, "--max-tokens", 256, "--fp32", "--cpu"]
    assert ours("train", data, "--save-dir", tmp_path / "run", *words) == 0
    before = -stock_log_likelihoods(general_model, data).sum() / Corpus.open(data).split("valid").target.sizes.sum()
    assert json.loads((tmp_path / "run" / "summary.json").read_text())["valid_nll"] < before < np.log(300) - 1


def test_a_data_bin_of_fairseq_preprocess_gives_a_true_bleu(
    ours, stock, native_run, tiny_text, tiny_data, tiny_flags, tmp_path
):
    model, data = sentencepiece.SentencePieceProcessor(str(tiny_data / "sentencepiece.model")), tmp_path / "bin"
    raw = {path.name: path.read_text(encoding="utf-8").split("\n")[:-1] for path in tiny_text.glob("*.[de][en]")}
    for name, lines in raw.items():
        pieces = model.encode(lines, out_type=str)
        (tmp_path / name).write_text("".join(" ".join(line) + "\n" for line in pieces), encoding="utf-8")
    splits = [f"--{name}pref={tmp_path / name}" for name in ("train", "valid", "test")]
    dictionaries = ["--srcdict", tiny_data / "dict.de.txt", "--tgtdict", tiny_data / "dict.en.txt"]
    stock("preprocess", "-s", "de", "-t", "en", *splits, *dictionaries, "--destdir", data)
    binarised = {path: path.read_bytes() for path in data.glob("*.bin")}

    scores = shutil.copy(tiny_data / "scores.txt", tmp_path)
    references = ["--validpref", tiny_text / "valid", "--testpref", tiny_text / "test"]
    assert (
        ours("bin", data, "--scores", scores, "--higher-is", "noisier", "--remove-bpe", "sentencepiece", *references)
        == 0
    )
    start = ["--finetune-from-model", native_run / "checkpoint_best.pt", "--backend", "fairseq", "--max-update", 4]
    assert ours("train", data, "--save-dir", tmp_path / "run", "--policy", "filter:0.4", *tiny_flags, *start) == 0

    assert binarised == {path: path.read_bytes() for path in data.glob("*.bin")}
    hypotheses = (tmp_path / "run" / "test.hyp").read_text(encoding="utf-8").split("\n")[:-1]
    assert "▁" not in "".join(hypotheses)
    bleu = json.loads((tmp_path / "run" / "summary.json").read_text())["test_bleu"]
    assert 0 < bleu == pytest.approx(sacrebleu.corpus_bleu(hypotheses, [raw["test.en"]]).score)


def test_a_variant_that_only_fairseq_builds_is_named_or_rebuilt(stock, corpus, valid, stock_log_likelihoods, tmp_path):
    words = [*STOCK_MODEL.split(), *STOCK_TRAINING.split(), "--no-scale-embedding", "--max-update", 1]
    stock("train", corpus.path, "--save-dir", tmp_path, *words, "--disable-validation")
    setup = Setup.of(finetune_from_model=tmp_path / "checkpoint_last.pt", cpu=True)
    with pytest.raises(InputError, match=r"--no-scale-embedding\. Add --backend fairseq"):
        resolve(setup, corpus)
    learner = make_learner(resolve(setup.changed(backend="fairseq"), corpus), corpus.codec)
    learner.reset(1)
    expected = stock_log_likelihoods(setup.finetune_from_model, corpus.path)
    np.testing.assert_allclose(learner.log_likelihoods(valid), expected, atol=1e-4, rtol=0)
