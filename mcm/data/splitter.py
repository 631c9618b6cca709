"""Making a split, with its leak report."""

from collections.abc import Mapping

from mcm.data import protocols
from mcm.data.config import SplitSettings
from mcm.data.dataset import Dataset
from mcm.data.links import Links
from mcm.data.protocols import Assignment
from mcm.data.split import Role, Split, SplitFrame
from mcm.errors import UserError

# Validation frames pick the checkpoint, so to a test frame they are part of training.
LEAKS_FROM: dict[Role, tuple[Role, ...]] = {"val": ("train",), "test": ("train", "val")}


class UnsplittableError(UserError):
    """The data is sound, but leaves a side of the split empty."""


def make_split(
    name: str,
    settings: SplitSettings,
    datasets: Mapping[str, Dataset],
    *,
    family: str | None = None,
    previous: Split | None = None,
) -> Split:
    """`previous` is the same split from before frames were added. Its roles are kept."""
    links = Links(datasets)
    assignment = Assignment(links)
    if previous is not None:
        _restore(assignment, previous)
    stated = {frame.role for frame in links.frames}
    tested = "test" in stated or any(
        all(frame.role is None for frame in data.manifest.frames) for data in datasets.values()
    )
    # Each dataset is split alone, so its test frames don't depend on its company.
    for dataset in datasets:
        rows = [row for row, owner in enumerate(links.datasets) if owner == dataset]
        if settings.protocol == "paper":
            protocols.paper(assignment, rows)
        elif settings.protocol == "grouped":
            protocols.grouped(assignment, rows, settings)
        else:
            carve = "val" not in stated or not tested
            protocols.given(assignment, rows, val_is_test=not tested, carve=carve)
    if settings.protocol == "grouped":
        protocols.leave_out_leaks(assignment)
    frames = _describe(assignment, named_test_sets=settings.protocol == "given")
    split = Split(name=name, protocol=settings.protocol, family=family or name, frames=frames)
    _require_every_side(split, settings)
    return split


def _restore(assignment: Assignment, previous: Split) -> None:
    earlier = {f"{frame.dataset}/{frame.frame}": frame for frame in previous.frames}
    for row in range(len(assignment.links.frames)):
        if (frame := earlier.get(assignment.links.name(row))) is not None:
            assignment.roles[row], assignment.reasons[row] = frame.role, frame.reason


def _describe(assignment: Assignment, named_test_sets: bool) -> tuple[SplitFrame, ...]:
    links, roles = assignment.links, assignment.roles
    left_out = [[row] for row, role in roles.items() if role == "excluded"]
    frames = {}
    for group in links.groups(assignment.included()) + left_out:
        group_name = links.group_name(group)
        sides = {roles[row] for row in group}
        for row in group:
            dataset, frame, role = links.datasets[row], links.frames[row], roles[row]
            test_sets = (named_test_sets and frame.test_sets) or (dataset,)
            frames[row] = SplitFrame(
                dataset=dataset,
                frame=frame.id,
                role=role,
                group=group_name,
                leaked=not sides.isdisjoint(LEAKS_FROM.get(role, ())),
                test_sets=test_sets if role == "test" else (),
                reason=assignment.reasons[row] if role == "excluded" else "",
            )
    return tuple(frames[row] for row in sorted(frames))


def _require_every_side(split: Split, settings: SplitSettings) -> None:
    needed: tuple[Role, ...] = ("train", "val", split.reported_role)
    empty = next((role for role in needed if not split.count(role)), None)
    if empty is None:
        return
    groups = len({frame.group for frame in split.frames})
    fix = "Add frames from more videos or patients, or correct the groups with --groups CSV"
    if settings.folds:
        fix += ", or use fewer folds"
    if settings.protocol == "given":
        fix = "Give the roles with `mcm data add NAME PATH --split FILE`, or add more frames"
    raise UnsplittableError(
        f"Split '{split.name}' would have no {empty} frames: {', '.join(settings.datasets)} has "
        f"{len(split.frames)} frame(s) in {groups} independent group(s). {fix}."
    )
