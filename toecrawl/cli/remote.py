"""`toecrawl jobs`: controls a running console through its API."""

import contextlib
import ssl
import time
from http.client import HTTPConnection, HTTPException, HTTPSConnection
from pathlib import Path
from typing import TypeVar
from urllib.parse import quote, urlsplit

import msgspec
from rich.cells import cell_len, set_cell_size

from toecrawl.cli.console_address import DEFAULT_PORT, Address, find_console
from toecrawl.engine.errors import CrawlError, JobError
from toecrawl.engine.util.text import printable
from toecrawl.jobs.views import JobStatus

T = TypeVar("T")
_SECONDS = 60
_LARGEST_REPLY = 64 << 20


class _Failure(msgspec.Struct):
    error: str


def print_jobs(root: Path | None, url: str | None) -> None:
    rows = [["NAME", "STATE", "FETCHED", "QUEUED", "NEXT RUN", "REASON"]]
    for job in _call(find_console(root, url), "GET", "/api/jobs", list[JobStatus]):
        next_run = time.strftime("%Y-%m-%d %H:%M", time.localtime(job.next_run)) if job.next_run else "-"
        cells = (job.name, job.state, str(job.fetched), str(job.queued), next_run, job.reason)
        rows.append([printable(cell) for cell in cells])
    widths = [max(map(cell_len, column)) for column in zip(*rows, strict=True)]
    for row in rows:
        print("  ".join(map(set_cell_size, row, widths)).rstrip())


def act(action: str, name: str, root: Path | None, url: str | None) -> None:
    job = _call(
        find_console(root, url), "POST", f"/api/jobs/{quote(name, safe='', errors='replace')}/{action}", JobStatus
    )
    print(printable(f"{job.name}: {job.state}" + (f" ({job.reason})" if job.reason else "")))


def _connect(address: Address) -> HTTPConnection:
    try:
        parts = urlsplit(address.url)
        if parts.scheme not in ("http", "https") or not parts.hostname or parts.query or parts.path.strip("/"):
            raise ValueError
        if parts.scheme == "http":
            return HTTPConnection(parts.hostname, parts.port or 80, timeout=_SECONDS)
        return HTTPSConnection(parts.hostname, parts.port or 443, timeout=_SECONDS, context=_trust(address))
    except (ValueError, HTTPException):
        raise JobError(f"--url must be only the console's address, such as http://127.0.0.1:{DEFAULT_PORT}") from None


def _trust(address: Address) -> ssl.SSLContext:
    context = ssl.create_default_context(cafile=address.certificate)
    if address.certificate:  # the console's own, whatever its name and whoever signed it
        context.check_hostname = False
        context.verify_flags = ssl.VERIFY_X509_PARTIAL_CHAIN
    return context


def _call(address: Address, method: str, path: str, kind: type[T]) -> T:
    with contextlib.closing(_connect(address)) as connection:
        try:
            connection.request(method, path, headers={"Authorization": f"Bearer {address.token}"})
            response = connection.getresponse()
            body = response.read(_LARGEST_REPLY)
        except (OSError, HTTPException, UnicodeError) as error:
            raise CrawlError(f"cannot reach {address.url}: {getattr(error, 'strerror', None) or error}") from None
    try:
        if response.status == 200:
            return msgspec.json.decode(body, type=kind)
        message = msgspec.json.decode(body, type=_Failure).error
    except (ValueError, msgspec.DecodeError):
        raise CrawlError(f"{address.url} is not a toecrawl console (it answered HTTP {response.status})") from None
    raise (JobError if response.status in (404, 422) else CrawlError)(message)
