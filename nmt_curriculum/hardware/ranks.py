"""Data-parallel helpers that do nothing in a single process."""

import io
import json
import os
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from datetime import timedelta
from typing import Any

import numpy as np
import torch
import torch.distributed as distributed
from numpy.typing import NDArray

from data_prep.errors import InputError

_ALONE = ContextVar("alone", default=False)


def joined() -> bool:
    return distributed.is_available() and distributed.is_initialized() and not _ALONE.get()


@contextmanager
def alone() -> Iterator[None]:
    """Work as a single process does, without the other ranks."""
    token = _ALONE.set(True)
    try:
        yield
    finally:
        _ALONE.reset(token)


def rank() -> int:
    return distributed.get_rank() if joined() else 0


def world_size() -> int:
    return distributed.get_world_size() if joined() else 1


@contextmanager
def process_group(device: torch.device, timeout: timedelta | None = None, meeting: str = "env://") -> Iterator[None]:
    """Join the ranks that were started. Host tensors always travel by Gloo, so sharing one never stalls a GPU."""
    if joined() or int(os.environ.get("WORLD_SIZE", "1")) == 1:
        yield
        return
    if device.type == "cuda":
        if device.index >= (count := torch.cuda.device_count()):
            raise InputError(f"LOCAL_RANK is {device.index}, but {count} GPU(s) are visible. Start one rank a GPU.")
        torch.cuda.set_device(device)
    with_nccl = device.type == "cuda" and distributed.is_nccl_available()  # Windows has only Gloo
    place: dict[str, Any] = {"rank": int(os.environ["RANK"]), "world_size": int(os.environ["WORLD_SIZE"])}
    distributed.init_process_group("cpu:gloo,cuda:nccl" if with_nccl else "gloo", meeting, timeout, **place)
    try:
        yield
    except BaseException:
        # NCCL's teardown waits for the other ranks, which wait for this one. Its exit makes the launcher end them.
        if not with_nccl:
            distributed.destroy_process_group()
        raise
    distributed.destroy_process_group()


def add_up(tensor: torch.Tensor) -> torch.Tensor:
    """Replace ``tensor`` by its sum over the ranks."""
    if joined():
        distributed.all_reduce(tensor)
    return tensor


def add_up_array(values: NDArray[np.float64]) -> NDArray[np.float64]:
    return add_up(torch.from_numpy(values)).numpy()


def from_first_rank(values: NDArray[np.float64]) -> NDArray[np.float64]:
    """Rank 0's vector, whose length the other ranks need not know."""
    size = int(add_up_array(np.array([0.0 if rank() else float(len(values))]))[0])
    return add_up_array(np.zeros(size) if rank() else values.astype(np.float64))


def state_from_first_rank(state: dict[str, Any] | None = None) -> dict[str, Any]:
    """Rank 0's tensors and plain values, of which the other ranks need know nothing."""
    saved = io.BytesIO()
    torch.save(state, saved)
    size = int(from_first_rank(np.array([saved.tell()], np.float64))[0])
    content = torch.empty(size, dtype=torch.uint8) if rank() else torch.frombuffer(saved.getbuffer(), dtype=torch.uint8)
    return torch.load(io.BytesIO(broadcast({"": content})[""].numpy().tobytes()), weights_only=True)


def gather_lines(lines: list[str]) -> list[list[str]]:
    """Every rank's lines, by rank. They travel as JSON, since torch's own way would unpickle them."""
    if not joined():
        return [lines]
    mine = np.frombuffer(json.dumps(lines).encode(), dtype=np.uint8)
    ends = np.cumsum(add_up_array(np.eye(world_size())[rank()] * len(mine))).astype(np.int64)
    everyone = np.zeros(ends[-1], dtype=np.uint8)
    everyone[ends[rank()] - len(mine) : ends[rank()]] = mine
    return [json.loads(part.tobytes()) for part in np.split(add_up(torch.from_numpy(everyone)).numpy(), ends[:-1])]


def barrier() -> None:
    add_up(torch.zeros(1))


def broadcast(tensors: dict[str, torch.Tensor]) -> dict[str, torch.Tensor]:
    """Overwrite every rank's tensors with rank 0's."""
    for tensor in tensors.values() if joined() else []:
        distributed.broadcast(tensor, 0)
    return tensors
