"""Cross-Channel Mixing (eqs. 16-21)."""

import torch
from torch import nn


class CCM(nn.Module):
    def __init__(self, channels: int) -> None:
        super().__init__()
        self.mlp = nn.Sequential(
            nn.Linear(2 * channels, channels // 2), nn.ReLU(), nn.Linear(channels // 2, channels)
        )
        self.spatial = nn.Conv2d(2, 1, 3, padding=1)
        self.gamma = nn.Parameter(torch.tensor(0.1))

    def forward(self, features: torch.Tensor) -> torch.Tensor:  # (B, C, H, W)
        pooled = torch.cat([features.mean((2, 3)), features.amax((2, 3))], 1)  # eqs. 16, 17
        channel_gate = self.mlp(pooled).sigmoid()[:, None, None]  # eq. 18: (B, 1, 1, C)
        profile = torch.stack([features.amax(1), features.mean(1)], 1)
        spatial_gate = self.spatial(profile).sigmoid().permute(0, 2, 3, 1)  # eq. 20: (B, H, W, 1)
        gate = (self.gamma * channel_gate * spatial_gate).permute(0, 3, 1, 2)
        return torch.addcmul(features, features, gate)  # eqs. 19, 21
