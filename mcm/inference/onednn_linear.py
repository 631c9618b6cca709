"""Linear layers through oneDNN, which PyTorch already uses for convolutions.

Left to itself PyTorch sends them to MKL, which runs at half speed on AMD processors.
"""

from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from typing import Any

import torch
from torch.nn import functional as F
from torch.overrides import TorchFunctionMode


class _OneDnnLinear(TorchFunctionMode):
    def __torch_function__(
        self, func: Callable[..., Any], types: Any, args: tuple[Any, ...] = (), kwargs: Any = None
    ) -> Any:
        if func is F.linear and len(args) == 3:
            return torch.ops.mkldnn._linear_pointwise(*args, "none", [], "")
        return func(*args, **(kwargs or {}))


def onednn_linear() -> AbstractContextManager[Any]:
    """For this thread's fp32 tensors on the CPU, without gradients."""
    x86 = torch.backends.cpu.get_cpu_capability().startswith("AVX")
    return _OneDnnLinear() if x86 and torch.backends.mkldnn.is_available() else nullcontext()
