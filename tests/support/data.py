"""Generated data for tests."""

from mcm.content_hash import content_hash
from mcm.data.config import DatasetVersion, PrepareConfig, SplitSettings
from mcm.data.dataset import Dataset
from mcm.data.phantoms import write_phantoms
from mcm.data.splitter import make_split
from mcm.steps import prepare


def prepared_phantoms(folder, *, frames=24, sizes=(32,), protocol="grouped", seed=0):
    """Writes raw/phantoms, split.json and prepared/ in `folder`, and returns the last."""
    raw, split_file, name = folder / "raw", folder / "split.json", f"phantoms_{protocol}"
    write_phantoms(raw / "phantoms", frames, seed)
    dataset = Dataset.load(raw / "phantoms")
    if protocol == "given":
        dataset = _with_two_test_sets(dataset)
    settings = SplitSettings(protocol=protocol, datasets=("phantoms",))
    make_split(name, settings, {"phantoms": dataset}).save(split_file)
    version = DatasetVersion(hash=content_hash(raw / "phantoms"), synthetic=True)
    config = PrepareConfig(split=name, datasets={"phantoms": version}, sizes=sizes)
    prepare.run(config, raw, split_file, folder / "prepared")
    return folder / "prepared"


def _with_two_test_sets(dataset):
    """The first six frames are the test set `all`, and the first three also `some`."""
    roles = [{"role": "test", "test_sets": ("all", "some")}] * 3
    roles += [{"role": "test", "test_sets": ("all",)}] * 3
    frames = tuple(
        frame.model_copy(update=roles[row] if row < len(roles) else {"role": "train"})
        for row, frame in enumerate(dataset.manifest.frames)
    )
    return Dataset(dataset.manifest.model_copy(update={"frames": frames}), dataset.signatures)
