"""Native models in stock transformers and stock CTranslate2, used as each export's own README says."""

import json
import sys

import numpy as np
import pytest
import torch

from data_prep.corpus import Corpus
from data_prep.vocabulary.codec import Codec
from data_prep.vocabulary.dictionary import UNK, Dictionary
from nmt_curriculum.batches import Batch, Sentences
from nmt_curriculum.cli.main import main
from nmt_curriculum.learners.files.checkpoint import save_checkpoint
from nmt_curriculum.learners.registry import make_learner, resolve
from nmt_curriculum.options import Setup
from nmt_curriculum.options.search import SearchOptions

pytest.importorskip("transformers", "5.27", reason="needs the transformers extra")
pytest.importorskip("ctranslate2", reason="needs the ctranslate2 extra")
pytestmark = pytest.mark.filterwarnings("ignore:Recommended")

UNTIED = {"share_all_embeddings": False, "share_decoder_input_output_embed": False}
POST_NORM = {"encoder_normalize_before": False, "decoder_normalize_before": False}
LAYOUTS = {
    "default": {},
    "post-norm": {**POST_NORM, "activation_fn": "gelu"},
    "two dictionaries": {**UNTIED, "decoder_attention_heads": 4, "decoder_ffn_embed_dim": 48},
    "post-norm, two dictionaries": {**POST_NORM, **UNTIED},
}
ODD_TEXT = ["Cafe\u0301 fu\u0308r 5 €, Sil\u00adbe\u00a0und 🙂", "Ein </s> ist <pad> nur <unk> Text ."]
LENGTH = 12


@pytest.fixture
def saved(tiny_data, tiny_setup, tmp_path):
    """Saves a model whose every weight is random, gains and biases too, and gives its learner."""

    def save(**flags):
        corpus = Corpus.open(tiny_data)
        codec = corpus.codec
        if flags.get("share_all_embeddings") is False:
            codec = Codec(codec.source, Dictionary.from_symbols(codec.target.symbols[:3:-1][8:]), codec.model)
        learner = make_learner(resolve(Setup.of(**{**tiny_setup, **flags}), corpus), codec)
        learner.reset(1)
        generator = torch.Generator().manual_seed(0)
        weights = {name: w + 0.3 * torch.randn(w.shape, generator=generator) for name, w in learner.weights().items()}
        for table in (weight for name, weight in weights.items() if name.startswith("tables.")):
            table[UNK] = 0  # no trained model writes it, and each library prints it in its own way
        learner.load_weights(weights)
        state = {"setup": learner.setup.flat(), "codec": codec.state_dict(), "languages": ["de", "en"]}
        save_checkpoint(tmp_path / "model.pt", {**state, "weights": weights})
        return learner

    return save


def export(folder, target, *flags):
    return main(["export", str(folder / "model.pt"), "--to", target, "--out", str(folder / target), *flags])


@pytest.mark.parametrize("layout", LAYOUTS)
def test_stock_libraries_give_our_scores_and_our_greedy_output(saved, layout, tiny_data, tmp_path, readme):
    learner, corpus = saved(**LAYOUTS[layout]), Corpus.open(tiny_data)
    sources, codec = corpus.raw("test", "source")[:6] + ODD_TEXT, learner.codec
    ids = Sentences.of(codec.encode(sources, "source"))
    found = learner.translate(ids, SearchOptions(beam=1, max_len_b=LENGTH))
    ours = [codec.decode(best.tokens, "target") for best, *_ in found]
    assert len(set(ours)) > 1
    targets = Sentences.of([best.tokens for best, *_ in found])
    likelihoods = learner.log_likelihoods(Batch(ids, targets))
    assert export(tmp_path, "transformers") == export(tmp_path, "ctranslate2") == 0

    stock = readme(tmp_path / "transformers")
    assert stock["tokenizer"](sources)["input_ids"] == [row.tolist() for row in ids.split()]
    output = stock["translate"](sources, num_beams=1, max_length=LENGTH + 1)
    assert [" ".join(line.split()) for line in output] == ours
    for source, target, expected in zip(ids.split(), targets.split(), likelihoods, strict=True):
        inputs = {"input_ids": torch.tensor(source)[None], "decoder_input_ids": torch.tensor(np.roll(target, 1))[None]}
        logs = stock["model"](**inputs, use_cache=False).logits[0, :, : len(codec.target)].log_softmax(-1)
        assert logs[np.arange(len(target)), target].sum().item() == pytest.approx(expected, abs=2e-3)

    stock = readme(tmp_path / "ctranslate2")
    output = stock["translate"](sources, beam_size=1, max_decoding_length=LENGTH)
    assert [" ".join(line.split()) for line in output] == ours
    pieces = [[codec.target.symbols[index] for index in target[:-1]] for target in targets.split()]
    scored = stock["translator"].score_batch(stock["subwords"].encode(sources, out_type=str), pieces)
    assert [sum(one.log_probs) for one in scored] == pytest.approx(likelihoods, abs=2e-3)


def test_an_export_replaces_only_an_earlier_export(saved, tmp_path, capsys, readme):
    saved()
    out = tmp_path / "ctranslate2"
    assert export(tmp_path, "ctranslate2") == 0
    full = (out / "model.bin").stat().st_size
    assert export(tmp_path, "ctranslate2", "--quantization", "int8") == 0
    assert (out / "model.bin").stat().st_size < full
    assert readme(out)["translator"].compute_type.startswith("int8")
    (out / "README.md").write_text("my notes")
    assert export(tmp_path, "ctranslate2") == 2
    assert (out / "README.md").read_text() == "my notes"

    (tmp_path / "transformers").mkdir()
    (tmp_path / "transformers" / "tokenizer.json").write_text(json.dumps({"mine": True}))
    assert export(tmp_path, "transformers") == 2
    assert "holds other files" in capsys.readouterr().err
    assert sorted(path.name for path in tmp_path.iterdir()) == ["ctranslate2", "model.pt", "transformers"]


def test_what_cannot_be_exported_is_refused_with_the_remedy(saved, tmp_path, capsys, monkeypatch):
    saved(decoder_normalize_before=False)
    assert export(tmp_path, "transformers") == 2
    assert "post-norm side, which transformers cannot run. Export it with --to ctranslate2" in capsys.readouterr().err
    assert not (tmp_path / "transformers").exists()
    assert export(tmp_path, "transformers", "--quantization", "int8") == 2
    assert "--quantization goes with --to ctranslate2" in capsys.readouterr().err

    content = bytearray((tmp_path / "model.pt").read_bytes())
    content[len(content) * 3 // 4 : len(content) * 3 // 4 + 500] = bytes(500)
    (tmp_path / "model.pt").write_bytes(content)
    assert export(tmp_path, "ctranslate2") == 2
    assert "is damaged" in capsys.readouterr().err

    monkeypatch.setitem(sys.modules, "ctranslate2", None)
    assert export(tmp_path, "ctranslate2") == 2
    assert "pip install '.[ctranslate2]'" in capsys.readouterr().err
