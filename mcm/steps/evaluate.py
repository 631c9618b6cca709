"""Score one cell's model on its split's validation and test frames."""

from pathlib import Path

import numpy as np

from mcm.data.prepared import Prepared
from mcm.errors import UserError
from mcm.inference.predictor import Predictor, to_native
from mcm.metrics.evaluation import FrameRow, write_evaluation
from mcm.metrics.frame import score_frame
from mcm.metrics.truth import held_out_mask
from mcm.records import StepConfig
from mcm.runtime import Runtime

CHUNK = 64  # frames whose float maps are held at once


def run(config: StepConfig, prepared: Path, model: Path, out: Path, *, runtime: Runtime) -> None:
    data = Prepared(prepared)
    predictor = Predictor.from_files([model], runtime)
    images = data.images(predictor.size)
    held_out = data.rows("val") + data.rows("test")
    rows, maps = [], {}
    for start in range(0, len(held_out), CHUNK):
        chunk = held_out[start : start + CHUNK]
        predicted = predictor.probabilities_at_network_size(images[chunk])
        if not np.isfinite(predicted).all():
            raise UserError(f"The model in {model} predicts NaN. Train it again.")
        for row, probabilities in zip(chunk, predicted, strict=True):
            truth = held_out_mask(data, row, predictor.size)
            scores = score_frame(to_native(probabilities, truth.shape), truth)
            rows.append(FrameRow.of(row, data.index.split.frames[row], scores))
            maps[row] = np.rint(probabilities * 255).astype(np.uint8)
    write_evaluation(out, data.index, rows, maps)
