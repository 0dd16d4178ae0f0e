"""A stand-in for CUDA graphs: a replay runs no Python, and reads only the memory that was captured."""

from contextlib import nullcontext
from unittest.mock import Mock

import pytest
import torch
from torch.utils._pytree import tree_leaves

from nmt_curriculum.environment.env import CurriculumEnv


def tensors(tree):
    return [leaf for leaf in tree_leaves(tree) if isinstance(leaf, torch.Tensor)]


class Graph:
    def __init__(self, device):
        self.device, self.calls, self.overwritten, self.replays = device, [], [], 0

    def _record(self, operator, args, kwargs):
        if operator._schema.is_mutable:
            written = (value for value, one in zip(args, operator._schema.arguments, strict=False) if one.is_write)
            self.overwritten += [(one, one.clone()) for one in tensors([list(written), kwargs.get("out")])]
        self.calls.append((operator, args, kwargs, result := operator(*args, **kwargs)))
        return result

    def __enter__(self):
        self.device.launch, self.waits = self._record, self.device.waits

    def __exit__(self, *_):
        del self.device.launch
        assert self.device.waits == self.waits
        with torch.no_grad():
            for tensor, values in reversed(self.overwritten):  # capturing computes nothing
                tensor.copy_(values)

    @torch.no_grad()
    def replay(self):
        self.replays += 1
        for operator, args, kwargs, result in self.calls:
            for kept, new in zip(tensors(result), tensors(operator(*args, **kwargs)), strict=True):
                if kept.data_ptr() != new.data_ptr():
                    kept.copy_(new)


@pytest.mark.parametrize("device", ["cuda"], indirect=True)
def test_replayed_updates_and_probes_are_the_plain_ones(device, tiny_data, tiny_setup, monkeypatch):
    graphs, results = [], []
    monkeypatch.setattr(torch.cuda, "CUDAGraph", lambda: graphs.append(Graph(device)) or graphs[-1])
    monkeypatch.setattr(torch.cuda, "current_stream", Mock())
    monkeypatch.setattr(torch.cuda, "graph", lambda graph, *_, **__: graph)
    monkeypatch.setattr(torch.cuda, "stream", nullcontext)
    for enabled in (False, True):
        env = CurriculumEnv(tiny_data, **tiny_setup | {"cpu": False, "dropout": 0.0, "update_freq": 2})
        vars(env.learner._graphs).update(enabled=enabled, _stream=Mock(), _pool=None)
        env.reset(seed=1)
        observation, reward, *_ = env.step(2)
        results.append([*observation, reward, *env.losses()])
    assert results[1] == pytest.approx(results[0], rel=1e-3, abs=1e-3)
    assert sum(graph.replays for graph in graphs) > 3 * len(graphs) > 0
