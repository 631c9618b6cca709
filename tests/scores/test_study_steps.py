"""Results, `ablate` and `significance`, on made-up scores whose answers are known."""

import subprocess
import sys

import numpy as np
import pytest

from mcm.data.prepared import INDEX_FILE, PreparedIndex
from mcm.data.split import Split, SplitFrame
from mcm.errors import UserError
from mcm.metrics.evaluation import FrameRow, write_evaluation
from mcm.metrics.scores import FrameScores
from mcm.models.config import NetworkConfig
from mcm.stats.records import ABLATION_FILE, SIGNIFICANCE_FILE, Ablation, Significance
from mcm.stats.results import study_results
from mcm.steps import ablate, significance
from mcm.study.analysis import Analysis, Comparison
from mcm.study.cell import Cell
from mcm.study.design import StudyDesign
from mcm.study.outputs import Outputs
from tests.scores.rows import row

GAIN = {"plain": 0.0, "ccm": 0.1, "twin": 0.0}
ASKED = Analysis(
    baseline="plain",
    comparisons=tuple(Comparison(candidate=name, reference="plain") for name in ("ccm", "twin")),
)


def dice_of(frame, variant, seed):
    return 0.3 + frame / 100 + GAIN[variant] * (1 + frame % 5 / 10) + 0.02 * seed


def write_split(outputs, name, tested, family="all"):
    frames = tuple(
        SplitFrame(dataset="ab"[n % 2], frame=str(n), role="test", group=str(n // 2), leaked=n == 0)
        for n in tested
    )
    split = Split(name=name, protocol="grouped", family=family, frames=frames)
    index = PreparedIndex(source="", split=split, datasets={}, image_digests=())
    index.save(outputs.prepare(name) / INDEX_FILE)
    return index


def made_up_study(folder, folds, analysis=ASKED, seeds=(0, 1), dice_of=dice_of):
    """`folds` gives the frame numbers that each tests on. Two frames make a group."""
    outputs, cells = Outputs(folder), []
    for fold, tested in enumerate(folds):
        index = write_split(outputs, f"fold{fold}", tested)
        for variant, seed in ((variant, seed) for variant in GAIN for seed in seeds):
            network = NetworkConfig(ccm=variant == "ccm")
            cells.append(Cell(split=f"fold{fold}", variant=variant, seed=seed, network=network))
            scores = (
                row(n, dice_of(n, variant, seed)).model_dump(include=set(FrameScores.model_fields))
                for n in tested
            )
            rows = [
                FrameRow.of(place, frame, FrameScores(**values))
                for place, (frame, values) in enumerate(
                    zip(index.split.frames, scores, strict=True)
                )
            ]
            write_evaluation(outputs.evaluate(cells[-1].name), index, rows, {})
    return StudyDesign(name="made_up", cells=tuple(cells), analysis=analysis), outputs


def ablation_of(design, outputs):
    ablate.run(design, outputs, outputs.study_step("ablate"))
    return Ablation.load(outputs.study_step("ablate") / ABLATION_FILE)


def significance_of(design, outputs):
    significance.run(design, outputs, outputs.study_step("significance"))
    return Significance.load(outputs.study_step("significance") / SIGNIFICANCE_FILE)


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    return made_up_study(tmp_path_factory.mktemp("study"), [range(8), range(8, 20)])


def test_folds_are_pooled_and_seeds_averaged(study):
    results = study_results(*study)
    assert [result.method for result in results] == list(GAIN)
    plain = results[0]
    setting = plain.setting
    assert (setting.folds, setting.n, setting.groups, setting.leaked) == (2, 20, 10, 1)
    assert [r.dice for r in plain.rows] == pytest.approx(0.31 + np.arange(20) / 100)
    assert plain.scores.dice == plain.estimate().value == pytest.approx(0.405)
    assert plain.scores.polyps == 20
    assert plain.by_dataset()["b"].dice == pytest.approx(0.41)
    seeds, folds = plain.over_seeds(), plain.over_folds()
    assert (seeds.mean, seeds.sd, seeds.runs) == pytest.approx((0.405, 0.02 / 2**0.5, 2))
    assert (folds.mean, folds.sd, folds.runs) == pytest.approx((0.395, 0.1 / 2**0.5, 2))


def test_ablate_gives_each_change_and_its_effect(study):
    (table,) = ablation_of(*study).tables
    plain, ccm, twin = table.rows
    assert (plain.changes, plain.dice_effect) == ({}, None)
    assert ccm.changes == {"network.ccm": True}
    assert 0 < ccm.dice_effect.mean.low < 0.12 < ccm.dice_effect.mean.high
    assert ccm.dice_effect.mean.value == pytest.approx(0.12)
    assert twin.iou_effect.mean.value == 0


def test_significance_corrects_for_the_number_of_comparisons(study):
    record = significance_of(*study)
    ccm, twin = (test for test in record.comparisons if test.metric == "dice")
    assert (ccm.verdict, twin.verdict) == ("better", "not shown to be better")
    assert ccm.frame_p_holm == 2 * ccm.frames.p_value < 0.001
    assert ccm.group_p_holm == 2 * ccm.difference.p_value
    assert (twin.frame_p_holm, twin.group_p_holm, twin.frames.ties) == (1, 1, 20)
    assert [(s.variant, s.over_seeds.runs) for s in record.stability] == [(v, 2) for v in GAIN]


def test_the_same_scores_give_the_same_bytes(study, tmp_path):
    for name in ("first", "second"):
        significance.run(*study, tmp_path / name)
    assert len({file.read_bytes() for file in tmp_path.glob(f"*/{SIGNIFICANCE_FILE}")}) == 1


def test_a_single_frame_concludes_nothing(tmp_path):
    study = made_up_study(tmp_path, [[0]], seeds=(0,))
    test = significance_of(*study).comparisons[0]
    assert test.verdict == "too few groups to conclude anything (1; 6 are needed)"
    assert (test.group_p_holm, test.frames.p_value) == (None, 0.5)
    assert ablation_of(*study).tables[0].rows[1].dice_effect.mean.low is None


def test_a_test_set_without_polyps_is_not_measured(tmp_path):
    study = made_up_study(tmp_path, [range(4)], dice_of=lambda *_: None)
    record = significance_of(*study)
    assert not record.comparisons
    assert "no frame holds a polyp" in record.not_measured[0]
    assert ablation_of(*study).tables[0].rows[0].dice is None


def test_a_study_that_asks_nothing_gets_empty_records(tmp_path):
    study = made_up_study(tmp_path, [range(4)], Analysis(), seeds=(0,))
    assert (ablation_of(*study), significance_of(*study)) == (Ablation(), Significance())


def test_scores_from_another_split_are_refused(tmp_path):
    design, outputs = made_up_study(tmp_path, [range(8)])
    write_split(outputs, "fold0", range(2, 10))
    with pytest.raises(UserError, match="different split"):
        significance_of(design, outputs)
    assert not outputs.study_step("significance").exists()


def test_folds_that_share_a_frame_are_refused(tmp_path):
    with pytest.raises(UserError, match="not folds of one k-fold"):
        study_results(*made_up_study(tmp_path, [range(8), range(7, 12)]))


def test_different_families_never_share_a_result(tmp_path):
    design, outputs = made_up_study(tmp_path, [range(8), range(8)])
    write_split(outputs, "fold1", range(8), family="other")
    assert [table.setting.family for table in ablation_of(design, outputs).tables] == [
        "all",
        "other",
    ]


@pytest.mark.parametrize(
    ("analysis", "message"),
    [
        (Analysis(baseline="plane"), "baseline is 'plane'.*Did you mean 'plain'"),
        (Analysis(comparisons=[{"candidate": "plain", "reference": "x"}]), "0.reference is 'x'"),
        (Analysis(outside={"plain": "data/maps"}), "has a variant's name"),
    ],
)
def test_questions_about_unknown_methods_are_refused(analysis, message):
    with pytest.raises(UserError, match=message):
        analysis.check_names(["plain"])


def test_the_steps_do_not_import_torch():
    code = "import sys, mcm.steps.ablate, mcm.steps.significance; sys.exit('torch' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0
