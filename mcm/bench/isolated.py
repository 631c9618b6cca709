"""A contender in a process of its own, so that its peak memory and its settings are its own."""

import multiprocessing
import resource
import sys
from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import ProcessPoolExecutor
from contextlib import ExitStack, contextmanager
from typing import Any

import torch

from mcm.bench.timing import in_turns

# Called once in the contender's process; what it returns is the work that is timed.
Setup = Callable[[], Callable[[], object]]

_work: list[Callable[[], object]] = []


def _set_up(setup: Setup) -> None:
    _work.append(setup())


def _turn() -> None:
    _work[0]()
    if torch.cuda.is_initialized():
        torch.cuda.synchronize()


def _finish() -> float:
    """Peak bytes: of the GPU where one was used, or else of the whole process."""
    _work.clear()  # ends any workers of its own
    if torch.cuda.is_initialized():
        return torch.cuda.max_memory_reserved()
    unit = 1 if sys.platform == "darwin" else 1024
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * unit


@contextmanager
def _processes(setups: Mapping[str, Setup]) -> Iterator[dict[str, ProcessPoolExecutor]]:
    spawn = multiprocessing.get_context("spawn")
    with ExitStack() as stack:
        pools = {name: stack.enter_context(ProcessPoolExecutor(1, spawn)) for name in setups}
        for started in [pools[name].submit(_set_up, setup) for name, setup in setups.items()]:
            started.result()
        yield pools


def isolated_turns(setups: Mapping[str, Setup], rounds: int) -> dict[str, Any]:
    """Each contender's seconds, as `in_turns` gives them, and its `peak_gb`."""

    def turn_in(pool: ProcessPoolExecutor) -> Callable[[], None]:
        return lambda: pool.submit(_turn).result()

    with _processes(setups) as pools:
        results = in_turns({name: turn_in(pool) for name, pool in pools.items()}, rounds)
        for name, pool in pools.items():
            results[name]["peak_gb"] = pool.submit(_finish).result() / 1e9
    return results
