"""One small study that really ran, under all three protocols and with hostile names."""

from types import SimpleNamespace

import pytest
import timm
from safetensors.torch import save_file

from mcm.data.config import DatasetVersion, PrepareConfig, SplitSettings
from mcm.data.dataset import Dataset
from mcm.data.phantoms import write_phantoms
from mcm.data.prepared import INDEX_FILE, PreparedIndex
from mcm.data.splitter import make_split
from mcm.records import StepConfig
from mcm.steps import evaluate, prepare, train
from mcm.study.analysis import Analysis, Comparison
from mcm.study.design import StudyDesign
from mcm.study.outputs import Outputs
from tests.reporting.support import AWKWARD, NOTE, write_report
from tests.support.study import CPU, tiny_cell

BACKBONE = "test_resnet.r160_in1k"


def _prepare(root, name, *, family=None, known_as=None, **settings):
    settings = SplitSettings(datasets=("phantoms",), **settings)
    datasets = {"phantoms": Dataset.load(root / "raw/phantoms")}
    make_split(name, settings, datasets, family=family).save(root / "split.json")
    version = DatasetVersion(hash="0", synthetic=not known_as, known_as=known_as)
    config = PrepareConfig(split=name, datasets={"phantoms": version}, sizes=(32,))
    prepare.run(config, root / "raw", root / "split.json", Outputs(root).prepare(name))


def _rename(file):
    """Every frame gets an awkward name. All test frames are one set, and two are another."""
    index = PreparedIndex.load(file)
    tested = [frame for frame in index.split.frames if frame.role == "test"]
    frames = []
    for frame in index.split.frames:
        sets = (AWKWARD,) * (frame in tested) + ("part",) * (frame in tested[:2])
        frames.append(frame.model_copy(update={"frame": AWKWARD + frame.frame, "test_sets": sets}))
    split = index.split.model_copy(update={"frames": tuple(frames), "protocol": "given"})
    index.model_copy(update={"split": split}).save(file)


def _pranet(root):
    file = root / "backbone.safetensors"
    save_file(timm.create_model(BACKBONE).state_dict(), file)
    cell = tiny_cell("pranet", split="random", epochs=1, scales=(1.0,))
    network = cell.network.model_copy(update={"backbone": BACKBONE, "backbone_file": str(file)})
    return cell.model_copy(update={"network": network})


@pytest.fixture(scope="session")
def study(tmp_path_factory):
    """The phantoms of `random` and `lists` pose as CVC-ColonDB, to draw out the quoted figures."""
    root = tmp_path_factory.mktemp("study")
    outputs = Outputs(root)
    write_phantoms(root / "raw/phantoms", 36, 0)
    _prepare(root, "random", protocol="paper", known_as="cvc_colondb")
    _prepare(root, "lists", known_as="cvc_colondb")
    _rename(outputs.prepare("lists") / INDEX_FILE)
    for fold in (0, 1):
        _prepare(root, f"fold{fold}", family="folds", folds=2, fold=fold)
    runs = [("random", 0), ("lists", 0), ("fold0", 0), ("fold0", 1), ("fold1", 0), ("fold1", 1)]
    cells = [
        tiny_cell(variant, split=split, seed=seed, epochs=2, batch_size=16)
        for split, seed in runs
        for variant in ("unetpp", "mcm")
    ]
    cells.append(_pranet(root))
    for cell in cells:
        prepared, model = outputs.prepare(cell.split), outputs.model(cell.name)
        train.run(cell, prepared, outputs.train(cell.name), state=root / "state", runtime=CPU)
        evaluate.run(StepConfig(), prepared, model, outputs.evaluate(cell.name), runtime=CPU)
    comparisons = (Comparison(candidate="mcm", reference=name) for name in ("unetpp", "pranet"))
    analysis = Analysis(baseline="unetpp", comparisons=tuple(comparisons))
    design = StudyDesign(name="wide", cells=tuple(cells), analysis=analysis, note=NOTE)
    return SimpleNamespace(design=design, outputs=outputs, report=write_report(design, outputs))
