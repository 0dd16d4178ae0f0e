"""Which device and number format to compute in."""

import ctypes
import os
import platform

import numpy as np
import torch

from data_prep.errors import InputError

DTYPES = {"fp32": torch.float32, "bf16": torch.bfloat16, "fp16": torch.float16}


def pick_device(cpu: bool = False) -> torch.device:
    if not cpu and torch.cuda.is_available():
        return torch.device("cuda", int(os.environ.get("LOCAL_RANK", "0")))
    if not cpu and torch.backends.mps.is_available():
        return torch.device("mps")
    return torch.device("cpu")


def pick_dtype(device: torch.device, precision: str = "auto") -> torch.dtype:
    """``auto`` is bfloat16 where hardware multiplies it natively: emulated, it is far slower than float32."""
    if precision == "fp16" and device.type == "cpu":
        raise InputError("--fp16 needs a GPU. Leave it out on a CPU, or use --bf16.")
    if precision != "auto":
        return DTYPES[precision]
    if device.type == "cuda":
        return torch.bfloat16 if torch.cuda.is_bf16_supported(including_emulation=False) else torch.float16
    native = device.type == "cpu" and torch.cpu._is_avx512_bf16_supported()  # every CPU with AMX has it too
    return torch.bfloat16 if native else torch.float32


def to_device(array: np.ndarray, device: torch.device) -> torch.Tensor:
    """From pinned memory, a GPU copies while the host goes on. torch keeps that memory until the copy is done."""
    tensor = torch.from_numpy(array)
    return tensor.pin_memory().to(device, non_blocking=True) if device.type == "cuda" else tensor.to(device)


def keep_freed_memory() -> None:
    """Stop glibc from returning each step's tensors to the system, only to fault them in again in the next."""
    if platform.libc_ver()[0] == "glibc":
        trim_threshold, mmap_threshold = -1, -3
        ctypes.CDLL(None).mallopt(trim_threshold, 2**30)
        ctypes.CDLL(None).mallopt(mmap_threshold, 2**25)
