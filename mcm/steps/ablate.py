"""Each variant's effect against the study's baseline: the paper's Table 8, with intervals."""

from pathlib import Path

from pydantic import JsonValue

from mcm.files import atomic_folder
from mcm.stats.paired import compare
from mcm.stats.records import ABLATION_FILE, Ablation, AblationRow, AblationTable
from mcm.stats.results import Result, by_setting, study_results
from mcm.study.cell import Cell
from mcm.study.design import StudyDesign
from mcm.study.outputs import Outputs


def run(design: StudyDesign, outputs: Outputs, out: Path) -> None:
    name = design.analysis.baseline
    results = study_results(design, outputs, outside=False) if name else []
    tables = []
    for setting, variants in by_setting(results).items():
        if name in variants:
            baseline = variants.pop(name)
            rows = (_row(result, baseline) for result in (baseline, *variants.values()))
            tables.append(AblationTable(setting=setting, rows=tuple(rows)))
    with atomic_folder(out) as partial:
        Ablation(note=design.note, baseline=name, tables=tuple(tables)).save(
            partial / ABLATION_FILE
        )


def _row(result: Result, baseline: Result) -> AblationRow:
    is_baseline = result is baseline
    return AblationRow(
        variant=result.method,
        changes=_changes(result.cells[0], baseline.cells[0]),
        dice=result.estimate("dice"),
        iou=result.estimate("iou"),
        dice_effect=None if is_baseline else compare(result.rows, baseline.rows, "dice"),
        iou_effect=None if is_baseline else compare(result.rows, baseline.rows, "iou"),
    )


def _changes(cell: Cell, baseline: Cell) -> dict[str, JsonValue]:
    ours, theirs = cell.model_dump(mode="json"), baseline.model_dump(mode="json")
    return {
        f"{section}.{key}": value
        for section in ("network", "loss", "recipe")
        for key, value in ours[section].items()
        if value != theirs[section][key]
    }
