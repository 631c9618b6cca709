"""Each stage's config, resolved from params.yaml, the data and the code.

A stage depends on its own config file alone, so it reruns exactly when something that decides its
output has changed.
"""

from functools import cache, cached_property
from pathlib import Path

from mcm.content_hash import content_hash
from mcm.data.config import DatasetVersion, PrepareConfig
from mcm.data.split import Split
from mcm.errors import UserError
from mcm.files import atomic_folder
from mcm.models.description import DESCRIPTION_FILE, ModelDescription
from mcm.records import StepConfig
from mcm.study.cell import Cell
from mcm.study.design import StudyDesign
from mcm.study.grid import cells_of
from mcm.study.steps import STUDY_STEPS
from mcm.workspace.fingerprint import step_fingerprint
from mcm.workspace.layout import Workspace
from mcm.workspace.params_file import read_params


class Plan:
    def __init__(self, workspace: Workspace) -> None:
        self.workspace = workspace
        self.params = read_params(workspace)
        # Many cells name the same files.
        self._hash, self._description = cache(content_hash), cache(ModelDescription.load)
        source = step_fingerprint("train")
        self.cells = {
            cell.name: cell.model_copy(update={"source": source, "weights": self._weights(cell)})
            for cell in cells_of(self.params)
        }
        self.evaluate = StepConfig(source=step_fingerprint("evaluate"))

    @cached_property
    def prepare(self) -> dict[str, PrepareConfig]:
        return {split: self.prepare_config(split) for split in self.params.study.splits}

    def missing_datasets(self, split: str) -> list[str]:
        names = self.params.splits[split].datasets
        return [name for name in names if not (self.workspace.raw / name).is_dir()]

    def prepare_config(self, split: str) -> PrepareConfig:
        self._check_split(split)
        entries = {name: self.params.datasets[name] for name in self.params.splits[split].datasets}
        datasets = {
            name: DatasetVersion(
                hash=self._hash(self.workspace.raw / name),
                synthetic=entry.synthetic,
                known_as=entry.known_as,
            )
            for name, entry in entries.items()
        }
        sizes = {cell.recipe.size for cell in self.cells.values() if cell.split == split}
        return PrepareConfig(
            source=step_fingerprint("prepare"),
            split=split,
            datasets=datasets,
            sizes=tuple(sorted(sizes)),
        )

    def design(self, step: str) -> StudyDesign:
        study = self.params.study
        return StudyDesign(
            # Registration always runs, so it needs no fingerprint.
            source="" if step == "register" else step_fingerprint(step),
            name=study.name,
            note=study.note,
            cells=tuple(self.cells.values()),
            analysis=study.analysis,
            outside_hashes={
                folder: self._named_hash(folder, f"study.analysis.outside.{name}")
                for name, folder in study.analysis.outside.items()
            },
        )

    def write(self) -> None:
        config_file = self.workspace.config_file
        configs: dict[Path, StepConfig] = {config_file("evaluate"): self.evaluate}
        configs |= {config_file("prepare", name): config for name, config in self.prepare.items()}
        configs |= {config_file("train", name): cell for name, cell in self.cells.items()}
        configs |= {config_file(step): self.design(step) for step in STUDY_STEPS}
        with atomic_folder(self.workspace.plan) as partial:
            for file, config in configs.items():
                target = partial / file.relative_to(self.workspace.plan)
                target.parent.mkdir(exist_ok=True)
                target.write_text(config.model_dump_json(indent=1), encoding="utf-8")

    def _check_split(self, split: str) -> None:
        study, file = self.params.study.name, self.workspace.split_file(split)
        for name in self.missing_datasets(split):
            fix = f"`mcm data add {name} PATH`, then `mcm use {study}`"
            if self.params.datasets[name].synthetic:
                fix = "`mcm use demo`"
            raise UserError(f"Dataset {name} is not in data/raw. Run `dvc pull`, or {fix}.")
        if not file.is_file():
            raise UserError(f"{file} is missing. Run `dvc pull`, or `mcm use` to make it.")
        wanted, written = self.params.splits[split].protocol, Split.load(file).protocol
        if wanted != written:
            raise UserError(
                f"params.yaml: splits.{split}.protocol is {wanted}, but {file.name} was made under "
                f"{written}. Undo that, or give the new split a new name and run `mcm use`."
            )

    def _weights(self, cell: Cell) -> dict[str, str]:
        paths = {
            "network.backbone_file": cell.network.backbone_file,
            "recipe.start_from": cell.recipe.start_from,
        }
        hashes = {
            path: self._named_hash(path, f"{key} of variant {cell.variant}")
            for key, path in paths.items()
            if path
        }
        if cell.recipe.start_from:
            self._check_start(cell, cell.recipe.start_from)
        return hashes

    def _check_start(self, cell: Cell, folder: str) -> None:
        stored = self._description(self.workspace.root / folder / DESCRIPTION_FILE).cell.network
        for key, wanted in cell.network:
            if (
                key not in ("backbone_file", "flips", "frozen_blocks", "frozen_mlps")
                and getattr(stored, key) != wanted
            ):
                raise UserError(
                    f"params.yaml: {folder} has network.{key} = {getattr(stored, key)}, but "
                    f"variant {cell.variant}, which starts from it, has {wanted}. Make them equal."
                )

    def _named_hash(self, path: str, key: str) -> str:
        if Path(path).is_absolute() or not (self.workspace.root / path).exists():
            raise UserError(
                f"params.yaml: {key} is '{path}', which is not in the workspace. "
                "Copy it under data/ (a registered model with `mcm models get`), and give its path "
                "from the workspace's root."
            )
        return self._hash(self.workspace.root / path)
