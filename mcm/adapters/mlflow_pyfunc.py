"""A stored model as an MLflow model: our code beside the weights, and no pickle."""

import io
import shutil
import warnings
from functools import cache
from importlib import metadata
from pathlib import Path
from zipfile import ZIP_DEFLATED, ZipFile, ZipInfo

import mlflow.pyfunc
from mlflow.models import Model, ModelSignature
from mlflow.types import ColSpec, ParamSchema, ParamSpec, Schema

from mcm.files import atomic_folder
from mcm.inference.predictor import THRESHOLD
from mcm.models.backbone_names import backbone_name
from mcm.models.description import DESCRIPTION_FILE, ModelDescription

STORED_MODEL = "artifacts/model"  # within the MLflow model's folder

_CODE = "code.zip"  # one file, since a server takes a request for each; Python imports from it
_SCRIPT = Path(__file__).with_name("mlflow_pyfunc_model.py")
_SIGNATURE = ModelSignature(
    inputs=Schema([ColSpec("binary", "image")]),
    outputs=Schema([ColSpec("binary", "mask")]),
    params=ParamSchema([ParamSpec("threshold", "double", THRESHOLD)]),
)
_REQUIREMENTS = (
    "imagecodecs",
    "mlflow",
    "numpy",
    "opencv-python-headless",
    "pandas",
    "pillow",
    "pydantic",
    "safetensors",
    "tifffile",
    "torch",
    "xxhash",
)
_BACKBONE_REQUIREMENTS = ("timm", "torchvision")
_TRANSFORMER_REQUIREMENTS = ("llvmlite", "numba")


def save_pyfunc(model: Path, out: Path) -> None:
    """Write the MLflow model folder `out` for the stored model in the folder `model`."""
    network = ModelDescription.load(model / DESCRIPTION_FILE).cell.network
    names = [*_REQUIREMENTS]
    if backbone_name(network):
        names += _BACKBONE_REQUIREMENTS
    if network.transformer != "none":
        names += _TRANSFORMER_REQUIREMENTS
    with atomic_folder(out) as partial:
        with warnings.catch_warnings():
            # MLflow would like an input example, and type hints that it can infer a signature from.
            warnings.simplefilter("ignore", UserWarning)
            mlflow.pyfunc.save_model(
                partial,
                python_model=_SCRIPT,
                signature=_SIGNATURE,
                pip_requirements=[_pinned(name) for name in sorted(names)],
                uv_project_path=model,  # or it bundles any uv project in the current folder
            )
        shutil.copytree(model, partial / STORED_MODEL)
        (partial / _CODE).write_bytes(_zipped_package())
        # Left to itself, MLflow records where the script and the weights were on this machine.
        described = Model.load(partial)
        described.flavors[mlflow.pyfunc.FLAVOR_NAME] |= {
            "code": _CODE,
            "model_code_path": _SCRIPT.name,
            "artifacts": {"model": {"path": STORED_MODEL, "uri": STORED_MODEL}},
        }
        described.model_size_bytes = sum(file.stat().st_size for file in partial.rglob("*"))
        described.save(partial / "MLmodel")


@cache
def _zipped_package() -> bytes:
    package, file = Path(__file__).parents[1], io.BytesIO()
    with ZipFile(file, "w") as archive:
        for source in sorted(package.rglob("*")):
            name = source.relative_to(package.parent)
            if source.is_file() and "__pycache__" not in name.parts:
                archive.writestr(ZipInfo(name.as_posix()), source.read_bytes(), ZIP_DEFLATED)
    return file.getvalue()


def _pinned(name: str) -> str:
    # A local label, such as torch's +cu130, exists on no public index and would tie it to a GPU.
    return f"{name}=={metadata.version(name).partition('+')[0]}"
