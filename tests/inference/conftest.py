import cv2
import numpy as np
import pytest

from mcm.bench.untrained_model import save_untrained_model
from mcm.data.images import read_image
from mcm.data.listing import image_files
from mcm.data.phantoms import write_phantoms
from mcm.inference.export import export_onnx
from mcm.inference.predictor import Predictor
from mcm.models.config import NetworkConfig

# Every kind of module, in few enough places that it exports in seconds.
SMALL = NetworkConfig(
    architecture="unet", width=4, ccm=True, transformer="decoder", transformer_from_level=3
)


@pytest.fixture(scope="session")
def frame_files(tmp_path_factory):
    folder = tmp_path_factory.mktemp("inference") / "phantoms"
    write_phantoms(folder, 9)
    return image_files(folder / "images")


@pytest.fixture(scope="session")
def frames(frame_files):
    """Three sizes, and one with odd sides."""
    images = [read_image(file) for file in frame_files]
    return [*images, np.asarray(cv2.resize(images[0], (333, 271)))]


@pytest.fixture(scope="session")
def make_model(tmp_path_factory, frames):
    def make(size=32, seed=0, network=SMALL):
        folder = tmp_path_factory.mktemp("model") / "model"
        save_untrained_model(folder, network, size, frames[0], seed)
        return folder

    return make


@pytest.fixture(scope="session")
def model(make_model):
    return make_model()


@pytest.fixture(scope="session")
def predictor(model):
    return Predictor.from_files([model])


@pytest.fixture(scope="session")
def onnx_file(model):
    file = model.with_name("model.onnx")
    export_onnx(model, file)
    return file
