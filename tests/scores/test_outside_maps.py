import shutil

import cv2
import numpy as np
import pytest

from mcm.data.config import DatasetVersion
from mcm.data.prepared import Prepared
from mcm.errors import UserError
from mcm.metrics.outside import find_maps
from mcm.stats.records import SIGNIFICANCE_FILE, Significance
from mcm.stats.results import study_results
from mcm.steps import significance
from mcm.study.analysis import Analysis, Comparison
from tests.scores.rows import row


@pytest.fixture
def study(trained, tmp_path):
    """The trained study, joined by an `oracle` whose maps are the true masks."""
    design, outputs = trained
    data = Prepared(outputs.prepare(design.cells[0].split))
    folder = tmp_path / "maps" / "Phantoms"
    folder.mkdir(parents=True)
    for n in data.rows("test"):
        name = f"{data.index.split.frames[n].frame}_pred.png"
        cv2.imwrite(str(folder / name), data.native_mask(n) * np.uint8(255))
    analysis = Analysis(
        outside={"oracle": str(folder.parent)},
        comparisons=(Comparison(candidate="oracle", reference="unetpp"),),
    )
    return design.model_copy(update={"analysis": analysis}), outputs, folder


def test_outside_maps_join_as_one_more_method(study, tmp_path):
    design, outputs, _ = study
    ours, oracle = study_results(design, outputs)
    assert (oracle.method, oracle.cells, oracle.setting) == ("oracle", (), ours.setting)
    assert (oracle.scores.dice, oracle.scores.hd95) == (1, 0)
    significance.run(design, outputs, tmp_path / "out")
    test = Significance.load(tmp_path / "out" / SIGNIFICANCE_FILE).comparisons[0]
    assert test.difference.mean.value == pytest.approx(1 - ours.scores.dice)


def test_a_missing_map_is_an_error(study):
    design, outputs, folder = study
    min(folder.iterdir()).unlink()
    with pytest.raises(UserError, match=r"no map, or several, for 1 of the \d+ frames"):
        study_results(design, outputs)


def test_maps_of_no_dataset_in_the_study_are_an_error(study):
    design, outputs, folder = study
    folder.rename(folder.with_name("elsewhere"))
    with pytest.raises(UserError, match=r"holds no maps for this study.*phantoms/"):
        study_results(design, outputs)
    shutil.rmtree(folder.parent)
    with pytest.raises(UserError, match="is missing"):
        study_results(design, outputs)


def test_which_folder_holds_a_frames_map(tmp_path):
    for level, folder in ((100, ""), (150, "CVC-ClinicDB"), (200, "CVC-300")):
        (tmp_path / folder).mkdir(exist_ok=True)
        cv2.imwrite(str(tmp_path / folder / "1.png"), np.full((2, 2), level, np.uint8))
    plain, public = DatasetVersion(hash=""), DatasetVersion(hash="", known_as="cvc_clinicdb")

    def level(test_set, datasets):
        maps = find_maps(tmp_path, test_set, [row(1, 0.5)], datasets)
        return maps and maps.read(row(1, 0.5), (2, 2))[0, 0]

    assert level("cvc_300", {"d": public}) == 200
    assert level("val", {"d": public}) == 150
    assert level("val", {"d": plain}) == 100
    assert level("val", {"d": plain, "other": plain}) is None
