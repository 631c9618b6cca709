"""The validation score that picks the best epoch."""

import torch

from mcm.data.prepared import Prepared
from mcm.training.graphs import capture_lock
from mcm.training.learner import Learner

GPU_BATCH_PIXELS = 1_000_000
CPU_BATCH_PIXELS = 40_000  # small enough to stay in cache


@torch.no_grad()
def validate(learner: Learner, prepared: Prepared) -> dict[str, float]:
    """Mean Dice and IoU at network size, over the frames that hold a polyp."""
    rows, size = prepared.rows("val"), learner.preprocessing.size
    if not rows:
        return {}
    images, masks = prepared.images(size), prepared.masks(size)
    pixels = GPU_BATCH_PIXELS if learner.device.type == "cuda" else CPU_BATCH_PIXELS
    batch_size = max(1, pixels // size**2)
    learner.trained.eval()
    counts = []
    for start in range(0, len(rows), batch_size):
        batch = rows[start : start + batch_size]
        frames = torch.from_numpy(images[batch]).to(learner.device)
        truth = torch.from_numpy(masks[batch]).to(learner.device).bool()
        with capture_lock:
            predicted = learner.maps(learner.normalise(frames))[-1][:, 0] > 0
        counts.append(torch.stack([predicted & truth, predicted, truth]).sum((2, 3)))
    overlap, predicted_area, true_area = torch.cat(counts, 1).cpu().double()
    has_polyp = true_area > 0
    if not has_polyp.any():
        return {}
    overlap, total = overlap[has_polyp], (predicted_area + true_area)[has_polyp]
    return {
        "val_dice": (2 * overlap / total).mean().item(),
        "val_iou": (overlap / (total - overlap)).mean().item(),
    }
