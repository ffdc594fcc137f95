"""Crawls whose disk and store can be watched, and broken, at each operation."""

import asyncio
import os
import shutil
import signal
import traceback
from collections import Counter
from pathlib import Path

from support.crawling import Output, loopback_resolver, order
from toecrawl import Processor
from toecrawl.engine.storage.disk import Disk
from toecrawl.frontier.leveldb import LevelStore
from toecrawl.jobs.config.job import Job
from toecrawl.jobs.config.validate import check_job
from toecrawl.jobs.launch.open_crawl import assemble
from toecrawl.jobs.output.reports import Reports
from toecrawl.jobs.runtime.monitor import Monitor
from toecrawl.jobs.runtime.open_shard import Environment

OUTPUT_FOLDERS = ("warcs", "logs", "items")


class Tally(Processor):
    """Numbers the pages with a counter in its state, and reports the total at the end."""

    async def process(self, curi):
        self.state["pages"] = self.state.get("pages", 0) + 1
        curi.emit("pages", {"url": curi.url, "number": self.state["pages"]})

    async def pass_ended(self, complete):
        self.emit("totals", {"pages": self.state["pages"]})


def assert_exactly_once(output, pages, robots):
    """For a crawl with a Tally."""
    once, statistics = Counter([*pages, *robots]), output.controller.statistics
    records = output.records(None)
    for kind in ("response", "request", "metadata"):
        assert Counter(record.url for record in records if record.kind == kind) == once
    assert [record.headers["WARC-Filename"] for record in records if record.kind == "warcinfo"] == [
        path.name for path in output.warcs
    ]
    assert Counter(line[3] for line in output.log) == once
    assert Counter(item["url"] for item in output.items("pages")) == Counter(pages)
    assert sorted(item["number"] for item in output.items("pages")) == list(range(1, len(pages) + 1))
    assert output.items("totals") == [{"pages": len(pages), "pass": 1}]
    assert (statistics.fetched, statistics.documents, statistics.queued) == (len(once), len(pages), 0)
    assert statistics.items == {"pages": len(pages), "totals": 1}


class WatchedDisk(Disk):
    """Calls `watch(operation, path)` before each operation, and halfway through an append.

    It does not really sync. It notes what a power cut would leave, which `cut_power` makes a copy of.
    """

    def __init__(self, folder):
        self.watch = lambda operation, path: None
        self._folder, self._paths = folder, {}
        self._contents = {path.stat().st_ino: path.read_bytes() for path in self._output_files()}
        self._listings = {path: _listing(path) for path in [folder, *folder.glob("*/")] if path.is_dir()}

    def _output_files(self):
        return [path for name in OUTPUT_FOLDERS for path in self._folder.glob(f"{name}/*")]

    def open(self, path):
        self.watch("open", path)
        is_new, descriptor = not path.exists(), super().open(path)
        self._paths[descriptor] = path
        if is_new:
            self._contents[path.stat().st_ino] = b""
        return descriptor

    def append(self, descriptor, data):
        super().append(descriptor, data[: len(data) // 2])
        self.watch("append", self._paths[descriptor])
        super().append(descriptor, data[len(data) // 2 :])

    def sync(self, descriptor):
        self.watch("sync", self._paths[descriptor])
        self._contents[os.fstat(descriptor).st_ino] = self._paths[descriptor].read_bytes()

    def rename(self, old, new):
        self.watch("rename", old)
        super().rename(old, new)

    def sync_folder(self, folder):
        self.watch("sync_folder", folder)
        self._listings[folder] = _listing(folder)

    def survivors(self, keep_metadata):
        """The output files after a power cut. If names and sizes were kept, unsynced tails read as zeros."""
        if keep_metadata:
            found = {path: path.stat() for path in self._output_files()}
            return {p: self._contents[s.st_ino][: s.st_size].ljust(s.st_size, b"\0") for p, s in found.items()}
        folders = [self._folder / name for name in OUTPUT_FOLDERS if name in self._listings[self._folder]]
        return {
            folder / name: self._contents[inode]
            for folder in folders
            for name, inode in self._listings.get(folder, {}).items()
        }

    def cut_power(self, survivors, copy):
        shutil.copytree(self._folder, copy, ignore=shutil.ignore_patterns(*OUTPUT_FOLDERS))
        for path, content in survivors.items():
            (copy / path.parent.name).mkdir(exist_ok=True)
            (copy / path.parent.name / path.name).write_bytes(content)


def _listing(folder):
    return {path.name: path.stat().st_ino for path in folder.iterdir()}


class WatchedStore(LevelStore):
    def __init__(self, path, disk):
        super().__init__(path)
        self._disk = disk

    def write(self, changes):
        self._disk.watch("write", self._path)
        super().write(changes)


def open_watched(folder, settings, watch=None):
    """A crawl without reports. `watch` sees the operations of its run, from recovery on."""
    disk = WatchedDisk(folder)
    controller = assemble(
        check_job(Job(order(**settings), Path())),
        folder,
        Environment(loopback_resolver, disk, open_store=lambda path: WatchedStore(path, disk)),
    )
    controller.services = [each for each in controller.services if not isinstance(each, Reports | Monitor)]
    disk.watch = watch or disk.watch
    return controller


async def run_watched(folder, settings, watch=None):
    controller = open_watched(folder, settings, watch)
    await controller.run()
    return Output(folder, controller)


def kill_at(step, folder, settings):
    """Crawl in a fork that gets SIGKILL at its operation number `step`. Returns the fork's exit code.

    Call it in a process that has never opened LevelDB, whose background thread does not survive a fork.
    """
    check_job(Job(order(**settings), Path()))  # so that every fork has the imports done
    if child := os.fork():
        return os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
    steps = iter(range(step))

    def watch(operation, path):
        if next(steps, None) is None:
            os.kill(os.getpid(), signal.SIGKILL)

    try:
        signal.alarm(60)
        asyncio.run(run_watched(folder, settings, watch))
        os._exit(0)
    finally:
        traceback.print_exc()
        os._exit(1)
