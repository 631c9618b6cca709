import json
import shutil

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image
from safetensors.torch import load_file, save_file

import mcm
from mcm.data.resize import resize_image
from mcm.errors import UserError
from mcm.inference.overlay import PREDICTED_COLOUR, TRUTH_COLOUR, overlay
from mcm.inference.predictor import Predictor
from mcm.models.config import NetworkConfig
from mcm.models.store import load_model
from mcm.runtime import Runtime


def test_it_computes_what_the_stored_network_does(make_model, frames):
    network = NetworkConfig(width=4, ccm=True, transformer="all", deep_supervision=True)
    model = make_model(network=network)
    small = resize_image(frames[1], 32)
    scaled = (small / 255 - (0.485, 0.456, 0.406)) / (0.229, 0.224, 0.225)
    logits = load_model(model)[0](torch.tensor(scaled).float().permute(2, 0, 1)[None])
    found = mcm.load(model).probabilities(small)[None]
    # This untrained network turns fp32's rounding into 1e-4, and one grey level into 0.4.
    np.testing.assert_allclose(found, logits[-1][:, 0].sigmoid().detach(), atol=1e-3)


def test_every_kind_of_input_gives_one_mask(predictor, frame_files, frames):
    file, pixels = frame_files[0], frames[0]
    expected = predictor.predict(pixels)
    assert expected.dtype == bool
    assert 0.05 < expected.mean() < 0.5
    backwards_in_memory = pixels[..., ::-1].copy()[..., ::-1]
    pil = Image.fromarray(pixels)
    for image in (
        file,
        str(file),
        file.read_bytes(),
        pil,
        pil.convert("RGBA"),
        backwards_in_memory,
    ):
        np.testing.assert_array_equal(predictor.predict(image), expected)


def test_a_pil_image_with_16_bits_is_read_as_its_file_is(predictor, frames, tmp_path):
    Image.fromarray(frames[0][..., 0].astype(np.uint16) * 257).save(tmp_path / "deep.png")
    with Image.open(tmp_path / "deep.png") as opened:
        found = predictor.probabilities(opened)
    np.testing.assert_array_equal(found, predictor.probabilities(tmp_path / "deep.png"))


@given(st.integers(1, 300), st.integers(1, 300))
def test_the_mask_has_the_inputs_size(predictor, height, width):
    assert predictor.predict(np.zeros((height, width, 3), np.uint8)).shape == (height, width)


@pytest.mark.parametrize(
    "array",
    [np.zeros((8, 8, 3)), np.zeros((3, 8, 8), np.uint8), np.zeros((0, 8, 3), np.uint8), None],
)
def test_an_array_that_is_not_an_rgb_frame_is_refused(predictor, array):
    with pytest.raises(UserError, match=r"uint8.*\(height, width, 3\)"):
        predictor.predict(array)


def test_a_lower_threshold_only_adds_pixels(predictor, frames):
    eager, wary = (predictor.predict(frames[0], threshold) for threshold in (0.45, 0.55))
    assert eager[wary].all()
    assert eager.sum() > wary.sum()


@pytest.mark.parametrize("threshold", [0, 1, 50, float("nan")])
def test_a_threshold_outside_0_to_1_is_refused(predictor, frames, threshold):
    with pytest.raises(UserError, match="between 0 and 1"):
        predictor.predict(frames[0], threshold)


def test_workers_and_batches_change_no_bit(model, frames):
    small = np.stack([resize_image(frame, 32) for frame in frames])
    one, three = (Predictor.from_files([model], Runtime("cpu", workers)) for workers in (1, 3))
    alone = [next(one.map_batches(one.batch_probabilities, [each])) for each in small]
    np.testing.assert_array_equal(list(three.map_batches(three.batch_probabilities, small)), alone)


def test_the_callers_own_threads_are_left_to_it(predictor, frames):
    before = torch.get_num_threads()
    try:
        torch.set_num_threads(2)
        list(predictor.predict_many(frames))
        assert torch.get_num_threads() == 2
    finally:
        torch.set_num_threads(before)


def test_an_accelerators_batches_give_each_frame_its_own_mask(model, predictor, frames):
    batching = Predictor.from_files([model])
    batching.members[0].batch_size = 4
    for frame, mask in zip(frames, batching.predict_many(frames), strict=True):
        assert (mask != predictor.predict(frame)).mean() < 1e-3


def test_a_long_stream_is_read_only_a_little_ahead(model, frames):
    taken = []
    stream = (taken.append(number) or frames[0] for number in range(1000))
    next(Predictor.from_files([model], Runtime("cpu", 2)).predict_many(stream))
    assert len(taken) < 10


def test_an_ensemble_is_the_mean_of_models_of_any_size(model, make_model, frames):
    other = make_model(size=48, seed=1)
    first, second = (mcm.load(each).probabilities(frames[-1]) for each in (model, other))
    assert np.abs(first - second).max() > 0.05
    together = mcm.load(model, other).probabilities(frames[-1])
    np.testing.assert_allclose(together, (first + second) / 2, atol=1e-6)


def test_a_model_is_found_by_its_folder_its_train_output_or_its_cell(model, tmp_path, monkeypatch):
    train = tmp_path / "outputs" / "train" / "kvasir-mcm-0"
    shutil.copytree(model, train / "model")
    (tmp_path / "params.yaml").touch()
    monkeypatch.chdir(tmp_path / "outputs")
    for ref in (train, train / "model", train / "model" / "model.safetensors", "kvasir-mcm-0"):
        assert mcm.load(ref).size == 32
    with pytest.raises(UserError, match="Did you mean 'kvasir-mcm-0'"):
        mcm.load("kvasir-mcm-1")
    with pytest.raises(UserError, match=r"holds no model\.json"):
        mcm.load(tmp_path)
    with pytest.raises(UserError, match=r"params\.yaml is not a model"):
        mcm.load(tmp_path / "params.yaml")


def test_a_truncated_or_newer_model_is_refused_by_name(model, tmp_path):
    copy = shutil.copytree(model, tmp_path / "model")
    weights, description = copy / "model.safetensors", copy / "model.json"
    weights.write_bytes(weights.read_bytes()[:-100])
    with pytest.raises(UserError, match=r"model\.safetensors is missing or damaged"):
        mcm.load(copy)
    description.write_text(json.dumps(json.loads(description.read_text()) | {"format": 99}))
    with pytest.raises(UserError, match=r"model\.json has format 99"):
        mcm.load(copy)


def test_a_model_that_predicts_nan_gives_no_empty_mask(model, frames, tmp_path):
    copy = shutil.copytree(model, tmp_path / "model")
    weights = load_file(model / "model.safetensors")
    weights["network.heads.0.bias"][:] = float("nan")
    save_file(weights, copy / "model.safetensors")
    with pytest.raises(UserError, match="predicts NaN"):
        mcm.load(copy).predict(frames[0])


def test_an_overlay_marks_the_masks_and_nothing_else():
    image = np.full((40, 60, 3), 100, np.uint8)
    predicted, truth = np.zeros((2, 40, 60), bool)
    predicted[5:15, 5:20] = truth[20:30, 30:50] = True
    drawn = overlay(image, predicted, truth)
    assert tuple(drawn[5, 5]) == PREDICTED_COLOUR
    assert tuple(drawn[20, 30]) == TRUTH_COLOUR
    assert tuple(drawn[10, 10]) == (80, 126, 131)
    assert (drawn[~predicted & ~truth] == 100).all()
    assert (image == 100).all()
