"""A pretrained model's tokenizer as a codec, with all else that a checkpoint needs to rebuild the model."""

import dataclasses
import itertools
import tempfile
from collections.abc import Iterable, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import torch
from xxhash import xxh3_64

from data_prep.vocabulary.codec import SIDES, Codec, SideName
from data_prep.vocabulary.dictionary import EOS, FILLER, PAD, SPECIALS, UNK, Dictionary
from nmt_curriculum.batches import Ints, Sentences
from nmt_curriculum.learners.transformers.fetching import fetch_config, fetch_tokenizer
from nmt_curriculum.learners.transformers.prompts import Languages, Prompt, choose_prompts
from nmt_curriculum.options.pretrained import PretrainedOptions

SHIFT = len(SPECIALS)
T5_POSITIONS = 512  # what it was trained on; its positions are relative, and have no limit


def _dictionary(vocabulary: dict[str, int], size: int) -> Dictionary:
    symbols = {index: symbol for symbol, index in vocabulary.items()}
    listed = [*SPECIALS, *(symbols.get(index, f"{FILLER}{index}") for index in range(size))]
    return Dictionary(listed, [1] * len(listed))


class PretrainedCodec(Codec):
    """Its ids are the model's, moved up behind the toolkit's special symbols, which stand for the model's own.

    ``files`` are the configuration and the tokenizer, as ``save_pretrained`` writes them.
    """

    def __init__(
        self, config: Any, tokenizer: Any, files: dict[str, bytes], prompt: Prompt, reverse_prompt: Prompt | None
    ) -> None:
        self.config, self.tokenizer, self.files = config, tokenizer, files
        self.prompt, self.reverse_prompt = prompt, reverse_prompt
        source = target = _dictionary(tokenizer.get_vocab(), config.vocab_size)
        if getattr(tokenizer, "separate_vocabs", False):
            target = _dictionary(tokenizer.target_encoder, getattr(config, "decoder_vocab_size", config.vocab_size))
        super().__init__(source, target)

    @cached_property
    def model_ids(self) -> dict[str, Ints]:
        """For each side, the model's id of each of ours."""
        tables: dict[str, Ints] = {}
        for side in SIDES:
            own = self.dictionary(side).symbols[SHIFT:]
            specials = (getattr(self.tokenizer, f"{name}_token") for name in ("pad", "pad", "eos", "unk"))
            tables[side] = np.array([*map(own.index, specials), *range(len(own))], dtype=np.int64)
        return tables

    def longest(self, side: SideName) -> int:
        """The most subwords, with the end symbol, that the model has positions for."""
        added = self.prompt.before + self.prompt.after if side == "source" else self.prompt.start[1:]
        return getattr(self.config, "max_position_embeddings", T5_POSITIONS) - len(added)

    def sentences(self, lines: Sequence[str], side: SideName) -> Sentences:
        if not lines:
            return Sentences(np.empty(0, np.int64), np.empty(0, np.int64))
        # Text that spells a special token stays text.
        settings = {"add_special_tokens": False, "split_special_tokens": True, "return_attention_mask": False}
        text = {"text" if side == "source" else "text_target": list(lines)}
        rows = self.tokenizer(**text, **settings, verbose=False)["input_ids"]
        sizes = np.fromiter(map(len, rows), np.int64, len(rows))
        ids = np.fromiter(itertools.chain.from_iterable(rows), np.int64)
        ids = np.where(np.isin(ids, self.model_ids[side][:SHIFT]), UNK, ids + SHIFT)
        return Sentences(np.insert(ids, np.cumsum(sizes), EOS), sizes + 1)

    def encode(self, lines: Iterable[str], side: SideName) -> list[np.ndarray]:
        listed = list(lines)
        return self.sentences(listed, side).split() if listed else []

    def decode(self, ids: Sequence[int] | np.ndarray, side: SideName, post_process: str | None = None) -> str:
        kept = [index for index in np.asarray(ids, dtype=np.int64).tolist() if index >= SHIFT]
        if side == "source" and self.source is not self.target:
            return "".join(self.source.symbols[index] for index in kept).replace("▁", " ").strip()
        return " ".join(self.tokenizer.decode([index - SHIFT for index in kept], skip_special_tokens=True).split())

    @property
    def padding(self) -> int:
        return int(self.model_ids["target"][PAD])

    @cached_property
    def digest(self) -> str:
        """Equal only for codecs that cut text alike."""
        parts = [self.files[name] for name in sorted(self.files)]
        return xxh3_64(b"".join([*parts, repr(self.prompt).encode()])).hexdigest()

    def write_files(self, folder: Path) -> None:
        _write(self.files, folder)

    def state_dict(self) -> dict[str, Any]:
        return {
            "files": {name: torch.frombuffer(bytearray(data), dtype=torch.uint8) for name, data in self.files.items()},
            "prompts": [prompt and dataclasses.asdict(prompt) for prompt in (self.prompt, self.reverse_prompt)],
        }

    @classmethod
    def from_state_dict(cls, state: dict[str, Any]) -> "PretrainedCodec":
        files = {Path(name).name: data.numpy().tobytes() for name, data in state["files"].items()}
        with tempfile.TemporaryDirectory() as folder:
            _write(files, Path(folder))
            config, tokenizer = fetch_config(Path(folder)), fetch_tokenizer(Path(folder))
        prompt, reverse = (stored and Prompt(**stored) for stored in state["prompts"])
        return cls(config, tokenizer, files, prompt, reverse)


def _write(files: dict[str, bytes], folder: Path) -> None:
    for name, data in files.items():
        (folder / name).write_bytes(data)


def fetch_codec(model: Path, languages: Languages, options: PretrainedOptions) -> PretrainedCodec:
    config, tokenizer = fetch_config(model), fetch_tokenizer(model)
    prompts = choose_prompts(model.as_posix(), tokenizer, config, languages, options)
    with tempfile.TemporaryDirectory() as folder:
        config.save_pretrained(folder)
        tokenizer.save_pretrained(folder)
        files = {path.name: path.read_bytes() for path in Path(folder).iterdir() if path.is_file()}
    return PretrainedCodec(config, tokenizer, files, *prompts)
