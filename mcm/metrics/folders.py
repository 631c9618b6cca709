"""Scoring a folder of anyone's maps against a folder of masks."""

from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from mcm.data.appearance import is_drawn, looks_inverted
from mcm.data.decode import decode
from mcm.data.masks import read_mask, visible
from mcm.data.pairing import Pair, Pairing, pair_sides
from mcm.data.parallel import in_threads
from mcm.data.split import SplitFrame
from mcm.data.tables import read_frame_list, read_groups
from mcm.errors import UserError
from mcm.metrics.evaluation import FrameRow
from mcm.metrics.frame import score_frame
from mcm.metrics.maps import MapReader, first_few, is_coloured
from mcm.metrics.scores import FrameScores


@dataclass(frozen=True)
class ScoredFolder:
    rows: list[FrameRow]
    without_mask: list[Path]  # maps that could not be scored


def score_folder(
    predictions: Path,
    masks: Path,
    *,
    only: Path | None = None,
    groups: Path | None = None,
    polarity: Literal["white", "black"] | None = None,
) -> ScoredFolder:
    pairing = _pair(predictions, masks)
    every = pairing.pairs + [Pair(str(mask), mask, mask) for mask in pairing.lone_masks]
    wanted = set(read_frame_list(only, every)) if only else {pair.id for pair in every}
    if missing := [mask.name for mask in pairing.lone_masks if str(mask) in wanted]:
        raise UserError(
            f"{predictions} has no prediction for {len(missing)} of {len(wanted)} masks: "
            f"{first_few(missing)}. Add them, or name the masks to score with --only LIST."
        )
    pairs = [pair for pair in pairing.pairs if pair.id in wanted]
    if not pairs:
        raise UserError(f"{only} names no mask. List one on each line.")
    group_of = _groups(groups, pairs) if groups else {}
    scores = _score(pairs, polarity)
    frames = (
        SplitFrame(dataset="masks", frame=pair.id, role="test", group=group_of.get(pair.id, ""))
        for pair in pairs
    )
    rows = [
        FrameRow.of(row, *scored) for row, scored in enumerate(zip(frames, scores, strict=True))
    ]
    return ScoredFolder(rows, pairing.lone_images)


def _pair(predictions: Path, masks: Path) -> Pairing:
    for folder in (predictions, masks):
        if not folder.is_dir():
            raise UserError(f"{folder} is not a folder. Give a folder of maps and one of masks.")
    pairing = pair_sides(predictions, masks)
    if pairing.ambiguous:
        raise UserError(
            f"These files compete for one pair: {first_few(pairing.ambiguous[0])}. "
            "Give a folder that holds only the maps, and one that holds only the masks."
        )
    if not pairing.pairs and not pairing.lone_masks:
        raise UserError(f"{masks} holds no PNG, JPEG, TIFF, BMP, WebP or GIF mask.")
    for pair in pairing.pairs[:1]:
        shown = visible(decode(pair.mask).pixels)
        if is_coloured(shown) and not is_drawn(shown):
            raise UserError(f"{pair.mask} is a photograph. Give the folder of masks second.")
    return pairing


def _groups(file: Path, pairs: list[Pair]) -> dict[str, str]:
    groups = read_groups(file, pairs)
    if shared := [frame for frame, names in groups.items() if len(names) > 1]:
        raise UserError(f"{file} puts '{shared[0]}' in two groups. Keep one row for it.")
    return {frame: names[0] for frame, names in groups.items()}


def _score(pairs: list[Pair], polarity: str | None) -> list[FrameScores]:
    maps = MapReader(pair.image for pair in pairs)

    def score_pair(pair: Pair) -> tuple[FrameScores, bool]:
        truth = read_mask(pair.mask, inverted=polarity == "black")
        suspect = looks_inverted(truth) and not truth.all()
        return score_frame(maps.read(pair.image, truth.shape), truth), suspect

    scores, suspects = zip(*in_threads(score_pair, pairs), strict=True)
    if polarity is None and sum(suspects) > len(pairs) / 2:
        raise UserError(
            f"{sum(suspects)} of {len(pairs)} masks look inverted. Pass --polarity black if polyps "
            "are dark on light, or --polarity white if not."
        )
    return list(scores)
