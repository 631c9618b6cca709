"""The command that dvc.yaml calls."""

import os
from typing import Annotated

import typer

app = typer.Typer()


@app.command(hidden=True)
def stage(step: str, name: Annotated[str, typer.Argument()] = "") -> None:
    """Run one stage of dvc.yaml, from the config that `check` wrote for it."""
    from mcm.data.config import PrepareConfig
    from mcm.records import StepConfig
    from mcm.runtime import Runtime
    from mcm.study.cell import Cell
    from mcm.study.design import StudyDesign
    from mcm.workspace import stages
    from mcm.workspace.layout import Workspace

    workspace = Workspace.find()
    os.chdir(workspace.root)
    config_file, runtime = workspace.config_file, Runtime()
    match step:
        case "check":
            from mcm.workspace.backbones import check_backbones
            from mcm.workspace.plan import Plan

            plan = Plan(workspace)
            check_backbones(workspace, plan.cells.values())
            plan.write()
        case "prepare":
            stages.prepare(workspace, PrepareConfig.load(config_file(step, name)))
        case "train":
            study = StudyDesign.load(config_file("register")).name
            stages.train(workspace, Cell.load(config_file(step, name)), runtime, tracked_as=study)
        case "evaluate":
            cell = Cell.load(config_file("train", name))
            stages.evaluate(workspace, StepConfig.load(config_file(step)), cell, runtime)
        case _:
            stages.across_cells(workspace, step, StudyDesign.load(config_file(step)))
