"""Every way to a mask gives the same mask, on generated frames and on real ones."""

import base64
import io
import os
import re
import shutil
import subprocess
import sys
from dataclasses import dataclass
from importlib.metadata import packages_distributions
from itertools import combinations
from pathlib import Path

import numpy as np
import pytest
import requests
from PIL import Image
from typer.testing import CliRunner

import mcm
from mcm.adapters.mlflow_pyfunc import STORED_MODEL, save_pyfunc
from mcm.cli.predict import app
from mcm.data.audit import audited
from mcm.data.config import DatasetVersion, PrepareConfig, SplitSettings
from mcm.data.manifest import Manifest
from mcm.data.masks import read_mask
from mcm.data.merge import merge, store
from mcm.data.prepared import Prepared
from mcm.data.source import Source
from mcm.data.splitter import make_split
from mcm.inference.predictor import to_native
from mcm.metrics.evaluation import Evaluation
from mcm.models.config import NetworkConfig
from mcm.records import StepConfig
from mcm.steps import evaluate, prepare, train
from tests.support.data import prepared_phantoms
from tests.support.servers import answers, free_port, serving
from tests.support.study import CPU, tiny_cell


@dataclass
class Served:
    folder: Path
    url: str

    def post(self, body):
        return requests.post(f"{self.url}/invocations", json=body, timeout=60)


def prepared_kvasir(data, folder):
    """Its first 150 frames, which come in dozens of sizes."""
    for part in ("images", "masks"):
        (folder / "given" / part).mkdir(parents=True)
        for file in sorted((data / "Kvasir-SEG" / part).iterdir())[:150]:
            shutil.copy(file, folder / "given" / part)
    with audited(Source(folder / "given")) as audit:
        dataset, changes = merge(None, audit)
        store(dataset, changes, folder / "raw" / "real")
    split = make_split("real", SplitSettings(datasets=("real",)), {"real": dataset})
    split.save(folder / "split.json")
    config = PrepareConfig(split="real", datasets={"real": DatasetVersion(hash="")}, sizes=(32,))
    prepare.run(config, folder / "raw", folder / "split.json", folder / "prepared")
    return folder / "prepared"


def trained_and_served(folder, prepared):
    cell = tiny_cell("unet", epochs=12)
    train.run(cell, prepared, folder / "train", state=folder / "state", runtime=CPU)
    save_pyfunc(folder / "train" / "model", folder / "built")
    (folder / "built").rename(folder / "pyfunc")
    port = free_port()
    url = f"http://127.0.0.1:{port}"
    command = [sys.executable, "-m", "mlflow", "models", "serve", "--env-manager=local"]
    command += ["-m", folder / "pyfunc", f"--port={port}"]
    path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
    environment = os.environ | {"PATH": path, "PYTHONDONTWRITEBYTECODE": "1"}
    with serving(
        command, folder / "serve.log", answers(f"{url}/health"), cwd=folder, env=environment
    ):
        yield Served(folder, url)


@pytest.fixture(scope="module")
def phantoms(tmp_path_factory):
    folder = tmp_path_factory.mktemp("routes")
    yield from trained_and_served(folder, prepared_phantoms(folder, frames=36))


@pytest.fixture(scope="module")
def real(tmp_path_factory):
    if "MCM_TEST_DATA" not in os.environ:
        pytest.skip("MCM_TEST_DATA is not set")
    folder = tmp_path_factory.mktemp("routes")
    yield from trained_and_served(
        folder, prepared_kvasir(Path(os.environ["MCM_TEST_DATA"]), folder)
    )


def encoded(content):
    return base64.b64encode(content).decode()


def records(*contents):
    return {"dataframe_records": [{"image": encoded(content)} for content in contents]}


def masks_of(response):
    assert response.status_code == 200, response.text
    files = [io.BytesIO(base64.b64decode(row["mask"])) for row in response.json()["predictions"]]
    return [np.asarray(Image.open(file)) > 0 for file in files]


def dice(first, second):
    total = first.sum() + second.sum()
    return 2 * (first & second).sum() / total if total else 1


@pytest.mark.parametrize("data", ["phantoms", "real"])
def test_all_routes_give_the_same_masks(data, request):
    served = request.getfixturevalue(data)
    folder, model = served.folder, served.folder / "train" / "model"
    evaluate.run(StepConfig(), folder / "prepared", model, folder / "scores", runtime=CPU)
    evaluation, prepared = Evaluation(folder / "scores"), Prepared(folder / "prepared")
    rows = evaluation.rows("val") + evaluation.rows("test")
    (raw,) = (folder / "raw").iterdir()
    images = {frame.id: raw / frame.image for frame in Manifest.of(raw).frames}
    files = [images[row.frame] for row in rows]

    def command(*arguments):
        assert CliRunner().invoke(app, list(map(str, arguments))).exit_code == 0

    def predicted_by(reference, out):
        command("predict", reference, *files, "--out", out)
        return [read_mask(out / "masks" / f"{file.stem}.png") for file in files]

    command("export", model, "--out", folder / "model.onnx")
    routes = [
        list(map(mcm.load(model).predict, files)),
        predicted_by(model, folder / "from_folder"),
        predicted_by(folder / "model.onnx", folder / "from_onnx"),
        masks_of(served.post(records(*(file.read_bytes() for file in files)))),
    ]
    assert len({mask.shape for mask in routes[0]}) >= 3
    assert sum(0 < mask.mean() < 0.9 for mask in routes[0]) > len(files) / 2
    for row, *masks in zip(rows, *routes, strict=True):
        assert min(dice(*pair) for pair in combinations(masks, 2)) >= 0.999
        # Evaluation keeps counts, and an 8-bit copy of each map, but no mask.
        truth = prepared.native_mask(row.row)
        assert (row.tp, row.fp) == ((masks[1] & truth).sum(), (masks[1] & ~truth).sum())
        kept = to_native(evaluation.prediction(row.row).astype(np.float32) / 255, truth.shape)
        assert (kept[masks[1]] > 0.498).all()
        assert (kept[~masks[1]] < 0.502).all()


def test_the_server_takes_mlflows_other_layouts_and_a_threshold(phantoms, frame_files):
    file, predictor = frame_files[0], mcm.load(phantoms.folder / "pyfunc")
    text = encoded(file.read_bytes())
    assert predictor.predict(file, 0.3).sum() > predictor.predict(file).sum()
    for body in ({"inputs": {"image": [text]}}, {"instances": [{"image": text}]}):
        (mask,) = masks_of(phantoms.post(body | {"params": {"threshold": 0.3}}))
        assert dice(mask, predictor.predict(file, 0.3)) >= 0.999


def test_the_server_refuses_bad_images_and_stays_up(phantoms, frame_files):
    good, huge = frame_files[0].read_bytes(), io.BytesIO()
    Image.new("1", (8000, 8000)).save(huge, "PNG")
    refusals = {
        "Image 2 of 2: The image cannot be decoded": records(good, good[:2000]),
        "is not a PNG": {"inputs": {"image": [str(frame_files[0])]}},  # never read as a path
        "over 50,000,000 pixels": records(huge.getvalue()),
        "over 32 MiB": records(good + bytes(32 * 2**20)),
        "at most 64": records(*[b"?"] * 65),
        "between 0 and 1": records(good) | {"params": {"threshold": 50.0}},
        "missing inputs": {"dataframe_records": [{"picture": encoded(good)}]},
    }
    for message, body in refusals.items():
        response = phantoms.post(body)
        assert response.status_code == 400
        assert message in response.json()["message"]
    assert len(masks_of(phantoms.post(records(good)))) == 1


def test_the_mlflow_model_holds_no_pickle_and_no_path_of_its_builder(phantoms):
    folder = phantoms.folder / "pyfunc"
    assert (folder / STORED_MODEL / "model.safetensors").is_file()
    for file in filter(Path.is_file, folder.rglob("*")):
        assert file.suffix not in (".pkl", ".pt", ".pth", ".pyc")
        for path in (phantoms.folder, Path(mcm.__file__).parent):
            assert str(path).encode() not in file.read_bytes()


ALONE = """
import sys, mlflow.pyfunc, pandas
model = mlflow.pyfunc.load_model(sys.argv[1])
model.predict(pandas.DataFrame({"image": [open(sys.argv[2], "rb").read()]}))
ours = [module for name, module in sys.modules.items() if name.split(".")[0] == "mcm"]
assert ours and all(module.__file__.startswith(sys.argv[1]) for module in ours)
for module in ours:
    sys.stdout.buffer.write(module.__loader__.get_data(module.__file__))
"""


@pytest.mark.parametrize("transformer", ["none", "all"])
def test_the_mlflow_model_runs_on_its_own_code_and_requirements(
    transformer, make_model, frames, tmp_path
):
    network = NetworkConfig(architecture="unet", width=4, transformer=transformer)
    save_pyfunc(make_model(network=network), tmp_path / "built")
    folder = (tmp_path / "built").rename(tmp_path / "elsewhere")
    Image.fromarray(frames[0]).save(tmp_path / "frame.tif")
    command = [sys.executable, "-c", ALONE, folder, tmp_path / "frame.tif"]
    source = subprocess.check_output(command, cwd=tmp_path, encoding="utf-8")
    imported = set(re.findall(r"^\s*(?:from|import) (\w+)[. \n]", source, re.MULTILINE))
    lines = (folder / "requirements.txt").read_text().splitlines()
    pinned = {re.fullmatch(r"([\w-]+)==[\w.]+", line)[1] for line in lines}
    assert {"torch", "cv2"} <= imported
    assert not any(name.startswith("mcm") for name in pinned)
    providers = packages_distributions()
    for name in (imported & providers.keys()) - {"mcm"}:
        assert pinned & set(map(str.lower, providers[name])), name
