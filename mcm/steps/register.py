"""Step `register`: bring MLflow up to date with the files. It always runs, and is idempotent."""

from pathlib import Path

from mcm.adapters.mlflow_sqlite import Database
from mcm.adapters.mlflow_store import Store
from mcm.files import atomic_file
from mcm.registry.archive import Archive
from mcm.registry.identity import Results, Trained, digest
from mcm.registry.provenance import git_commit
from mcm.study.design import StudyDesign
from mcm.study.outputs import Outputs


def run(
    design: StudyDesign, outputs: Outputs, *, root: Path | None, commit: str | None = None
) -> None:
    """`root` is the workspace. A pod has none, and passes its `commit`."""
    store, archive = Store.of(root), Archive.of(root)
    cells = [Trained.of(cell, design, outputs) for cell in design.cells]
    results = Results.of(design, outputs)
    wanted = digest([store.experiment, results.stamp, *(each.stamp for each in cells)])
    receipt = root / ".mcm" / "registered" if root else None

    def state(database: Database) -> bytes:
        return digest([wanted, database.state(), archive.state() if archive else ""]).encode()

    # Importing MLflow takes over a second, and files that have not changed need no asking.
    if store.database and receipt and receipt.exists():  # noqa: SIM102
        if receipt.read_bytes() == state(store.database):
            return

    with store.session() as client:
        from mcm.adapters.mlflow_lock import exclusive
        from mcm.adapters.mlflow_register import Registration
        from mcm.adapters.mlflow_runs import Runs

        with exclusive(store, client):
            runs = Runs(store, client)
            registration = Registration(runs, design, outputs, archive, commit or git_commit(root))
            splits = [cell.split for cell in design.cells] + (archive.splits() if archive else [])
            for split in dict.fromkeys(splits):
                registration.update_split(split, [c for c in cells if c.cell.split == split])
            registration.update_parent(results)
            if store.database and receipt:
                with atomic_file(receipt) as partial:
                    partial.write_bytes(state(store.database))
