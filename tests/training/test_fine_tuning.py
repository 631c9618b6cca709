"""The ViT network, and the parts of a recipe that fine-tune it."""

from collections import Counter

import numpy as np
import pytest
import timm
import torch
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image
from safetensors.torch import load_file

import mcm
from mcm.data.prepared import Prepared
from mcm.devices import fastest_precision
from mcm.errors import UserError
from mcm.inference.export import export_onnx
from mcm.inference.predict_files import Options, predict_files
from mcm.inference.predictor import Predictor
from mcm.models.backbone_names import backbone_name
from mcm.models.backbones import TokenBackbone, backbone_licence, fetch_backbone
from mcm.steps import train
from mcm.study.catalog import builtin_variant
from mcm.training.batches import Batch, Chunks, training_batches
from mcm.training.config import Recipe
from mcm.training.learner import Learner, initial_network
from mcm.training.optimizers import learning_rates, set_learning_rate
from tests.support.data import prepared_phantoms
from tests.support.study import CPU, tiny_cell
from tests.support.video import film
from tests.support.vit import VIT, vit_config, vit_weights


@pytest.fixture(scope="module")
def prepared(tmp_path_factory):
    return prepared_phantoms(tmp_path_factory.mktemp("phantoms"), sizes=(32, 84))


@pytest.fixture(scope="module")
def weights(tmp_path_factory):
    return vit_weights(tmp_path_factory.mktemp("vit"))


@pytest.fixture(scope="module")
def cell(weights):
    choices = {"frozen_mlps": True, "deep_supervision": True, "flips": True}
    network = vit_config(weights, backbone_blocks=3, frozen_blocks=1, **choices)
    recipe = {"size": 84, "first_size": 56, "epochs": 3, "epoch_frames": 90}
    return tiny_cell("mcm_best", **recipe).model_copy(update={"network": network})


@pytest.fixture(scope="module")
def model(cell, prepared, tmp_path_factory):
    folder = tmp_path_factory.mktemp("trained")
    train.run(cell, prepared, folder / "out", state=folder / "state", runtime=CPU)
    return folder / "out" / "model"


def test_the_backbone_gives_the_saved_models_tokens_in_place(weights):
    saved = timm.create_model(VIT).eval()
    saved.load_state_dict(load_file(weights))
    images = torch.randn(1, 3, 160, 96)
    expected = saved.forward_intermediates(images, [2, 4], norm=True, intermediates_only=True)
    backbone = TokenBackbone(vit_config(weights, backbone_size=160, backbone_blocks=5), True)
    torch.testing.assert_close(backbone.eval()(images), torch.cat(expected, 1))


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"backbone": "test_resnet"}, "plain ViTs"),
        ({"backbone_blocks": 9}, "has 8 blocks"),
        ({"backbone_blocks": 2, "frozen_blocks": 3}, "frozen_blocks"),
        ({"backbone": "test_vit3"}, "has no"),
        (
            {"backbone": "vit_pwee_patch16_reg1_gap_256", "frozen_mlps": True},
            "frozen_mlps to false",
        ),
    ],
)
def test_a_backbone_that_cannot_work_is_refused(weights, changes, message):
    with pytest.raises(UserError, match=message):
        fetch_backbone(vit_config(weights, **changes))


@pytest.mark.parametrize("variant", ["mcm_fast", "mcm_best"])
def test_built_in_encoders_may_be_passed_on(variant):
    assert backbone_licence(backbone_name(builtin_variant(variant).network)) == "apache-2.0"


def test_frozen_blocks_and_mlps_keep_their_weights_and_the_rest_learn(model, weights):
    before, after = load_file(weights), load_file(model / "model.safetensors")
    layers = [f"blocks.{n}.{layer}" for n in range(3) for layer in ("attn.qkv", "mlp.fc1")]
    moved = [
        layer
        for layer in ("patch_embed.proj", *layers)
        if not torch.equal(before[f"{layer}.weight"], after[f"network.backbone.vit.{layer}.weight"])
    ]
    assert moved == ["blocks.1.attn.qkv", "blocks.2.attn.qkv"]
    assert not any("blocks.3" in key for key in after)


def test_a_model_that_starts_from_another_freezes_what_it_says_itself(cell, model):
    thawed = cell.network.model_copy(update={"frozen_blocks": 0, "frozen_mlps": False})
    recipe = cell.recipe.model_copy(update={"start_from": str(model)})
    network = initial_network(cell.model_copy(update={"network": thawed, "recipe": recipe}))
    assert all(parameter.requires_grad for parameter in network.parameters())
    stored = load_file(model / "model.safetensors")
    assert all(torch.equal(stored[f"network.{key}"], x) for key, x in network.state_dict().items())


def test_the_second_head_comes_first_and_in_training_alone(cell):
    network, images = initial_network(cell), torch.randn(2, 3, 56, 56)
    torch.nn.init.constant_(network.coarse_head.bias, 100)
    coarse, final = network(images)
    assert coarse.min() > 100 > final.max()
    assert network.eval()(images).max() < 100


def test_the_backbone_learns_at_its_share_of_the_rate(cell):
    learner = Learner(cell, initial_network(cell), torch.device("cpu"))
    set_learning_rate(learner.optimizer, 0.01)
    watched = learner.network.head.weight, learner.network.backbone.vit.blocks[2].attn.qkv.weight
    before = [weight.detach().clone() for weight in watched]
    frames = torch.randint(256, (2, 56, 56, 3), dtype=torch.uint8)
    masks = (frames[:, None, :, :, 0] > 128).byte()
    learner.step(Batch(frames, masks, masks.float()))
    # Adam's first step is as long as the rate.
    steps = [(new - old).abs().max().item() for new, old in zip(watched, before, strict=True)]
    assert steps == pytest.approx([0.01, 0.01 * cell.recipe.backbone_lr_share], rel=0.05)


def test_polyp_free_frames_teach_it_to_find_nothing(cell):
    learner = Learner(cell, initial_network(cell), torch.device("cpu"))
    frames = torch.randint(256, (2, 56, 56, 3), dtype=torch.uint8)
    empty = torch.zeros(2, 1, 56, 56)
    first = learner.maps(learner.normalise(frames))[-1].sigmoid().mean()
    for _ in range(20):
        learner.step(Batch(frames, empty, empty))
    assert learner.maps(learner.normalise(frames))[-1].sigmoid().mean() < 0.8 * first


def test_a_stopped_run_ends_like_an_unbroken_one(cell, prepared, model, tmp_path):
    class Stop:
        def begin(self, cell, cell_hash):
            pass

        def epoch(self, row):
            raise KeyboardInterrupt

    places = {"out": tmp_path / "out", "state": tmp_path / "state", "runtime": CPU}
    with pytest.raises(KeyboardInterrupt):
        train.run(cell, prepared, **places, logger=Stop())
    train.run(cell, prepared, **places)
    for file in ("model/model.safetensors", "history.csv"):
        assert (tmp_path / "out" / file).read_bytes() == (model.parent / file).read_bytes()


def test_flips_make_a_mirrored_frame_give_the_mirrored_map_in_onnx_too(model, prepared, tmp_path):
    frame = np.array(Prepared(prepared).images(84)[0])
    export_onnx(model, tmp_path / "m.onnx")
    found = mcm.load(model).probabilities(frame)
    assert np.ptp(found) > 1e-3
    mirrored = mcm.load(tmp_path / "m.onnx").probabilities(frame[::-1, ::-1].copy())
    np.testing.assert_allclose(mirrored[::-1, ::-1], found, atol=1e-5)


def test_stills_are_predicted_in_fp32_and_video_in_less(model, prepared, tmp_path):
    frame = np.array(Prepared(prepared).images(84)[0])
    predictor = Predictor.from_files([model], CPU)
    Image.fromarray(frame).save(tmp_path / "still.png")
    inputs = [tmp_path / "still.png", film(tmp_path / "clip.mkv", [frame], "ffv1", "bgr0")]
    predict_files(predictor, inputs, tmp_path / "out", Options(probabilities=True))
    still, moving = (
        np.asarray(Image.open(tmp_path / "out" / "probabilities" / name)) / 255
        for name in ("still.png", "clip/000000.png")
    )
    assert np.ptp(still) > 0.04
    np.testing.assert_allclose(still, predictor.probabilities(frame), atol=1 / 255)
    np.testing.assert_allclose(moving, still, atol=0.02)
    assert (moving != still).any() == (fastest_precision(torch.device("cpu")) == "bf16")


def test_epochs_of_fixed_length_draw_all_frames_equally_and_grow(prepared):
    rows = Prepared(prepared).rows("train")[:6]
    cell = tiny_cell("unet", size=84, epochs=3, epoch_frames=4, augmentation="none")
    batches = list(training_batches(Chunks(cell, prepared, rows), 1, torch.device("cpu"), 0))
    drawn = Counter(frame.numpy().tobytes() for batch in batches for frame in batch.frames)
    assert drawn == {Prepared(prepared).images(84)[row].tobytes(): 2 for row in rows}

    growing = tiny_cell("unet", size=84, epochs=3, epoch_frames=4, first_size=56)
    batches = training_batches(Chunks(growing, prepared, rows), 1, torch.device("cpu"), 0)
    assert [batch.masks.shape[-1] for batch in batches] == [56, 56, 84]


@given(st.integers(1, 30), st.integers(32, 400), st.integers(32, 400))
def test_frames_never_shrink_and_the_last_epoch_is_at_full_size(epochs, first_size, size):
    recipe = Recipe(epochs=epochs, first_size=first_size, size=size)
    sides = [recipe.size_in(epoch + 1) for epoch in range(epochs)]
    assert sides == sorted(sides)
    assert sides[0] >= 32
    assert sides[-1] == size


def test_the_rate_warms_up_and_anneals_step_by_step():
    recipe = Recipe(schedule="warm_cosine", epochs=4, lr=1, min_lr=0)
    rates = [rate for epoch in range(1, 5) for rate in learning_rates(recipe, epoch, 50)]
    peak = rates.index(max(rates))
    assert peak == 16
    assert all(np.diff(rates[: peak + 1]) > 0)
    assert all(np.diff(rates[peak:]) < 0)
    assert (rates[0], rates[peak], rates[-1]) == pytest.approx((0.03, 0.98, 0), abs=0.01)


def test_a_trapezoid_rises_holds_and_falls_in_a_line():
    recipe = Recipe(schedule="trapezoid", epochs=4, lr=1, min_lr=0.2)
    rates = [rate for epoch in range(1, 5) for rate in learning_rates(recipe, epoch, 50)]
    assert rates[:16] == pytest.approx((np.arange(16) + 0.5) / 16)
    assert rates[16:100] == pytest.approx([1] * 84)
    assert rates[100:] == pytest.approx(1 - 0.008 * (np.arange(100) + 0.5))
