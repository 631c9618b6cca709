"""What `ablate` and `significance` write."""

from pydantic import JsonValue

from mcm.data.config import ProtocolName
from mcm.records import Record, Settings
from mcm.stats.intervals import Estimate
from mcm.stats.paired import Difference, PairedMetric

ABLATION_FILE = "ablation.json"
SIGNIFICANCE_FILE = "significance.json"


class Setting(Settings):
    """The frames that a result is on. Results in different settings are never compared."""

    family: str  # a split, or the folds of one k-fold together
    test_set: str
    protocol: ProtocolName
    synthetic: bool
    folds: int
    n: int
    groups: int
    leaked: int


class Spread(Settings):
    mean: float
    sd: float | None  # None for a single run
    runs: int


class AblationRow(Settings):
    variant: str
    changes: dict[str, JsonValue]  # from the baseline, such as {"network.ccm": true}
    dice: Estimate | None  # None where no frame holds a polyp
    iou: Estimate | None
    dice_effect: Difference | None  # None for the baseline too
    iou_effect: Difference | None


class AblationTable(Settings):
    setting: Setting
    rows: tuple[AblationRow, ...]  # the baseline first


class Ablation(Record):
    """The paper's Table 8, for each setting."""

    note: str = ""
    baseline: str | None = None
    tables: tuple[AblationTable, ...] = ()


class FrameTest(Settings):
    """The paper's test. It takes frames to be independent, which frames of a video are not."""

    p_value: float  # Wilcoxon's signed-rank test, one-sided; 1 when every pair is tied
    rank_biserial: float  # from -1, worse on every frame, to 1
    cohens_dz: float | None  # None where the differences do not vary
    wins: int
    losses: int
    ties: int


class ComparisonResult(Settings):
    setting: Setting
    candidate: str
    reference: str
    metric: PairedMetric
    difference: Difference
    frames: FrameTest
    # Holm's correction, over all of the study's comparisons on this metric.
    frame_p_holm: float
    group_p_holm: float | None
    verdict: str  # from the groups, never from the frames


class Stability(Settings):
    """How much a variant's Dice moves from run to run."""

    setting: Setting
    variant: str
    over_seeds: Spread | None
    over_folds: Spread | None


class Significance(Record):
    """The paper's Table 6, with the tests over groups beside it."""

    note: str = ""
    comparisons: tuple[ComparisonResult, ...] = ()
    not_measured: tuple[str, ...] = ()  # each comparison that could not be made, and why
    stability: tuple[Stability, ...] = ()
