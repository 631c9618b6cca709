"""Commands that run a study on Kubeflow Pipelines and bring it back."""

from pathlib import Path
from typing import Annotated

import typer

app = typer.Typer()

SettingsFile = Annotated[
    Path | None, typer.Option("--settings", help="By default cluster.yaml, if there is one.")
]


@app.command()
def submit(
    host: Annotated[str | None, typer.Option(help="The URL of Kubeflow Pipelines.")] = None,
    image: Annotated[str | None, typer.Option(help="REPOSITORY:VERSION@sha256:DIGEST")] = None,
    namespace: Annotated[str | None, typer.Option(help="Yours, on multi-user Kubeflow.")] = None,
    token: Annotated[str | None, typer.Option(envvar="KFP_TOKEN", help="A bearer token.")] = None,
    cookie: Annotated[
        str | None, typer.Option(envvar="KFP_COOKIE", help="A session cookie, as NAME=VALUE.")
    ] = None,
    gpus: Annotated[
        int | None, typer.Option(min=0, help="For each training pod; 0 trains on the CPU.")
    ] = None,
    parallelism: Annotated[int | None, typer.Option(min=1, help="Cells at once.")] = None,
    no_cache: Annotated[bool, typer.Option("--no-cache", help="Run every step anew.")] = False,
    settings_file: SettingsFile = None,
    wait: Annotated[bool, typer.Option("--wait", help="Follow the run; fail if it does.")] = False,
    compile_to: Annotated[
        Path | None, typer.Option("--compile", help="Only write the pipeline's YAML here.")
    ] = None,
) -> None:
    """Run the study in params.yaml on Kubeflow Pipelines."""
    from tempfile import TemporaryDirectory

    from mcm.adapters.kfp_client import Kubeflow
    from mcm.errors import UserError
    from mcm.pipelines.settings import read_settings
    from mcm.pipelines.study import compile_study
    from mcm.pipelines.submission import Submission
    from mcm.workspace.layout import Workspace

    workspace = Workspace.find()
    settings = read_settings(
        workspace,
        settings_file,
        host=host,
        image=image,
        namespace=namespace,
        parallelism=parallelism,
        cache=False if no_cache else None,
        gpus=gpus,
    )
    submission = Submission(workspace, settings)
    if compile_to:
        compile_study(submission, settings, compile_to)
        print(f"Wrote {compile_to}. After a run of it: mcm collect {submission.results_name}")
        return
    if settings.host is None:
        raise UserError("Give Kubeflow Pipelines' URL, with --host or in cluster.yaml.")
    submission.check_storage()
    kubeflow = Kubeflow(settings.host, settings.namespace, token, cookie)
    with TemporaryDirectory() as folder:
        pipeline = Path(folder) / "pipeline.yaml"
        compile_study(submission, settings, pipeline)
        run_id = kubeflow.start(pipeline, submission.results_name, settings.service_account)
    print(kubeflow.url(run_id))
    print(f"When it has finished: mcm collect {submission.results_name}", flush=True)
    if wait and (state := kubeflow.wait(run_id, typer.echo)) != "SUCCEEDED":
        raise UserError(f"The run ended as {state}. Its logs are at {kubeflow.url(run_id)}")


@app.command()
def collect(
    name: Annotated[str, typer.Argument(help="The run's name, as `mcm submit` printed it.")],
    settings_file: SettingsFile = None,
) -> None:
    """Bring a finished cluster run's models, scores and report to outputs/cluster/NAME."""
    from mcm.adapters.s3_store import get_results
    from mcm.pipelines.settings import read_settings
    from mcm.pipelines.submission import Places
    from mcm.workspace.layout import Workspace

    workspace = Workspace.find()
    places = Places(workspace, read_settings(workspace, settings_file))
    folder = workspace.outputs.root / "cluster" / name
    get_results(places.open(places.store), name, folder)
    print(f"The models are in {folder / 'train'}, and the report is in {folder / 'report'}.")
