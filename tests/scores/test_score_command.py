import csv
import json
import os
from pathlib import Path

import cv2
import numpy as np
import pytest
import tifffile
from typer.testing import CliRunner

from mcm.bench.score import measure
from mcm.cli.main import app
from mcm.errors import UserError

SHAPE = (48, 64)


def box(left):
    mask = np.zeros(SHAPE, bool)
    mask[8:24, left : left + 16] = True
    return mask


def save(file, pixels):
    file.parent.mkdir(exist_ok=True)
    if file.suffix == ".tif":
        tifffile.imwrite(file, pixels)
    else:
        file.write_bytes(cv2.imencode(file.suffix, pixels)[1].tobytes())


def grey(mask):
    return mask * np.uint8(255)


def in_colour(mask, on, off=(0, 0, 0)):
    return np.where(mask[..., None], on, off).astype(np.uint8)


@pytest.fixture
def folders(tmp_path):
    """Three frames, predicted with Dice 1, 0.75 and 0.5."""
    for n in range(3):
        save(tmp_path / "masks" / f"{n}.png", grey(box(8)))
        save(tmp_path / "maps" / f"{n}.png", grey(box(8 + 4 * n)))
    return tmp_path / "maps", tmp_path / "masks"


def invoke(*words):
    return CliRunner().invoke(app, ["score", *map(str, words)], catch_exceptions=False)


def scores(*words):
    return json.loads(invoke(*words, "--json").stdout)


ENCODINGS = {
    "zero_and_one.png": lambda mask: mask.astype(np.uint8),
    "soft.png": lambda mask: np.where(mask, 128, 127).astype(np.uint8),
    "sixteen_bit.png": lambda mask: np.where(mask, 40000, 300).astype(np.uint16),
    "eight_bits_in_sixteen.png": lambda mask: mask * np.uint16(255),
    "float.tif": lambda mask: np.where(mask, 0.5, 0.49).astype(np.float32),
    "one_bit.tif": lambda mask: mask,
    "rgb.png": lambda mask: in_colour(mask, (200, 200, 200), (90, 90, 90)),
    "dark_red.png": lambda mask: in_colour(mask, (0, 0, 120)),
    "transparent.png": lambda mask: in_colour(mask, (255, 255, 255, 255), (255, 255, 255, 0)),
    "lossy.jpg": grey,
    "smaller.png": lambda mask: grey(mask)[::2, ::2],
    "larger.png": lambda mask: grey(mask).repeat(3, axis=0).repeat(2, axis=1),
}


@pytest.mark.parametrize("encoding", ENCODINGS)
def test_maps_however_they_were_saved(folders, tmp_path, encoding):
    for n in range(3):
        name = f"{n}_pred{Path(encoding).suffix}"
        save(tmp_path / "saved" / name, ENCODINGS[encoding](box(8 + 4 * n)))
    found = scores(tmp_path / "saved", folders[1])
    assert (found["n"], found["dice"], found["pooled_dice"]) == (3, 0.75, 0.75)


def test_a_map_that_peaks_at_1_among_8_bit_maps_is_nearly_empty(folders):
    save(folders[0] / "0.png", box(8).astype(np.uint8))
    assert scores(*folders)["polyps_missed"] == 1


def test_empty_predictions_and_empty_masks_have_defined_values(folders):
    save(folders[0] / "0.png", np.zeros(SHAPE, np.uint8))
    save(folders[1] / "2.png", np.zeros(SHAPE, np.uint8))
    found = scores(*folders)
    assert (found["n"], found["polyp_free"], found["false_alarm_rate"]) == (3, 1, 1)
    assert (found["dice"], found["hd95"]) == (0.375, (80 + 4) / 2)


def test_a_missing_prediction_is_an_error_unless_the_list_leaves_it_out(folders, tmp_path):
    (folders[0] / "1.png").unlink()
    with pytest.raises(UserError, match=r"no prediction for 1 of 3 masks: 1\.png"):
        invoke(*folders)
    (only := tmp_path / "only.txt").write_text("0\n2.png\n")
    assert scores(*folders, "--only", only)["n"] == 2
    for listed, message in (("0\n1\n", "no prediction for 1 of 2"), ("0\n7\n", "'7' is not among")):
        only.write_text(listed)
        with pytest.raises(UserError, match=message):
            invoke(*folders, "--only", only)


def test_a_map_with_no_mask_is_named(folders):
    (folders[1] / "1.png").unlink()
    result = invoke(*folders, "--json")
    assert json.loads(result.stdout)["n"] == 2
    assert "1.png" in result.stderr


@pytest.mark.parametrize(
    ("name", "pixels", "message"),
    [
        ("maps/0.tif", np.full(SHAPE, np.nan, np.float32), "NaN"),
        ("maps/0.tif", np.where(box(8), 7, -7).astype(np.float32), "not logits"),
        ("maps/0.png", in_colour(box(8), (36, 231, 253), (84, 1, 68)), "heat map"),
        ("maps/0.png", np.random.default_rng(0).integers(0, 255, (9, 9, 3), np.uint8), "a frame"),
        ("masks/0.png", np.random.default_rng(0).integers(0, 255, (9, 9, 3), np.uint8), "photo"),
    ],
)
def test_what_is_no_map_or_mask_is_refused_by_name(folders, tmp_path, name, pixels, message):
    (tmp_path / name).with_suffix(".png").unlink()
    save(tmp_path / name, pixels)
    with pytest.raises(UserError, match=f"{Path(name).name}.*{message}"):
        invoke(*folders)


def test_two_maps_for_one_mask_are_refused(folders):
    save(folders[0] / "0.jpg", grey(box(8)))
    with pytest.raises(UserError, match="compete"):
        invoke(*folders)


def test_inverted_masks_need_their_polarity(folders):
    for n in range(3):
        save(folders[1] / f"{n}.png", grey(~box(8)))
    with pytest.raises(UserError, match="--polarity black"):
        invoke(*folders)
    assert scores(*folders, "--polarity", "black")["dice"] == 0.75


def test_intervals_need_groups(folders, tmp_path):
    for n in range(3, 12):
        save(folders[1] / f"{n}.png", grey(box(8)))
        save(folders[0] / f"{n}.png", grey(box(8 + n // 2)))
    assert scores(*folders)["intervals"] == {}
    groups = tmp_path / "groups.csv"
    groups.write_text("frame,video\n" + "".join(f"{n},v{n // 2}\n" for n in range(12)))
    dice = scores(*folders, "--groups", groups)["intervals"]["dice"]
    assert dice["groups"] == 6
    assert dice["low"] < dice["value"] < dice["high"]
    groups.write_text("frame,video\n" + "".join(f"{n},v{n // 6}\n" for n in range(12)))
    assert "too few groups" in invoke(*folders, "--groups", groups).stdout


def test_the_table_has_a_row_per_frame_and_no_formula(folders, tmp_path):
    for folder in folders:
        (folder / "0.png").rename(folder / "=A1.png")
    assert "0.7500" in invoke(*folders, "--csv", tmp_path / "rows.csv").stdout
    with (tmp_path / "rows.csv").open(newline="") as handle:
        dices = {row["frame"]: row["dice"] for row in csv.DictReader(handle)}
    assert dices == {"1": "0.75", "2": "0.5", "'=A1": "1.0"}
    with pytest.raises(UserError, match="is an input"):
        invoke(*folders, "--only", tmp_path / "rows.csv", "--csv", tmp_path / "rows.csv")


def test_the_benchmark_times_two_ways_to_the_same_numbers():
    result = measure(frames=4, rounds=1)
    assert result["data"] == "synthetic phantoms"
    assert result["largest_difference"] < 1e-4
    assert set(json.loads(json.dumps(result))["seconds"]) == {"mcm", "baseline"}


@pytest.mark.skipif("MCM_TEST_DATA" not in os.environ, reason="needs the real datasets")
@pytest.mark.parametrize(
    ("name", "masks", "expected"),
    [
        ("CVC-ClinicDB", "CVC-ClinicDB/Ground Truth", (62, 0.8990, 0.8491, 0.0093, 0.9053)),
        ("CVC-300", "CVC-ColonDB/masks", (60, 0.8709, 0.7966, 0.0099, 0.8767)),
        ("Kvasir", "Kvasir-SEG/masks", (100, 0.8944, 0.8362, 0.0303, 0.8993)),
    ],
)
def test_pranets_published_maps(name, masks, expected):
    data = Path(os.environ["MCM_TEST_DATA"])
    only = data / "splits" / "pranet" / f"test_{name}.txt"
    found = scores(data / "pranet-predictions" / name, data / masks, "--only", only)
    keys = ("n", "mdice", "miou", "mae", "dice")
    assert [found[key] for key in keys] == pytest.approx(expected, abs=1e-3)
