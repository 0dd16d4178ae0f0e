"""Writes a model for CTranslate2, with its subword model. fairseq need not be installed."""

import json
import tempfile
from pathlib import Path
from typing import Any

import torch

from data_prep.runtime.extras import require_extra
from data_prep.vocabulary.codec import Codec
from data_prep.vocabulary.dictionary import EOS, SPECIALS
from nmt_curriculum.exchange.folders import output_folder
from nmt_curriculum.exchange.layout import SIDES, Layout
from nmt_curriculum.exchange.model_card import model_card
from nmt_curriculum.exchange.transformers import sources_expression, write_folder
from nmt_curriculum.learners.files.checkpoint import checkpoint_of, load_checkpoint
from nmt_curriculum.learners.files.fairseq_weights import TABLES
from nmt_curriculum.learners.registry import load_codec

SUBWORDS = "sentencepiece.model"
ACTIVATIONS = {"relu": "RELU", "gelu": "GELU", "gelu_accurate": "GELUTanh", "gelu_fast": "GELUTanh", "swish": "SWISH"}
USAGE = f"""
import ctranslate2
from sentencepiece import SentencePieceProcessor

subwords = SentencePieceProcessor("{SUBWORDS}")
translator = ctranslate2.Translator(".")


def translate(sentences, beam_size=5, **search):
    results = translator.translate_batch(subwords.encode(sentences, out_type=str), beam_size=beam_size, **search)
    return [subwords.decode(result.hypotheses[0]) for result in results]
"""
SEGMENTED_USAGE = """
import ctranslate2

translator = ctranslate2.Translator(".")


def translate(sentences, beam_size=5, **search):
    results = translator.translate_batch([sentence.split() for sentence in sentences], beam_size=beam_size, **search)
    return [" ".join(result.hypotheses[0]) for result in results]
"""
PRETRAINED_USAGE = """
import ctranslate2
from transformers import AutoTokenizer

tokenizer = AutoTokenizer.from_pretrained("tokenizer")
translator = ctranslate2.Translator(".")


def translate(sentences, beam_size=5, **search):
    sources = [tokenizer.convert_ids_to_tokens(tokenizer.encode(text)) for text in {sources}]
    results = translator.translate_batch(sources, {prefix}beam_size=beam_size, **search)
    outputs = [tokenizer.convert_tokens_to_ids(result.hypotheses[0]) for result in results]
    return tokenizer.batch_decode(outputs, skip_special_tokens=True)
"""


def _set_norm(spec: Any, layout: Layout, name: str) -> None:
    spec.gamma, spec.beta = layout.weights[f"{name}.weight"].numpy(), layout.weights[f"{name}.bias"].numpy()


def _set_linear(spec: Any, layout: Layout, *names: str) -> None:
    """Several layers are stacked into one."""
    spec.weight, spec.bias = (
        torch.cat([layout.weights[f"{name}.{kind}"] for name in names]).numpy() for kind in ("weight", "bias")
    )


def _set_attention(spec: Any, layout: Layout, name: str, *groups: str) -> None:
    for linear, group in zip(spec.linear, groups, strict=False):
        _set_linear(linear, layout, *(f"{name}.{part}_proj" for part in group))
    _set_linear(spec.linear[-1], layout, f"{name}.out_proj")
    _set_norm(spec.layer_norm, layout, f"{name}_layer_norm")


def _side_spec(layout: Layout, side: str, positions: int) -> Any:
    from ctranslate2 import specs

    spec = (specs.TransformerEncoderSpec if side == "encoder" else specs.TransformerDecoderSpec)(
        layout.layers(side),
        layout.heads(side),
        pre_norm=layout.pre_norm(side),
        no_final_norm=not layout.has(f"{side}.layer_norm"),
        activation=getattr(specs.Activation, ACTIVATIONS[layout.activation]),
        layernorm_embedding=layout.has(f"{side}.layernorm_embedding"),
    )
    embeddings = spec.embeddings[0] if side == "encoder" else spec.embeddings
    embeddings.weight = layout.weights[f"{side}.embed_tokens.weight"].numpy()
    spec.scale_embeddings = layout.scales_embeddings
    spec.position_encodings.encodings = layout.positions(side, positions).numpy()
    for norm in ("layer_norm", "layernorm_embedding"):
        if layout.has(f"{side}.{norm}"):
            _set_norm(getattr(spec, norm), layout, f"{side}.{norm}")
    for number, layer in enumerate(spec.layer):
        name = f"{side}.layers.{number}"
        _set_attention(layer.self_attention, layout, f"{name}.self_attn", "qkv")
        if side == "decoder":
            _set_attention(layer.attention, layout, f"{name}.encoder_attn", "q", "kv")
        _set_linear(layer.ffn.linear_0, layout, f"{name}.fc1")
        _set_linear(layer.ffn.linear_1, layout, f"{name}.fc2")
        _set_norm(layer.ffn.layer_norm, layout, f"{name}.final_layer_norm")
    return spec


def _write_own(checkpoint: Path, state: dict[str, Any], codec: Codec, folder: Path, quantization: str) -> str:
    from ctranslate2 import specs

    layout, setup = Layout.of(checkpoint, state, "CTranslate2"), state["setup"]
    if layout.activation not in ACTIVATIONS:
        layout.refuse(checkpoint, "CTranslate2", f"--activation-fn {layout.activation}")
    positions = max(setup["max_source_positions"], setup["max_target_positions"]) + 1  # it adds the end symbol itself
    spec = specs.TransformerSpec(*(_side_spec(layout, side, positions) for side in SIDES))
    spec.decoder.projection.weight = layout.weights[TABLES["output"]].numpy()
    spec.register_source_vocabulary(codec.source.symbols)
    spec.register_target_vocabulary(codec.target.symbols)
    spec.config.decoder_start_token, spec.config.add_source_eos = SPECIALS[EOS], True
    spec.validate()
    spec.optimize(quantization=quantization)
    spec.save(str(folder))
    if not codec.model:
        return SEGMENTED_USAGE
    (folder / SUBWORDS).write_bytes(codec.model)
    return USAGE


def _write_pretrained(checkpoint: Path, state: dict[str, Any], codec: Any, folder: Path, quantization: str) -> str:
    """CTranslate2 has its own converter for these. Both libraries name a file config.json, hence the subfolder."""
    from ctranslate2.converters import TransformersConverter

    from nmt_curriculum.learners.transformers.fetching import quietly

    if codec.source is not codec.target:
        Layout.refuse(checkpoint, "CTranslate2's converter", "two vocabularies", instead="transformers")
    with tempfile.TemporaryDirectory(dir=folder.parent, prefix=".partial-") as stock, quietly():
        write_folder(checkpoint, state, codec, Path(stock))
        TransformersConverter(stock).convert(str(folder), quantization=quantization, force=True)
    config = json.loads((folder / "config.json").read_text(encoding="utf-8"))
    config["bos_token"] = config["bos_token"] or config["eos_token"]  # unused, but it will not load without one
    (folder / "config.json").write_text(json.dumps(config, indent=2), encoding="utf-8")
    (folder / "tokenizer").mkdir()
    codec.write_files(folder / "tokenizer")
    # The converter starts every decoder itself but that of the first mBART, which starts from the language.
    start = codec.prompt.start
    forced = codec.tokenizer.convert_ids_to_tokens(start if codec.prompt.after else start[1:])
    return PRETRAINED_USAGE.format(
        sources=sources_expression(codec),
        prefix=f"[{forced!r}] * len(sources), " if forced else "",
    )


def export_to_ctranslate2(run_or_checkpoint: Path, out: Path, quantization: str = "float32") -> None:
    """A run gives its best model. ``quantization`` is one of CTranslate2's types, such as ``int8``."""
    require_extra("ctranslate2", "--to ctranslate2", "ctranslate2")
    checkpoint = checkpoint_of(run_or_checkpoint)
    state = load_checkpoint(checkpoint)
    codec = load_codec(state)
    with output_folder(out) as folder:
        write = _write_pretrained if hasattr(codec, "prompt") else _write_own
        usage = write(checkpoint, state, codec, folder, quantization)
        card = model_card(checkpoint, state, "ctranslate2", usage, raw_text=usage is not SEGMENTED_USAGE)
        (folder / "README.md").write_text(card, encoding="utf-8")
