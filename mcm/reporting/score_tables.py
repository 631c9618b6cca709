"""Tables 4 and 5, and the scores that the paper does not give."""

from collections.abc import Callable

from mcm.metrics.detection import FOUND_SHARE
from mcm.metrics.scores import SIZES, Scores
from mcm.reporting.findings import Benchmark, Findings, bounds
from mcm.reporting.quoted import paper
from mcm.reporting.table import (
    NOT_MEASURED,
    Block,
    Column,
    Row,
    Table,
    count,
    interval,
    not_measured,
    quoted,
    score,
)
from mcm.stats.intervals import MIN_GROUPS
from mcm.stats.records import Spread
from mcm.stats.results import Result

METHOD = Column("Method")
BORROWED_ROWS = (
    "The paper's U-Net++, PraNet, SFA and CaraNet figures equal the mDice and mIoU of CaraNet's "
    "published table, whose models never trained on CVC-ColonDB or ETIS-Larib; MCM-UNet++ trained "
    "on 80% of each, and its quoted Dice is probably pooled."
)
OTHER_PROTOCOL = (
    "The paper gives its figures for its own protocol, at the network's size, and not for this one."
)


def quoting_notes(findings: Findings, *notes: str) -> list[str]:
    """For a table that may quote scores, in a study of any of the paper's datasets."""
    run = {benchmark.known.title for benchmark in findings.benchmarks if benchmark.known}
    if not run:
        return []
    absent = ", ".join(d.title for d in paper().datasets.values() if d.title not in run)
    return [
        *[OTHER_PROTOCOL] * (findings.protocol != "paper"),
        *notes,
        *[f"{absent}: {NOT_MEASURED}."] * bool(absent),
    ]


def interval_notes(findings: Findings) -> list[str]:
    notes = [
        "Intervals come from a bootstrap over groups, and do not cover variation between seeds."
    ]
    for benchmark in findings.benchmarks:
        estimate = next(iter(benchmark.results.values())).estimate()
        if caveat := estimate.caveat if estimate else "no frame holds a polyp":
            notes.append(f"{benchmark.title} has no intervals: {caveat}.")
    return notes + folds_advice(findings)


def folds_advice(findings: Findings) -> list[str]:
    """The way out, where a test part has too few groups and its whole dataset has enough."""
    for benchmark in findings.benchmarks:
        estimate = next(iter(benchmark.results.values())).estimate()
        split, *other_folds = (data.index.split for data in benchmark.family.splits.values())
        groups = {frame.group for frame in split.frames if frame.dataset in benchmark.datasets}
        would_help = split.protocol == "grouped" and not other_folds and len(groups) >= MIN_GROUPS
        if would_help and estimate and estimate.caveat:
            return [
                "Where a test part has too few groups, folds test on every group: run "
                f"mcm use {findings.design.name} --folds 5, with your other options as before."
            ]
    return []


def _blocks(findings: Findings, row: Callable[[Benchmark, Result], Row]) -> list[Block]:
    return [
        benchmark.block(
            [[benchmark.label(name), *row(benchmark, r)] for name, r in benchmark.results.items()]
        )
        for benchmark in findings.benchmarks
    ]


def _values(scores: Scores, *names: str) -> Row:
    return [getattr(scores, name) for name in names]


def comparison_table(findings: Findings) -> Table:
    def row(benchmark: Benchmark, result: Result) -> Row:
        return [
            *(result.scores.dice, bounds(result.estimate("dice"))),
            *(result.scores.iou, bounds(result.estimate("iou"))),
            *_values(result.scores, "pooled_dice", "pooled_iou"),
            *benchmark.quote(benchmark.quoted.comparison, result.method, 2),
        ]

    blocks = _blocks(findings, row)
    for benchmark, block in zip(findings.benchmarks, blocks, strict=True):
        for method in findings.design.analysis.outside:
            if method not in benchmark.results:
                block.rows.append([benchmark.label(method), *[NOT_MEASURED] * 6, None, None])
        run = set(map(benchmark.paper_method, benchmark.results))
        for method, figures in benchmark.quoted.comparison.items():
            if method not in run:
                block.rows.append([paper().methods[method], *[NOT_MEASURED] * 6, *figures])
    return Table(
        "table4_comparison",
        "Table 4. Segmentation results",
        [
            METHOD,
            *(score("mean", "Dice", mark_highest=True), interval("Dice")),
            *(score("mean", "IoU", mark_highest=True), interval("IoU")),
            *(score("Dice", "Pooled"), score("IoU", "Pooled"), quoted("Dice"), quoted("IoU")),
        ],
        blocks,
        [
            "Means are per frame at threshold 0.5, over the frames with a polyp; pooled scores "
            "come from pixel counts summed over all frames. Bold marks the highest mean, which is "
            "not a proven lead.",
            *interval_notes(findings),
            *quoting_notes(findings, BORROWED_ROWS),
        ],
    )


def extended_table(findings: Findings) -> Table:
    titles = ("Precision", "Recall", "Specificity", "Accuracy", "MAE", "HD95")

    def row(benchmark: Benchmark, result: Result) -> Row:
        return [
            *_values(result.scores, *map(str.lower, titles)),
            *benchmark.quote(benchmark.quoted.extended, result.method, 6),
        ]

    return Table(
        "table5_extended",
        "Table 5. Extended evaluation",
        [METHOD, *map(score, titles[:-1]), Column("HD95", ".1f"), *map(quoted, titles)],
        _blocks(findings, row),
        [
            "Means per frame. HD95 is in pixels, at the size scored; a missed polyp counts as the "
            "frame's diagonal.",
            *quoting_notes(findings),
        ],
    )


def detection_table(findings: Findings) -> Table:
    def row(_: Benchmark, result: Result) -> Row:
        return [
            *_values(result.scores, "polyps", "polyps_found", "polyps_missed", "detection_rate"),
            bounds(result.estimate("detection_rate")),
            *_values(result.scores, "false_detections", "polyp_free", "false_alarm_rate"),
        ]

    averaged = any(len({cell.seed for cell in family.cells}) > 1 for family in findings.families)
    mean_count = ",.1f" if averaged else ",.0f"
    return Table(
        "detection",
        "Polyps found and missed",
        [
            *(METHOD, count("Polyps"), Column("Found", mean_count), Column("Missed", mean_count)),
            *(score("rate", "Detection"), interval("Detection")),
            Column("False regions", mean_count),
            *(count("frames", "Polyp-free"), score("false alarm rate", "Polyp-free")),
        ],
        _blocks(findings, row),
        [
            f"A polyp is a connected region of a mask, found when {FOUND_SHARE:.0%} of it is "
            "predicted. A false region touches no polyp. Counts are means over seeds."
        ],
    )


def size_table(findings: Findings) -> Table:
    def row(_: Benchmark, result: Result) -> Row:
        sized = result.by_size()
        parts = [
            _values(sized[size], "n", "dice", "detection_rate")
            if size in sized
            else [0, None, None]
            for size in SIZES
        ]
        return [value for part in parts for value in part]

    columns = [
        column
        for size in map(str.title, SIZES)
        for column in (count("n", size), score("Dice", size), score("found", size))
    ]
    note = (
        f"A small mask covers under {SIZES['small']:.0%} of its frame, and a large one "
        f"{SIZES['medium']:.0%} or more. Found is the share of polyps found."
    )
    return Table(
        "by_size", "Scores by polyp size", [METHOD, *columns], _blocks(findings, row), [note]
    )


def dataset_table(findings: Findings) -> Table | None:
    """Only for test sets that mix datasets: the others are a block of Table 4 already."""
    blocks = [
        benchmark.block(
            [
                [benchmark.label(name), dataset, *_values(s, "n", "dice", "iou", "detection_rate")]
                for name, result in benchmark.results.items()
                for dataset, s in result.by_dataset().items()
            ]
        )
        for benchmark in findings.benchmarks
        if len(benchmark.datasets) > 1
    ]
    columns = [METHOD, Column("Dataset"), count("n"), *map(score, ("Dice", "IoU", "Share found"))]
    return Table("by_dataset", "Scores by dataset", columns, blocks) if blocks else None


def toolbox_table(findings: Findings) -> Table:
    titles = {
        "mdice": "mDice",
        "miou": "mIoU",
        "s_measure": "S-measure",
        "weighted_f": "Weighted F",
        "e_measure": "E-measure",
    }
    return Table(
        "toolbox",
        "The field's toolbox metrics",
        [METHOD, *map(score, titles.values())],
        _blocks(findings, lambda _, result: _values(result.scores, *titles)),
        [
            "For comparing with published tables only: each map is stretched to the full range "
            "first, which invents a polyp in every frame."
        ],
    )


def stability_table(findings: Findings) -> Table:
    name, title = "stability", "Variation over seeds and folds"
    note = "A spread takes at least two seeds or two folds."
    if all(len(cells) == 1 for f in findings.families for cells in f.variants.values()):
        return not_measured(name, title, note)

    def spread(found: Spread | None) -> Row:
        if found is None or found.sd is None:
            return [NOT_MEASURED] * 3
        return [found.runs, found.mean, found.sd]

    columns = [
        column
        for over in ("Dice over seeds", "Dice over folds")
        for column in (count("runs", over), score("mean", over), score("SD", over))
    ]
    return Table(
        name,
        title,
        [METHOD, *columns],
        _blocks(findings, lambda _, r: [*spread(r.over_seeds()), *spread(r.over_folds())]),
        [note],
    )
