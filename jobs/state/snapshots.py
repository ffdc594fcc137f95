"""`state/status.json`: a crawl's latest snapshot, for readers that cannot open its database."""

import hashlib

import msgspec

from toecrawl.engine.storage.disk import Disk
from toecrawl.jobs.folder import CrawlFolder
from toecrawl.jobs.views import Snapshot


def read_snapshot(folder: CrawlFolder) -> Snapshot:
    try:
        return msgspec.json.decode((folder.state / "status.json").read_bytes(), type=Snapshot)
    except (OSError, msgspec.DecodeError):
        has_run = folder.has_database or folder.shards_file.exists()
        return Snapshot("stopped" if has_run else "new")


def write_snapshot(folder: CrawlFolder, snapshot: Snapshot, durable: bool = True) -> None:
    path, content = folder.state / "status.json", msgspec.json.encode(snapshot)
    if durable:
        Disk().replace(path, [content])
    else:  # a sync would stall the crawl
        path.with_suffix(".tmp").write_bytes(content)
        path.with_suffix(".tmp").replace(path)


def job_digest(folder: CrawlFolder) -> str:
    """Return a digest that changes with job.yaml, and with an upload such as a new seeds file."""
    try:
        digest = hashlib.sha1(folder.job_file.read_bytes())
        for path in sorted(folder.files.glob("[!.]*")):
            if path.is_file():
                found = path.stat()
                digest.update(repr((path.name, found.st_size, found.st_mtime_ns)).encode())
    except OSError:
        return ""
    return digest.hexdigest()


def snapshot_time(folder: CrawlFolder) -> float:
    try:
        return (folder.state / "status.json").stat().st_mtime
    except OSError:
        return 0.0
