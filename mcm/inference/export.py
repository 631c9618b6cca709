"""A stored model as one ONNX file, which is checked against PyTorch before it appears."""

import logging
import warnings
from pathlib import Path

import cv2
import numpy as np
import onnx
import torch
from numpy.typing import NDArray

from mcm.errors import UserError
from mcm.files import atomic_file
from mcm.inference.onnx_member import DESCRIPTION_KEY, INPUT, OUTPUT, OnnxMember
from mcm.inference.torch_member import TorchMember

OPSET = 20  # the first with Gelu
TOLERANCE = 1e-3  # in probability; rounding alone stays far below it


def export_onnx(model: Path, out: Path) -> float:
    """Write `out`, and return the largest difference of its probabilities from PyTorch's."""
    if model.is_file():
        raise UserError(f"{model} is a file. Export from a stored model's folder.")
    if out.suffix.lower() != ".onnx" or out.is_dir():
        raise UserError(f"--out is {out}. Give a file whose name ends in .onnx.")
    member = TorchMember(model, "cpu")
    size = member.description.preprocessing.size
    graph = _convert(member.module, _blotches(2, size))
    usage = (
        f"Polyp segmentation, for research; not a medical device. Input '{INPUT}': uint8 RGB "
        f"(batch, {size}, {size}, 3), each frame resized bilinearly with no antialiasing and no "
        f"letterbox. Normalisation is inside the graph. Output '{OUTPUT}': float32 "
        f"(batch, {size}, {size}). Resize it bilinearly to the frame; 0.5 or more is polyp."
    )
    graph.doc_string = usage
    onnx.helper.set_model_props(graph, {DESCRIPTION_KEY: member.description.model_dump_json()})
    with atomic_file(out) as partial:
        partial.write_bytes(graph.SerializeToString())
        written = OnnxMember(partial)
        # Neither is the batch size that was traced.
        batches = [_blotches(count, size) for count in (1, 3)]
        difference = float(np.max([np.abs(written(each) - member(each)).max() for each in batches]))
        if not difference <= TOLERANCE:
            raise UserError(
                f"The ONNX graph of {model} differs from PyTorch by {difference:.2g} in "
                f"probability, so {out} was not written. Use the model's folder instead."
            )
    return difference


def _convert(module: torch.nn.Module, example: NDArray[np.uint8]) -> onnx.ModelProto:
    for chatty in ("torch.onnx", "onnxscript"):
        logging.getLogger(chatty).setLevel(logging.ERROR)
    with warnings.catch_warnings(action="ignore"), torch.no_grad():
        program = torch.onnx.export(
            module,
            (torch.from_numpy(example),),
            input_names=[INPUT],
            output_names=[OUTPUT],
            dynamic_shapes=({0: torch.export.Dim("batch")},),
            opset_version=OPSET,
            verbose=False,
        )
    assert program is not None
    graph = program.model_proto
    for node in graph.graph.node:
        node.ClearField("metadata_props")  # stack traces, with this machine's paths
    return graph


def _blotches(count: int, size: int) -> NDArray[np.uint8]:
    """Smooth patches of colour. On white noise a network says 'no polyp', whatever its faults."""
    coarse = np.random.default_rng(count).integers(0, 256, (count, 5, 5, 3), np.uint8)
    return np.stack([cv2.resize(each, (size, size)) for each in coarse]).astype(np.uint8)
