"""Recognition, on generated masks that stand in for the table's real ones."""

import pytest

from mcm.data import public
from mcm.data.public import _known_masks
from mcm.workspace.params_file import read_params
from tests.data.files import audit_of, disc, picture, save


def write_frames(folder, frames, scale=1, suffix=".png"):
    shape = (144 * scale, 192 * scale)
    for name, number in frames.items():
        save(folder / f"images/{name}{suffix}", picture(number, shape))
        save(
            folder / f"masks/{name}{suffix}", disc(number).repeat(3 * scale, 0).repeat(3 * scale, 1)
        )
    return folder


@pytest.fixture(autouse=True)
def _six_public_frames_in_three_videos(tmp_path, monkeypatch):
    frames = audit_of(write_frames(tmp_path / "public", {n: n for n in range(1, 7)})).frames
    rows = [["toy", start, *f.shape_numbers] for start, f in zip("113355", frames, strict=True)]
    monkeypatch.setattr(public, "_known_masks", lambda: rows)
    monkeypatch.setitem(public.PUBLIC, "toy", public.PublicDataset(6, {"epochs": 7}))


def test_a_renamed_and_re_encoded_copy_gets_its_videos_and_recipe(tmp_path, workspace, mcm_data):
    copy = write_frames(tmp_path / "copy", dict(zip("fedcba", range(1, 7), strict=True)), 2, ".jpg")
    videos = [frame.public_video[-1] for frame in audit_of(copy).dataset.manifest.frames]
    assert videos == list("553311")
    mcm_data("add", "a", copy)
    entry = read_params(workspace).datasets["a"]
    assert (entry.known_as, entry.recipe.epochs) == ("toy", 7)


def test_a_part_gets_its_videos_but_is_not_the_dataset(tmp_path):
    report = audit_of(write_frames(tmp_path / "part", {1: 1, 2: 2, 3: 3})).report
    assert (report.known_as, report.groups) == (None, 2)


def test_one_chance_resemblance_is_not_recognised(tmp_path):
    audit = audit_of(write_frames(tmp_path / "other", {n: n for n in (6, 7, 8, 9)}))
    assert not any(frame.public for frame in audit.dataset.manifest.frames)


def test_the_shipped_table_ties_no_row_to_a_frame():
    rows = [(dataset, *(int(cell or 0) for cell in rest)) for dataset, *rest in _known_masks()]
    assert rows == sorted(rows)
    assert len({row[:2] for row in rows}) == 29 + 15 + 1  # their videos, and Kvasir-SEG
