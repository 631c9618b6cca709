"""Adding datasets to a workspace."""

from mcm.adapters import dvc
from mcm.data.phantoms import write_phantoms
from mcm.workspace.layout import Workspace
from mcm.workspace.params_file import edit_params

PHANTOMS = "phantoms"


def add_phantoms(workspace: Workspace) -> None:
    """Generate, version and enter the synthetic dataset, unless it is there already."""
    folder = workspace.raw / PHANTOMS
    if not folder.exists():
        write_phantoms(folder)
        dvc.add(workspace.root, [folder])
    with edit_params(workspace) as params:
        params["datasets"].setdefault(PHANTOMS, {"synthetic": True})
