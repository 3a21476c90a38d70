import os
from pathlib import Path

os.environ.setdefault("HAMILTON_AUTOLOAD_EXTENSIONS", "0")

import pytest
from hypothesis import HealthCheck, Phase, settings

settings.register_profile(
    "quick",
    phases=[Phase.explicit, Phase.generate],  # shrinking reruns the flow for minutes
    derandomize=True,
    deadline=None,
    database=None,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("quick")


@pytest.fixture(
    scope="session",
    params=[
        "duckdb",
        "sqlite",
        pytest.param("postgres", marks=pytest.mark.postgres),
        pytest.param("mysql", marks=pytest.mark.mysql),
        pytest.param("spark", marks=pytest.mark.spark),
    ],
)
def database(request):
    """Each engine that the tests can run."""
    from databases import connect

    connected = connect(request.param)
    yield connected
    connected.close()


@pytest.fixture(scope="session")
def shared():
    """The public data that is kept beside the checkout, and is no part of it."""
    folder = Path(__file__).parents[2] / "shared" / "data"
    if not folder.is_dir():
        pytest.skip("../shared/data is absent")
    return folder
