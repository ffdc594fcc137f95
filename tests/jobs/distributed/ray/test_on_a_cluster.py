"""Runs `inside_a_namespace.py`, which starts Ray, where nothing but loopback can be reached."""

import os
import subprocess
import sys
import tempfile
from importlib.util import find_spec
from pathlib import Path

import pytest

from support.cluster import can_seal, quiet_environment, sealed


@pytest.mark.timeout(500)
def test_a_real_cluster_of_two_nodes(tmp_path):
    if not (find_spec("ray") and can_seal()):
        (pytest.fail if os.environ.get("CI") else pytest.skip)("it takes Ray, and a network namespace to keep it in")
    inner = [str(Path(__file__).with_name("inside_a_namespace.py")), f"--basetemp={tmp_path / 'inside'}"]
    command = sealed(sys.executable, "-m", "pytest", *inner, "-xq", "--tb=short", "--durations=0", "-pno:cacheprovider")
    with tempfile.TemporaryDirectory(dir="/tmp") as home:  # short, for the paths of Ray's sockets
        ended = subprocess.run(command, env=quiet_environment(home), capture_output=True, text=True, timeout=480)
    print(ended.stdout, ended.stderr)
    assert ended.returncode == 0
