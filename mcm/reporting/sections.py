"""What a report holds, in order."""

from dataclasses import dataclass, replace

from mcm.metrics.scores import gather
from mcm.reporting import charts, cost_tables, effect_tables, score_tables, setup_tables
from mcm.reporting.ccm_figure import ccm_figure
from mcm.reporting.findings import Findings
from mcm.reporting.galleries import galleries
from mcm.reporting.labels import OUTSIDE_MAPS
from mcm.reporting.picture import Picture, house_style
from mcm.reporting.table import Table

MAX_STATEMENTS = 8
OUTSIDE = "What outside maps were trained on is unknown, so the leak count does not cover them."

Item = Table | Picture


@dataclass(frozen=True)
class Part:
    """The report of one protocol. Most studies have just one."""

    protocol: str
    cautions: list[str]
    statements: list[str]
    sections: dict[str, list[Item]]

    @property
    def items(self) -> list[Item]:
        return [item for items in self.sections.values() for item in items]


def build_part(findings: Findings, *, alone: bool) -> Part:
    with house_style():
        side_by_side, worst = zip(*galleries(findings), strict=True)
        sections: dict[str, list[Item | None]] = {
            "Results": [
                charts.dice_chart(findings),
                score_tables.comparison_table(findings),
                score_tables.extended_table(findings),
            ],
            "Comparisons": [
                effect_tables.ablation_table(findings),
                effect_tables.wilcoxon_table(findings),
                effect_tables.group_test_table(findings),
                score_tables.stability_table(findings),
            ],
            "In detail": [
                score_tables.detection_table(findings),
                score_tables.size_table(findings),
                score_tables.dataset_table(findings),
                score_tables.toolbox_table(findings),
            ],
            "Predictions": [*side_by_side, *worst, ccm_figure(findings)],
            "Training": [charts.learning_curves(findings), charts.loss_weights(findings)],
            "Setup and cost": [
                setup_tables.splits_table(findings),
                setup_tables.recipes_table(findings),
                setup_tables.architecture_table(findings),
                cost_tables.components_table(findings),
                cost_tables.networks_table(findings),
            ],
        }
    finished = {
        title: [_finished(item, findings, alone) for item in items if item]
        for title, items in sections.items()
    }
    return Part(findings.protocol, _cautions(findings), _statements(findings), finished)


def _finished(item: Item, findings: Findings, alone: bool) -> Item:
    """The caveats go on every item here, so that none can be copied out without them."""
    if not alone:
        protocol = findings.protocol
        item = replace(item, name=f"{item.name}_{protocol}", title=f"{item.title} ({protocol})")
    if isinstance(item, Picture):
        return replace(item, caption=" ".join([item.caption, *findings.caveats]))
    entries = (entry for block in item.blocks for row in block.rows for entry in row[:2])
    outside = [OUTSIDE] * any(str(entry).endswith(OUTSIDE_MAPS) for entry in entries)
    return replace(item, notes=[*item.notes, *outside, *findings.caveats]).without_empty_columns()


def _cautions(findings: Findings) -> list[str]:
    leaks = [
        f"{b.setting.leaked:,} of {b.setting.n:,} in {b.title}"
        for b in findings.benchmarks
        if b.setting.leaked
    ]
    leaked = f"Leaked: {'; '.join(leaks)}. {setup_tables.LEAKED} Expect less on new patients."
    return [*findings.caveats, *[leaked] * bool(leaks), *score_tables.folds_advice(findings)]


def _statements(findings: Findings) -> list[str]:
    """Table 6b in words: a sentence for each test set, candidate and verdict."""
    statements = []
    for benchmark in findings.benchmarks:
        tests = (compared.dice for compared in effect_tables.comparisons(findings, benchmark))
        for (candidate, verdict), alike in gather(
            tests, lambda t: (t.candidate, t.verdict)
        ).items():
            rivals = (
                f"{t.difference.reference:.3f} for {benchmark.label(t.reference)}" for t in alike
            )
            statements.append(
                f"On {benchmark.title}, {benchmark.label(candidate)} has Dice "
                f"{alike[0].difference.candidate:.3f}, against {', '.join(rivals)}: {verdict}."
            )
    more = len(statements) - MAX_STATEMENTS
    return statements[:MAX_STATEMENTS] + ["Table 6b has the rest."] * (more > 0)
