"""Every figure for one set of frames, as `mcm score` and `mcm evaluate` print it."""

from collections.abc import Sequence

from mcm.metrics.evaluation import FrameRow
from mcm.metrics.scores import METRICS, Scores, by_size, summarise
from mcm.stats.estimates import estimate
from mcm.stats.intervals import Estimate


class Scorecard(Scores):
    by_size: dict[str, Scores]
    intervals: dict[str, Estimate]  # empty where the frames' groups are unknown


def scorecard(rows: Sequence[FrameRow]) -> Scorecard:
    grouped = METRICS if all(row.group for row in rows) else ()
    return Scorecard(
        **dict(summarise(rows)),
        by_size=by_size(rows),
        intervals={metric: found for metric in grouped if (found := estimate(rows, metric))},
    )


def describe(cards: dict[str, Scorecard]) -> str:
    """A column for each set of frames, then the first set by polyp size."""
    first = next(iter(cards.values()))
    lines = [["", *cards]]
    lines += [[key, *(_cell(card, key) for card in cards.values())] for key in Scores.model_fields]
    keys = ("n", "dice", "iou", "hd95", "polyps", "polyps_missed")
    sizes = [["polyp size", *keys]]
    sizes += [[size, *(_number(getattr(s, k)) for k in keys)] for size, s in first.by_size.items()]
    caveats = [
        f"No interval for {name}: {found.caveat}."
        for name, card in cards.items()
        if (found := card.intervals.get("dice")) and found.caveat
    ]
    blocks = [_aligned(lines), _aligned(sizes) if first.by_size else "", "\n".join(caveats)]
    return "\n\n".join(filter(None, blocks))


def _cell(card: Scorecard, key: str) -> str:
    text, found = _number(getattr(card, key)), card.intervals.get(key)
    if found is None or found.low is None:
        return text
    return f"{text} [{_number(found.low)}, {_number(found.high)}]"


def _number(value: float | None) -> str:
    if value is None:
        return "-"
    return str(value) if isinstance(value, int) else f"{value:.4f}"


def _aligned(lines: list[list[str]]) -> str:
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    return "\n".join("   ".join(map(str.ljust, line, widths)).rstrip() for line in lines)
