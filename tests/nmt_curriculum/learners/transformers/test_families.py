"""Each family against the stock library: its tokens, its loss, its gradient and its greedy output after export."""

import shutil

import numpy as np
import pytest
import torch

from data_prep.errors import InputError
from nmt_curriculum.batches import Batch, Sentences
from nmt_curriculum.exchange.ctranslate2 import export_to_ctranslate2
from nmt_curriculum.exchange.transformers import export_to_transformers
from nmt_curriculum.learners.files.checkpoint import save_checkpoint
from nmt_curriculum.learners.registry import backend_of, make_learner, open_corpus, resolve
from nmt_curriculum.options import SearchOptions, Setup

pytestmark = pytest.mark.filterwarnings("ignore:Recommended")

T5 = ("translate German to English: ", {})
# What each model's card tells its users: the text before a source, and the tokenizer's languages.
FAMILIES = {
    "marian": ("", {}),
    "marian-multi": (">>eng<< ", {}),
    "m2m100": ("", {"src_lang": "de", "tgt_lang": "en"}),
    "nllb": ("", {"src_lang": "deu_Latn", "tgt_lang": "eng_Latn"}),
    "mbart": ("", {"src_lang": "de_DE", "tgt_lang": "en_XX"}),
    "mbart50": ("", {"src_lang": "de_DE", "tgt_lang": "en_XX"}),
    "t5": T5,
    "t5-v1.1": T5,
    "mt5": T5,
}
LENGTH = 8


@pytest.fixture
def started(pretrained, tiny_data):
    def start(family, **flags):
        model = pretrained(family) if family in FAMILIES else family
        setup = Setup.of(**{"finetune_from_model": model, "cpu": True, "fp32": True, "max_update": 4, **flags})
        corpus = open_corpus(tiny_data, setup)
        learner = make_learner(resolve(setup, corpus), corpus.codec)
        learner.reset(1)
        return learner, corpus

    return start


def stock_loss(folder, family, sources, targets, smoothing=0.0):
    """The stock model and each pair's loss, without that of a language token, which is given and not predicted."""
    from transformers import AutoModelForSeq2SeqLM, AutoTokenizer

    prefix, languages = FAMILIES[family]
    tokenizer = AutoTokenizer.from_pretrained(folder, **languages)
    model = AutoModelForSeq2SeqLM.from_pretrained(folder)
    inputs = tokenizer([prefix + line for line in sources], text_target=targets, padding=True, return_tensors="pt")
    labels = inputs["labels"].masked_fill_(inputs["labels"] == tokenizer.pad_token_id, -100)
    logits = model(**inputs).logits.transpose(1, 2)
    if languages:
        token = "__en__" if family == "m2m100" else languages["tgt_lang"]
        labels = labels.masked_fill(labels == tokenizer.convert_tokens_to_ids(token), -100)
    return model, torch.nn.functional.cross_entropy(logits, labels, reduction="none", label_smoothing=smoothing).sum(1)


@pytest.mark.parametrize("family", FAMILIES)
def test_a_family_scores_as_the_stock_model_and_exports_what_it_learned(family, started, pretrained, tmp_path, readme):
    lora = {"lora_rank": 2} if family in ("nllb", "t5") else {}
    learner, corpus = started(family, lr=0.02, warmup_updates=0, **lora)
    sources, targets = (corpus.raw("test", side)[:5] for side in ("source", "target"))
    pairs, codec = Batch.gather(corpus.split("test"), np.arange(5)), corpus.codec
    before = learner.log_likelihoods(pairs)
    assert -before == pytest.approx(stock_loss(pretrained(family), family, sources, targets)[1].tolist(), abs=2e-3)

    for _ in range(3):
        learner.update([pairs])
    after = learner.log_likelihoods(pairs)
    assert after.sum() > before.sum() + 5
    found = learner.translate(pairs.source, SearchOptions(beam=1, max_len_b=LENGTH))
    ours = [codec.decode(best.tokens, "target") for best, *_ in found]
    state = {"setup": learner.setup.flat(), "codec": codec.state_dict(), "languages": ["de", "en"]}
    save_checkpoint(tmp_path / "model.pt", {**state, "weights": learner.weights()})

    export_to_transformers(tmp_path / "model.pt", tmp_path / "stock")
    assert -after == pytest.approx(stock_loss(tmp_path / "stock", family, sources, targets)[1].tolist(), abs=2e-3)
    output = readme(tmp_path / "stock")["translate"](sources, num_beams=1, max_length=LENGTH + len(codec.prompt.start))
    assert [" ".join(line.split()) for line in output] == ours

    pytest.importorskip("ctranslate2", reason="needs the ctranslate2 extra")
    export_to_ctranslate2(tmp_path / "model.pt", tmp_path / "served")
    limit = LENGTH + len(codec.prompt.start) - 1
    output = readme(tmp_path / "served")["translate"](sources, beam_size=1, max_decoding_length=limit)
    assert [" ".join(line.split()) for line in output] == ours


@pytest.mark.parametrize("family", ["marian", "t5"])
def test_the_gradient_is_autograds(family, started, pretrained):
    no_dropout = {"dropout": 0.0, "label_smoothing": 0.1, "clip_norm": 0.0}
    learner, corpus = started(family, **no_dropout)
    pairs = Batch.gather(corpus.split("test"), np.arange(5))
    text = (corpus.raw("test", side)[:5] for side in ("source", "target"))
    model, losses = stock_loss(pretrained(family), family, *text, smoothing=0.1)
    (losses.sum() / len(pairs.target.tokens)).backward()
    assert float(learner.update([pairs])[0]) == pytest.approx(losses.sum().item(), rel=1e-4)
    if family == "marian":
        model.lm_head.weight.grad[model.config.pad_token_id] = 0
    for name, weight in learner.network.model.named_parameters():
        if "embed_positions" not in name:
            torch.testing.assert_close(weight.grad, model.get_parameter(name).grad, atol=2e-5, rtol=1e-3)


def test_probes_leave_training_alone_and_checkpointing_gives_the_same_update(started):
    plain, corpus = started("t5", dropout=0.0, lora_rank=2)
    probed, _ = started("t5", dropout=0.0, lora_rank=2, gradient_checkpointing=True)
    pairs = Batch.gather(corpus.split("test"), np.arange(5))
    for _ in range(2):
        gradients, nll = probed.gradient(pairs)
        assert gradients
        assert all(gradient.dim() == 2 and gradient.any() for gradient in gradients)
        assert nll == pytest.approx(-probed.log_likelihoods(pairs).sum() / len(pairs.target.tokens), rel=1e-4)
        for learner in (plain, probed):
            learner.update([pairs])
    torch.testing.assert_close(probed.weights(), plain.weights(), atol=1e-5, rtol=1e-3)
    start = started("t5", lora_rank=2)[0].weights()
    changed = [name for name, weight in plain.weights().items() if not torch.equal(weight, start[name])]
    assert changed
    assert all(".lora_" in name for name in changed)


def test_a_multilingual_model_translates_back(started):
    learner, corpus = started("nllb", lora_rank=2, lr=0.05)
    pairs, search = Batch.gather(corpus.split("test"), np.arange(3)), SearchOptions(beam=1, max_len_b=LENGTH)
    learner.update([pairs])
    reverse, _ = started("nllb", model_langs=("en", "de"))
    back = backend_of(learner.setup).back_translator(learner)(pairs.target, search)
    for [ours], [expected] in zip(back, reverse.translate(pairs.target, search), strict=True):
        assert ours.tokens.tolist() == expected.tokens.tolist()
    assert backend_of(learner.setup).back_translator(started("marian")[0]) is None


def test_text_that_spells_a_special_token_does_not_end_a_sentence(started):
    for family in ("marian", "t5"):
        ids = started(family)[1].codec.encode(["Ein </s> und <pad> Hund", ""], "source")
        assert [int((row == 2).sum()) for row in ids] == [1, 1]
        assert len(Sentences.of(ids[1:]).tokens) == 1


@pytest.mark.parametrize(
    ("family", "flags", "message"),
    [
        ("nllb", {"model_langs": ("de", "kl")}, r"lacks Kalaallisut \(kl\)"),
        ("marian", {"model_langs": ("fr", "en")}, "translates from German, and not from French"),
        ("marian-multi", {"model_langs": ("de", "es")}, "lacks Spanish"),
        ("t5", {"model_langs": ("en", "de")}, "lacks English to German: it translates German to English"),
        ("t5", {"encoder_layers": 3}, "does not support: --encoder-layers"),
        ("t5", {"optimizer": "muon"}, "takes --optimizer adam"),
    ],
)
def test_what_a_model_lacks_is_refused_by_name(started, family, flags, message):
    with pytest.raises(InputError, match=message):
        started(family, **flags)


def test_languages_are_matched_however_they_are_spelt(pretrained):
    from transformers.models.nllb.tokenization_nllb import FAIRSEQ_LANGUAGE_CODES as NLLB

    from nmt_curriculum.learners.transformers.prompts import matching_code

    wanted = {"zh": "zho_Hans", "zh-TW": "zho_Hant", "ar": "arb_Arab", "German": "deu_Latn", "pt-BR": "por_Latn"}
    wanted |= {
        "sw": "swh_Latn",
        "fa": "pes_Arab",
        "ja": "jpn_Jpan",
        "ko": "kor_Hang",
        "no": "nob_Latn",
        "sr": "srp_Cyrl",
    }
    assert {spelling: matching_code(spelling, NLLB) for spelling in wanted} == wanted
    assert matching_code("sr-Latn", NLLB) is None
    assert matching_code("eng_Latn", ["de_DE", "en_XX"]) == "en_XX"


def test_pickled_weights_and_a_missing_tokenizer_are_refused(started, pretrained, tmp_path):
    folder = shutil.copytree(pretrained("t5"), tmp_path / "model")
    torch.save({}, folder / "pytorch_model.bin")
    (folder / "model.safetensors").unlink()
    with pytest.raises(InputError, match="safetensors"):
        started(folder)
    for path in folder.glob("tokenizer*"):
        path.unlink()
    with pytest.raises(InputError, match="tokenizer"):
        started(folder)
