"""Work on many frames at once. Threads are enough, since decoders release the GIL."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from itertools import islice

import cv2

from mcm.runtime import Runtime

MAX_THREADS = 8
CHUNK = 8


def in_threads[Item, Result](
    work: Callable[[Item], Result],
    items: Iterable[Item],
    *,
    threads: int | None = None,
    chunk: int = CHUNK,
) -> Iterator[Result]:
    """`map`, with only a few results held in memory at a time."""
    cores = cv2.getNumberOfCPUs()  # heeds a container's CPU limit
    threads = threads or Runtime().workers or min(cores, MAX_THREADS)
    remaining = iter(items)
    running: deque[Future[list[Result]]] = deque()
    with ThreadPoolExecutor(threads) as pool:
        while batch := list(islice(remaining, chunk)):
            running.append(pool.submit(list, map(work, batch)))
            if len(running) > 2 * threads:
                yield from running.popleft().result()
        while running:
            yield from running.popleft().result()
