import os
from pathlib import Path

import pytest

os.environ.setdefault("MPLBACKEND", "Agg")


@pytest.fixture(scope="session")
def data_folder():
    """The folder of real tables that may not be redistributed."""
    if not os.environ.get("SOSREG_DATA"):
        pytest.skip("SOSREG_DATA does not name a folder with the real tables")
    return Path(os.environ["SOSREG_DATA"])
