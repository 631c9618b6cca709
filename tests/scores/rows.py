"""Made-up rows, for statistics whose truth is known."""

from mcm.metrics.evaluation import FrameRow


def row(frame, dice, group=None, **more):
    """`dice` is None for a polyp-free frame."""
    polyps = int(dice is not None)
    plain = {"row": 0, "dataset": "d", "role": "test", "leaked": False, "test_sets": ()}
    plain |= {"tp": polyps, "fp": 0, "fn": 0, "tn": 9, "specificity": 1, "accuracy": 1, "mae": 0}
    plain |= {"polyps": polyps, "polyps_found": polyps, "false_detections": 0}
    group = str(frame if group is None else group)
    return FrameRow(frame=str(frame), group=group, dice=dice, iou=dice, **plain | more)


def rows(dices, groups=None):
    groups = range(len(dices)) if groups is None else groups
    return [row(n, *pair) for n, pair in enumerate(zip(dices, groups, strict=True))]
