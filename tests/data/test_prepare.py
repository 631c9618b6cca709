import numpy as np
import pytest

from mcm.bench.prepare import measure
from mcm.data.config import PrepareConfig
from mcm.data.images import pixel_digest, read_image
from mcm.data.manifest import Manifest
from mcm.data.masks import read_mask
from mcm.data.phantoms import write_phantoms
from mcm.data.prepared import Prepared
from mcm.data.resize import resize_image, resize_mask
from mcm.errors import UserError
from mcm.steps import prepare
from tests.data.files import contents, disc, save, write_pairs
from tests.support.data import prepared_phantoms


def prepare_again(folder):
    index = Prepared(folder / "prepared").index
    config = PrepareConfig(split=index.split.name, datasets=index.datasets, sizes=(32,))
    prepare.run(config, folder / "raw", folder / "split.json", folder / "prepared")
    return Prepared(folder / "prepared")


def test_each_row_holds_its_own_frame(tmp_path):
    prepared = Prepared(prepared_phantoms(tmp_path, frames=50, sizes=(32, 48)))
    raw = tmp_path / "raw/phantoms"
    for row, frame in enumerate(prepared.index.split.frames):
        image = read_image(raw / f"images/{frame.frame}.png")
        mask = read_mask(raw / f"masks/{frame.frame}.png")
        assert prepared.index.image_digests[row] == pixel_digest(image)
        for size in (32, 48):
            assert np.array_equal(prepared.images(size)[row], resize_image(image, size))
            assert np.array_equal(prepared.masks(size)[row], resize_mask(mask, size))
        assert frame.role == "train" or np.array_equal(prepared.native_mask(row), mask)


def test_a_mask_stays_on_its_image_through_resizing():
    mask = disc(shape=(301, 517))
    image = resize_image(mask.astype(np.uint8) * 255, 64)
    assert (resize_mask(mask, 64) != (image > 127)).sum() <= 2


def test_the_same_input_gives_the_same_bytes(tmp_path):
    first, second = (prepared_phantoms(tmp_path / name) for name in "ab")
    assert contents(first.parent) == contents(second.parent)


def test_a_mask_edited_by_hand_is_picked_up_or_refused(tmp_path):
    prepared = Prepared(prepared_phantoms(tmp_path))
    file = tmp_path / f"raw/phantoms/masks/{prepared.index.split.frames[0].frame}.png"
    assert prepared.masks(32)[0].any()
    save(file, np.zeros_like(read_mask(file)))
    assert not prepare_again(tmp_path).masks(32)[0].any()
    before = contents(prepared.folder)
    save(file, disc())
    with pytest.raises(UserError, match=f"{file.name} differ in size"):
        prepare_again(tmp_path)
    assert contents(prepared.folder) == before


def test_frames_that_the_split_lacks_are_not_dropped_silently(tmp_path):
    prepared_phantoms(tmp_path)
    write_phantoms(tmp_path / "raw/phantoms", 25)
    with pytest.raises(UserError, match="differ in 1 frame"):
        prepare_again(tmp_path)


def test_images_put_in_by_hand_are_not_ignored_silently(tmp_path, capsys):
    prepared_phantoms(tmp_path)
    assert not capsys.readouterr().err
    write_pairs(tmp_path / "raw/phantoms", ["new"])
    prepare_again(tmp_path)
    assert "1 image(s) were put in" in capsys.readouterr().err


def test_the_demos_phantoms(tmp_path):
    prepared = Prepared(prepared_phantoms(tmp_path, frames=200))
    test = [frame for frame in prepared.index.split.frames if frame.role == "test"]
    assert Manifest.of(tmp_path / "raw/phantoms").synthetic
    assert len({frame.group for frame in test}) >= 8
    assert 5 < (~prepared.masks(32).any(axis=(1, 2))).sum() < 20


def test_the_benchmark_times_both_sides(tmp_path):
    write_pairs(tmp_path, "abc")
    result = measure(tmp_path, rounds=1, size=32, scaling=(4, 40))
    assert result["speedup"] > 0
    assert [run["frames"] for run in result["scaling"]["runs"]] == [4, 40]
