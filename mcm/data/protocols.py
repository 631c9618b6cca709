"""Giving each frame its role, under each protocol. A role that an earlier split gave is kept."""

import hashlib
from collections import Counter
from collections.abc import Mapping

import numpy as np

from mcm.data.config import SplitSettings
from mcm.data.links import Links
from mcm.data.split import Role

SHARES: dict[Role, float] = {"train": 0.7, "val": 0.15, "test": 0.15}
CARVED_SHARES: dict[Role, float] = {"train": 0.9, "val": 0.1}
FOLD_SHARES: dict[Role, float] = {"train": 0.85, "val": 0.15}
WAS_TESTED = "was a test frame of this split, so it cannot be trained on"


class Assignment:
    """Each row's role so far."""

    def __init__(self, links: Links) -> None:
        self.links = links
        self.roles: dict[int, Role] = {}
        self.reasons: dict[int, str] = {}

    def exclude(self, row: int, reason: str) -> None:
        self.roles[row], self.reasons[row] = "excluded", reason

    def undecided(self, rows: list[int]) -> list[int]:
        return [row for row in rows if row not in self.roles]

    def included(self) -> list[int]:
        return sorted(row for row, role in self.roles.items() if role != "excluded")

    def deal(self, groups: list[list[int]], shares: Mapping[Role, float], rows: list[int]) -> None:
        """Hand out whole groups, so that `rows` end up near `shares`."""
        held = Counter(self.roles[row] for row in rows if row in self.roles)
        for role, group in _deal(self.links, groups, shares, held):
            self.roles |= dict.fromkeys(group, role)


def paper(assignment: Assignment, rows: list[int]) -> None:
    """Section 2.1 of the paper, on names sorted as text."""
    from sklearn.model_selection import train_test_split

    new = sorted(assignment.undecided(rows), key=lambda row: assignment.links.frames[row].id)
    assignment.roles |= dict.fromkeys(new, "train")
    if len(new) > 1:
        _, val = train_test_split(new, test_size=0.2, random_state=41)
        assignment.roles |= dict.fromkeys(val, "val")


def grouped(assignment: Assignment, rows: list[int], settings: SplitSettings) -> None:
    _join_old_groups(assignment, rows)
    groups = assignment.links.groups(assignment.undecided(rows))
    if settings.folds is None:
        assignment.deal(groups, SHARES, rows)
        return
    # Every fold makes this same deal, so each group is tested in exactly one of them.
    folds = _deal(assignment.links, groups, dict.fromkeys(range(settings.folds), 1.0), Counter())
    for fold, group in folds:
        if fold == settings.fold:
            assignment.roles |= dict.fromkeys(group, "test")
    assignment.deal([group for fold, group in folds if fold != settings.fold], FOLD_SHARES, rows)


def given(assignment: Assignment, rows: list[int], val_is_test: bool, carve: bool) -> None:
    """The user's roles. A dataset that has none is a test set, whole."""
    frames = assignment.links.frames
    has_roles = any(frames[row].role for row in rows)
    for row in rows:
        role = frames[row].role if has_roles else "test"
        role = "test" if role == "val" and val_is_test else role
        earlier = assignment.roles.pop(row, None)
        was_tested = earlier == "test" or assignment.reasons.get(row) == WAS_TESTED
        if was_tested and role != "test":
            assignment.exclude(row, WAS_TESTED)
        elif role is None:
            assignment.exclude(row, "is in none of the given folders or lists")
        elif role != "train" or not carve:
            assignment.roles[row] = role
        elif earlier in CARVED_SHARES:
            assignment.roles[row] = earlier
    pool = [row for row in rows if assignment.roles.get(row, "train") in CARVED_SHARES]
    _join_old_groups(assignment, pool)
    assignment.deal(assignment.links.groups(assignment.undecided(pool)), CARVED_SHARES, pool)


def leave_out_leaks(assignment: Assignment) -> None:
    """Where a group still has frames on several sides, keep only the most held-out side."""
    links, roles = assignment.links, assignment.roles
    for group in links.groups(assignment.included()):
        kept = max(group, key=lambda row: list(SHARES).index(roles[row]))
        for row in group:
            if roles[row] != roles[kept]:
                reason = f"shares a group or a duplicate with {roles[kept]} frame"
                assignment.exclude(row, f"{reason} {links.name(kept)}")


def _join_old_groups(assignment: Assignment, rows: list[int]) -> None:
    """A new frame follows the frames that it is linked to. One linked to two sides is left out."""
    links, roles, sides = assignment.links, assignment.roles, list(SHARES)
    on_side = np.zeros((links.nodes, len(sides)), bool)
    reached = np.zeros(links.nodes, bool)
    frontier: set[int] = set()  # rescanning all that wait would be quadratic along a video

    def note_side(row: int) -> None:
        neighbours = links.neighbours(row)
        nodes = [row, *neighbours[neighbours >= len(links.frames)]]  # itself and its hubs
        on_side[nodes, sides.index(roles[row])] = True
        for node in nodes:
            if not reached[node]:
                reached[node] = True
                frontier.update(links.neighbours(node).tolist())

    for row in rows:
        if roles.get(row) in sides:
            note_side(row)
    waiting = set(assignment.undecided(rows))
    while next_in_line := frontier & waiting:
        waiting -= next_in_line
        frontier.clear()
        for row in sorted(next_in_line):
            touched = [sides[n] for n in np.flatnonzero(on_side[links.neighbours(row)].any(axis=0))]
            if len(touched) > 1:
                assignment.exclude(row, f"bridges {' and '.join(touched)}")
            else:
                roles[row] = touched[0]
                note_side(row)


def _deal[Side](
    links: Links, groups: list[list[int]], shares: Mapping[Side, float], held: Counter[Side]
) -> list[tuple[Side, list[int]]]:
    """Largest group first, each to the side that is furthest below its share."""

    def order(group: list[int]) -> tuple[int, bytes]:
        # A hash shuffles groups of one size alike on every machine and library version.
        first_id = min(links.frames[row].id for row in group)
        return -len(group), hashlib.sha256(first_id.encode()).digest()

    dealt = []
    for position, group in enumerate(sorted(groups, key=order)):
        empty = [side for side in shares if not held[side]]
        open_sides = empty if len(empty) >= len(groups) - position else list(shares)
        side = min(open_sides, key=lambda side: (held[side] + len(group) / 2) / shares[side])
        held[side] += len(group)
        dealt.append((side, group))
    return dealt
