"""Replaying a training step as one CUDA graph, since launches cost more than its kernels."""

import gc
import threading
from collections import Counter
from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext

import torch

from mcm.training.batches import Batch

WARM_UP_STEPS = 2  # real steps, in which cuDNN picks kernels and the optimiser makes its state

# Waiting for the whole device spoils another thread's capture, and cuDNN does so whenever it times
# kernels for a new shape. So captures and all eager passes of a network take turns.
capture_lock = threading.Lock()


def own_stream(device: torch.device) -> AbstractContextManager[object]:
    """Graphs need a side stream, and on such streams small cells can share a GPU."""
    return torch.cuda.stream(torch.cuda.Stream(device)) if device.type == "cuda" else nullcontext()


class GraphedStep:
    """Runs `step` on the current stream, which must not be the default one. A graph per shape."""

    def __init__(self, step: Callable[[Batch], None]) -> None:
        self.step = step
        self.pool = torch.cuda.graph_pool_handle()
        self.runs: Counter[torch.Size] = Counter()
        self.graphs: dict[torch.Size, tuple[torch.cuda.CUDAGraph, Batch]] = {}

    def __call__(self, batch: Batch) -> None:
        shape = batch.frames.shape
        self.runs[shape] += 1
        if self.runs[shape] <= WARM_UP_STEPS:
            with capture_lock:
                self.step(batch)
            return
        if shape not in self.graphs:
            self.graphs[shape] = self._capture(batch)
        graph, inputs = self.graphs[shape]
        for destination, source in zip(inputs, batch, strict=True):
            destination.copy_(source)
        graph.replay()

    def _capture(self, batch: Batch) -> tuple[torch.cuda.CUDAGraph, Batch]:
        graph, inputs = torch.cuda.CUDAGraph(), Batch._make(part.clone() for part in batch)
        stream = torch.cuda.current_stream()
        with capture_lock:
            # Freeing a finished cell's graphs is not allowed during a capture.
            gc.collect()
            gc.disable()
            try:
                # Thread-local, so that cells in other threads go on replaying meanwhile.
                with torch.cuda.graph(graph, self.pool, stream, "thread_local"):
                    self.step(inputs)
            finally:
                gc.enable()
        return graph, inputs
