"""Compiling with numba, at import."""

from collections.abc import Callable
from typing import Any

from numba import njit, void


def compiled_now(*signatures: tuple[Any, ...], **options: Any) -> Callable[..., Any]:
    """For a function that returns nothing. Each signature lists its arguments' types."""
    typed = [void(*arguments) for arguments in signatures]

    def decorate(function: Callable[..., None]) -> Any:
        try:
            return njit(typed, nogil=True, cache=True, **options)(function)
        except Exception:  # the cache is read-only, full or damaged; any other fault recurs below
            return njit(typed, nogil=True, **options)(function)

    return decorate
