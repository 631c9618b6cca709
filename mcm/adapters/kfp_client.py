"""Starting and following a run on Kubeflow Pipelines."""

import io
import time
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager, redirect_stdout
from pathlib import Path
from typing import Any

import urllib3
from kfp.client import Client
from kfp_server_api import ApiException, V2beta1GetHealthzResponse

from mcm.errors import UserError

EXPERIMENT = "mcm"
POLL_SECONDS = 5.0
POLLS_BEFORE_GIVING_UP = 60  # failed ones in a row, so that `--wait` outlasts a server's restart

_TIMEOUTS = (5, 30)  # to connect, to answer
_ENDED = {"SUCCEEDED", "SKIPPED", "FAILED", "CANCELED"}


class _Client(Client):
    def get_kfp_healthz(self, sleep_duration: int = 5) -> V2beta1GetHealthzResponse:
        # The stock client asks only to guess a namespace, and takes 25 s over a refused login.
        return V2beta1GetHealthzResponse(multi_user=False)


class Kubeflow:
    def __init__(
        self, host: str, namespace: str | None, token: str | None, cookie: str | None
    ) -> None:
        self._host, self._namespace = host.rstrip("/"), namespace
        with warnings.catch_warnings(action="ignore", category=FutureWarning):
            self._client = _Client(host=self._host, existing_token=token, cookies=cookie)
        # The client has no setting for these: it would wait for ever, and follow a login redirect.
        api = self._client._run_api.api_client
        api.rest_client.pool_manager.connection_pool_kw["retries"] = False
        send = api.request

        def send_with_timeouts(*arguments: Any, **options: Any) -> Any:
            return send(*arguments, **options | {"_request_timeout": _TIMEOUTS})

        api.request = send_with_timeouts

    def start(self, pipeline: Path, name: str, service_account: str | None) -> str:
        """Returns the run's id."""
        with self._explained(), redirect_stdout(io.StringIO()):
            experiment = self._client.create_experiment(EXPERIMENT, namespace=self._namespace)
            if experiment.experiment_id is None:  # the client takes any web page for an answer
                raise UserError(self._not_the_api())
            return self._client.run_pipeline(
                experiment.experiment_id, name, str(pipeline), service_account=service_account
            ).run_id

    def url(self, run_id: str) -> str:
        return f"{self._host}/#/runs/details/{run_id}"

    def wait(self, run_id: str, on_change: Callable[[str], None]) -> str:
        """Returns the state that the run ends in."""
        state, failures = None, 0
        while True:
            try:
                with self._explained():
                    latest = self._client.get_run(run_id).state or "PENDING"
            except UserError as error:
                if (failures := failures + 1) == POLLS_BEFORE_GIVING_UP:
                    raise UserError(f"{error} The run goes on: {self.url(run_id)}") from error
            else:
                if latest != state:
                    on_change(latest)
                if latest in _ENDED:
                    return latest
                state, failures = latest, 0
            time.sleep(POLL_SECONDS)

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except urllib3.exceptions.HTTPError as error:
            raise UserError(
                f"Cannot reach Kubeflow at {self._host} ({type(error).__name__}). Check --host."
            ) from error
        except ApiException as error:
            raise UserError(self._explain(error)) from error

    def _explain(self, error: ApiException) -> str:
        said = " ".join(str(error.body or error.reason).split())[:300]
        # Some versions answer a request that has no identity with 500.
        about_login = any(word in said.lower() for word in ("authenticat", "authoriz", "identity"))
        if error.status in (401, 403) or 300 <= error.status < 400 or about_login:
            return (
                f"Kubeflow at {self._host} refused the login (HTTP {error.status}). "
                "Give --token or --cookie, and your --namespace."
            )
        if error.status == 404:
            return self._not_the_api()
        return f"Kubeflow at {self._host} answered HTTP {error.status}: {said}"

    def _not_the_api(self) -> str:
        return (
            f"{self._host} does not answer as Kubeflow Pipelines does. "
            "Check --host: on a full Kubeflow it ends in /pipeline."
        )
