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
