"""Making sure of pretrained weights before any training, and not hours into a study."""

from collections.abc import Iterable

from mcm.models.backbone_names import backbone_name
from mcm.study.cell import Cell
from mcm.workspace.layout import Workspace
from mcm.workspace.status import is_trained


def check_backbones(workspace: Workspace, cells: Iterable[Cell]) -> None:
    for cell in cells:
        if not backbone_name(cell.network) or cell.recipe.start_from:
            continue
        # Remembered, since loading timm would add seconds to every `dvc repro`.
        stamp = (
            workspace.scratch
            / "backbones"
            / "-".join([cell.network.digest(), *cell.weights.values()])
        )
        if not (stamp.exists() or is_trained(workspace, cell)):
            from mcm.models.backbones import fetch_backbone

            fetch_backbone(cell.network)
            stamp.parent.mkdir(parents=True, exist_ok=True)
            stamp.touch()
