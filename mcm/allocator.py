"""Stops glibc from returning freed blocks to the kernel between steps."""

import ctypes
import platform

M_TRIM_THRESHOLD = -1
M_MMAP_THRESHOLD = -3
M_MMAP_MAX = -4
DEFAULT_MMAP_MAX = 65_536
LARGE_BLOCK = 2 * 2**20


def keep_freed_memory(*, large_blocks: bool = True) -> None:
    """Each fresh tensor otherwise costs a page fault per 4 kB.

    Kept blocks leave holes in the heap, so a job of many large ones should give those back.
    """
    if platform.libc_ver()[0] == "glibc":
        libc = ctypes.CDLL(None)
        libc.mallopt(M_MMAP_MAX, 0 if large_blocks else DEFAULT_MMAP_MAX)
        libc.mallopt(M_MMAP_THRESHOLD, LARGE_BLOCK)
        libc.mallopt(M_TRIM_THRESHOLD, 2**31 - 1 if large_blocks else 16 * LARGE_BLOCK)
