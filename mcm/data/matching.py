"""Matching images to masks by their paths, from the surest rule to the loosest."""

import os
import re
from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

from mcm.data import words as vocabulary
from mcm.data.listing import without_image_suffix
from mcm.data.words import plain, words

SIDE_WORDS = vocabulary.IMAGE | vocabulary.MASK | vocabulary.PREDICTION


@dataclass(frozen=True, eq=False)
class Candidate:
    file: Path
    folder: tuple[str, ...]  # below the root of its side

    @cached_property
    def stem(self) -> str:
        """`a` for a.png, and for a.jpg.png."""
        return without_image_suffix(self.file.stem)

    @cached_property
    def parent(self) -> Path:
        return self.file.parent


@dataclass
class Matches:
    images: list[Candidate]  # those still without a partner
    masks: list[Candidate]
    pairs: list[tuple[Candidate, Candidate]] = field(default_factory=list)
    ambiguous: list[list[Candidate]] = field(default_factory=list)  # rivals for one pair


Scope = Callable[[Candidate], Hashable]
NameKeys = Callable[[list[Candidate]], Mapping[Candidate, Hashable]]


def match(images: list[Candidate], masks: list[Candidate]) -> Matches:
    matches = Matches(images, masks)
    sure: list[NameKeys] = [_stems, _bare_names]
    loose: list[NameKeys] = [_without_shared_affixes, _numbers]
    for keys in sure:
        _apply(matches, _twin_folders, keys, settled=set())
    for scope, rules in (
        (_twin_folders, loose),
        (_namesake_folders, sure + loose),
        (_sibling_folders, sure + loose),
        (_all, sure),
    ):
        for keys in rules:
            # Folders that already pair follow a surer rule, so their strays are not partners.
            settled = {one.parent for pair in matches.pairs for one in pair}
            _apply(matches, scope, keys, settled)
    return matches


def unpair_strangers(matches: Matches) -> None:
    """Where patients repeat a name, one's stray image is no partner for another's stray mask."""
    names = Counter(plain(image.stem) for image, _ in matches.pairs)
    pairs, matches.pairs = matches.pairs, []
    for image, mask in pairs:
        if names[plain(image.stem)] == 1 or _are_related(image, mask):
            matches.pairs.append((image, mask))
        else:
            matches.images.append(image)
            matches.masks.append(mask)


def bare(name: str, noise: frozenset[str] = SIDE_WORDS) -> str:
    """A name without its separators, zero padding and words such as `mask` and `img`."""
    kept = [word for word in words(name) if word not in noise]
    return "".join(f"<{word}>" if word.isdecimal() else word for word in kept)


def _apply(matches: Matches, scope: Scope, keys: NameKeys, settled: set[Path]) -> None:
    if not (matches.images and matches.masks):
        return
    buckets: dict[Hashable, tuple[list[Candidate], list[Candidate]]] = defaultdict(lambda: ([], []))
    for side, candidates in enumerate((matches.images, matches.masks)):
        for candidate, key in keys(candidates).items():
            buckets[scope(candidate), key][side].append(candidate)
    taken = set()
    for images, masks in buckets.values():
        both = images + masks
        if not (images and masks) or all(one.parent in settled for one in both):
            continue
        if len(both) > 2:
            matches.ambiguous.append(both)
        elif _numbers_agree(images[0].stem, masks[0].stem):
            matches.pairs.append((images[0], masks[0]))
        else:
            continue
        taken.update(both)
    matches.images = [image for image in matches.images if image not in taken]
    matches.masks = [mask for mask in matches.masks if mask not in taken]


def _are_related(image: Candidate, mask: Candidate) -> bool:
    scopes = (_twin_folders, _namesake_folders, _sibling_folders)
    close = any(scope(image) == scope(mask) for scope in scopes)
    return close and _numbers_agree("/".join(image.folder), "/".join(mask.folder))


def _twin_folders(candidate: Candidate) -> Hashable:
    """c1/images and c1/masks, images/c1 and masks/c1, or train and train_gt."""
    return "".join(map(bare, candidate.folder))


def _namesake_folders(candidate: Candidate) -> Hashable:
    """Bilder/c1 and Masken/c1."""
    return candidate.folder[-1:]


def _sibling_folders(candidate: Candidate) -> Hashable:
    return candidate.folder[:-1]


def _all(candidate: Candidate) -> Hashable:
    return None


def _stems(candidates: list[Candidate]) -> Mapping[Candidate, Hashable]:
    return {candidate: plain(candidate.stem) for candidate in candidates}


def _bare_names(candidates: list[Candidate]) -> Mapping[Candidate, Hashable]:
    return {candidate: bare(candidate.stem) for candidate in candidates}


def _without_shared_affixes(candidates: list[Candidate]) -> Mapping[Candidate, Hashable]:
    """What is left of each name without the start and the end that its whole folder shares."""
    folders: dict[Path, dict[Candidate, str]] = defaultdict(dict)
    for candidate in candidates:
        folders[candidate.parent][candidate] = plain(candidate.stem)
    keys: dict[Candidate, Hashable] = {}
    for stems in folders.values():
        start = _shared_start(list(stems.values()))
        end = _shared_start([stem[len(start) :][::-1] for stem in stems.values()])[::-1]
        for candidate, stem in stems.items():
            if core := bare(stem.removeprefix(start).removesuffix(end)):
                keys[candidate] = core
    return keys


def _shared_start(names: list[str]) -> str:
    """It stops short of a number, which 10 and 11 would otherwise lose half of."""
    return re.sub(r"\d+$", "", os.path.commonprefix(names))  # noqa: RUF071


def _numbers(candidates: list[Candidate]) -> Mapping[Candidate, Hashable]:
    return {one: found for one in candidates if (found := _numbers_in(one.stem))}


def _numbers_in(name: str) -> tuple[str, ...]:
    return tuple(word for word in words(name) if word.isdecimal())


def _numbers_agree(image: str, mask: str) -> bool:
    """An affix may add a number, as in 7 and 7_reader2, but case1_a is not case2_a."""
    first, second = set(_numbers_in(image)), set(_numbers_in(mask))
    return first <= second or second <= first
