"""Writes a model as a folder that stock ``AutoTokenizer`` and ``AutoModelForSeq2SeqLM`` load.

fairseq's transformer is M2M100 when it is pre-norm and FSMT when it is post-norm. Marian's tokenizer is a SentencePiece
model with a dictionary beside it, as ours is.
"""

import json
from pathlib import Path
from typing import Any

import torch
from torch.nn import functional

from data_prep.runtime.extras import require_extra
from data_prep.vocabulary.codec import Codec
from data_prep.vocabulary.dictionary import EOS, PAD, SPECIALS, UNK, Dictionary
from nmt_curriculum.exchange.folders import output_folder
from nmt_curriculum.exchange.layout import SIDES, Layout
from nmt_curriculum.exchange.model_card import model_card
from nmt_curriculum.learners.files.checkpoint import checkpoint_of, load_checkpoint
from nmt_curriculum.learners.files.fairseq_weights import TABLES
from nmt_curriculum.learners.registry import backend_named, load_codec
from nmt_curriculum.options.search import SearchOptions

USAGE = """
from transformers import AutoModelForSeq2SeqLM, AutoTokenizer

tokenizer = AutoTokenizer.from_pretrained(".")
model = AutoModelForSeq2SeqLM.from_pretrained(".")


def translate(sentences, **search):
    inputs = tokenizer({sources}, padding=True, return_tensors="pt")
    return tokenizer.batch_decode(model.generate(**inputs, **search), skip_special_tokens=True)
"""


def _check(layout: Layout, checkpoint: Path) -> None:
    pre_norm = layout.pre_norm("encoder")
    variants = {
        "a pre-norm and a post-norm side": layout.pre_norm("decoder") != pre_norm,
        "learned positions": any(layout.has(f"{side}.embed_positions") for side in SIDES),
        "--layernorm-embedding": any(layout.has(f"{side}.layernorm_embedding") for side in SIDES),
        "--no-decoder-final-norm": layout.pre_norm("decoder") and not layout.has("decoder.layer_norm"),
        f"--activation-fn {layout.activation}": layout.activation not in ("relu", "gelu"),
    }
    for variant in filter(variants.get, variants):
        layout.refuse(checkpoint, "transformers", variant, "ctranslate2")


def _stock_model(layout: Layout, languages: list[str], positions: int) -> Any:
    from transformers import FSMTConfig, M2M100Config

    from nmt_curriculum.learners.transformers.model import build_model

    source, target, output = (layout.weights[name] for name in TABLES.values())
    settings: dict[str, Any] = {
        "d_model": layout.width(),
        "activation_function": layout.activation,
        "scale_embedding": layout.scales_embeddings,
        "max_position_embeddings": positions,
        **{name: layout.arguments.get(name) or 0.0 for name in ("dropout", "attention_dropout", "activation_dropout")},
        "tie_word_embeddings": torch.equal(source, target) and torch.equal(target, output),
    }
    for side in SIDES:
        settings[f"{side}_layers"], settings[f"{side}_attention_heads"] = layout.layers(side), layout.heads(side)
        settings[f"{side}_ffn_dim"] = len(layout.weights[f"{side}.layers.0.fc1.weight"])
        settings[f"{side}_layerdrop"] = 0.0
    weights = {f"model.{name}": weight for name, weight in layout.weights.items() if name.endswith(("weight", "bias"))}
    if layout.pre_norm("encoder"):
        # M2M100 has one size for all its tables. The rows that a side lacks are never read, and never generated.
        size = max(len(source), len(target))
        config: Any = M2M100Config(vocab_size=size, **settings)
        source, target, output = (functional.pad(t, (0, 0, 0, size - len(t))) for t in (source, target, output))
        del weights[f"model.{TABLES['output']}"]
        weights.update({f"model.{TABLES['source']}": source, f"model.{TABLES['target']}": target})
        weights.update({"model.shared.weight": source, "lm_head.weight": output})
    else:
        config = FSMTConfig(langs=languages, src_vocab_size=len(source), tgt_vocab_size=len(target), **settings)
        for side in SIDES:
            weights[f"model.{side}.embed_positions.weight"] = functional.pad(
                layout.positions(side, positions), (0, 0, PAD + 1, 0)
            )
    return build_model(config, {name: weight.clone() for name, weight in weights.items()}, "eager")


def _vocabulary(dictionary: Dictionary) -> dict[str, int]:
    return {
        **{symbol: index for index, symbol in enumerate(dictionary.symbols)},
        **dict(zip(SPECIALS, range(4), strict=True)),
    }


def _write_tokenizer(codec: Codec, state: dict[str, Any], folder: Path) -> None:
    joint = codec.source.fingerprint == codec.target.fingerprint
    settings = {
        "tokenizer_class": "MarianTokenizer",
        **dict(zip(("source_lang", "target_lang"), state["languages"], strict=True)),
        **{f"{name}_token": SPECIALS[index] for name, index in (("pad", PAD), ("eos", EOS), ("unk", UNK))},
        "separate_vocabs": not joint,
        "model_max_length": state["setup"]["max_source_positions"],
        "clean_up_tokenization_spaces": False,
        "split_special_tokens": True,
    }
    files = {"tokenizer_config.json": settings, "vocab.json": _vocabulary(codec.source)}
    for name, content in {**files, **({} if joint else {"target_vocab.json": _vocabulary(codec.target)})}.items():
        (folder / name).write_text(json.dumps(content, indent=1), encoding="utf-8")
    for name in ("source.spm", "target.spm"):
        (folder / name).write_bytes(codec.model or b"")


def _generation(start: list[int], end: int, padding: int, banned: list[int], longest: int) -> Any:
    """The toolkit's own search: beam 5, never empty, and never padding."""
    from transformers import GenerationConfig

    return GenerationConfig(
        decoder_start_token_id=start[0],
        forced_bos_token_id=start[1] if len(start) > 1 else None,
        eos_token_id=end,
        pad_token_id=padding,
        suppress_tokens=[padding, *banned],
        begin_suppress_tokens=[end],
        num_beams=SearchOptions.beam,
        max_length=longest,
    )


def write_folder(checkpoint: Path, state: dict[str, Any], codec: Any, folder: Path) -> None:
    """The model and its tokenizer, without the model card."""
    from nmt_curriculum.learners.transformers.fetching import quietly

    setup = state["setup"]
    longest = setup["max_target_positions"]
    if (model := backend_named(setup["backend"]).to_transformers(state, codec)) is not None:
        codec.write_files(folder)
        model.generation_config = _generation(
            codec.prompt.start, codec.tokenizer.eos_token_id, codec.padding, [], longest
        )
        # CTranslate2 tells the two kinds of mBART apart by this.
        model.config.tokenizer_class = type(codec.tokenizer).__name__
    else:
        layout = Layout.of(checkpoint, state, "transformers")
        _check(layout, checkpoint)
        if not codec.model:
            layout.refuse(checkpoint, "transformers", "subwords without a SentencePiece model", "ctranslate2")
        model = _stock_model(layout, list(state["languages"]), max(setup["max_source_positions"], longest))
        _write_tokenizer(codec, state, folder)
        beyond = range(len(codec.target), model.config.vocab_size)
        model.generation_config = _generation([EOS], EOS, PAD, list(beyond), longest)
    with quietly():
        model.save_pretrained(folder)


def sources_expression(codec: Codec) -> str:
    """Python for what the tokenizer is given, where a model needs a prefix before each sentence."""
    prefix = getattr(getattr(codec, "prompt", None), "text", "")
    return f"[{prefix!r} + sentence for sentence in sentences]" if prefix else "sentences"


def export_to_transformers(run_or_checkpoint: Path, out: Path) -> None:
    """A run gives its best model. LoRA adapters are merged into the weights."""
    require_extra("transformers", "--to transformers", "transformers")
    checkpoint = checkpoint_of(run_or_checkpoint)
    state = load_checkpoint(checkpoint)
    with output_folder(out) as folder:
        codec = load_codec(state)
        write_folder(checkpoint, state, codec, folder)
        usage = USAGE.format(sources=sources_expression(codec))
        (folder / "README.md").write_text(model_card(checkpoint, state, "transformers", usage), encoding="utf-8")
