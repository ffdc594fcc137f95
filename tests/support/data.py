"""Public test data, which is kept beside the checkout rather than in it."""

from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]


def shared_data(name):
    """The folder of one data set. Skips the calling test where the data is absent."""
    folder = ROOT.parent / "shared" / "data" / name
    if not folder.is_dir():
        pytest.skip(f"the public data set {name} is absent")
    return folder
