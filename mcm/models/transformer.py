"""MATransformerBlock (eqs. 6-15).

Departures from a standard transformer block, all the paper's:
- one Q, K, V attends along rows and along columns, and the two results are summed;
- attention and the MLP run side by side, and only the MLP's input is normalised;
- the residual carries X, without the position encoding.
"""

import torch
from torch import nn
from torch.nn import functional as F
from torch.utils.checkpoint import checkpoint

from mcm.models.off_main_thread import once_off_main_thread

HEADS = 4
MLP_RATIO = 4
MAX_FUSED_BATCH = 65_535  # CUDA's grid limit


def _attend(query: torch.Tensor, key: torch.Tensor, value: torch.Tensor) -> torch.Tensor:
    """Attention along dim 1 of (batch, length, heads, width)."""
    if query.is_cuda and len(query) > MAX_FUSED_BATCH:
        parts = zip(*(x.split(MAX_FUSED_BATCH) for x in (query, key, value)), strict=True)
        return torch.cat([_attend(*part) for part in parts])
    query, key, value = (x.transpose(1, 2) for x in (query, key, value))
    return F.scaled_dot_product_attention(query, key, value).transpose(1, 2)


@once_off_main_thread
def _cpu_attention() -> type[torch.autograd.Function]:
    from mcm.models.cpu_attention import CpuAxialAttention

    return CpuAxialAttention


def axial_attention(query: torch.Tensor, key: torch.Tensor, value: torch.Tensor) -> torch.Tensor:
    """Eqs. 11-13 on (B, H, W, C)."""
    # The kernels compute in fp32, and an exported graph cannot hold them.
    if query.is_cpu and query.dtype != torch.float64 and not torch.compiler.is_compiling():
        return _cpu_attention().apply(HEADS, query, key, value)
    shape = _, height, width, channels = query.shape
    head = channels // HEADS
    rows = _attend(*(x.reshape(-1, width, HEADS, head) for x in (query, key, value)))
    # Columns pose as extra heads, so that they need no copy.
    columns = _attend(*(x.reshape(-1, height, width * HEADS, head) for x in (query, key, value)))
    return rows.reshape(shape) + columns.reshape(shape)


class MATransformerBlock(nn.Module):
    def __init__(self, channels: int) -> None:
        super().__init__()
        self.position_depthwise = nn.Conv2d(channels, channels, 3, padding=1, groups=channels)
        self.position_pointwise = nn.Linear(channels, channels)
        self.qkv = nn.Linear(channels, 3 * channels)
        self.projection = nn.Linear(channels, channels)
        self.mlp_norm = nn.LayerNorm(channels)
        self.mlp = nn.Sequential(
            nn.Linear(channels, MLP_RATIO * channels),
            nn.GELU(),
            nn.Linear(MLP_RATIO * channels, channels),
        )
        self.output_norm = nn.LayerNorm(channels)

    def forward(self, features: torch.Tensor) -> torch.Tensor:  # (B, C, H, W)
        x = features.permute(0, 2, 3, 1)  # (B, H, W, C): free when channels-last
        local = self.position_depthwise(features).permute(0, 2, 3, 1)
        positioned = x + self.position_pointwise(local)  # eq. 6
        maps = zip(self.qkv.weight.chunk(3), self.qkv.bias.chunk(3), strict=True)
        query, key, value = (F.linear(positioned, weight, bias) for weight, bias in maps)  # eq. 7
        attended = self.projection(axial_attention(query, key, value))
        fusion = self._refine(x) + attended  # eq. 14
        # CUDA's autocast would leave LayerNorm's output, and all that follows, in fp32.
        return self.output_norm(fusion + x).to(x.dtype).permute(0, 3, 1, 2)  # eq. 15

    def _refine(self, x: torch.Tensor) -> torch.Tensor:
        hidden = self.mlp[0](self.mlp_norm(x))
        if x.is_cpu and hidden.requires_grad:
            # GELU's output is a tenth of a step's memory, and under 1% of its time.
            return checkpoint(self.mlp[1:], hidden, use_reentrant=False, preserve_rng_state=False)
        return self.mlp[2](self.mlp[1](hidden))
