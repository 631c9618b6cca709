import json
import shutil
import threading

import pytest
from dvc.lock import DEFAULT_TIMEOUT
from dvc.repo import Repo

from mcm.data.config import SplitSettings
from mcm.data.manifest import Manifest
from mcm.data.masks import read_mask
from mcm.data.split import Split
from mcm.errors import UserError
from mcm.workspace.params_file import edit_params, read_params
from mcm.workspace.splits import write_split
from tests.data.files import contents, disc, save, write_pairs


@pytest.fixture
def source(tmp_path):
    write_pairs(tmp_path / "source", range(20))
    return tmp_path / "source"


def roles(workspace, split="a_grouped"):
    return {frame.frame: frame.role for frame in Split.load(workspace.split_file(split)).frames}


def state(workspace):
    return contents(workspace.root / "data"), workspace.params_file.read_text()


def test_add_copies_enters_and_splits(workspace, source, mcm_data, tmp_path):
    study = read_params(workspace).study
    (tmp_path / "groups.csv").write_text("".join(f"{n}.png,p{n // 2}\n" for n in range(20)))
    result = mcm_data("add", "a", source, "--groups", tmp_path / "groups.csv", "--json")
    assert json.loads(result.stdout)["added"] == 20
    assert "not versioned" in result.stderr
    assert contents(source).items() <= contents(workspace.raw / "a").items()
    params = read_params(workspace)
    assert (params.study, list(params.datasets)) == (study, ["a"])
    assert params.splits == {"a_grouped": SplitSettings(datasets=("a",))}
    assert "the user's comment" in workspace.params_file.read_text()
    split = roles(workspace)
    assert all(split[str(n)] == split[str(n + 1)] for n in range(0, 20, 2))


def test_a_given_split_is_written_too(workspace, source, mcm_data, tmp_path):
    rows = (f"{n},{'train' if n > 3 else 'test'}\n" for n in range(20))
    (tmp_path / "split.csv").write_text("frame,role\n" + "".join(rows))
    mcm_data("add", "a", source, "--split", tmp_path / "split.csv")
    assert [id for id, role in roles(workspace, "a_given").items() if role == "test"] == list(
        "0123"
    )


def test_a_problem_adds_nothing(workspace, source, mcm_data):
    mcm_data("add", "a", source)
    before = state(workspace)
    write_pairs(source, ["new", "bad"], first_seed=50)
    (source / "masks/bad.png").unlink()
    for name in "ab":
        result = mcm_data("add", name, source)
        assert (result.exit_code, state(workspace)) == (1, before)
        assert "images/bad.png has no mask" in result.stdout


def test_a_full_disk_adds_nothing(workspace, source, mcm_data, monkeypatch):
    mcm_data("add", "a", source)
    before = state(workspace)
    write_pairs(source, ["new"], first_seed=50)
    copy = shutil.copyfile
    monkeypatch.setattr(
        shutil, "copyfile", lambda a, b: copy(a, b.parent if "new" in b.name else b)
    )
    with pytest.raises(IsADirectoryError):
        mcm_data("add", "a", source)
    assert state(workspace) == before


def test_adding_again_extends_every_split(workspace, source, mcm_data, tmp_path):
    mcm_data("add", "a", source)
    fold = SplitSettings(datasets=("a",), folds=3, fold=1)
    write_split(workspace, "a_fold1", fold, "a_3fold")
    with edit_params(workspace) as params:
        params["splits"]["a_fold1"] = fold.model_dump(mode="json")
    before = {split: roles(workspace, split) for split in ("a_grouped", "a_fold1")}
    write_pairs(tmp_path / "more", range(15, 30), first_seed=100)  # five names are taken
    assert "15 frame(s) added; 5 under a new id" in mcm_data("add", "a", tmp_path / "more").stdout
    for split, earlier in before.items():
        assert earlier.items() <= roles(workspace, split).items()
        assert len(roles(workspace, split)) == 35
    assert Split.load(workspace.split_file("a_fold1")).family == "a_3fold"
    settled = state(workspace)
    for folder in (source, tmp_path / "more"):
        mcm_data("add", "a", folder)
        assert state(workspace) == settled


def test_adding_again_takes_corrected_masks_and_keeps_edits_by_hand(workspace, source, mcm_data):
    mcm_data("add", "a", source)
    save(workspace.raw / "a/masks/0.png", disc(9))
    save(source / "masks/1.png", disc(9))
    assert "1 mask(s) replaced" in mcm_data("add", "a", source).stdout
    assert all((read_mask(workspace.raw / f"a/masks/{n}.png") == disc(9)).all() for n in (0, 1))


def test_files_put_in_by_hand_are_kept_and_can_be_added(workspace, source, mcm_data):
    mcm_data("add", "a", source)
    write_pairs(workspace.raw / "a", ["new"], image="images/{}.PNG", first_seed=50)
    mcm_data("add", "a", source)
    assert "1 frame(s) added" in mcm_data("add", "a", workspace.raw / "a").stdout
    assert "new" in roles(workspace)
    assert len(contents(workspace.raw / "a/images")) == 21


def test_polarity_is_recorded_and_the_files_are_not_changed(workspace, tmp_path, mcm_data):
    write_pairs(tmp_path / "set", "a")
    file = save(tmp_path / "set/masks/a.png", ~disc())
    result = mcm_data("add", "a", tmp_path / "set", "--polarity", "black")
    assert Manifest.of(workspace.raw / "a").frames[0].inverted
    assert (workspace.raw / "a/masks/a.png").read_bytes() == file.read_bytes()
    assert "1 independent group" in result.stdout
    assert not read_params(workspace).splits


def test_a_split_that_was_not_pulled_is_not_made_afresh(workspace, source, mcm_data):
    mcm_data("add", "a", source)
    file = workspace.split_file("a_grouped")
    file.rename(f"{file}.dvc")
    with pytest.raises(UserError, match="dvc pull"):
        mcm_data("add", "a", source)


def test_a_bad_name_gets_a_proposal(workspace, source, mcm_data):
    with pytest.raises(UserError, match="Try Kvasir_SEG"):
        mcm_data("add", "Kvasir-SEG", source)


@pytest.mark.parametrize("given", [".", "batch2/Patient 3"])
def test_a_later_batch_joins_its_patients_side(workspace, mcm_data, tmp_path, given):
    for n in range(8):
        write_pairs(tmp_path / f"first/patient_0{n}", ["a", "b"], first_seed=2 * n)
    write_pairs(tmp_path / "later/batch2/Patient 3", list("cdefghij"), first_seed=50)
    mcm_data("add", "a", tmp_path / "first")
    mcm_data("add", "a", tmp_path / "later" / given)
    frames = Split.load(workspace.split_file("a_grouped")).frames
    joined = [frame.role for frame in frames if frame.group == "a/patient 3"]
    assert joined == [roles(workspace)["patient_03/a"]] * 10


def test_add_waits_while_another_command_holds_dvcs_lock(workspace, source, mcm_data):
    with Repo.init(str(workspace.root), no_scm=True) as repo:
        repo.lock.lock()
        threading.Timer(DEFAULT_TIMEOUT + 3, repo.lock.unlock).start()
        assert json.loads(mcm_data("add", "a", source, "--json").stdout)["versioned"]
    assert (workspace.raw / "a.dvc").exists()
