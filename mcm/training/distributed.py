"""Training one cell on several GPUs, with the result of training it on one, up to rounding.

Every process holds the whole batch, and runs the network on its share. Batch statistics and the
output maps are then pooled, so each process computes the whole batch's loss. Outside `launch`,
nothing here has any effect.
"""

import sys
import tempfile
from collections.abc import Callable
from typing import Any

import torch
import torch.distributed as dist
from torch import nn
from torch.nn import functional as F
from torch.nn.parallel import DistributedDataParallel
from torch.overrides import TorchFunctionMode

from mcm.errors import UserError
from mcm.models.build import as_maps


def launch(function: Callable[[str], None], processes: int, device_type: str) -> None:
    """Call `function(device)` in each of several processes. If one fails, all stop."""
    with tempfile.TemporaryDirectory() as folder:
        arguments = (function, processes, device_type, f"file://{folder}/meeting")
        try:
            torch.multiprocessing.spawn(_member, arguments, processes)
        except torch.multiprocessing.ProcessExitedException as error:
            raise UserError(f"Training stopped: {error}. Its reason is above.") from error


def _member(
    rank: int, function: Callable[[str], None], processes: int, device_type: str, meeting: str
) -> None:
    on_gpu = device_type == "cuda"
    if on_gpu:
        torch.cuda.set_device(rank)
    torch.set_num_threads(max(1, torch.get_num_threads() // processes))
    dist.init_process_group("nccl" if on_gpu else "gloo", meeting, world_size=processes, rank=rank)
    try:
        function(f"cuda:{rank}" if on_gpu else "cpu")
    except UserError as error:
        sys.exit(f"error: {error}")
    dist.barrier()
    dist.destroy_process_group()


def is_shared() -> bool:
    return dist.is_available() and dist.is_initialized()


def is_writer() -> bool:
    """Whether this is the one process that writes files and logs."""
    return not is_shared() or dist.get_rank() == 0


def wait_for_all() -> None:
    if is_shared():
        dist.barrier()


def shared(network: nn.Module) -> nn.Module:
    """What to call in place of `network`, which must be on its device."""
    return _SharedNetwork(network) if is_shared() else network


class _SharedNetwork(nn.Module):
    def __init__(self, network: nn.Module) -> None:
        super().__init__()
        # A backbone's classifier, for one, takes no part in the loss.
        self.replica = DistributedDataParallel(network, find_unused_parameters=True)

    def forward(self, images: torch.Tensor) -> list[torch.Tensor]:
        count, rank, processes = len(images), dist.get_rank(), dist.get_world_size()
        if count < processes:
            # Too few to share: each process takes them all, and DDP averages equal gradients.
            return as_maps(self.replica(images))
        mine = slice(count * rank // processes, count * (rank + 1) // processes)
        with _PooledBatchNorm():
            maps = as_maps(self.replica(images[mine]))
        # The sum's gradient is `processes` times too large, which DDP's average undoes.
        padding = (0, 0, 0, 0, 0, 0, mine.start, count - mine.stop)
        return [_SumOverProcesses.apply(F.pad(logits.float(), padding)) for logits in maps]


class _SumOverProcesses(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, values: torch.Tensor) -> torch.Tensor:
        total = values.clone(memory_format=torch.contiguous_format)
        dist.all_reduce(total)
        return total

    @staticmethod
    def backward(context: Any, gradient: torch.Tensor) -> torch.Tensor:
        return _SumOverProcesses.apply(gradient)


class _PooledBatchNorm(TorchFunctionMode):
    """torch's SyncBatchNorm refuses the CPU, so its results could not be tested without GPUs."""

    def __torch_function__(
        self, function: Any, types: Any, args: Any = (), kwargs: Any = None
    ) -> Any:
        if function is F.batch_norm and kwargs["training"]:
            return _pooled_batch_norm(*args, **kwargs)
        return function(*args, **(kwargs or {}))


def _pooled_batch_norm(
    features: torch.Tensor,
    running_mean: torch.Tensor,
    running_var: torch.Tensor,
    *,
    weight: torch.Tensor,
    bias: torch.Tensor,
    training: bool,
    momentum: float,
    eps: float,
) -> torch.Tensor:
    variance, mean = torch.var_mean(features.float(), (0, 2, 3), correction=0)
    mean = mean.double()  # the variance below is a difference of squares
    moments = torch.stack([torch.ones_like(mean), mean, variance + mean**2])
    count, total, squares = _SumOverProcesses.apply(moments * features[:, 0].numel())
    mean = total / count
    variance = squares / count - mean**2
    with torch.no_grad():
        running_mean.lerp_(mean.float(), momentum)
        running_var.lerp_((variance * count / (count - 1)).float(), momentum)
    scale = weight * (variance.float() + eps).rsqrt()
    centred = features - mean.float()[:, None, None]
    return (centred * scale[:, None, None] + bias[:, None, None]).to(features.dtype)
