"""A real Ray cluster on loopback. Ray probes outside addresses, so it starts only where there is no way out."""

import contextlib
import fcntl
import os
import secrets
import signal
import socket
import struct
import subprocess
import sys
import time
from pathlib import Path

_HEAD, _OTHER = "127.0.1.10", "127.0.1.11"  # Ray would replace 127.0.0.1 with what it takes for the real address
ADDRESS = f"{_HEAD}:6379"
# Its own processes too, so that none outlives the test.
SEALED = ["unshare", "--map-root-user", "--net", "--pid", "--fork", "--kill-child", "--mount-proc"]
_LOOPBACK_UP = """
import fcntl, socket, struct
fcntl.ioctl(socket.socket(), 0x8914, struct.pack("16sH22x", b"lo", 0x41))  # SIOCSIFFLAGS: up and running
"""


def sealed(*command):
    """The command, in a namespace with only loopback. The shell stays, as the process that reaps orphans."""
    return [*SEALED, "sh", "-c", '"$0" -c "$1" && shift && "$@"; exit $?', sys.executable, _LOOPBACK_UP, *command]


def can_seal():
    try:
        return not subprocess.run(sealed("true"), capture_output=True).returncode
    except FileNotFoundError:
        return False


def quiet_environment(home):
    return os.environ | {
        "HOME": str(home),
        "RAY_TMPDIR": str(home),
        "RAY_AUTH_TOKEN": secrets.token_hex(32),
        "RAY_USAGE_STATS_ENABLED": "0",
        "RAY_USAGE_STATS_REPORT_URL": "http://127.0.0.1:9",
        # A lost node is noticed in a few seconds, where it would take about twenty.
        "RAY_health_check_initial_delay_ms": "0",
        "RAY_health_check_period_ms": "500",
        "RAY_health_check_failure_threshold": "4",
    }


class Node:
    def __init__(self, folder, is_head=False):
        self.folder, self._is_head = folder, is_head

    def start(self):
        assert [name for _, name in socket.if_nameindex() if _is_up(name)] == ["lo"], "Ray must not reach the network"
        role = ["--head", "--port=6379", "--include-dashboard=false"] if self._is_head else [f"--address={ADDRESS}"]
        command = [sys.executable, "-m", "ray.scripts.scripts", "start", *role, "--disable-usage-stats"]
        command += ["--num-cpus=1", "--object-store-memory=100000000"]
        command += [f"--node-ip-address={_HEAD if self._is_head else _OTHER}"]
        log = self.folder.with_suffix(".log")
        with log.open("w") as file:
            settings = os.environ | {"TOECRAWL_NODE_DIR": str(self.folder)}
            status = subprocess.run(command, env=settings, stdout=file, stderr=file, start_new_session=True).returncode
        assert not status, log.read_text()

    def kill(self):
        """All its processes at once, as in a power cut."""
        while found := [pid for pid in _processes() if self._has(pid)]:
            for number in (signal.SIGSTOP, signal.SIGKILL):
                for pid in found:
                    with contextlib.suppress(ProcessLookupError):
                        os.kill(pid, number)
            time.sleep(0.05)

    def _has(self, pid):
        while pid > 1:  # a worker overwrites its environment with its title
            try:
                if f"TOECRAWL_NODE_DIR={self.folder}\0".encode() in Path(f"/proc/{pid}/environ").read_bytes():
                    return True
                state, parent = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[:2]
            except OSError:
                return False
            pid = 0 if state == "Z" else int(parent)
        return False


def _processes():
    return [int(path.name) for path in Path("/proc").glob("[0-9]*")]


def _is_up(name):
    with socket.socket() as probe:
        return struct.unpack("16xH22x", fcntl.ioctl(probe, 0x8913, struct.pack("40s", name.encode())))[0] & 1
