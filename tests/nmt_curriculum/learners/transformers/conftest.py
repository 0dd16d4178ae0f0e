"""Tiny random models of each family, built from the real configuration and tokenizer classes."""

import json
import warnings
from functools import cache

import pytest
import torch
from sentencepiece import SentencePieceProcessor

SIZES = {"layers": 2, "attention_heads": 2, "ffn_dim": 32}
SHAPE = {f"{side}_{name}": size for side in ("encoder", "decoder") for name, size in SIZES.items()}
SHAPE |= {"d_model": 16, "max_position_embeddings": 96, "init_std": 0.4, "scale_embedding": True}
T5_SHAPE = {"d_model": 16, "d_kv": 8, "d_ff": 32, "num_layers": 2, "num_heads": 2, "decoder_start_token_id": 0}
T5_TASKS = {"translation_de_to_en": {"prefix": "translate German to English: "}}
FAIRSEQ_SPECIALS = ["<s>", "<pad>", "</s>", "<unk>"]


def _vocabulary_file(folder, symbols):
    (folder / "vocab.json").write_text(json.dumps({symbol: index for index, symbol in enumerate(symbols)}))
    return str(folder / "vocab.json")


def _parts(family, folder, subwords):
    """The tokenizer and the configuration."""
    import transformers as library

    processor = SentencePieceProcessor(subwords)
    pieces = [processor.id_to_piece(index) for index in range(4, len(processor)) if not processor.is_byte(index)]
    pieces += sorted(set("translate German to English:") - {" ", *pieces})
    scored = [(piece, -1.0) for piece in pieces]
    if family.startswith("marian"):
        many = family == "marian-multi"
        symbols = ["</s>", "<unk>", *pieces, *[">>eng<<", ">>fra<<"] * many, "<pad>"]
        languages = {"source_lang": "de", "target_lang": "mul" if many else "en"}
        tokenizer = library.MarianTokenizer(subwords, subwords, _vocabulary_file(folder, symbols), **languages)
        pad = dict.fromkeys(["pad_token_id", "decoder_start_token_id"], len(symbols) - 1)
        return tokenizer, library.MarianConfig(vocab_size=len(symbols), activation_function="swish", **pad, **SHAPE)
    if family == "m2m100":
        files = _vocabulary_file(folder, FAIRSEQ_SPECIALS + pieces), subwords
        languages = list(library.M2M100Tokenizer(*files).lang_token_to_id)
        tokenizer = library.M2M100Tokenizer(*files, additional_special_tokens=languages)
        return tokenizer, library.M2M100Config(vocab_size=max(tokenizer.lang_token_to_id.values()) + 9, **SHAPE)
    if family == "nllb":
        merges = [(p[:at], p[at:]) for p in pieces for at in range(1, len(p)) if p[:at] in pieces and p[at:] in pieces]
        tokenizer = library.NllbTokenizer({s: i for i, s in enumerate(FAIRSEQ_SPECIALS + pieces)}, merges)
        return tokenizer, library.M2M100Config(vocab_size=len(tokenizer), **SHAPE)
    if family.startswith("mbart"):
        specials = [(symbol, 0.0) for symbol in FAIRSEQ_SPECIALS[: 4 if family == "mbart" else 3]]
        tokenizer = (library.MBartTokenizer if family == "mbart" else library.MBart50Tokenizer)(specials + scored)
        start = {"decoder_start_token_id": 2} if family == "mbart50" else {}
        return tokenizer, library.MBartConfig(vocab_size=len(tokenizer), normalize_before=True, **start, **SHAPE)
    tokenizer = library.T5Tokenizer([("<pad>", 0.0), ("</s>", 0.0), ("<unk>", 0.0), *scored], extra_ids=0)
    if family == "t5":
        return tokenizer, library.T5Config(vocab_size=len(tokenizer), task_specific_params=T5_TASKS, **T5_SHAPE)
    later = {"feed_forward_proj": "gated-gelu", "tie_word_embeddings": False}
    kind = library.MT5Config if family == "mt5" else library.T5Config
    return tokenizer, kind(vocab_size=len(tokenizer), **later, **T5_SHAPE)


@pytest.fixture(scope="session")
def pretrained(tiny_data, tmp_path_factory):
    """Gives the folder of a family's model."""
    library = pytest.importorskip("transformers", "5.27", reason="needs the transformers extra")

    @cache
    def folder_of(family):
        folder = tmp_path_factory.mktemp(family)
        with warnings.catch_warnings(), torch.random.fork_rng(), torch.no_grad():
            warnings.simplefilter("ignore")
            tokenizer, config = _parts(family, folder, str(tiny_data / "sentencepiece.model"))
            torch.manual_seed(0)
            model = library.AutoModelForSeq2SeqLM.from_config(config)
            if hasattr(model, "final_logits_bias"):
                model.final_logits_bias.normal_(std=0.3)
            if family in ("t5-v1.1", "mt5"):
                model.lm_head.weight = torch.nn.Parameter(0.5 * torch.randn_like(model.lm_head.weight))
        model.save_pretrained(folder)
        tokenizer.save_pretrained(folder)
        return folder

    with pytest.MonkeyPatch.context() as patch:
        assets = str(tmp_path_factory.mktemp("assets"))
        patch.setenv("HF_ASSETS_CACHE", assets)
        patch.setattr("huggingface_hub.constants.HF_ASSETS_CACHE", assets)
        yield folder_of
