"""The one predictor behind evaluation, `mcm predict`, `mcm.load`, export and serving."""

import io
import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import islice
from pathlib import Path
from typing import Self

import cv2
import numpy as np
from numpy.typing import NDArray
from PIL import Image

from mcm.data.images import read_image
from mcm.data.parallel import in_threads
from mcm.data.resize import resize_image
from mcm.errors import UserError
from mcm.inference.member import Member
from mcm.models.description import ModelDescription
from mcm.runtime import Runtime

THRESHOLD = 0.5
MAX_DEFAULT_WORKERS = 16  # each holds its frames and a network's activations

type AnyImage = str | os.PathLike[str] | bytes | NDArray[np.uint8] | Image.Image


def to_native(probabilities: NDArray[np.float32], shape: tuple[int, int]) -> NDArray[np.float32]:
    """A map at the network's size, resized bilinearly to `shape`, which is (height, width)."""
    return np.asarray(cv2.resize(probabilities, shape[::-1], interpolation=cv2.INTER_LINEAR))


def check_threshold(threshold: float) -> None:
    if not 0 < threshold < 1:
        raise UserError(f"The threshold is {threshold}. Give one between 0 and 1, such as 0.5.")


class Predictor:
    """One model, or the mean of several models' probabilities."""

    def __init__(self, members: Sequence[Member], workers: int | None = None) -> None:
        self.members = members
        self.workers = workers or min(cv2.getNumberOfCPUs(), MAX_DEFAULT_WORKERS)

    @classmethod
    def from_files(cls, paths: Sequence[Path], runtime: Runtime | None = None) -> Self:
        """Each path is a stored model's folder, or a file from `mcm export`."""
        runtime = runtime or Runtime()
        return cls([_load_member(path, runtime.device) for path in paths], runtime.workers)

    @property
    def descriptions(self) -> list[ModelDescription]:
        return [member.description for member in self.members]

    @property
    def size(self) -> int:
        """The side of the square that the network sees."""
        sizes = {description.preprocessing.size for description in self.descriptions}
        if len(sizes) > 1:
            raise UserError(f"These models see different sizes, {sorted(sizes)}. Give one model.")
        return sizes.pop()

    def predict(self, image: AnyImage, threshold: float = THRESHOLD) -> NDArray[np.bool_]:
        """The (H, W) mask of a path, an encoded image, an RGB array or a PIL image."""
        check_threshold(threshold)
        return self.probabilities(image) >= threshold

    def probabilities(self, image: AnyImage) -> NDArray[np.float32]:
        """Each pixel's probability of being polyp, (H, W)."""
        return self.batch_probabilities([image])[0]

    def predict_many(
        self, images: Iterable[AnyImage], threshold: float = THRESHOLD
    ) -> Iterator[NDArray[np.bool_]]:
        """Each image's mask, in order. Faster than a loop over `predict`."""
        check_threshold(threshold)
        return (maps >= threshold for maps in self.map_batches(self.batch_probabilities, images))

    def batch_probabilities(
        self, images: Sequence[AnyImage], *, exact: bool = True
    ) -> list[NDArray[np.float32]]:
        """One pass of each network over these images, which may differ in size."""
        pixels = [_as_rgb(image) for image in images]
        totals = [np.zeros(image.shape[:2], np.float32) for image in pixels]
        for member in self.members if pixels else ():
            size = member.description.preprocessing.size
            maps = member(np.stack([resize_image(image, size) for image in pixels]), exact=exact)
            if not np.isfinite(maps).all():
                name = member.description.cell.name
                raise UserError(f"The model {name} predicts NaN. Train it again.")
            for image, total, small in zip(pixels, totals, maps, strict=True):
                total += to_native(small / len(self.members), image.shape[:2])
        return totals

    def map_batches[Item, Result](
        self,
        job: Callable[[list[Item]], list[Result]],
        items: Iterable[Item],
        *,
        exact: bool = True,
    ) -> Iterator[Result]:
        """Run `job` on batches of the size that suits the models, and yield its results in order.

        A core that has a batch to itself never waits for another, and decoding overlaps the
        network for free. Each batch gets one core, so the number of workers changes no result.
        """

        def on_one_core(batch: list[Item]) -> list[Result]:
            for member in self.members:
                member.keep_to_one_core()
            return job(batch)

        size = min(each.batch_size if exact else each.inexact_batch_size for each in self.members)
        stream = iter(items)
        batches = iter(lambda: list(islice(stream, size)), [])
        for results in in_threads(on_one_core, batches, threads=self.workers, chunk=1):
            yield from results


def _load_member(path: Path, device: str) -> Member:
    # Each library takes a while to import, and a model needs only one of them.
    if path.is_file():
        from mcm.inference.onnx_member import OnnxMember

        if device not in ("auto", "cpu"):
            raise UserError(f"{path} runs on the CPU. For '{device}', give the model's folder.")
        return OnnxMember(path)
    from mcm.inference.torch_member import TorchMember

    return TorchMember(path, device)


def _as_rgb(image: AnyImage) -> NDArray[np.uint8]:
    if isinstance(image, bytes):
        return read_image(image)
    if isinstance(image, str | os.PathLike):
        return read_image(Path(image))
    if isinstance(image, Image.Image):
        if not image.mode.startswith(("I", "F")):
            return np.asarray(image.convert("RGB"))
        deep = io.BytesIO()  # Pillow's conversion would clip it, where the reader scales it
        image.save(deep, "TIFF")
        return read_image(deep.getvalue())
    pixels = np.asarray(image)
    if pixels.dtype != np.uint8 or pixels.ndim != 3 or pixels.shape[2] != 3 or not pixels.size:
        raise UserError(
            f"The image is an array of {pixels.dtype} with shape {pixels.shape}. "
            "Give one RGB frame as uint8, 0 to 255, with shape (height, width, 3)."
        )
    return pixels
