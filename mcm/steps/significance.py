"""Test a study's comparisons: by frame as the paper's Table 6 does, and over groups."""

from itertools import product
from pathlib import Path
from typing import NamedTuple, get_args

from mcm.files import atomic_folder
from mcm.stats.frame_test import frame_test
from mcm.stats.holm import holm
from mcm.stats.intervals import ALPHA
from mcm.stats.paired import Difference, PairedMetric, compare, gains, pair
from mcm.stats.records import SIGNIFICANCE_FILE, ComparisonResult, Significance, Stability
from mcm.stats.results import Result, by_setting, study_results
from mcm.study.design import StudyDesign
from mcm.study.outputs import Outputs


class Match(NamedTuple):
    candidate: Result
    reference: Result


def run(design: StudyDesign, outputs: Outputs, out: Path) -> None:
    asked = dict.fromkeys(design.analysis.comparisons)
    results = study_results(design, outputs, outside=bool(asked))
    matches, not_measured = [], []
    for (setting, methods), comparison in product(by_setting(results).items(), asked):
        names = comparison.candidate, comparison.reference
        asking = f"{' against '.join(names)} on {setting.family} ({setting.test_set})"
        if absent := [name for name in names if name not in methods]:
            not_measured.append(f"{asking}: {absent[0]} has no maps there")
        elif any(methods[name].scores.dice is None for name in names):
            not_measured.append(f"{asking}: no frame holds a polyp")
        else:
            matches.append(Match(*(methods[name] for name in names)))
    record = Significance(
        note=design.note,
        comparisons=tuple(test for m in get_args(PairedMetric) for test in _test_all(matches, m)),
        not_measured=tuple(not_measured),
        stability=tuple(_stability(result) for result in results if len(result.cells) > 1),
    )
    with atomic_folder(out) as partial:
        record.save(partial / SIGNIFICANCE_FILE)


def _test_all(matches: list[Match], metric: PairedMetric) -> list[ComparisonResult]:
    tests = [
        (match, difference, frame_test(gains(pair(match[0].rows, match[1].rows, metric)[0])))
        for match in matches
        if (difference := compare(match.candidate.rows, match.reference.rows, metric))
    ]
    by_frame = holm([frames.p_value for _, _, frames in tests])
    by_group = iter(holm([d.p_value for _, d, _ in tests if d.p_value is not None]))
    results = []
    for (match, difference, frames), frame_p in zip(tests, by_frame, strict=True):
        group_p = None if difference.p_value is None else next(by_group)
        results.append(
            ComparisonResult(
                setting=match.candidate.setting,
                candidate=match.candidate.method,
                reference=match.reference.method,
                metric=metric,
                difference=difference,
                frames=frames,
                frame_p_holm=frame_p,
                group_p_holm=group_p,
                verdict=_verdict(difference, group_p),
            )
        )
    return results


def _verdict(difference: Difference, group_p: float | None) -> str:
    if group_p is None:
        return difference.mean.caveat
    # Both are asked for, so that a verdict never stands beside an interval that holds 0.
    return "better" if group_p <= ALPHA and difference.better else "not shown to be better"


def _stability(result: Result) -> Stability:
    return Stability(
        setting=result.setting,
        variant=result.method,
        over_seeds=result.over_seeds(),
        over_folds=result.over_folds(),
    )
