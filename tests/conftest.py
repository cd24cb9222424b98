import os
import tempfile

import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session", autouse=True)
def private_cache():
    """Keeps the tests out of the user's cache."""
    with tempfile.TemporaryDirectory(prefix="acta-cache-") as folder:
        os.environ["ACTA_CACHE_DIR"] = folder
        yield


@pytest.fixture(scope="session")
def ray_cluster(private_cache):
    """One private Ray for the whole run. `acta_ray.tune` uses it and leaves it running."""
    from acta_ray.cluster.session import private_ray

    with private_ray():
        yield


@pytest.fixture
def in_tmp(tmp_path, monkeypatch):
    """Runs in an empty folder, with no MLflow store of the user's."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("MLFLOW_TRACKING_URI", raising=False)
    return tmp_path


def pytest_runtest_setup(item):
    from acta_ray.devices.driver import probe

    if item.get_closest_marker("gpu") and probe() is None:
        pytest.skip("needs a GPU")
