import json
import shutil

import pytest
from typer.testing import CliRunner

from mcm.cli.main import app
from mcm.data.manifest import Manifest
from mcm.data.phantoms import write_phantoms
from mcm.data.prepared import Prepared
from mcm.errors import UserError
from mcm.metrics.evaluation import Evaluation


@pytest.fixture
def model(trained):
    design, outputs = trained
    return outputs.model(design.cells[0].name)


@pytest.fixture
def workspace(trained, tmp_path, monkeypatch):
    """Holds the dataset that the model came from."""
    shutil.copytree(trained[1].root.parent / "data" / "raw", tmp_path / "data" / "raw")
    (tmp_path / "params.yaml").touch()
    monkeypatch.chdir(tmp_path)
    return tmp_path


def invoke(*words):
    return CliRunner().invoke(app, ["evaluate", *map(str, words)], catch_exceptions=False)


def test_unseen_frames_of_its_own_dataset_score_as_in_the_study(trained, model, workspace):
    design, outputs = trained
    split = Prepared(outputs.prepare(design.cells[0].split)).index.split
    found = json.loads(invoke(model, "phantoms", "--json").stdout)
    assert (found["trained_on"], found["selected_on"]) == (split.count("train"), split.count("val"))
    assert (found["all"]["n"], found["unseen"]["n"]) == (48, split.count("test"))
    expected = Evaluation(outputs.evaluate(design.cells[0].name)).summary.dice
    assert found["independent"]["dice"] == pytest.approx(expected, abs=1e-4)
    assert found["synthetic_model"]
    assert found["synthetic_data"]


def test_renamed_frames_are_recognised_and_their_videos_set_apart(trained, model, workspace):
    design, outputs = trained
    data = Prepared(outputs.prepare(design.cells[0].split))
    raw, new = workspace / "data" / "raw" / "phantoms", workspace / "hospital"
    frames = Manifest.of(raw).frames
    by_role = {role: data.index.split.frames[data.rows(role)[0]] for role in ("train", "test")}
    other = data.index.split.frames[data.rows("test")[-1]]
    for name, chosen in zip("abc", (*by_role.values(), other), strict=True):
        frame = next(frame for frame in frames if frame.id == chosen.frame)
        for side, file in (("images", frame.image), ("masks", frame.mask)):
            (new / side).mkdir(parents=True, exist_ok=True)
            shutil.copy(raw / file, new / side / f"{name}{(raw / file).suffix}")
    (workspace / "groups.csv").write_text("frame,patient\na,p\nb,p\nc,q\n")
    archive = shutil.make_archive("hospital", "zip", new)

    found = json.loads(invoke(model, archive, "--groups", "groups.csv", "--json").stdout)
    assert (found["trained_on"], found["same_group"]) == (1, 1)
    assert [found[name]["n"] for name in ("all", "unseen", "independent")] == [3, 2, 1]
    text = invoke(model, new, "--groups", "groups.csv").stdout
    assert "trained on 1 and was selected on 0. 1 more share" in text
    assert text.splitlines()[3].split() == ["independent", "unseen", "all"]


def test_new_data_has_one_column_and_a_table(model, tmp_path):
    write_phantoms(tmp_path / "new", 6, seed=99)
    result = invoke(model, tmp_path / "new", "--csv", tmp_path / "rows.csv")
    assert result.stdout.splitlines()[3].split() == ["independent"]
    assert "synthetic" in result.stderr
    assert len((tmp_path / "rows.csv").read_text().splitlines()) == 7


def test_bad_data_is_named(model, workspace):
    with pytest.raises(UserError, match="Did you mean 'phantoms'"):
        invoke(model, "phantom")
    with pytest.raises(UserError, match="read as it was added"):
        invoke(model, "phantoms", "--polarity", "black")
    write_phantoms(workspace / "new", 3, seed=99)
    broken = min((workspace / "new" / "masks").iterdir())
    broken.write_bytes(b"")
    with pytest.raises(UserError, match=broken.name):
        invoke(model, "new")
