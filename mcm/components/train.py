from dataclasses import dataclass
from functools import partial
from pathlib import Path

from kfp.dsl import Model

from mcm.adapters.mlflow_live import LiveLogger
from mcm.adapters.s3 import S3Folder
from mcm.adapters.s3_store import ResumeLogger
from mcm.components import pod
from mcm.devices import pick_device
from mcm.errors import UserError
from mcm.runtime import Runtime
from mcm.steps import train
from mcm.study.cell import Cell
from mcm.training import distributed
from mcm.training.logger import EpochRow, Logger


@dataclass(frozen=True)
class _Loggers:
    members: tuple[Logger, ...]

    def begin(self, cell: Cell, cell_hash: str) -> None:
        for logger in self.members:
            logger.begin(cell, cell_hash)

    def epoch(self, row: EpochRow) -> None:
        for logger in self.members:
            logger.epoch(row)


def run(
    cell_json: str,
    prepared_key: str,
    study: str,
    gpus: int,
    remote: str,
    store: str,
    trained: Model,
) -> None:
    if gpus:
        _require_gpus(gpus)
    cell = Cell.model_validate_json(cell_json)
    pod.fetch(remote, cell.weights)
    prepared = pod.fetch_prepared(store, prepared_key, cell)
    out = pod.outputs_in(trained).train(cell.name)
    train_on = partial(_train, cell, prepared, out, study, store)
    if gpus > 1:
        distributed.launch(train_on, gpus, "cuda")
    else:
        train_on("cuda" if gpus else "cpu")
    trained.framework = "PyTorch"
    trained.metadata["cell"] = cell.name


def _train(cell: Cell, prepared: Path, out: Path, study: str, store: str, device: str) -> None:
    state = Path("state").resolve()
    with LiveLogger(None, study) as live:
        logger = _Loggers((ResumeLogger(S3Folder(store), state), live))
        train.run(cell, prepared, out, state=state, runtime=Runtime(device), logger=logger)


def _require_gpus(count: int) -> None:
    try:
        pick_device(f"cuda:{count - 1}")
    except UserError:
        raise UserError(
            f"This pod asked for {count} GPU(s) and torch does not see that many. Check the node's "
            "NVIDIA driver and container runtime, or set training.gpus to 0 in cluster.yaml."
        ) from None
