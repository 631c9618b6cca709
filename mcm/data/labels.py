"""Each frame's group and given role: from the user's tables, or else from its folders."""

import os
import re
from pathlib import Path

from mcm.data import words as vocabulary
from mcm.data.matching import bare
from mcm.data.pairing import Pair
from mcm.data.tables import Given
from mcm.data.words import readable, role_in, words

SHORT_PATIENT = re.compile(r"(?:p|pt|pat) (\d+)")


def folder_roles(pairs: list[Pair], root: Path) -> dict[str, Given]:
    """In TestDataset/Kvasir/images, the role is test and the test set is Kvasir."""
    given = {}
    for frame, folders in _folders(pairs, root).items():
        for depth in reversed(range(len(folders))):
            if role := role_in(folders[depth]):
                below = next(filter(bare, folders[depth + 1 :]), "")
                sets = (below,) if below and role == "test" and not _group_in(below) else ()
                given[frame] = Given(role, sets)
                break
    return given


def folder_groups(pairs: list[Pair], root: Path) -> dict[str, tuple[str, ...]]:
    """A folder such as patient_07 or, failing that, seq12, wherever in the tree it lies.

    Its path is no part of the group's name, since a later batch brings the patient by another.
    """
    paths = _folders(pairs, root)
    shared = len(os.path.commonprefix(list(paths.values())))  # noqa: RUF071
    groups: dict[str, tuple[str, ...]] = {}
    for frame, folders in paths.items():
        # A folder that holds every frame may be one patient's, but videos_2024 is not one video.
        above = filter(_is_one, map(_group_in, folders[:shared]))
        if named := [*above, *filter(None, map(_group_in, folders[shared:]))]:
            groups[frame] = (min(named, key=_rank),)
    return groups


def _group_in(folder: str) -> str:
    """`patient 7` for Patient_07 or P007, as a table of groups would give it. Else nothing."""
    said = [word for word in words(folder) if word not in vocabulary.IMAGE]
    if short := SHORT_PATIENT.fullmatch(" ".join(said)):
        return f"patient {short[1]}"
    is_group = any(map(str.isdecimal, said)) and any(set(said) & kind for kind in vocabulary.GROUPS)
    return " ".join(said) if is_group else ""


def _rank(group: str) -> int:
    return next(n for n, kind in enumerate(vocabulary.GROUPS) if kind.intersection(group.split()))


def _is_one(group: str) -> bool:
    return bool(re.fullmatch(r"[a-z]+(?<!s) \d+", group))


def _folders(pairs: list[Pair], root: Path) -> dict[str, tuple[str, ...]]:
    """Each frame's, from the root's own name down."""
    if not all(pair.image.is_relative_to(root) for pair in pairs):  # --images lies elsewhere
        root = Path(os.path.commonpath([pair.image.parent for pair in pairs]))
    start = len(root.parts) - 1
    return {pair.id: tuple(map(readable, pair.image.parts[start:-1])) for pair in pairs}
