"""What the words in a file's or a folder's name say about it."""

import re
import unicodedata
from functools import lru_cache

from mcm.data.manifest import GivenRole


def _vocabulary(singulars: str) -> frozenset[str]:
    return frozenset(word + ending for word in singulars.split() for ending in ("", "s"))


IMAGE = _vocabulary("image img frame original raw photo picture input")
MASK = _vocabulary(
    "mask msk gt ground truth groundtruth label annotation annot ann seg segmentation"
)
PREDICTION = _vocabulary("pred prediction prob probability")
DERIVED = _vocabulary("bbox contour outline overlay edge boundary thumb thumbnail preview")
POLYP_FREE = _vocabulary("neg negative")
# The first that a table has is used: a patient's videos belong together too.
GROUPS = tuple(
    map(
        _vocabulary, ("patient subject", "case procedure exam group", "video vid sequence seq clip")
    )
)
ROLES: dict[str, GivenRole] = {
    **dict.fromkeys(("train", "training", "trainset", "traindataset"), "train"),
    **dict.fromkeys(("val", "valid", "validation", "dev"), "val"),
    **dict.fromkeys(("test", "testing", "testset", "testdataset"), "test"),
}


def readable(name: str) -> str:
    """A file's name as text that JSON can hold, whatever bytes it is made of."""
    return name.encode(errors="surrogateescape").decode(errors="replace")


def plain(text: str) -> str:
    """The same whatever its letter case, and however a file system composed its accents."""
    return unicodedata.normalize("NFKC", readable(text)).casefold().strip()


@lru_cache(maxsize=4096)
def words(name: str) -> tuple[str, ...]:
    """`GroundTruth_007` is ground, truth and 7."""
    spaced = plain(re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name))
    spaced = re.sub(r"(train|val|test)(?=image|img|mask|label|annot|gt)", r"\1 ", spaced)
    found = re.findall(r"\d+|[^\W\d_]+", spaced)
    return tuple(word.lstrip("0") or "0" for word in found)


def role_in(name: str) -> GivenRole | None:
    roles = {ROLES[word] for word in words(name) if word in ROLES}
    return roles.pop() if len(roles) == 1 else None
