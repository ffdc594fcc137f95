"""What the benchmarks of size share."""

import contextlib
import tempfile
import threading
from collections.abc import Iterator
from pathlib import Path


def own_megabytes(pid: int | str = "self") -> float:
    """Resident memory without mapped files, which are the system's cache and given up on demand."""
    with contextlib.suppress(FileNotFoundError, ProcessLookupError):
        for line in Path(f"/proc/{pid}/status").read_text().splitlines():
            if line.startswith("RssAnon:"):
                return int(line.split()[1]) * 1024 / 1e6
    return 0


class PeakMemory:
    def __init__(self, pid: int | str = "self") -> None:
        self.megabytes = 0.0
        self._pid, self._done = pid, threading.Event()

    def __enter__(self) -> "PeakMemory":
        threading.Thread(target=self._watch, daemon=True).start()
        return self

    def __exit__(self, *_: object) -> None:
        self._done.set()

    def _watch(self) -> None:
        while not self._done.wait(0.1):
            self.megabytes = max(self.megabytes, own_megabytes(self._pid))


@contextlib.contextmanager
def scratch_folder() -> Iterator[Path]:
    """Not in /tmp, which is often memory."""
    Path("crawls").mkdir(exist_ok=True)
    with tempfile.TemporaryDirectory(prefix="benchmark-", dir="crawls") as name:
        yield Path(name)


def folder_bytes(folder: Path) -> int:
    return sum(path.stat().st_size for path in folder.rglob("*"))
