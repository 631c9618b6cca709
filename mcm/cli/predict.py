"""`mcm predict` and `mcm export`."""

import json
import sys
from dataclasses import asdict, replace
from pathlib import Path
from typing import Annotated

import typer

app = typer.Typer()

MODEL_HELP = "A model's folder, a cell's name, or models:/NAME@champion."


@app.command()
def predict(
    model: Annotated[str, typer.Argument(help=f"{MODEL_HELP} Or an ONNX file.")],
    inputs: Annotated[list[Path], typer.Argument(help="Images, videos, or folders of them.")],
    out: Annotated[Path, typer.Option(help="The folder for masks/ and the other outputs.")],
    threshold: Annotated[
        float, typer.Option(help="Lower misses fewer polyps, and raises more false alarms.")
    ] = 0.5,
    probabilities: Annotated[
        bool, typer.Option("--probabilities", help="Also write 8-bit probability maps.")
    ] = False,
    overlays: Annotated[
        bool, typer.Option("--overlays", help="Also draw the masks on each image and video.")
    ] = False,
    table: Annotated[
        bool, typer.Option("--csv", help="Also list each polyp's area, box and confidence.")
    ] = False,
    ensemble: Annotated[
        list[str] | None,
        typer.Option(metavar="MODEL", help="Another model to average with. Repeat for more."),
    ] = None,
    device: Annotated[
        str | None, typer.Option(help="auto, cpu, mps, cuda or cuda:N. Default: $MCM_DEVICE.")
    ] = None,
    workers: Annotated[
        int | None, typer.Option(min=1, help="Frames in progress at once. Default: one per core.")
    ] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print the summary as JSON.")] = False,
) -> None:
    """Write polyp masks for images, folders or video."""
    from rich.console import Console
    from rich.progress import MofNCompleteColumn, Progress

    from mcm.allocator import keep_freed_memory
    from mcm.inference.predict_files import Options, predict_files
    from mcm.runtime import Runtime
    from mcm.workspace.model_refs import load_predictor

    keep_freed_memory()
    runtime = Runtime()
    runtime = replace(runtime, device=device or runtime.device, workers=workers or runtime.workers)
    predictor = load_predictor([model, *(ensemble or [])], runtime)
    if any(description.synthetic for description in predictor.descriptions):
        _tell("note: trained on synthetic phantoms. Its masks of real frames mean nothing.")
    columns = (*Progress.get_default_columns(), MofNCompleteColumn())
    with Progress(*columns, console=Console(stderr=True), redirect_stdout=False) as bar:
        task = bar.add_task("Frames", total=None)
        summary = predict_files(
            predictor,
            inputs,
            out,
            Options(threshold, probabilities, overlays, table),
            lambda done, expected: bar.update(task, completed=done, total=max(done, expected)),
        )
    if summary.renamed:
        source, name = next(iter(summary.renamed.items()))
        _tell(
            f"note: {len(summary.renamed)} input(s) have a shared or very long name, so their "
            f"outputs are named otherwise. For example, {source} gives {name}."
        )
    if summary.skipped:
        _tell(
            f"note: skipped {len(summary.skipped)} file(s) whose names are not those of images "
            f"or videos, such as {summary.skipped[0]}."
        )
    if summary.mixed:
        _tell(
            f"note: {out} held the outputs of another model or threshold. Those that this run "
            "did not replace are still there. Use a new --out to keep them apart."
        )
    for problem in summary.problems:
        _tell(f"error: {problem}")
    if as_json:
        print(json.dumps(asdict(summary)))
    else:
        print(
            f"Masks in {out / 'masks'}: {summary.frames}, {summary.frames_with_polyps} not empty."
        )
    if summary.problems:
        raise typer.Exit(1)


@app.command()
def export(
    model: Annotated[str, typer.Argument(help=MODEL_HELP)],
    out: Annotated[Path, typer.Option(help="The file to write, such as model.onnx.")],
) -> None:
    """Write a model as one self-contained ONNX file, checked against PyTorch."""
    from mcm.workspace.model_refs import resolve_model

    folder = resolve_model(model)
    from mcm.inference.export import export_onnx  # after the quick checks: it takes seconds

    difference = export_onnx(folder, out)
    print(f"Wrote {out}. Its probabilities are within {difference:.1e} of PyTorch's.")


def _tell(message: str) -> None:
    print(message, file=sys.stderr)
