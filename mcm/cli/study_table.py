"""The study's runs as a table, with their progress and the time left."""

from datetime import timedelta

from rich.console import Console
from rich.table import Table

from mcm.data.split import Split
from mcm.stats.intervals import MIN_GROUPS
from mcm.study.cell import Cell
from mcm.workspace.layout import Workspace
from mcm.workspace.plan import Plan
from mcm.workspace.status import CellProgress, progress_of
from mcm.workspace.use import PAPER_DATASETS


def print_study(workspace: Workspace, timed_on: str | None) -> None:
    """With a device in `timed_on`, runs that have not begun are estimated by timing a few steps."""
    plan, console = Plan(workspace), Console(markup=False, highlight=False)
    study = plan.params.study
    files = {name: workspace.split_file(name) for name in study.splits}
    splits = {name: Split.load(file) for name, file in files.items() if file.is_file()}
    console.print(
        f"Study {study.name}: {len(plan.cells)} run(s)" + (study.note and f" ({study.note})")
    )
    for split in splits.values():
        counts = ", ".join(f"{split.count(role)} {role}" for role in ("train", "val", "test"))
        role = split.reported_role
        leaks = f"{split.leaks(role)} of {split.count(role)} {role} frames leak"
        console.print(f"  {split.name}: {counts}; {leaks}", soft_wrap=True)
        groups = len({frame.group for frame in split.frames if frame.role == role})
        if split.family == split.name and groups < MIN_GROUPS:
            console.print(
                f"    Its {groups} {role} groups are too few for intervals. Consider --folds 5.",
                soft_wrap=True,
            )

    table = Table(box=None)
    table.add_column("run", overflow="fold")
    for heading in ("size", "batch", "epochs", "best val Dice", "time left"):
        table.add_column(heading, justify="right")
    times = []
    for cell in plan.cells.values():
        progress, recipe = progress_of(workspace, cell), cell.recipe
        times.append(_seconds_left(cell, progress, splits.get(cell.split), timed_on))
        table.add_row(
            cell.name,
            str(recipe.size),
            str(recipe.batch_size),
            f"{len(progress.history)}/{recipe.epochs}",
            "" if progress.best_val_dice is None else f"{progress.best_val_dice:.3f}",
            _clock(times[-1]),
        )
    console.print(table)
    if None not in times and any(times):
        console.print(f"About {_clock(sum(filter(None, times)))} of training is left here.")
    for line in _missing_data(plan):
        console.print(line, soft_wrap=True)


def _seconds_left(
    cell: Cell, progress: CellProgress, split: Split | None, timed_on: str | None
) -> float | None:
    done = len(progress.history)
    if done:
        return progress.seconds / done * (cell.recipe.epochs - done)
    if not (split and timed_on):
        return None
    from mcm.training.estimate import epoch_seconds

    seconds = epoch_seconds(cell, split.count("train"), split.count("val"), timed_on)
    return seconds * cell.recipe.epochs


def _clock(seconds: float | None) -> str:
    if seconds is None:
        return ""
    return str(timedelta(seconds=round(seconds))) if seconds else "done"


def _missing_data(plan: Plan) -> list[str]:
    params, study = plan.params, plan.params.study
    missing = {name: None for split in study.splits for name in plan.missing_datasets(split)}
    lines = [
        f"Missing: {name}. Run `mcm data add {name} PATH` or `dvc pull`, then `mcm use`."
        for name in missing
    ]
    if study.name == "paper":
        used = {name for split in study.splits for name in params.splits[split].datasets}
        known = {params.datasets[name].known_as for name in used}
        absent = [n for key, n in PAPER_DATASETS.items() if key not in known and n not in used]
        if absent:
            lines.append(
                f"Missing from the paper's datasets, so not measured: {', '.join(absent)}."
            )
    return lines
