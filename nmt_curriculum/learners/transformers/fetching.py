"""Reads a model from the hub or from a folder. Weights come from safetensors, and none of the model's code runs."""

import logging
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import torch
from safetensors import SafetensorError
from transformers import AutoConfig, AutoModelForSeq2SeqLM, AutoTokenizer
from transformers.utils import logging as library_logging

from data_prep.errors import InputError

FAMILIES = {"marian": "Marian", "m2m_100": "M2M100 and NLLB", "mbart": "mBART", "t5": "T5", "mt5": "mT5"}


@contextmanager
def quietly() -> Iterator[None]:
    """Without the library's progress bars and advice, which would break into a command's own output."""
    bars, requests = library_logging.is_progress_bar_enabled(), logging.getLogger("httpx")
    level = requests.level
    library_logging.disable_progress_bar()
    requests.setLevel(logging.WARNING)
    try:
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Recommended: pip install sacremoses")  # for a method that nothing calls
            yield
    finally:
        requests.setLevel(level)
        if bars:
            library_logging.enable_progress_bar()


def _load(kind: Any, model: Path, what: str, remedy: str, **settings: Any) -> Any:
    try:
        with quietly():
            return kind.from_pretrained(model.as_posix(), trust_remote_code=False, **settings)
    except (OSError, ValueError, TypeError, RuntimeError, AssertionError, SafetensorError) as error:
        cause = str(error).strip().partition("\n")[0][:200]
        raise InputError(f"Cannot load the {what} of {model.as_posix()} ({cause}). {remedy}") from error


def fetch_config(model: Path) -> Any:
    remedy = (
        "Give a folder that save_pretrained wrote."
        if model.is_dir()
        else "Check the name and the network, log in with `hf auth login` if it is private, or give its folder."
    )
    config = _load(AutoConfig, model, "configuration", remedy)
    if config.model_type not in FAMILIES:
        raise InputError(
            f"{model.as_posix()} is a {config.model_type} model. The families that can be fine-tuned are "
            f"{', '.join(FAMILIES.values())}."
        )
    return config


def fetch_tokenizer(model: Path) -> Any:
    tokenizer = _load(AutoTokenizer, model, "tokenizer", "Save the model's tokenizer beside it.")
    # Without its files, some tokenizers are built with nothing but their special tokens.
    if len(tokenizer) - len(tokenizer.all_special_tokens) < 10:
        raise InputError(f"{model.as_posix()} has no tokenizer. Save the model's tokenizer beside it.")
    return tokenizer


def fetch_weights(model: Path) -> dict[str, torch.Tensor]:
    remedy = "They must be whole, and in safetensors; save_pretrained converts a pytorch_model.bin that you trust."
    settings = {"use_safetensors": True, "dtype": torch.float32, "attn_implementation": "eager"}
    loaded, report = _load(AutoModelForSeq2SeqLM, model, "weights", remedy, output_loading_info=True, **settings)
    if missing := sorted(report["missing_keys"]):
        raise InputError(f"{model.as_posix()} lacks {len(missing)} of its weights, such as {missing[0]}.")
    return own_tensors(loaded)


def own_tensors(model: torch.nn.Module) -> dict[str, torch.Tensor]:
    """The state, with each tied table once."""
    unique = {**dict(model.named_parameters()), **dict(model.named_buffers())}
    return {name: tensor for name, tensor in model.state_dict().items() if name in unique}
