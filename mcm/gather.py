"""Grouping by a key. Unlike `itertools.groupby`, it needs no sorting, and so keeps the order."""

from collections import defaultdict
from collections.abc import Callable, Iterable


def gather[Item, Key](items: Iterable[Item], key: Callable[[Item], Key]) -> dict[Key, list[Item]]:
    gathered = defaultdict(list)
    for item in items:
        gathered[key(item)].append(item)
    return dict(gathered)
