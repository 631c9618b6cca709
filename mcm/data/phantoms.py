"""Synthetic colonoscopy-like frames, for the demo and for tests."""

from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np
from numpy.typing import NDArray

from mcm.data.dataset import Dataset
from mcm.data.duplicates import signature
from mcm.data.images import pixel_digest
from mcm.data.manifest import Frame, Manifest
from mcm.files import atomic_folder

FRAMES_PER_VIDEO = 3
POLYP_FREE_EVERY = 16
SHAPES = ((120, 160), (128, 128), (144, 176))
SCENE = 192  # side of the stretch of wall that a video's camera moves over


@dataclass(frozen=True)
class Scene:
    wall: NDArray[np.float32]  # (SCENE, SCENE, 3)
    with_polyps: NDArray[np.float32]
    polyps: NDArray[np.float32]  # (SCENE, SCENE), 0 or 1


def write_phantoms(folder: Path, frames: int = 200, seed: int = 0) -> None:
    """A dataset's folder, as `mcm data add` would leave it. More frames extend the same series."""
    entries, signatures = [], []
    with atomic_folder(folder) as partial:
        (partial / "images").mkdir()
        (partial / "masks").mkdir()
        for number in range(frames):
            video, moment = divmod(number, FRAMES_PER_VIDEO)
            if moment == 0:
                rng = np.random.default_rng([seed, video])
                scene = _scene(rng)
            polyp_free = number % POLYP_FREE_EVERY == POLYP_FREE_EVERY - 1
            image, mask = _film(scene, SHAPES[video % len(SHAPES)], polyp_free, rng)
            name = f"synthetic_{video:03d}_{moment}"
            entry = Frame(
                id=name,
                image=f"images/{name}.png",
                mask=f"masks/{name}.png",
                image_digest=pixel_digest(image),
                groups=(f"video {video:03d}",),
            )
            for file, pixels in ((entry.image, image[..., ::-1]), (entry.mask, mask)):
                (partial / file).write_bytes(cv2.imencode(".png", pixels)[1].data)
            entries.append(entry)
            signatures.append(signature(image))
        Dataset(Manifest(synthetic=True, frames=tuple(entries)), np.stack(signatures)).save(partial)


def _clouds(cells: int, rng: np.random.Generator) -> NDArray[np.float32]:
    coarse = rng.standard_normal((cells, cells), np.float32)
    return np.asarray(cv2.resize(coarse, (SCENE, SCENE), interpolation=cv2.INTER_CUBIC))


def _scene(rng: np.random.Generator) -> Scene:
    y, x = np.mgrid[:SCENE, :SCENE].astype(np.float32) / SCENE
    lumen = np.hypot(x - rng.uniform(0.2, 0.8), y - rng.uniform(0.2, 0.8))
    folds = np.sin(rng.uniform(25, 45) * lumen + 1.2 * _clouds(4, rng))
    light = (1 - 0.7 * np.exp(-((lumen / 0.13) ** 2))) * (0.85 + 0.09 * folds)
    light = light + 0.04 * _clouds(14, rng)
    wall = light[..., None] * (np.array([200, 112, 98]) + rng.uniform(-12, 12, 3))
    with_polyps, polyps = wall.copy(), np.zeros((SCENE, SCENE), np.float32)
    for _ in range(rng.choice([1, 2], p=[0.8, 0.2])):
        across, down = x - rng.uniform(0.36, 0.64), y - rng.uniform(0.36, 0.64)
        angle = np.arctan2(down, across)
        outline = 1 + sum(
            rng.uniform(0, 0.3 / lobes) * np.cos(lobes * angle + rng.uniform(0, 7))
            for lobes in (2, 3, 5)
        )
        reach = np.hypot(across, down) / (rng.uniform(0.08, 0.19) * outline)
        dome = (1.02 - 0.2 * reach**2 + 0.03 * _clouds(40, rng))[..., None]
        inside = reach < 1
        with_polyps *= 1 - 0.3 * np.exp(-(((reach - 1) / 0.15) ** 2))[..., None]
        with_polyps[inside] = dome[inside] * (np.array([236, 172, 112]) + rng.uniform(-14, 14, 3))
        polyps[inside] = 1
    return Scene(wall.astype(np.float32), with_polyps.astype(np.float32), polyps)


def _film(
    scene: Scene, shape: tuple[int, int], polyp_free: bool, rng: np.random.Generator
) -> tuple[NDArray[np.uint8], NDArray[np.uint8]]:
    """One frame of a scene, and its mask."""
    height, width = shape
    zoom = width / SCENE * rng.uniform(1.2, 1.5)
    camera = cv2.getRotationMatrix2D((SCENE / 2, SCENE / 2), rng.uniform(-25, 25), zoom)
    camera[:, 2] = camera[:, 2] + (np.array([width, height]) - SCENE) / 2 + rng.uniform(-12, 12, 2)
    view = scene.wall if polyp_free else scene.with_polyps
    image = cv2.warpAffine(view, camera, (width, height), borderMode=cv2.BORDER_REFLECT)
    polyps = cv2.warpAffine(scene.polyps, camera, (width, height)) > 0.5
    for _ in range(rng.integers(2, 7)):
        specular = (int(rng.integers(width)), int(rng.integers(height)))
        cv2.circle(image, specular, int(rng.integers(1, 3)), (255, 255, 255), cv2.FILLED)
    radius = np.hypot(*np.meshgrid(np.linspace(-1, 1, width), np.linspace(-1, 1, height)))
    in_view = radius < 1.2
    vignette = (1 - 0.3 * radius**2) * rng.uniform(0.9, 1.05)
    lit = image * vignette[..., None] + rng.normal(0, 2, (height, width, 1))
    mask = polyps & in_view & (not polyp_free)
    return (lit * in_view[..., None]).clip(0, 255).astype(np.uint8), mask.astype(np.uint8) * 255
