"""The script that MLflow runs to load a registered model. It is copied into each of them."""

import base64
import binascii
from contextlib import suppress
from pathlib import Path
from typing import Any

import pandas as pd
from mlflow.exceptions import MlflowException
from mlflow.models import set_model
from mlflow.pyfunc import PythonModel, PythonModelContext

from mcm.errors import UserError
from mcm.inference.encode import mask_png
from mcm.inference.predictor import Predictor, check_threshold

MAX_IMAGES = 64  # in one request
MAX_IMAGE_BYTES = 32 * 2**20


class PolypMasks(PythonModel):
    """A column `image` of encoded images to a column `mask` of PNG files."""

    def load_context(self, context: PythonModelContext) -> None:
        self.predictor = Predictor.from_files([Path(context.artifacts["model"])])

    def predict(
        self, context: PythonModelContext, model_input: pd.DataFrame, params: Any = None
    ) -> pd.DataFrame:
        try:
            masks = self._masks(list(model_input["image"]), params["threshold"])
        except UserError as error:
            # The server turns this class into a 400 that carries the message.
            raise MlflowException.invalid_parameter_value(str(error)) from error
        return pd.DataFrame({"mask": masks})

    def _masks(self, images: list[Any], threshold: float) -> list[bytes]:
        check_threshold(threshold)
        if len(images) > MAX_IMAGES:
            raise UserError(f"The request has {len(images)} images. Send at most {MAX_IMAGES}.")
        masks = []
        for number, image in enumerate(images, start=1):
            try:
                masks.append(mask_png(self.predictor.predict(_file_content(image), threshold)))
            except UserError as error:
                raise UserError(f"Image {number} of {len(images)}: {error}") from error
        return masks


def _file_content(image: Any) -> bytes:
    # The predictor would read text as a path on the server.
    if not isinstance(image, bytes | bytearray):
        raise UserError("It is not a file's content. Send the file's bytes; in JSON, as base64.")
    # MLflow decodes base64 under `dataframe_records`, but not under `inputs` or `instances`.
    with suppress(binascii.Error):
        image = base64.b64decode(image.replace(b"\n", b""), validate=True)
    if len(image) > MAX_IMAGE_BYTES:
        raise UserError(f"It is over {MAX_IMAGE_BYTES // 2**20} MiB. Send it as JPEG or PNG.")
    return bytes(image)


set_model(PolypMasks())
