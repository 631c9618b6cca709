"""A split's leak report, in words."""

from collections import Counter
from typing import get_args

from mcm.data.split import Role, Split

SHOWN = 5


def describe_split(split: Split) -> str:
    held_out: list[Role] = ["val"] if split.protocol == "paper" else ["val", "test"]
    counts = ", ".join(f"{split.count(role)} {role}" for role in ("train", *held_out))
    leaks = " and ".join(f"{split.leaks(role)} of {split.count(role)} {role}" for role in held_out)
    lines = [
        f"{split.name} ({split.protocol}): {counts}.",
        f"  {leaks} frames share a group or a duplicate with training.",
    ]
    sizes = Counter(name for frame in split.frames for name in frame.test_sets)
    if len(sizes) > 1:
        leaked = Counter(name for frame in split.frames if frame.leaked for name in frame.test_sets)
        lines += [f"    {name}: {leaked[name]} of {size}" for name, size in sorted(sizes.items())]
    excluded = [frame for frame in split.frames if frame.role == "excluded"]
    if excluded:
        lines.append(f"  {len(excluded)} frame(s) are left out; the split's file lists them all:")
        lines += [f"    {one.dataset}/{one.frame} {one.reason}" for one in excluded[:SHOWN]]
    return "\n".join(lines)


def summarise_split(split: Split) -> dict[str, int]:
    counts = {role: split.count(role) for role in get_args(Role)}
    return counts | {"val_leaks": split.leaks("val"), "test_leaks": split.leaks("test")}
