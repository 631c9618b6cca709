"""Importing compiled kernels where LLVM's callbacks cannot swallow Ctrl-C."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import cache


def once_off_main_thread[Loaded](load: Callable[[], Loaded]) -> Callable[[], Loaded]:
    @cache
    def loaded() -> Loaded:
        with ThreadPoolExecutor(1) as pool:
            return pool.submit(load).result()

    return loaded
