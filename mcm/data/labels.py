"""Each frame's group and given role: from the user's tables, or else from its folders."""

from pathlib import Path

from mcm.data import words as vocabulary
from mcm.data.matching import bare
from mcm.data.pairing import Pair
from mcm.data.tables import Given
from mcm.data.words import readable, role_in, words


def folder_roles(pairs: list[Pair], root: Path) -> dict[str, Given]:
    """In TestDataset/Kvasir/images, the role is test and the test set is Kvasir."""
    given = {}
    for pair in pairs:
        folders = _folders(pair, root)
        for depth in reversed(range(len(folders))):
            if role := role_in(folders[depth]):
                below = next(filter(bare, folders[depth + 1 :]), None)
                given[pair.id] = Given(role, (below,) if below and role == "test" else ())
                break
    return given


def folder_groups(pairs: list[Pair], root: Path) -> dict[str, tuple[str, ...]]:
    """A folder such as patient_07 or seq12 is a group. The outermost one counts."""
    groups: dict[str, tuple[str, ...]] = {}
    for pair in pairs:
        folders = _folders(pair, root)[1:]
        for depth, name in enumerate(folders):
            said = set(words(name))
            if any(map(str.isdecimal, said)) and any(said & kind for kind in vocabulary.GROUPS):
                groups[pair.id] = ("/".join(filter(bare, folders[: depth + 1])),)
                break
    return groups


def _folders(pair: Pair, root: Path) -> tuple[str, ...]:
    """From the root's own name down."""
    start = len(root.parts) - 1 if pair.image.is_relative_to(root) else -2
    return tuple(map(readable, pair.image.parts[start:-1]))
