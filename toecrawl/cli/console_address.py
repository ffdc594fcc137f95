"""How `toecrawl jobs` finds `toecrawl serve`: by a private file in the jobs' folder, or by URL and $TOECRAWL_TOKEN."""

import contextlib
import fcntl
import os
import re
from collections.abc import Iterator
from pathlib import Path

import msgspec

from toecrawl.engine.errors import CrawlError, JobError

TOKEN_VARIABLE = "TOECRAWL_TOKEN"
DEFAULT_ROOT = Path("crawls")
DEFAULT_PORT = 8440
_FILE = ".console"


class Address(msgspec.Struct):
    url: str
    token: str
    certificate: str | None = None


def token_from_environment() -> str:
    token = os.environ.get(TOKEN_VARIABLE, "").strip()
    if not re.fullmatch("[!-~]{0,1000}", token):
        raise JobError(f"${TOKEN_VARIABLE} must be up to 1000 ASCII letters, digits and punctuation marks")
    return token


@contextlib.contextmanager
def published(root: Path, address: Address) -> Iterator[None]:
    """Write the address to a file that counts only while locked, as a killed console's port may be someone else's."""
    path = root / _FILE
    path.unlink(missing_ok=True)
    with os.fdopen(os.open(path, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600), "wb", buffering=0) as file:
        file.write(msgspec.json.encode(address))
        fcntl.flock(file, fcntl.LOCK_EX)
        try:
            yield
        finally:
            path.unlink(missing_ok=True)


def _read_published(root: Path) -> Address | None:
    with contextlib.suppress(OSError, msgspec.DecodeError), (root / _FILE).open("rb") as file:
        try:
            fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
        except BlockingIOError:
            return msgspec.json.decode(file.read(), type=Address)
    return None


def find_console(root: Path | None, url: str | None) -> Address:
    if root and url:
        raise JobError("give --dir or --url, not both")
    if not url and (address := _read_published(root or DEFAULT_ROOT)):
        return address
    if not root and (token := token_from_environment()):
        return Address(url or f"http://127.0.0.1:{DEFAULT_PORT}", token)
    if url:
        raise JobError(f"--url needs the console's token in ${TOKEN_VARIABLE}")
    raise CrawlError(f"no console of yours is serving {root or DEFAULT_ROOT}; start `toecrawl serve`, or give --url")
