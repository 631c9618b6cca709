import pytest

from tests.support.study import tiny_study


@pytest.fixture(scope="session")
def trained(tmp_path_factory):
    """The design and outputs of one small U-Net++, really trained and evaluated."""
    folder = tmp_path_factory.mktemp("trained")
    return tiny_study(folder, variants=("unetpp",), frames=48, epochs=6)
