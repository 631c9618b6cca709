"""One split's registered model, kept in step with its ledger. Hold the registry's lock to use it.

The ledger lies in the workspace, to rebuild the registry from, and in the registered model's tags,
where pods and other workspaces find it.
"""

from __future__ import annotations

import sys
from collections.abc import Iterable
from typing import TYPE_CHECKING

from mlflow import MlflowClient
from mlflow.entities.model_registry import ModelVersion, RegisteredModel
from pydantic import ValidationError

from mcm.adapters.mlflow_artifacts import Artifacts, is_lost
from mcm.adapters.mlflow_models import OURS, model_id, versions_of
from mcm.adapters.mlflow_runs import BOOKKEEPING, MODEL_ID, STAMP
from mcm.adapters.mlflow_store import tolerating
from mcm.errors import UserError
from mcm.files import atomic_folder
from mcm.registry.archive import Archive
from mcm.registry.card import Version, body_of, card, overview
from mcm.registry.evidence import EVIDENCE_FILE, Evidence, best_on_shared_frames
from mcm.registry.ledger import Action, Decision, Ledger
from mcm.registry.profile import MODEL, PROFILE_FILE, Profile

if TYPE_CHECKING:
    from mcm.registry.gate import Verdict

DECISION = BOOKKEEPING + "decision."
LAST_CHAMPION = BOOKKEEPING + "champion"  # where mcm last pointed the alias


def cell_name(version: ModelVersion) -> str:
    return "-".join(version.tags[key] for key in ("split", "variant", "seed"))


def run_artifacts(client: MlflowClient, version: ModelVersion) -> Artifacts:
    return Artifacts(client, str(version.source).removesuffix(f"/{MODEL}"))


def evidence_of(client: MlflowClient, version: ModelVersion) -> Evidence:
    return run_artifacts(client, version).read(EVIDENCE_FILE, Evidence)


def judge_versions(client: MlflowClient, candidate: ModelVersion, rival: ModelVersion) -> Verdict:
    from mcm.registry.gate import judge

    name = cell_name(rival)
    if name == cell_name(candidate):  # a cell keeps its name when its settings change
        name = f"the other {name}"
    return judge(evidence_of(client, candidate), evidence_of(client, rival), name)


class Promotions:
    def __init__(self, client: MlflowClient, split: str, archive: Archive | None) -> None:
        self.client, self.split, self.archive = client, split, archive
        self.model = self._registered_model()
        self._numbered = {str(each.version): each for each in versions_of(client, split)}
        self.versions = self._by_model_id()
        self._on_server = self._server_ledger()
        self._local = archive.ledger(split) if archive else Ledger()
        # Where the two histories part, the one that others share stands.
        self.ledger = self._local if self._local.continues(self._on_server) else self._on_server
        self._adopt_moved_alias()

    @property
    def usable(self) -> dict[str, ModelVersion]:
        return {model: each for model, each in self.versions.items() if not is_lost(each.source)}

    @property
    def champion(self) -> ModelVersion | None:
        return self.versions.get(self.ledger.champion(self.usable) or "")

    def worth_restoring(self) -> list[str]:
        return list(dict.fromkeys([*self.ledger.worth_keeping(), *self._local.worth_keeping()]))

    def warn_of_lost_champion(self) -> None:
        if absent := self._absent_champion():
            print(
                f"warning: the champion of {self.split}, model {absent}, is neither in MLflow "
                "nor in registry/models, so it cannot defend its title until it is back.",
                file=sys.stderr,
            )

    def best_of(self, models: Iterable[str]) -> str:
        versions = {model: self.versions[model] for model in models}
        if len({version.tags["validation_set"] for version in versions.values()}) == 1:
            return max(versions, key=lambda model: float(versions[model].tags.get("val_dice", 0)))
        evidence = {model: evidence_of(self.client, each) for model, each in versions.items()}
        return best_on_shared_frames(evidence)

    def put_forward(self, model: str) -> None:
        """Each model faces the gate once, so that a rollback stays rolled back."""
        version, champion, absent = self.versions[model], self.champion, self._absent_champion()
        if champion is None:
            reason = "It came first on validation, with no champion to beat."
            if absent:
                reason = "It stands in for a champion whose files are missing."
            elif "val_dice" not in version.tags:
                reason = (
                    "It had no champion to beat, and no unseen validation frame to be scored on."
                )
            self._decide("promote", version, reason, "val_dice" not in version.tags, absent)
        elif not self.ledger.has_judged(model):
            verdict = judge_versions(self.client, version, champion)
            action: Action = "promote" if verdict.promote else "challenge"
            self._decide(action, version, verdict.reason, verdict.thin, absent)

    def face_returned_champion(self) -> None:
        """Whoever took the title in its absence must now pass the gate."""
        holder, returned = self.champion, self.usable.get(self.ledger.unbeaten() or "")
        if holder is None or returned is None or holder is returned:
            return
        verdict = judge_versions(self.client, holder, returned)
        if not verdict.promote:
            self._decide("rollback", returned, f"Its files are back. {cell_name(holder)} stood in.")
        action: Action = "promote" if verdict.promote else "challenge"
        self._decide(action, holder, verdict.reason, verdict.thin)

    def put_forward_own_champion(self) -> None:
        """For a workspace that joins a server which has its own history."""
        if own := self._local.champion(self.usable):
            self.put_forward(own)

    def promote(self, version: ModelVersion, force: bool, note: str) -> None:
        champion = self.champion
        reason, thin = "Promoted by hand.", False
        if champion and model_id(champion) == model_id(version):
            print(f"Version {version.version} is the champion of {self.split} already.")
            return
        if champion:
            verdict = judge_versions(self.client, version, champion)
            if not verdict.promote and not force:
                raise UserError(f"{verdict.reason} To promote it all the same, add --force.")
            overruled = "" if verdict.promote else ", overruling the gate"
            reason, thin = f"Promoted by hand{overruled}. {verdict.reason}", verdict.thin
        self._decide("promote", version, f"{reason} {note}", thin)

    def rollback(self, note: str) -> None:
        usable = self.usable
        line = [model for model in self.ledger.succession() if model in usable]
        earlier = [model for model in line if model != line[-1]]
        if not earlier:
            raise UserError(
                f"{self.split} has no earlier champion to return to. "
                f"Choose one: mcm models promote {self.split}/VERSION --force"
            )
        reason = f"Restored by a rollback from {cell_name(usable[line[-1]])}. {note}"
        self._decide("rollback", usable[earlier[-1]], reason)

    def settle(self) -> None:
        """Write the ledger, and then all that follows from it. Only what differs is written."""
        for number, decision in enumerate(self.ledger.decisions):
            if number >= len(self._on_server.decisions):
                self._tag(f"{DECISION}{number:05}", decision.model_dump_json())
        if self.archive:
            self.archive.record(self.split, self.ledger)
        self._point_aliases()
        self._describe()
        if self.archive:
            self._keep_bundles(self.archive)

    def _absent_champion(self) -> str | None:
        entitled = filter(None, [self.ledger.unbeaten(), *self.ledger.succession()[-1:]])
        return next((model for model in entitled if model not in self.usable), None)

    def _decide(
        self,
        action: Action,
        version: ModelVersion,
        reason: str,
        thin: bool = False,
        absent: str | None = None,
    ) -> None:
        cell, reason = cell_name(version), reason.strip()
        model = model_id(version)
        self.ledger = self.ledger.then(
            Decision(action=action, model=model, cell=cell, reason=reason, thin=thin, absent=absent)
        )
        title = "challenger" if action == "challenge" else "champion"
        print(f"models:/{self.split}@{title} is version {version.version}, {cell}. {reason}")

    def _registered_model(self) -> RegisteredModel:
        with tolerating("RESOURCE_DOES_NOT_EXIST"):
            model = self.client.get_registered_model(self.split)
            if OURS in model.tags:
                return model
            raise UserError(
                f"MLflow has a model named {self.split} that mcm did not register. "
                "Rename it there, or give the split another name."
            )
        return self.client.create_registered_model(self.split, {OURS: self.split})

    def _by_model_id(self) -> dict[str, ModelVersion]:
        versions: dict[str, ModelVersion] = {}
        for version in sorted(self._numbered.values(), key=lambda each: STAMP not in each.tags):
            if MODEL_ID not in version.tags:
                continue
            first = versions.setdefault(model_id(version), version)
            if first is not version and STAMP not in version.tags:
                # The answer to a request was lost, and its retry made the version again.
                self.client.delete_model_version(self.split, version.version)
        return versions

    def _server_ledger(self) -> Ledger:
        tags = sorted(item for item in self.model.tags.items() if item[0].startswith(DECISION))
        try:
            return Ledger(decisions=tuple(Decision.model_validate_json(text) for _, text in tags))
        except ValidationError as error:
            raise UserError(
                f"This mcm cannot read the promotions of {self.split} in MLflow. Upgrade mcm."
            ) from error

    def _adopt_moved_alias(self) -> None:
        """Someone who moves `champion` in MLflow means it, and `register` must not move it back."""
        version = self._numbered.get(str(self.model.aliases.get("champion")))
        expected = (self.model.tags.get(LAST_CHAMPION), self._on_server.champion(self.usable))
        if version and model_id(version) not in expected:
            self._decide("promote", version, "Its alias was set by hand in MLflow, with no gate.")

    def _point_aliases(self) -> None:
        usable = self.usable
        champion = self.ledger.champion(usable)
        for alias, model in (
            ("champion", champion),
            ("challenger", self.ledger.challenger(usable)),
        ):
            present = self.model.aliases.get(alias)
            if model and str(present) != str(usable[model].version):
                self.client.set_registered_model_alias(self.split, alias, usable[model].version)
            elif present and not model:
                self.client.delete_registered_model_alias(self.split, alias)
        if champion:
            self._tag(LAST_CHAMPION, champion)

    def _describe(self) -> None:
        usable = self.usable
        standings = self.ledger.standings(usable)
        for model, version in self.versions.items():
            standing = standings.get(model)
            description = card(body_of(version.description or ""), standing)
            tags = {"status": standing.status, "reason": standing.reason} if standing else {}
            for key, value in tags.items():
                if version.tags.get(key) != value:
                    self.client.set_model_version_tag(self.split, version.version, key, value)
            if description != version.description:
                self.client.update_model_version(self.split, version.version, description)
        facts = {model: Version(str(each.version), each.tags) for model, each in usable.items()}
        if (page := overview(self.split, self.ledger, facts)) != self.model.description:
            self.client.update_registered_model(self.split, page)

    def _tag(self, key: str, value: str) -> None:
        if self.model.tags.get(key) != value:
            self.client.set_registered_model_tag(self.split, key, value)

    def _keep_bundles(self, archive: Archive) -> None:
        """They are fetched from the run, which serves for others' promotions as for our own."""
        usable = self.usable
        for model in self.ledger.worth_keeping():
            folder = archive.bundle(model)
            stamp = Profile.load(folder / PROFILE_FILE).stamp if folder.exists() else None
            if model in usable and stamp != usable[model].tags.get(STAMP):
                archive.make_room()
                with atomic_folder(folder) as partial:
                    run_artifacts(self.client, usable[model]).get("", partial)
        archive.release(self.split)
