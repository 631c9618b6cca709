import math

import pytest
import torch
from safetensors.torch import load_file

from mcm.data.prepared import Prepared
from mcm.errors import UserError
from mcm.models.store import load_model
from mcm.runtime import Runtime
from mcm.steps import train
from mcm.training.batches import Chunks, training_batches
from mcm.training.config import Recipe
from mcm.training.history import read_history
from mcm.training.learner import Learner
from mcm.training.optimizers import build_optimizer, learning_rates
from mcm.training.validation import validate
from tests.support.data import prepared_phantoms
from tests.support.study import CPU, tiny_cell


@pytest.fixture(scope="module")
def prepared(tmp_path_factory):
    return prepared_phantoms(tmp_path_factory.mktemp("phantoms"))


def trained(cell, prepared, out, runtime=CPU, logger=None):
    train.run(cell, prepared, out, state=out.parent / "state", runtime=runtime, logger=logger)
    return (out / "model/model.safetensors").read_bytes(), read_history(out / "history.csv")


class After:
    """A logger that does something once an epoch has ended."""

    def __init__(self, epoch, action):
        self.when, self.action, self.epochs = epoch, action, []

    def begin(self, cell, cell_hash):
        pass

    def epoch(self, row):
        self.epochs.append(row["epoch"])
        if row["epoch"] == self.when:
            self.action()


def interrupt():
    raise KeyboardInterrupt


def test_workers_do_not_change_the_result_and_the_seed_does(prepared, tmp_path):
    alone = trained(tiny_cell("moa"), prepared, tmp_path / "a")
    assert trained(tiny_cell("moa"), prepared, tmp_path / "b", Runtime("cpu", 2)) == alone
    assert trained(tiny_cell("moa", seed=1), prepared, tmp_path / "c")[0] != alone[0]


@pytest.mark.parametrize("recipe", [{"optimizer": "sgd"}, {"precision": "auto"}])
def test_a_resumed_run_equals_an_unbroken_one(prepared, tmp_path, recipe):
    cell, logger = tiny_cell(epochs=3, **recipe), After(1, interrupt)
    with pytest.raises(KeyboardInterrupt):
        trained(cell, prepared, tmp_path / "broken", logger=logger)
    assert not (tmp_path / "broken").exists()
    resumed = trained(cell, prepared, tmp_path / "broken", logger=logger)
    assert logger.epochs == [1, 2, 3]
    assert resumed == trained(cell, prepared, tmp_path / "whole")
    assert not list((tmp_path / "state").iterdir())


def test_a_truncated_resume_file_starts_the_run_over(prepared, tmp_path):
    cell = tiny_cell("unet")
    with pytest.raises(KeyboardInterrupt):
        trained(cell, prepared, tmp_path / "a", logger=After(1, interrupt))
    [file] = (tmp_path / "state").iterdir()
    file.write_bytes(file.read_bytes()[:-100])
    assert trained(cell, prepared, tmp_path / "a") == trained(cell, prepared, tmp_path / "b")


def test_every_frame_is_seen_once_an_epoch_and_a_last_batch_of_one_trains(prepared, tmp_path):
    data = Prepared(prepared)
    rows = data.rows("train")
    cell = tiny_cell(batch_size=len(rows) - 1, augmentation="none")
    batches = list(training_batches(Chunks(cell, prepared, rows), 1, torch.device("cpu"), 0))
    assert [len(batch.frames) for batch in batches] == [len(rows) - 1, 1] * 2
    first, second = (
        [frame.numpy().tobytes() for batch in epoch for frame in batch.frames]
        for epoch in (batches[:2], batches[2:])
    )
    assert first != second
    assert sorted(first) == sorted(second) == sorted(data.images(32)[row].tobytes() for row in rows)

    trained(cell, prepared, tmp_path / "out")
    network, description = load_model(tmp_path / "out/model")
    steps = network.state_dict()["nodes.x4_0.convolutions.1.num_batches_tracked"]
    assert steps == 2 * description.best_epoch


def test_the_stored_checkpoint_is_the_best_on_validation(prepared, tmp_path):
    cell = tiny_cell("moa", epochs=8, lr=0.1, schedule="constant")
    _, history = trained(cell, prepared, tmp_path / "out")
    network, description = load_model(tmp_path / "out/model")
    best = max(history, key=lambda row: row["val_dice"])
    assert (description.best_epoch, description.val_dice) == (best["epoch"], best["val_dice"])
    again = validate(Learner(cell, network, torch.device("cpu")), Prepared(prepared))
    assert again["val_dice"] == pytest.approx(best["val_dice"])
    raw = load_file(tmp_path / "out/model/model.safetensors")["loss.single.raw_weights"]
    assert raw.sigmoid()[1].item() == pytest.approx(best["weight_dice"])
    assert history[-1]["weight_dice"] < history[0]["weight_dice"]


def test_fixed_loss_weights_stay_at_the_papers_first_ones(prepared, tmp_path):
    cell = tiny_cell("moa", epochs=2, lr=0.1)
    cell = cell.model_copy(update={"loss": cell.loss.model_copy(update={"weighting": "fixed"})})
    _, history = trained(cell, prepared, tmp_path / "out")
    last = [history[-1][f"weight_{term}"] for term in ("focal", "dice", "boundary")]
    assert last == pytest.approx(torch.tensor([0.4, 0.4, 0.2]).sigmoid().tolist())


def test_a_non_finite_loss_stops_the_run_and_keeps_the_last_good_model(
    prepared, tmp_path, monkeypatch
):
    def poison():
        monkeypatch.setattr("mcm.losses.bce_dice.soft_dice", lambda p, *_: p * math.nan)

    cell = tiny_cell("unet", epochs=4)
    with pytest.raises(UserError, match=r"finite in epoch 3.*last-good.*recipe\.lr"):
        trained(cell, prepared, tmp_path / "out", logger=After(2, poison))
    network, description = load_model(tmp_path / "state" / f"{cell.name}-last-good")
    assert description.best_epoch <= 2
    assert all(parameter.isfinite().all() for parameter in network.parameters())
    assert not (tmp_path / "out").exists()


def test_fine_tuning_starts_from_the_stored_weights_and_inherits_seen_frames(prepared, tmp_path):
    trained(tiny_cell("unet"), prepared, tmp_path / "first")
    other = prepared_phantoms(tmp_path / "other", seed=1)
    start = {"start_from": str(tmp_path / "first/model")}
    trained(tiny_cell("unet", epochs=1, lr=1e-9, min_lr=0.0, **start), other, tmp_path / "tuned")
    (first, parent), (tuned, child) = (
        load_model(tmp_path / n / "model") for n in ("first", "tuned")
    )
    torch.testing.assert_close(list(tuned.parameters()), list(first.parameters()))
    assert set(child.trained_on) > set(parent.trained_on)


def test_the_schedule_is_torchs_cosine():
    optimizer = torch.optim.SGD([torch.zeros(1)], lr=1e-3)
    schedule = torch.optim.lr_scheduler.CosineAnnealingLR(optimizer, 100, eta_min=1e-5)
    for epoch in range(1, 101):
        assert learning_rates(Recipe(), epoch, 2) == pytest.approx(schedule.get_last_lr() * 2)
        optimizer.step()
        schedule.step()


def test_too_little_memory_names_the_setting_to_lower(prepared, tmp_path, monkeypatch):
    monkeypatch.setattr("mcm.losses.bce_dice.soft_dice", lambda *_: torch.empty(2**58))
    with pytest.raises(UserError, match=r"Lower recipe\.batch_size \(now 8\)"):
        trained(tiny_cell("unet"), prepared, tmp_path / "out")


def test_a_first_step_that_overflows_leaves_no_momentum():
    weights, scaler = torch.nn.Parameter(torch.zeros(64)), torch.GradScaler("cpu")
    optimizer = build_optimizer(torch.nn.ParameterList([weights]), Recipe(), torch.device("cpu"))
    for slope in (math.inf, 1.0):
        optimizer.zero_grad()
        scaler.scale(weights.sum() * slope).backward()
        scaler.step(optimizer)
        scaler.update()
    torch.testing.assert_close(weights.data, torch.full((64,), -1e-3))
