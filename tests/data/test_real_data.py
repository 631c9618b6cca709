"""Checks against the public datasets, in the folder that MCM_TEST_DATA names."""

import csv
import os
from functools import cache
from pathlib import Path

import cv2
import numpy as np
import pytest

from mcm.data.config import SplitSettings
from mcm.data.dataset import Dataset
from mcm.data.fetch import DOWNLOADS, content_digest
from mcm.data.images import read_image
from mcm.data.manifest import Manifest
from mcm.data.masks import read_mask
from mcm.data.public import _known_masks
from mcm.data.splitter import make_split
from tests.data.files import audit_of, notes, save

DATA = Path(os.environ.get("MCM_TEST_DATA", ""))
pytestmark = pytest.mark.skipif("MCM_TEST_DATA" not in os.environ, reason="needs MCM_TEST_DATA")
PRANET_LISTS = {
    "Kvasir-SEG": ("train_Kvasir", "test_Kvasir"),
    "CVC-ClinicDB": ("train_CVC-ClinicDB", "test_CVC-ClinicDB"),
    "CVC-ColonDB": ("test_CVC-ColonDB", "test_CVC-300"),
}


@cache
def audit(folder):
    lists = tuple(DATA / f"splits/pranet/{name}.txt" for name in PRANET_LISTS.get(folder, ()))
    return audit_of(DATA / folder, splits=lists)


def split_of(*folders, **settings):
    datasets = {f"d{n}": audit(folder).dataset for n, folder in enumerate(folders)}
    return make_split("split", SplitSettings(datasets=tuple(datasets), **settings), datasets)


def true_videos(folder):
    with (DATA / f"splits/sequences/{folder}.csv").open() as file:
        return dict(list(csv.reader(file))[1:])


@pytest.mark.parametrize(
    ("folder", "pairs", "distinct", "empty", "known_as"),
    [
        ("Kvasir-SEG", 1000, 1000, 0, "kvasir_seg"),
        ("CVC-ClinicDB", 612, 612, 0, "cvc_clinicdb"),
        ("CVC-ColonDB", 380, 346, 0, "cvc_colondb"),
        ("samples/clinicdb-tif", 3, 3, 0, None),
        ("samples/colondb-flat", 2, 2, 0, None),
        ("samples/etis", 2, 2, 0, None),
        ("samples/bkai", 4, 4, 0, None),
        ("samples/polypgen", 5, 5, 2, None),
    ],
)
def test_counts(folder, pairs, distinct, empty, known_as):
    report = audit(folder).report
    assert (report.pairs, report.distinct_images, report.empty_masks) == (pairs, distinct, empty)
    assert (report.known_as, report.problems) == (known_as, ())
    assert not {"unlike_a_mask", "looks_inverted"} & notes(audit(folder)).keys()
    assert ("classes" in notes(audit(folder))) == ("bkai" in folder)


@pytest.mark.parametrize("folder", PRANET_LISTS)
def test_masks_equal_a_plain_threshold(folder):
    for frame in audit(folder).frames:
        plain = cv2.imread(str(frame.pair.mask), cv2.IMREAD_GRAYSCALE) > 127
        assert np.array_equal(read_mask(frame.pair.mask), plain), frame.pair.id
        assert frame.foreground_pixels == plain.sum()


def test_clinicdbs_tiffs_equal_its_pngs():
    for frame in audit("samples/clinicdb-tif").frames:
        png = DATA / f"CVC-ClinicDB/Original/{frame.pair.id}.png"
        assert np.array_equal(read_image(frame.pair.image), read_image(png))


def test_fetch_expects_these_files():
    pairs = (frame.pair for frame in audit("Kvasir-SEG").frames)
    assert content_digest(pairs) == DOWNLOADS["kvasir"].content


@pytest.mark.parametrize(("folder", "val"), [("CVC-ClinicDB", 123), ("CVC-ColonDB", 76)])
def test_paper_leaks_every_frame_and_grouped_splits_by_video(folder, val):
    paper = split_of(folder, protocol="paper")
    assert (paper.count("val"), paper.leaks("val")) == (val, val)
    videos, frames = true_videos(folder), split_of(folder).frames
    seen = {(videos[frame.frame], frame.group, frame.role) for frame in frames}
    assert len(seen) == len(set(videos.values())) == len({frame.group for frame in frames})


def test_near_duplicates_leave_kvasir_splittable():
    split = split_of("Kvasir-SEG")
    assert len({frame.group for frame in split.frames}) == 995
    assert (split.count("train"), split.count("val"), split.count("test")) == (700, 150, 150)


@pytest.mark.parametrize("folder", PRANET_LISTS)
def test_the_shipped_shape_numbers_are_those_of_the_real_masks(folder):
    rows = _known_masks()
    shipped = [tuple(map(int, row[2:])) for row in rows if row[0] == audit(folder).report.known_as]
    assert sorted(shipped) == sorted(frame.shape_numbers for frame in audit(folder).frames)


@pytest.mark.parametrize("folder", ["CVC-ClinicDB", "CVC-ColonDB"])
def test_a_renamed_resized_jpeg_copy_is_still_recognised(tmp_path, folder):
    originals = audit(folder)
    for row, frame in enumerate(originals.frames):
        for side, file in (("images", frame.pair.image), ("masks", frame.pair.mask)):
            save(tmp_path / side / f"x{row:04d}.jpg", cv2.resize(read_image(file), (352, 352)))
    copies = audit_of(tmp_path).dataset.manifest
    assert copies.known_as == originals.report.known_as
    expected = [frame.public_video for frame in originals.dataset.manifest.frames]
    assert [frame.public_video for frame in copies.frames] == expected


def test_pranets_protocol_from_its_lists():
    split = split_of(*PRANET_LISTS, protocol="given")
    assert (split.count("train") + split.count("val"), split.leaks("val")) == (1450, 0)
    sets = [name for frame in split.frames for name in frame.test_sets]
    sizes = {"Kvasir": 100, "CVC-ClinicDB": 62, "CVC-ColonDB": 380, "CVC-300": 60}
    assert {name: sets.count(name) for name in set(sets)} == sizes


@pytest.mark.parametrize(
    ("folder", "leaks"), [("CVC-ClinicDB", (52, 184)), ("CVC-ColonDB", (20, 115))]
)
def test_what_leaks_with_the_video_ids_withheld(folder, leaks):
    known, videos = audit(folder).dataset, true_videos(folder)
    frames = tuple(one.model_copy(update={"public_video": None}) for one in known.manifest.frames)
    withheld = {"d": Dataset(Manifest(frames=frames), known.signatures)}
    split = make_split("split", SplitSettings(datasets=("d",)), withheld)
    trained = {videos[frame.frame] for frame in split.frames if frame.role == "train"}
    leaked = [videos[frame.frame] in trained for frame in split.frames if frame.role != "train"]
    assert (sum(leaked), len(leaked)) == leaks
