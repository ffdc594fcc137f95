"""Runs crawls, and reads what they left with a WARC reader that is not ours."""

import asyncio
import base64
import gzip
import hashlib
import json
import socket
import subprocess
import sys
import time
from dataclasses import dataclass
from pathlib import Path

from warcio.archiveiterator import ArchiveIterator

from toecrawl import CrawlOrder
from toecrawl.jobs.folder import CrawlFolder

COMMAND = [sys.executable, "-m", "toecrawl"]
QUICK = {
    "politeness": {"delay_factor": 0, "min_delay": 0},
    "fetch": {"retry_delay": 0.01, "allow_private": ["127.0.0.0/8", "::1/128"]},
}


def job_settings(seeds, **settings):
    """A job without delays. Sections are merged with QUICK's."""
    merged = {key: value | settings.pop(key, {}) for key, value in QUICK.items()}
    seeds = [seeds] if isinstance(seeds, str) else seeds
    return {"name": "test", "contact": "https://example.org/tests", "seeds": seeds, **merged, **settings}


def order(seeds, **settings):
    return CrawlOrder(**job_settings(seeds, **settings))


def write_job(path, seeds, **settings):
    path.write_text("".join(f"{key}: {json.dumps(value)}\n" for key, value in job_settings(seeds, **settings).items()))
    return path


def toecrawl(*arguments, cwd=None, **options):
    return subprocess.run(
        [*COMMAND, *map(str, arguments)], cwd=cwd, capture_output=True, text=True, timeout=90, **options
    )


async def loopback_resolver(host):
    """Every name under .test is this machine. No other name exists."""
    if host.endswith(".test"):
        return ["127.0.0.1"]
    raise socket.gaierror(socket.EAI_NONAME, "Name or service not known")


async def until(condition, seconds=30):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "it never happened"
        await asyncio.sleep(0.005)


def sha1(data):
    return "sha1:" + base64.b32encode(hashlib.sha1(data).digest()).decode()


@dataclass
class Record:
    kind: str
    url: str | None
    headers: dict
    block: bytes


@dataclass
class Output:
    """A crawl folder."""

    folder: Path
    controller: object = None

    @property
    def warcs(self):
        return sorted((self.folder / "warcs").glob("*.warc.gz"))

    def records(self, kind="response"):
        """Fails if a file is open or torn, or a block's digest is wrong. With `kind` None, all records."""
        assert not list(self.folder.glob("warcs/*.open"))
        found = []
        for path in self.warcs:
            gzip.decompress(path.read_bytes())
            with path.open("rb") as file:
                for record in ArchiveIterator(file, no_record_parse=True):
                    headers, block = dict(record.rec_headers.headers), record.raw_stream.read()
                    assert headers["WARC-Block-Digest"] == sha1(block)
                    found.append(Record(record.rec_type, headers.get("WARC-Target-URI"), headers, block))
        return [record for record in found if kind in (None, record.kind)]

    def record(self, url, kind="response"):
        (record,) = [record for record in self.records(kind) if record.url == url]
        return record

    @property
    def log(self):
        """The columns of each line."""
        return [line.decode().split() for line in self._lines("logs/crawl.log")]

    def _lines(self, name):
        return [line for path in CrawlFolder(self.folder).parts_of(name) for line in path.read_bytes().splitlines()]

    def line(self, url):
        (line,) = [line for line in self.log if line[3] == url]
        return line

    def status(self, url):
        return int(self.line(url)[1])

    def items(self, name):
        return [json.loads(line) for line in self._lines(f"items/{name}.jsonl")]

    def report(self, name):
        return (self.folder / f"reports/{name}-report.txt").read_text().splitlines()
