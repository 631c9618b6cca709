"""Work on a stream of any length, in order and in flat memory."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from itertools import islice
from typing import TypeVar

import cv2

Item = TypeVar("Item")
Result = TypeVar("Result")


def usable_cores() -> int:
    # Unlike os.cpu_count, this knows a container's CPU limit.
    return cv2.getNumberOfCPUs()


def batched(items: Iterable[Item], size: int) -> Iterator[list[Item]]:
    stream = iter(items)
    while batch := list(islice(stream, size)):
        yield batch


def map_in_order(
    job: Callable[[Item], Result],
    items: Iterable[Item],
    workers: int,
    start_worker: Callable[[], None] | None = None,
) -> Iterator[Result]:
    """`map` on threads. It reads only far enough ahead to keep them busy."""
    pending: deque[Future[Result]] = deque()
    with ThreadPoolExecutor(workers, initializer=start_worker) as pool:
        for item in items:
            pending.append(pool.submit(job, item))
            if len(pending) >= 2 * workers:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
