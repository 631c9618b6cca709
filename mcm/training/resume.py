"""The resume file: everything that the next epoch depends on, in one safetensors file."""

import json
from collections import defaultdict
from dataclasses import dataclass, field
from pathlib import Path

import torch
from safetensors import SafetensorError, safe_open
from safetensors.torch import save_file

from mcm.errors import UserError
from mcm.files import atomic_file
from mcm.training.learner import Learner
from mcm.training.logger import EpochRow

FORMAT = "1"
Weights = dict[str, torch.Tensor]


@dataclass
class RunState:
    history: list[EpochRow] = field(default_factory=list)
    best_epoch: int = 0
    best_weights: Weights = field(default_factory=dict)
    seconds: float = 0.0


def save_resume(file: Path, learner: Learner, state: RunState) -> None:
    groups = {"current": learner.trained.state_dict(), "best": state.best_weights}
    for index, slots in learner.optimizer.state_dict()["state"].items():
        groups[str(index)] = slots
    tensors = {
        f"{group}/{name}": tensor.cpu().contiguous()
        for group, members in groups.items()
        for name, tensor in members.items()
    }
    facts = {
        "history": state.history,
        "best_epoch": state.best_epoch,
        "seconds": state.seconds,
        "scaler": learner.scaler.state_dict(),
    }
    with atomic_file(file) as partial:
        try:
            save_file(tensors, partial, {"format": FORMAT, "facts": json.dumps(facts)})
        except SafetensorError as error:
            raise UserError(f"Cannot write {file}: {error}. Free some disk space.") from error


def load_resume(file: Path, learner: Learner) -> RunState | None:
    """Restore the learner. None if the file is missing or damaged: training then starts over."""
    groups: dict[str, Weights] = defaultdict(dict)
    try:
        with safe_open(file, "pt") as stored:
            facts = json.loads(stored.metadata()["facts"])
            for key in stored.keys():  # noqa: SIM118 (it is no dict)
                group, name = key.split("/")
                groups[group][name] = stored.get_tensor(key).clone()
    except (FileNotFoundError, SafetensorError):
        return None
    learner.trained.load_state_dict(groups.pop("current"))
    best = groups.pop("best")
    for index, parameter in enumerate(learner.trained.parameters()):
        if str(index) in groups:
            learner.optimizer.state[parameter] = {
                name: _laid_out_like(parameter, slot) for name, slot in groups[str(index)].items()
            }
    if facts["scaler"]:
        learner.scaler.load_state_dict(facts["scaler"])
    return RunState(facts["history"], facts["best_epoch"], best, facts["seconds"])


def _laid_out_like(parameter: torch.Tensor, slot: torch.Tensor) -> torch.Tensor:
    # Fused optimisers walk memory in order, so a slot must be channels-last if its parameter is.
    if slot.shape == parameter.shape:
        return torch.empty_like(parameter).copy_(slot)
    return slot.to(parameter.device)
