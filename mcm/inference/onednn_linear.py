"""Linear layers through oneDNN, which PyTorch already uses for convolutions.

Left to itself PyTorch sends them to MKL, which runs at half speed on AMD processors.
"""

from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from functools import partial
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional as F
from torch.overrides import TorchFunctionMode

Contexts = Callable[[], AbstractContextManager[Any]]


class _OneDnnLinear(TorchFunctionMode):
    def __init__(self, packed: dict[Tensor, Tensor]) -> None:
        super().__init__()
        self.packed = packed

    def __torch_function__(
        self, func: Callable[..., Any], types: Any, args: tuple[Any, ...] = (), kwargs: Any = None
    ) -> Any:
        if func is F.linear and len(args) == 3:
            x, weight, bias = args
            weight = self.packed.get(weight, weight)
            return torch.ops.mkldnn._linear_pointwise(x, weight, bias, "none", [], "")
        return func(*args, **(kwargs or {}))


def onednn_linear(network: nn.Module) -> Contexts:
    """For fp32 passes through `network` on a CPU, without gradients. A context serves a thread."""
    x86 = torch.backends.cpu.get_cpu_capability().startswith("AVX")
    if not (x86 and torch.backends.mkldnn.is_available()):
        return nullcontext
    # Laid out once for oneDNN's kernels, which would otherwise copy them on every pass.
    weights = (layer.weight for layer in network.modules() if isinstance(layer, nn.Linear))
    pack = torch.ops.mkldnn._reorder_linear_weight
    return partial(_OneDnnLinear, {weight: pack(weight.detach()) for weight in weights})
