import os
import tempfile
from pathlib import Path

import pytest

from support.damage import Patient


@pytest.fixture
def patient(serve):
    """In memory where that is possible: these tests open many databases, and none needs a real sync."""
    with tempfile.TemporaryDirectory(dir="/dev/shm" if os.access("/dev/shm", os.W_OK) else None) as home:
        yield Patient(serve, Path(home, "out"))
