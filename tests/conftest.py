import os
from pathlib import Path

import pytest


@pytest.fixture(scope="session")
def data():
    """The folder of real speech, which is no part of the project."""
    folder = Path(os.environ.get("SONORANT_DATA", Path(__file__).parents[2] / "shared/data"))
    if not folder.is_dir():
        pytest.skip("needs real speech: set SONORANT_DATA to its folder")
    return folder
