"""The terms that losses are made of. Maps and masks are (B, 1, H, W) in fp32."""

import torch

IMAGE = (1, 2, 3)
FOCUS = 2  # γ of eq. 25
DICE_EPSILON = 1e-6
DISTANCE_SCALE = 0.1


def soft_dice(
    probabilities: torch.Tensor, masks: torch.Tensor, smoothing: torch.Tensor | float
) -> torch.Tensor:
    """Per image: (B,)."""
    overlap = (probabilities * masks).sum(IMAGE)
    return (2 * overlap + smoothing) / (probabilities.sum(IMAGE) + masks.sum(IMAGE) + smoothing)


def focal_term(bce: torch.Tensor) -> torch.Tensor:
    return (bce * (1 - torch.exp(-bce)) ** FOCUS).mean()  # eq. 25


def adaptive_dice_term(logits: torch.Tensor, masks: torch.Tensor) -> torch.Tensor:
    probabilities = logits.sigmoid()
    losses = 1 - soft_dice(probabilities, masks, DICE_EPSILON * (1 + masks.sum(IMAGE)))  # eq. 26
    difficulty = 1 + (probabilities.detach() - masks).abs().mean(IMAGE)
    return (losses * difficulty / difficulty.mean()).mean()


def paper_boundary_weight(distances: torch.Tensor) -> torch.Tensor:
    """Eq. 28. Against the paper's prose, it grows away from the boundary."""
    return 1 + (DISTANCE_SCALE * distances).abs()


def peaked_boundary_weight(distances: torch.Tensor) -> torch.Tensor:
    """5 beside the boundary, falling towards 1. A mask with no boundary has distance 0."""
    return 1 + torch.where(distances == 0, 0, 4 / distances.abs())
