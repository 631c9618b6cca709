"""One writer to a registry at a time, across workspaces and pods.

MLflow has no lock, but it lets only one client create a registered model of a given name.
"""

import sys
import threading
import time
import uuid
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, suppress

from mlflow import MlflowClient
from mlflow.exceptions import MlflowException

from mcm.adapters.mlflow_store import Store, tolerating

LOCK = "mcm.lock"  # no split's name has a dot
BEAT_SECONDS = 5.0
STALE_SECONDS = 45.0
POLL_SECONDS = 0.3


def exclusive(store: Store, client: MlflowClient) -> AbstractContextManager[object]:
    return store.database.lock("register") if store.database else _server_lock(client)


@contextmanager
def _server_lock(client: MlflowClient) -> Iterator[None]:
    holder = uuid.uuid4().hex
    broken = _acquire(client, holder)
    done = threading.Event()

    def is_ours() -> bool:
        return client.get_registered_model(LOCK).tags.get("holder") == holder

    def beat() -> None:
        while not done.wait(BEAT_SECONDS):
            with suppress(MlflowException):
                if is_ours():
                    client.set_registered_model_tag(LOCK, "beat", uuid.uuid4().hex)

    threading.Thread(target=beat, daemon=True).start()
    try:
        yield
    finally:
        done.set()
        with suppress(MlflowException):  # a lock that stays behind goes stale
            for name in [*([LOCK] if is_ours() else []), *broken]:
                client.delete_registered_model(name)


def _acquire(client: MlflowClient, holder: str) -> list[str]:
    """Wait for the lock. Returns what is left of dead holders' locks, to delete afterwards."""
    broken: list[str] = []
    seen, since = None, time.monotonic()
    while True:
        with tolerating("RESOURCE_ALREADY_EXISTS"):
            note = "Held by mcm while it updates the registry. It goes away by itself."
            client.create_registered_model(LOCK, {"holder": holder}, note)
            return broken
        with tolerating("RESOURCE_DOES_NOT_EXIST"), tolerating("RESOURCE_ALREADY_EXISTS"):
            tags = client.get_registered_model(LOCK).tags
            if tags.get("holder") == holder:  # our request got through, but its answer did not
                return broken
            if seen is None:
                print("Waiting for another registration to finish.", file=sys.stderr)
            if tags != seen:  # timed by our own clock, which need not agree with the holder's
                seen, since = tags, time.monotonic()
            elif time.monotonic() - since > STALE_SECONDS:
                # Renamed and not deleted, so that of several waiters only one can break it.
                remains = f"{LOCK}.{tags.get('holder')}"
                client.rename_registered_model(LOCK, remains)
                broken.append(remains)
        time.sleep(POLL_SECONDS)
