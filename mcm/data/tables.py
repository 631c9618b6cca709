"""The tables that users bring: groups, roles, lists of frames, and pairs."""

import re
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from mcm.data import words as vocabulary
from mcm.data.delimited import GROUP_WORDS, Table
from mcm.data.lookup import Lookup, unpadded
from mcm.data.manifest import GivenRole
from mcm.data.pairing import Pair
from mcm.data.words import plain, role_in, words
from mcm.errors import UserError

# How spreadsheets, R and pandas write a cell that has no value, or a formula that failed.
NO_VALUE = re.compile(r"|-|n/?a|nan|null|none|#n/a|#.+[!?]")


class Given(NamedTuple):
    role: GivenRole
    test_sets: tuple[str, ...] = ()


def read_frame_list(file: Path, frames: Sequence[Pair]) -> list[str]:
    """The ids of the frames that it names, each once."""
    find = _frame_lookup(frames)
    table = Table.read(file, find)
    return list(dict.fromkeys(frame for _, frame in _resolved(table, table.key, find)))


def read_groups(file: Path, frames: Sequence[Pair]) -> dict[str, tuple[str, ...]]:
    """Each frame's patient or video. Every frame needs one; rows about others do no harm."""
    find = _frame_lookup(frames)
    table = Table.read(file, find)
    column = _group_column(table)
    kind = next((word for word in words(table.header[column]) if word in GROUP_WORDS), "group")
    groups: dict[str, dict[str, None]] = {frame.id: {} for frame in frames}
    for line, frame in _resolved(table, table.key, find, allow_unknown=True):
        group = " ".join(plain(table.rows[line][column]).split())
        if not NO_VALUE.fullmatch(group):
            groups[frame][f"{kind} {unpadded(group)}"] = None
    table.refuse(
        [
            f" gives no {kind} for frame '{frame}', which could then leak. Fill it in."
            for frame, named in groups.items()
            if not named
        ]
    )
    return {frame: tuple(named) for frame, named in groups.items()}


def read_roles(files: Iterable[Path], frames: Sequence[Pair]) -> dict[str, Given]:
    """From tables of frames and roles, or from lists called train.txt or test_<set>.txt."""
    find = _frame_lookup(frames)
    given: dict[str, Given] = {}
    for file in files:
        table, clashes = Table.read(file, find), []
        for line, frame, (role, test_sets) in _roles(table, find):
            earlier = given.setdefault(frame, Given(role))
            if earlier.role != role:
                clashes.append(f", line {line}: '{frame}' is {role} and {earlier.role}. Keep one.")
            given[frame] = Given(earlier.role, tuple(sorted({*earlier.test_sets, *test_sets})))
        table.refuse(clashes)
    return given


def read_pairs(file: Path, files: Sequence[Path]) -> list[tuple[Path, Path]]:
    find = Lookup((one, one) for one in files)
    table = Table.read(file, find)
    known = [n for n in table.others if any(find(row[n]) for row in table.rows.values())]
    if len(known) != 1:
        raise UserError(f"{file} needs just two columns of file names, headed image and mask.")
    image, mask = sorted([table.key, *known])
    if vocabulary.MASK.intersection(words(table.header[image])):
        image, mask = mask, image
    masks = dict(_resolved(table, mask, find))
    pairs: dict[Path, Path] = {}
    table.refuse(
        [
            f", line {line}: {found.name} already has another mask. Keep one."
            for line, found in _resolved(table, image, find)
            if pairs.setdefault(found, masks[line]) != masks[line]
        ]
    )
    return list(pairs.items())


def _frame_lookup(frames: Sequence[Pair]) -> Lookup[str]:
    return Lookup((name, pair.id) for pair in frames for name in (pair.id, pair.image, pair.mask))


def _resolved[Value](
    table: Table, column: int, find: Lookup[Value], *, allow_unknown: bool = False
) -> list[tuple[int, Value]]:
    """Each line, with what it names in `column`."""
    resolved, faults = [], []
    for line, row in table.rows.items():
        found = find(row[column])
        if len(found) == 1:
            resolved.append((line, found[0]))
        elif found:
            faults.append(
                f", line {line}: {row[column]!r} could be {found[0]} or {found[1]}. Add its folder."
            )
        elif not allow_unknown:
            faults.append(
                f", line {line}: {row[column]!r} is not among the files. Correct or remove the row."
            )
    table.refuse(faults)
    return resolved


def _group_column(table: Table) -> int:
    columns = next(filter(None, map(table.titled, vocabulary.GROUPS)), table.others)
    if len(columns) > 1:  # patient_id, and not patient_age
        columns = [column for column in columns if column in table.titled({"id"})] or [
            column for column in columns if len(words(table.header[column])) == 1
        ]
    if len(columns) != 1:
        raise UserError(f"{table.file} needs one column headed patient, video or group.")
    return columns[0]


def _roles(table: Table, find: Lookup[str]) -> Iterator[tuple[int, str, Given]]:
    frames = _resolved(table, table.key, find)
    counts = {n: sum(bool(role_in(row[n])) for row in table.rows.values()) for n in table.others}
    if not any(counts.values()):
        listed = _given_by_name(table.file)
        yield from ((line, frame, listed) for line, frame in frames)
        return
    column = max(counts, key=counts.__getitem__)
    set_columns = [n for n in table.titled({"set", "testset"}) if n != column]
    faults = []
    for line, frame in frames:
        row = table.rows[line]
        if (role := role_in(row[column])) is None:
            faults.append(f", line {line}: {row[column]!r} is not train, val or test.")
        else:
            sets = tuple(row[n] for n in set_columns if row[n] and role == "test")
            yield line, frame, Given(role, sets)
    table.refuse(faults)


def _given_by_name(file: Path) -> Given:
    role = role_in(file.stem)
    if role is None:
        raise UserError(
            f"{file} has no column of train, val and test. Add one, or name the list "
            "train.txt, val.txt, test.txt or test_<set>.txt."
        )
    named = re.fullmatch(r"test[-_ ](.+)", file.stem, re.IGNORECASE)
    return Given(role, (named[1],) if named else ())
