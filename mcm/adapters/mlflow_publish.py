"""Turning a bundle into one run and one version, however much of them is already there."""

from pathlib import Path

from mlflow.entities import Metric, Run

from mcm.adapters.mlflow_artifacts import Artifacts
from mcm.adapters.mlflow_promotions import Promotions
from mcm.adapters.mlflow_runs import CELL_HASH, COMMIT, MODEL_ID, NOTE, PARENT, STAMP, Runs, now
from mcm.registry.card import card, card_body, run_note
from mcm.registry.evidence import EVIDENCE_FILE
from mcm.registry.identity import frames_allowed
from mcm.registry.profile import MODEL, OVERLAYS, PROFILE_FILE, Profile
from mcm.registry.provenance import cell_params
from mcm.training.history import HISTORY_FILE, read_history
from mcm.training.logger import EpochRow


def publish(runs: Runs, promotions: Promotions, bundle: Path, linked: Run | None) -> None:
    """`linked` is the run of the model's version, if it has both. The version's stamp is written
    last, so that a registration that is cut short is simply done again."""
    profile = Profile.load(bundle / PROFILE_FILE)
    run, lacking = _choose_run(runs, profile, read_history(bundle / HISTORY_FILE), linked)
    # The run has the commit that training began at, which may not be today's.
    profile = profile.model_copy(update={"commit": run.data.tags.get(COMMIT, profile.commit)})
    source = _upload(Artifacts.of(runs.client, run), bundle, profile)
    tags = profile.tags() | {PARENT: runs.parent(profile.study).info.run_id}
    tags[NOTE] = run.data.tags.get(NOTE) or run_note(profile)
    if profile.commit:
        tags[COMMIT] = profile.commit
    scores = [
        Metric(key, value, now(), 0)
        for key, value in profile.metrics().items()
        if run.data.metrics.get(key) != value
    ]
    runs.log(run, lacking + scores, cell_params(profile.cell), tags)
    if run.info.status != "FINISHED":
        runs.client.set_terminated(run.info.run_id)
    _write_version(promotions, profile, run, source)


def _choose_run(
    runs: Runs, profile: Profile, history: list[EpochRow], linked: Run | None
) -> tuple[Run, list[Metric]]:
    """The model's run, and the points of its history that the run lacks."""
    if linked:
        return linked, runs.missing(linked, history) or []
    found = runs.tagged(CELL_HASH, profile.cell_hash)
    registered = [run for run in found if run.data.tags.get(MODEL_ID) == profile.model_id]
    for run in registered + [run for run in found if MODEL_ID not in run.data.tags]:
        if (lacking := runs.missing(run, history)) is not None:
            return run, lacking
    run = runs.start(profile.cell, profile.cell_hash, profile.study, profile.commit)
    return run, runs.missing(run, history) or []


def _upload(artifacts: Artifacts, bundle: Path, profile: Profile) -> str:
    source = f"{artifacts.uri}/{MODEL}"
    if (bundle / MODEL).is_dir():
        artifacts.mirror(MODEL, bundle / MODEL)
    shown = frames_allowed() and (bundle / OVERLAYS).is_dir()
    artifacts.mirror(OVERLAYS, bundle / OVERLAYS if shown else None)
    profile.save(bundle / PROFILE_FILE)
    for name in (HISTORY_FILE, EVIDENCE_FILE, PROFILE_FILE):
        artifacts.put(bundle / name)
    return source


def _write_version(promotions: Promotions, profile: Profile, run: Run, source: str) -> None:
    client, name = promotions.client, promotions.split
    version = promotions.versions.get(profile.model_id)
    if version and version.run_id != run.info.run_id:  # its run is gone, with its files
        client.delete_model_version(name, version.version)
        version = None
    version = version or client.create_model_version(
        name, source, run.info.run_id, profile.tags(), await_creation_for=0
    )
    number = str(version.version)
    client.update_model_version(name, number, card(card_body(profile, number), None))
    for key, value in (profile.tags() | {STAMP: profile.stamp}).items():
        if version.tags.get(key) != value:
            client.set_model_version_tag(name, number, key, value)
    promotions.versions[profile.model_id] = client.get_model_version(name, number)
