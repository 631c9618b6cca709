"""A whole study, as the steps that look across its cells see it."""

from mcm.records import Name, StepConfig
from mcm.study.analysis import Analysis
from mcm.study.cell import Cell


class StudyDesign(StepConfig):
    """The config of `ablate`, `significance`, `report` and `register`."""

    name: Name
    cells: tuple[Cell, ...]
    analysis: Analysis = Analysis()
    note: str = ""  # shown beside every result, such as "cut to 3 epochs"
    outside_hashes: dict[str, str] = {}  # DVC's hash of each folder in `analysis.outside`
