import os

import pytest

from mcm.adapters.mlflow_store import Store


@pytest.mark.parametrize(
    "uri",
    [
        "https://ann:s3cret@mlflow.example/base",
        "https://ann:s3cret@/x@mlflow.example",
        "postgresql+psycopg://ann:s3cret%21@mlflow.example/db",
        "postgresql://mlflow.example/db?password=s3cret",
    ],
)
def test_an_address_is_shown_without_its_secret(uri):
    os.environ["MLFLOW_TRACKING_URI"] = uri
    store = Store.of(None)
    shown = f"{store} {store!r} {store.explain(RuntimeError(f'Cannot reach {uri}'))}"
    assert "mlflow.example" in shown
    assert "s3cret" not in shown
