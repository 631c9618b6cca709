"""Dice with its intervals, the learning curves, and the loss weights over time."""

import math
import textwrap
from collections.abc import Mapping, Sequence
from itertools import cycle

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import MaxNLocator

from mcm.reporting.findings import Findings
from mcm.reporting.picture import Picture, cut_short
from mcm.study.cell import Cell

MAX_PANELS = 8
WIDTH = 9.0  # inches
LABEL_COLUMNS = 28  # a longer line would leave its panel no room
# Paul Tol's bright and muted sets, which stay apart under colour blindness.
COLOURS = ["#4477aa", "#ee6677", "#228833", "#ccbb44", "#66ccee"]
COLOURS += ["#aa3377", "#999999", "#332288", "#ee7733", "#000000"]
TERMS = ("focal", "dice", "boundary")


def _colours(names: Sequence[str]) -> dict[str, str]:
    return dict(zip(dict.fromkeys(names), cycle(COLOURS)))


def _method_colours(findings: Findings) -> dict[str, str]:
    return _colours([method for benchmark in findings.benchmarks for method in benchmark.results])


def _panels(count: int, height: float, columns: int = 2) -> tuple[Figure, list[Axes]]:
    columns = min(count, columns)
    rows = math.ceil(count / columns)
    figure = Figure((WIDTH, rows * height + 0.4), layout="constrained")
    return figure, [figure.add_subplot(rows, columns, place + 1) for place in range(count)]


def dice_chart(findings: Findings) -> Picture:
    shown = findings.benchmarks[:MAX_PANELS]
    colours = _method_colours(findings)
    labels = [[textwrap.fill(b.label(name), LABEL_COLUMNS) for name in b.results] for b in shown]
    lines = max(len(own) * (1 + label.count("\n")) for own in labels for label in own)
    figure, panels = _panels(len(shown), 0.45 + 0.22 * lines)
    for axes, benchmark, own_labels in zip(panels, shown, labels, strict=True):
        for place, (method, result) in enumerate(benchmark.results.items()):
            if estimate := result.estimate("dice"):
                axes.plot(estimate.value, place, "o", color=colours[method], clip_on=False)
            if limits := result.interval("dice"):
                axes.plot(limits, [place, place], color=colours[method], linewidth=1.6)
        places = range(len(benchmark.results))
        axes.set_yticks(places, own_labels)
        setting = benchmark.setting
        axes.set_title(f"{benchmark.title}: n = {setting.n}, {setting.leaked} leaked")
        axes.set(xlim=(0, 1), ylim=(len(places) - 0.4, -0.6))
        axes.grid(axis="x")
    caption = (
        f"Mean Dice per frame under protocol {findings.protocol}, with its 95% interval where "
        "there are enough groups for one."
    )
    caption += " Overlapping intervals are no test: see Table 6b." * findings.has_rivals
    caption += cut_short(findings.benchmarks, MAX_PANELS, "test sets")
    return Picture.of(figure, "dice", "Dice at a glance", caption)


def _draw_history(axes: Axes, findings: Findings, cell: Cell, colours: Mapping[str, str]) -> None:
    """A line for each column of the cell's history that `colours` names."""
    history = findings.history(cell)
    for key in (key for key in colours if key in history[0]):
        points = zip(*((row["epoch"], row[key]) for row in history), strict=True)
        marker = "." if len(history) < 15 else ""
        axes.plot(*points, color=colours[key], linewidth=1, marker=marker, alpha=0.85)


def _finish(figure: Figure, colours: Mapping[str, str]) -> None:
    for axes in figure.axes:
        axes.xaxis.set_major_locator(MaxNLocator("auto", integer=True, min_n_ticks=1))
        axes.set_xlabel("epoch")
        axes.grid()
    lines = [Line2D([], [], color=colour, linewidth=2) for colour in colours.values()]
    figure.legend(lines, list(colours), loc="outside lower center", ncols=min(len(lines), 5))


def learning_curves(findings: Findings) -> Picture:
    shown = findings.families[: MAX_PANELS // 2]
    colours = _method_colours(findings)
    figure, panels = _panels(2 * len(shown), 2.4)
    for family, loss, dice in zip(shown, panels[::2], panels[1::2], strict=True):
        for cell in family.cells:
            _draw_history(loss, findings, cell, {"train_loss": colours[cell.variant]})
            _draw_history(dice, findings, cell, {"val_dice": colours[cell.variant]})
        loss.set_title(f"{family.title}: training loss")
        if loss.dataLim.ymax > 10:  # one wild start would flatten every other line
            loss.set_yscale("symlog", linthresh=1)
        unmeasured = "" if dice.lines else ", not measured"
        dice.set(title=f"{family.title}: validation Dice{unmeasured}", ylim=(0, 1))
    _finish(figure, {cell.variant: colours[cell.variant] for f in shown for cell in f.cells})
    caption = (
        "A line for each run, by variant. Different losses have different scales, so compare "
        "their shapes and not their heights. Validation Dice is at the network's size."
    )
    caption += cut_short(findings.families, len(shown), "splits")
    return Picture.of(figure, "learning_curves", "Learning curves", caption)


def loss_weights(findings: Findings) -> Picture:
    name, title = "loss_weights", "MOALoss's weights"
    learnt = [
        (f"{family.title}: {variant}", cells)
        for family in findings.families
        for variant, cells in family.variants.items()
        if cells[0].loss.name == "moa"
    ]
    if not learnt:
        return Picture.not_measured(name, title, "No variant was trained with MOALoss.")
    colours = _colours(TERMS)
    figure, panels = _panels(min(len(learnt), MAX_PANELS), 2.2)
    for axes, (heading, cells) in zip(panels, learnt, strict=False):
        for cell in cells:
            _draw_history(axes, findings, cell, {f"weight_{t}": colours[t] for t in TERMS})
        axes.set_title(heading)
    _finish(figure, colours)
    caption = (
        "What multiplies each term, after each epoch. A weight learned by eq. 24 can only fall, "
        "and the hardest term's falls fastest."
    )
    return Picture.of(figure, name, title, caption + cut_short(learnt, MAX_PANELS, "panels"))
