from pathlib import Path

from kfp.dsl import Dataset

from mcm.adapters import s3_store
from mcm.adapters.s3 import S3Folder
from mcm.components import pod
from mcm.data.config import PrepareConfig
from mcm.steps import prepare


def run(
    config_json: str, split_hash: str, key: str, remote: str, store: str, prepared: Dataset
) -> None:
    config = PrepareConfig.model_validate_json(config_json)
    hashes = {f"raw/{name}": version.hash for name, version in config.datasets.items()}
    pod.fetch(remote, hashes | {"split.json": split_hash})
    out = pod.outputs_in(prepared).prepare(config.split)
    prepare.run(config, Path("raw").resolve(), Path("split.json").resolve(), out)
    s3_store.put_prepared(S3Folder(store), key, out)
    prepared.metadata.update(split=config.split, split_hash=split_hash, **hashes)
