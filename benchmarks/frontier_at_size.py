"""Measures the frontier where it is large: many queues, a long queue, a resume, and a million hosts."""

import argparse
import contextlib
import itertools
import json
import multiprocessing
import subprocess
import sys
import time
from collections.abc import Iterable
from pathlib import Path

import uvloop
from measuring import PeakMemory, scratch_folder
from sites import generated_site

from toecrawl import CrawlOrder, open_crawl
from toecrawl.engine.outcome import Outcome
from toecrawl.engine.storage.staging import KnownUrl, Staged
from toecrawl.engine.storage.store import Changes
from toecrawl.engine.util.pacing import at_once
from toecrawl.frontier.frontier import QueueFrontier
from toecrawl.frontier.leveldb import LevelStore
from toecrawl.frontier.policies import HostnamePolicy
from toecrawl.jobs.process import tune_garbage_collector

TOES = 50
NO_DELAY = {"min_delay": 0, "delay_factor": 0}


class Driver:
    """A frontier without a crawl around it."""

    def __init__(self, folder: Path) -> None:
        self.store = LevelStore(folder)
        order = CrawlOrder.model_validate({"seeds": ["a.test"], "politeness": NO_DELAY})
        self.frontier = QueueFrontier(self.store, order, HostnamePolicy(), lambda host: None)

    def commit(self, outcomes: list[Outcome]) -> None:
        changes: Changes = {}
        at_once(self.frontier.plan(outcomes, changes, time.time()))
        self.store.write(changes)
        at_once(self.frontier.committed(time.time()))

    def queue(self, urls: Iterable[str]) -> None:
        rows = (KnownUrl(url, "L", "", "") for url in urls)
        while some := list(itertools.islice(rows, 5000)):
            self.commit([Outcome(Staged(known=some))])

    def microseconds_a_url(self, count: int) -> tuple[float, float]:
        """This thread's processor time to pick a URL and release its queue, and that with its commit."""
        picking, started = 0.0, time.thread_time()
        for _ in range(count // TOES):
            leased, before = [], time.thread_time()
            while len(leased) < TOES and (curi := self.frontier.lease(now := time.time())):
                curi.fetch_started, curi.status = now, 200
                self.frontier.release(curi, now)
                leased.append(Outcome(Staged(), curi))
            picking += time.thread_time() - before
            assert len(leased) == TOES
            self.commit(leased)
        return picking / count * 1e6, (time.thread_time() - started) / count * 1e6

    def close(self) -> None:
        self.store.close()


def picking(scratch: Path, scale: float) -> None:
    """Both frontiers hold two million URLs."""
    urls, costs = int(2e6 * scale), []
    for queues in (1000, urls // 2):
        with contextlib.closing(Driver(scratch / str(queues))) as driver:
            driver.queue(f"http://www.host{n % queues}.com/{n}" for n in range(urls))
            costs.append(driver.microseconds_a_url(urls // 10))
        print(f"  {queues:,} queues: {costs[-1][0]:.1f} µs to pick, {costs[-1][1]:.1f} µs with the commit", flush=True)
    print(f"  ratio {costs[1][0] / costs[0][0]:.2f}, and {costs[1][1] / costs[0][1]:.2f} with the commit")


def draining(scratch: Path, scale: float) -> None:
    urls = int(1e6 * scale)
    with contextlib.closing(Driver(scratch)) as driver:
        driver.queue(f"http://a.test/{n}" for n in range(urls))
        tenths = [driver.microseconds_a_url(urls // 10)[1] for _ in range(10)]
    print(f"  one queue of {urls:,}: {tenths[0]:.1f} µs a URL in its first tenth, {tenths[-1]:.1f} in its last")
    print(f"  ratio {tenths[-1] / tenths[0]:.2f}")


def resuming(scratch: Path, scale: float) -> None:
    urls, job, folder = int(1e7 * scale), scratch / "job.yaml", scratch / "out"
    with generated_site(100, 1) as site:
        job.write_text(json.dumps({"seeds": site.seeds, "scope": {"max_hops": 1}}))
        open_crawl(job, folder).close()
        with contextlib.closing(Driver(folder / "state/leveldb")) as driver:
            driver.queue(f"{site.seeds[n // 1000 % 100]}?{n}" for n in range(urls))
        for label in ("after a clean close", "after a kill"):
            site.asked.clear()
            command, started = [sys.executable, "-m", "toecrawl", "crawl", folder], time.monotonic()
            with subprocess.Popen(command, stderr=subprocess.DEVNULL) as crawl:
                while all(url.endswith("/robots.txt") for url in list(site.asked)):
                    assert crawl.poll() is None, "the crawl ended before it had asked for a page"
                    time.sleep(0.01)
                print(f"  {urls:,} queued, {label}: the first page after {time.monotonic() - started:.1f} s")
                time.sleep(3)
                crawl.kill()
            time.sleep(0.5)


def _crawl_hosts(job: Path) -> None:
    async def resolver(host: str) -> list[str]:
        return ["127.0.0.1"]

    tune_garbage_collector()
    totals = uvloop.run(open_crawl(job, job.with_name("out"), resolver=resolver).run())
    print(f"  {totals.good_documents:,} hosts crawled, {totals.queued:,} still queued")


def hosts(scratch: Path, scale: float) -> None:
    """A whole crawl, from a seeds file of a million hosts to the reports."""
    count, job = int(1e6 * scale), scratch / "job.yaml"
    with generated_site(1, 1) as site:
        with (scratch / "seeds.txt").open("w") as file:
            file.writelines(site.seeds[0].replace("127.0.0.1", f"www.host{n}.test") + "\n" for n in range(count))
        settings = {"scope": {"max_hops": 0, "max_embed_hops": 0}, "limits": {"max_documents": count // 20}}
        job.write_text(json.dumps({"seeds_file": "seeds.txt", "contact": "benchmark", **settings}))
        crawl = multiprocessing.get_context("spawn").Process(target=_crawl_hosts, args=[job])
        crawl.start()
        with PeakMemory(crawl.pid or 0) as peak:
            crawl.join()
    assert crawl.exitcode == 0
    print(f"  peak memory {peak.megabytes:.0f} MB")


def main() -> None:
    parts = {part.__name__: part for part in (picking, draining, resuming, hosts)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", choices=parts)
    parser.add_argument("--scale", type=float, default=1, help="such as 0.1, for a tenth of each size")
    options = parser.parse_args()
    tune_garbage_collector()
    for name in [options.only] if options.only else parts:
        print(name, flush=True)
        with scratch_folder() as scratch:
            parts[name](scratch, options.scale)


if __name__ == "__main__":
    main()
