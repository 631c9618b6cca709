"""Rewrites the tables of docs/results.md from the files beside this script.

`mcm results` writes scores.csv and effects.csv. published.csv is quoted, not measured.
"""

import csv
import re
from collections.abc import Callable, Iterator, Sequence
from itertools import groupby
from pathlib import Path
from statistics import fmean

from mcm.reporting.quoted import paper
from mcm.reporting.table import NOT_APPLICABLE, NOT_MEASURED

FOLDER = Path(__file__).parent
PAGE = FOLDER.with_suffix(".md")
TEST_SETS = ("Kvasir", "CVC-ClinicDB", "CVC-ColonDB", "CVC-300")
COLONDB = paper().datasets["cvc_colondb"]
GAIN = "Gain in `dice` [95% interval]"

Row = dict[str, str]
Lines = Iterator[Sequence[str]]  # the header, then the rows


def _read(name: str, **wanted: str) -> list[Row]:
    with (FOLDER / name).open(encoding="utf-8", newline="") as handle:
        return [row for row in csv.DictReader(handle) if wanted.items() <= row.items()]


def _score(value: str | float) -> str:
    return re.sub(r"\b0\.", ".", f"{float(value):.3f}")


def _with_interval(row: Row, value: str, low: str, high: str) -> str:
    interval = f" [{_score(row[low])}, {_score(row[high])}]" if row[low] else ""
    return _score(row[value]) + interval


def _training(row: Row) -> str:
    if not row["train_seconds"]:
        return NOT_APPLICABLE
    return f"{float(row['train_seconds']) / 60:.1f} min"


def _with_mean(values: list[str]) -> list[str]:
    return [*map(_score, values), f"**{_score(fmean(map(float, values)))}**"]


def cross_dataset() -> Lines:
    yield ["Run", "Method", *TEST_SETS, "Mean", "Mean `dice`", "Training"]
    rows = sorted(_read("scores.csv", protocol="given"), key=lambda r: (r["run"], r["variant"]))
    for (run, variant), own in groupby(rows, lambda row: (row["run"], row["variant"])):
        by_set = {row["test_set"]: row for row in own}
        dice = fmean(float(by_set[name]["dice"]) for name in TEST_SETS)
        scores = _with_mean([by_set[name]["mdice"] for name in TEST_SETS])
        yield [f"`{run}`", f"`{variant}`", *scores, _score(dice), _training(by_set["Kvasir"])]
    for row in _read("published.csv"):
        scores = _with_mean([row[name] for name in TEST_SETS])
        yield ["quoted", row["method"], *scores, *[NOT_APPLICABLE] * 2]


def against_smp() -> Lines:
    yield ["Test set", GAIN, "Verdict"]
    for row in _read("effects.csv", run="fast", reference="smp", metric="dice"):
        gain = _with_interval(row, "difference", "low", "high")
        yield [row["test_set"], gain, row["verdict"]]


def quick() -> Lines:
    yield ["Run", "Test frames", "Leaked", "`dice` [95% interval]", "`pooled_dice`", "Training"]
    for row in _read("scores.csv", study="quick"):
        scores = _with_interval(row, "dice", "dice_low", "dice_high"), _score(row["pooled_dice"])
        yield [f"`{row['run']}`", row["n"], row["leaked"], *scores, _training(row)]


def _by_variant(run: str) -> dict[str, Row]:
    return {row["variant"]: row for row in _read("scores.csv", run=run)}


def _gain(run: str, variant: str) -> str:
    """Over plain U-Net++, which has none over itself."""
    for row in _read("effects.csv", run=run, kind="ablation", candidate=variant, metric="dice"):
        return _with_interval(row, "difference", "low", "high")
    return NOT_APPLICABLE


def table8() -> Lines:
    ours = ["`dice`", "`iou`", "`pooled_dice`", GAIN, "Training"]
    yield ["Method", "The paper's Dice, IoU (quoted)", *ours]
    measured = _by_variant("paper")
    for variant, quoted in COLONDB.ablation.items():
        cells = [NOT_MEASURED, *[NOT_APPLICABLE] * (len(ours) - 1)]
        if row := measured.get(variant):
            scores = (_score(row[metric]) for metric in ("dice", "iou", "pooled_dice"))
            cells = [*scores, _gain("paper", variant), _training(row)]
        yield [paper().methods[variant], ", ".join(map(_score, quoted)), *cells]


def table5() -> Lines:
    metrics = ("precision", "recall", "specificity", "accuracy", "mae", "hd95")
    yield ["Method", *(f"`{metric}`" for metric in metrics)]
    yield [f"{paper().methods['mcm']} (quoted)", *map(_score, COLONDB.extended["mcm"])]
    for variant, row in _by_variant("paper").items():
        yield [paper().methods[variant], *(_score(row[metric]) for metric in metrics)]


def modules() -> Lines:
    ours = ["`dice` [95% interval]", "`pooled_dice`", GAIN]
    yield ["Method", *ours, "The paper's gain (quoted)", "Training"]
    for variant, row in _by_variant("modules").items():
        claimed = COLONDB.ablation[variant][0] - COLONDB.ablation["unetpp"][0]
        yield [
            paper().methods[variant],
            _with_interval(row, "dice", "dice_low", "dice_high"),
            _score(row["pooled_dice"]),
            _gain("modules", variant),
            _score(claimed) if claimed else NOT_APPLICABLE,
            _training(row),
        ]


def paper_cut() -> Lines:
    ours = ["`dice`", "`pooled_dice`", GAIN, "`dice` minus that in `modules`"]
    yield ["Variant", *ours, "Training"]
    by_video = _by_variant("modules")
    for variant, row in _by_variant("paper_cut").items():
        leak = NOT_MEASURED
        if variant in by_video:
            leak = f"**{_score(float(row['dice']) - float(by_video[variant]['dice']))}**"
        yield [
            f"`{variant}`",
            _score(row["dice"]),
            _score(row["pooled_dice"]),
            _gain("paper_cut", variant),
            leak,
            _training(row),
        ]


def moa_parts() -> Lines:
    yield ["Variant", "`dice`", "Its SD over seeds", "`pooled_dice`", GAIN, "Training"]
    for variant, row in _by_variant("moa_parts").items():
        scores = (_score(row[column]) for column in ("dice", "dice_sd_seeds", "pooled_dice"))
        yield [f"`{variant}`", *scores, _gain("moa_parts", variant), _training(row)]


TABLES: dict[str, Callable[[], Lines]] = {
    table.__name__: table
    for table in (cross_dataset, against_smp, quick, table8, table5, modules, paper_cut, moa_parts)
}


def filled(page: str) -> str:
    """The page, with each table that follows a `<!-- name -->` line made afresh."""

    def table(marker: re.Match[str]) -> str:
        header, *rows = TABLES[marker[1]]()
        lines = [header, ["---"] * len(header), *rows]
        return f"<!-- {marker[1]} -->\n" + "".join(f"| {' | '.join(line)} |\n" for line in lines)

    return re.sub(r"<!-- (\w+) -->\n(?:\|.*\n)*", table, page)


if __name__ == "__main__":
    PAGE.write_text(filled(PAGE.read_text(encoding="utf-8")), encoding="utf-8")
