"""Replays a step's hundreds of CUDA kernels as one launch. Launching them from Python takes longer than they run."""

import gc
from collections.abc import Callable, Hashable, Sequence

import torch
from torch import Tensor

MOST_GRAPHS = 64


class Graphs:
    """The graphs share their working memory. On other devices, a step is simply run."""

    def __init__(self, device: torch.device) -> None:
        self.enabled = device.type == "cuda"
        self._graphs: dict[Hashable, tuple[torch.cuda.CUDAGraph, list[Tensor], Tensor]] = {}
        self._warm: set[str] = set()
        if self.enabled:
            self._stream, self._pool = torch.cuda.Stream(device), torch.cuda.graph_pool_handle()

    def run(self, step: Callable[[], Tensor], inputs: Sequence[Tensor], settings: Hashable = None) -> Tensor:
        """``step()``. It must not wait for the device, and between calls may depend only on the values of ``inputs``,
        on tensors that stay where they are, and on ``settings``. ``inputs`` are kept, and overwritten by later calls.
        """
        if not self.enabled:
            return step()
        if step.__name__ not in self._warm:
            self._warm.add(step.__name__)
            return self._warm_up(step)
        key = step.__name__, settings, *(tensor.shape for tensor in inputs)
        if key in self._graphs:
            graph, kept, output = self._graphs.pop(key)
            torch._foreach_copy_(kept, list(inputs))
        else:
            graph, kept = torch.cuda.CUDAGraph(), list(inputs)
            output = self._capture(graph, step)
        self._graphs[key] = graph, kept, output
        if len(self._graphs) > MOST_GRAPHS:
            del self._graphs[next(iter(self._graphs))]
        graph.replay()
        return output.clone()

    def _warm_up(self, step: Callable[[], Tensor]) -> Tensor:
        """Libraries set themselves up on their first use of a stream, which a graph cannot hold."""
        main = torch.cuda.current_stream(self._stream.device)
        self._stream.wait_stream(main)
        with torch.cuda.stream(self._stream):
            result = step()
        main.wait_stream(self._stream)
        return result

    def _capture(self, graph: torch.cuda.CUDAGraph, step: Callable[[], Tensor]) -> Tensor:
        collecting = gc.isenabled()
        gc.disable()  # freeing another learner's graph would spoil the capture
        try:
            with torch.cuda.graph(graph, self._pool, self._stream, capture_error_mode="thread_local"):
                return step()
        finally:
            if collecting:
                gc.enable()
