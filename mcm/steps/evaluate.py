"""Score one cell's model on its split's validation and test frames."""

from pathlib import Path

import numpy as np

from mcm.data.prepared import Prepared
from mcm.inference.predictor import Predictor, to_native
from mcm.metrics.evaluation import FrameRow, write_evaluation
from mcm.metrics.frame import score_frame
from mcm.metrics.inherited import inherited_leaks
from mcm.metrics.regions import Mask
from mcm.metrics.truth import held_out_mask
from mcm.records import StepConfig
from mcm.runtime import Runtime


def run(config: StepConfig, prepared: Path, model: Path, out: Path, *, runtime: Runtime) -> None:
    data = Prepared(prepared)
    predictor = Predictor.from_files([model], runtime)
    images = data.images(predictor.size)
    frames = list(data.index.split.frames)
    for row in inherited_leaks(predictor.descriptions[0], data.index):
        frames[row] = frames[row].model_copy(update={"leaked": True})

    def score_batch(batch: list[tuple[int, Mask]]) -> list[tuple[FrameRow, np.ndarray]]:
        maps = predictor.batch_probabilities([images[row] for row, _ in batch])
        scored = []
        for (row, truth), probabilities in zip(batch, maps, strict=True):
            scores = score_frame(to_native(probabilities, truth.shape), truth)
            grey = np.rint(probabilities * 255).astype(np.uint8)
            scored.append((FrameRow.of(row, frames[row], scores), grey))
        return scored

    held_out = data.rows("val") + data.rows("test")
    truths = ((row, held_out_mask(data, row, predictor.size)) for row in held_out)
    scored = list(predictor.map_batches(score_batch, truths))
    rows, maps = [row for row, _ in scored], {row.row: grey for row, grey in scored}
    write_evaluation(out, data.index, rows, maps)
