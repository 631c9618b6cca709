"""The baseline for `mcm predict`: a plain loop over the plain network.

python -m mcm.bench.plain_predict MODEL IMAGES OUT
"""

import sys
from pathlib import Path

import cv2
import numpy as np
import torch
from safetensors.torch import load_file

from mcm.bench.plain_network import PlainNetwork
from mcm.models.description import DESCRIPTION_FILE, WEIGHTS_FILE, ModelDescription
from mcm.models.store import NETWORK_PREFIX


@torch.inference_mode()
def plain_loop(model: Path, images: Path, out: Path) -> None:
    description = ModelDescription.load(model / DESCRIPTION_FILE)
    network = PlainNetwork(description.cell.network).eval()
    weights = load_file(model / WEIGHTS_FILE)
    network.parts.load_state_dict(
        {name.removeprefix(NETWORK_PREFIX): tensor for name, tensor in weights.items()}
    )
    size = description.preprocessing.size
    mean = np.array(description.preprocessing.mean, np.float32)
    std = np.array(description.preprocessing.std, np.float32)
    out.mkdir(parents=True, exist_ok=True)
    for file in sorted(images.iterdir()):
        image = np.asarray(cv2.imread(str(file), cv2.IMREAD_COLOR_RGB))
        scaled = (cv2.resize(image, (size, size)).astype(np.float32) / 255 - mean) / std
        logits = network(torch.from_numpy(scaled).permute(2, 0, 1)[None].contiguous())
        probabilities = cv2.resize(logits.sigmoid()[0, 0].numpy(), image.shape[1::-1])
        cv2.imwrite(str(out / f"{file.stem}.png"), (probabilities >= 0.5).astype(np.uint8) * 255)


if __name__ == "__main__":
    plain_loop(*map(Path, sys.argv[1:]))
