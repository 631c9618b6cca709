"""All metrics together, beside pysodmetrics plus MONAI's HD95, each on one thread."""

import math
import tempfile
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from mcm.bench.timing import TYPICAL_SIZE, in_turns
from mcm.data.masks import read_mask
from mcm.data.phantoms import write_phantoms
from mcm.data.source import Source, open_source
from mcm.errors import UserError
from mcm.metrics.frame import score_frame
from mcm.metrics.regions import Mask

NETWORK_SIZE = 96


def measure(data: Path | None = None, frames: int = 100, rounds: int = 3) -> dict[str, Any]:
    """On `frames` masks spread over the dataset in `data`, or on phantoms. Decoding is untimed."""
    try:
        import torch

        from mcm.bench.score_baseline import monai_hd95, pysodmetrics_scores
    except ImportError as error:
        raise UserError(
            "The baseline is missing. In a clone: make install && .venv/bin/mcm bench score"
        ) from error
    random = np.random.default_rng(0)
    cases = [(_plausible_map(mask, random), mask) for mask in _masks(data, frames)]
    found: dict[str, list[dict[str, Any]]] = {}

    def ours() -> None:
        found["mcm"] = [dict(score_frame(*case)) for case in cases]

    def theirs() -> None:
        found["baseline"] = [pysodmetrics_scores(*c) | {"hd95": monai_hd95(*c)} for c in cases]

    threads = cv2.getNumThreads(), torch.get_num_threads()
    cv2.setNumThreads(1)
    torch.set_num_threads(1)
    try:
        seconds = in_turns({"mcm": ours, "baseline": theirs}, rounds)
    finally:
        cv2.setNumThreads(threads[0])
        torch.set_num_threads(threads[1])
    return {
        "baseline": "pysodmetrics plus MONAI's HD95",
        "data": data.resolve().name if data else "synthetic phantoms",
        "frames": len(cases),
        "mean_megapixels": float(np.mean([mask.size for _, mask in cases])) / 1e6,
        "seconds": seconds,
        "speedup": seconds["baseline"]["median"] / seconds["mcm"]["median"],
        "largest_difference": max(
            abs(float(value) - mine[metric])
            for mine, other in zip(found["mcm"], found["baseline"], strict=True)
            for metric, value in other.items()
            if math.isfinite(value)
        ),
    }


def _masks(data: Path | None, frames: int) -> list[Mask]:
    """Only those with a polyp, since we skip most metrics on the others."""
    if data is None:
        with tempfile.TemporaryDirectory() as temporary:
            write_phantoms(Path(temporary, "phantoms"), frames, 0)
            small = _masks(Path(temporary, "phantoms"), frames)
        return [cv2.resize(mask.astype(np.float32), TYPICAL_SIZE) > 0.5 for mask in small]
    with open_source(Source(data)) as (pairs, _):
        chosen = pairs[:: max(len(pairs) // frames, 1)][:frames]
        masks = [mask for pair in chosen if (mask := read_mask(pair.mask)).any()]
    if not masks:
        raise UserError(f"{data} holds no image with a polyp's mask. See: mcm data check {data}")
    return masks


def _plausible_map(mask: Mask, random: np.random.Generator) -> NDArray[np.uint8]:
    """What a network might predict: soft edges, a little off, with faint noise all over."""
    square = (NETWORK_SIZE, NETWORK_SIZE)
    small = cv2.resize(mask.astype(np.float32), square, interpolation=cv2.INTER_AREA)
    shifted = np.roll(cv2.GaussianBlur(small, (0, 0), 2), random.integers(-2, 3, 2), axis=(0, 1))
    noise = cv2.resize(random.normal(size=(8, 8)), square, interpolation=cv2.INTER_CUBIC)
    probabilities = 1 / (1 + np.exp(7 - 14 * shifted - 2 * noise))
    return np.rint(cv2.resize(probabilities, mask.shape[::-1]) * 255).astype(np.uint8)
