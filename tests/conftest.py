import os
from pathlib import Path

import numpy as np
import pytest


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.fixture(scope="session")
def data():
    """The folder of published data files."""
    folder = os.environ.get("RNA_TEST_DATA")
    if not folder or not Path(folder).is_dir():
        pytest.skip("RNA_TEST_DATA does not name a folder")
    return Path(folder)
