"""The components that look across a study's cells."""

import shutil
from importlib import import_module

from kfp.dsl import HTML, Artifact

from mcm.components import pod
from mcm.study.design import StudyDesign


def analyse(
    step: str, design_json: str, remote: str, inputs: list[Artifact], out: Artifact
) -> None:
    design = StudyDesign.model_validate_json(design_json)
    pod.fetch(remote, design.outside_hashes)
    folder = pod.outputs_in(out).study_step(step)
    import_module(f"mcm.steps.{step}").run(design, pod.gather(inputs), folder)


def report(
    design_json: str, remote: str, inputs: list[Artifact], files: Artifact, page: HTML
) -> None:
    analyse("report", design_json, remote, inputs, files)
    shutil.copyfile(pod.outputs_in(files).study_step("report") / "report.html", page.path)
