import os
from pathlib import Path

import pytest
from hypothesis import settings

# Workers run side by side, and so do the kernels that they start.
os.environ.setdefault("OMP_NUM_THREADS", "1")
os.environ.setdefault("TQDM_DISABLE", "1")
settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


@pytest.fixture
def reference():
    """The original challenge's checkpoints, which have no licence and so are not in this project."""
    folder = Path(
        os.environ.get("CIRCUITHUNT_REFERENCE") or Path(__file__).parents[2] / "shared/reference"
    )
    if not folder.is_dir():
        pytest.skip("Set CIRCUITHUNT_REFERENCE to a folder of the original checkpoints.")
    return folder


@pytest.fixture
def stored(tmp_path):
    """What commit 3a36d35 wrote, unpacked afresh. tests/released says how it was made."""
    from tests.support.released import unpack

    return unpack(tmp_path / "3a36d35")


@pytest.fixture
def page():
    """A browser tab that can reach only this machine."""
    from tests.support.browser import offline_page

    with offline_page() as tab:
        yield tab
