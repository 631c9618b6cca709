"""Small generated datasets, written as users have them."""

import cv2
import numpy as np
from PIL import Image

from mcm.data.audit import audited
from mcm.data.source import Source

SHAPE = (48, 64)


def picture(seed, shape=SHAPE):
    """A different smooth texture for each seed."""
    coarse = np.random.default_rng(seed).integers(20, 235, (12, 12, 3), np.uint8)
    return cv2.resize(coarse, shape[::-1], interpolation=cv2.INTER_CUBIC)


def disc(seed=0, shape=SHAPE):
    y, x = np.mgrid[: shape[0], : shape[1]]
    return np.hypot(y - shape[0] / 2, x - shape[1] / 3 - seed % 20) < shape[0] / 4


def save(file, pixels, **options):
    file.parent.mkdir(parents=True, exist_ok=True)
    pixels = pixels.astype(np.uint8) * 255 if pixels.dtype == bool else pixels
    Image.fromarray(pixels).save(file, **options)
    return file


def write_pairs(root, names, image="images/{}.png", mask="masks/{}.png", first_seed=0):
    """Returns each image's relative path, with its mask's."""
    for seed, name in enumerate(names, first_seed):
        save(root / image.format(name), picture(seed))
        save(root / mask.format(name), disc(seed))
    return {image.format(name): mask.format(name) for name in names}


def audit_of(path, **options):
    with audited(Source(path, **options)) as audit:
        return audit


def problems(audit):
    return {(problem.kind, problem.file) for problem in audit.report.problems}


def notes(audit):
    return {note.kind: set(note.files) for note in audit.report.notes}


def contents(folder):
    return {f.relative_to(folder): f.read_bytes() for f in folder.rglob("*") if f.is_file()}
