"""A file from `mcm export`, run on the CPU by ONNX Runtime. Nothing here imports torch."""

import threading
from functools import cached_property
from pathlib import Path

import cv2
import numpy as np
import onnxruntime
from numpy.typing import NDArray

from mcm.errors import UserError, is_out_of_memory
from mcm.models.description import ModelDescription

INPUT = "frames"
OUTPUT = "probabilities"
DESCRIPTION_KEY = "mcm.description"

onnxruntime.disable_telemetry_events()


class OnnxMember:
    batch_size = inexact_batch_size = 1

    def __init__(self, file: Path) -> None:
        self._file = file
        self._caller = threading.local()
        metadata = self._one_core.get_modelmeta().custom_metadata_map
        if DESCRIPTION_KEY not in metadata:
            raise UserError(
                f"{file} does not say how to prepare its frames. Use a file from `mcm export`."
            )
        self.description = ModelDescription.parse(metadata[DESCRIPTION_KEY], file)

    def __call__(self, frames: NDArray[np.uint8], *, exact: bool = True) -> NDArray[np.float32]:
        session = self._one_core if hasattr(self._caller, "one_core") else self._all_cores
        return session.run([OUTPUT], {INPUT: frames})[0]

    def keep_to_one_core(self) -> None:
        self._caller.one_core = True

    # A session's thread count is fixed as it is made.
    @cached_property
    def _one_core(self) -> onnxruntime.InferenceSession:
        return self._session(threads=1)

    @cached_property
    def _all_cores(self) -> onnxruntime.InferenceSession:
        return self._session(threads=cv2.getNumberOfCPUs())  # heeds a container's CPU limit

    def _session(self, threads: int) -> onnxruntime.InferenceSession:
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = threads
        options.log_severity_level = 4  # its faults reach us as exceptions
        try:
            return onnxruntime.InferenceSession(self._file, options, ["CPUExecutionProvider"])
        except Exception as error:  # its error classes have no other common base
            if is_out_of_memory(error):
                raise
            raise UserError(
                f"{self._file} is not a whole ONNX model that this ONNX Runtime reads. "
                f"Copy or export it again. ({str(error).strip()})"
            ) from error
