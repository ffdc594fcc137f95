"""Measures how much an open job page slows a crawl at full speed."""

import argparse
import contextlib
import html
import json
import os
import re
import secrets
import shutil
import socket
import statistics
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from http.client import HTTPConnection
from pathlib import Path

from crawlers import CONCURRENCY, positive
from sites import Site, generated_site

TOKEN = secrets.token_urlsafe()
API, PAGE = "/api/jobs/benchmark", "/jobs/benchmark"
PACE = 1.0
"""Seconds from one poll's answer to the next poll, as in webui/static/live.js."""
PATIENCE = 60

Watcher = Callable[[int], contextlib.AbstractContextManager[list[str]]]
"""Keeps the page open on the console at a port, and lists its polls."""


def call(port: int, method: str, path: str, body: str | None = None) -> str:
    with contextlib.closing(HTTPConnection("127.0.0.1", port, timeout=PATIENCE)) as connection:
        connection.request(method, path, body, {"Authorization": f"Bearer {TOKEN}"})
        response = connection.getresponse()
        text = response.read().decode()
    if response.status >= 300:
        sys.exit(f"{method} {path} was answered with {response.status}: {text}")
    return text


def wait_until(holds: Callable[[], bool], failure: str) -> None:
    deadline = time.monotonic() + PATIENCE
    while time.monotonic() < deadline:
        with contextlib.suppress(ConnectionError):
            if holds():
                return
        time.sleep(0.02)
    sys.exit(failure)


@contextlib.contextmanager
def console() -> Iterator[int]:
    with socket.create_server(("127.0.0.1", 0)) as spare:
        port = spare.getsockname()[1]
    # Not in /tmp, which is often memory, where a sync costs nothing.
    Path("crawls").mkdir(exist_ok=True)
    with tempfile.TemporaryDirectory(prefix="benchmark-", dir="crawls") as root:
        command = [sys.executable, "-m", "toecrawl", "serve", "--dir", root, "--port", str(port)]
        quiet = subprocess.DEVNULL
        with subprocess.Popen(
            command, env=os.environ | {"TOECRAWL_TOKEN": TOKEN}, stdout=quiet, stderr=quiet
        ) as server:
            try:
                wait_until(lambda: bool(call(port, "GET", "/api/jobs")), "the console did not start")
                yield port
            finally:
                server.terminate()


@contextlib.contextmanager
def closed_page(port: int) -> Iterator[list[str]]:
    yield []


@contextlib.contextmanager
def replayed_page(port: int) -> Iterator[list[str]]:
    """As in the browser, each answer gives the address to ask next."""
    polls: list[str] = []
    done = threading.Event()

    def poll(page: str) -> None:
        while not done.wait(PACE):
            (address,) = re.findall(r'id="poll" data-address="([^"]+)"', page)
            page = call(port, "GET", html.unescape(address))
            polls.append(address)

    with ThreadPoolExecutor(1) as pool:
        polling = pool.submit(poll, call(port, "GET", PAGE))
        try:
            yield polls
        finally:
            done.set()
        polling.result()


@contextlib.contextmanager
def page_in_chromium(port: int) -> Iterator[list[str]]:
    from playwright.sync_api import sync_playwright

    polls: list[str] = []
    with sync_playwright() as playwright:
        options = ["--disable-background-networking"]
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=options)
        page = browser.new_page(base_url=f"http://127.0.0.1:{port}")
        page.goto(f"/login?token={TOKEN}")
        page.goto(PAGE)
        page.wait_for_timeout(2000)  # the browser's own start is no part of an open page's cost
        page.evaluate("performance.clearResourceTimings(); performance.setResourceTimingBufferSize(1e6)")
        yield polls
        polls += page.evaluate("performance.getEntriesByType('resource').map(entry => entry.name)")
        browser.close()


def crawl_once(port: int, site: Site, watcher: Watcher) -> tuple[float, int]:
    """Pages a second, and the number of polls. The end is seen from the site, as asking the console would be a poll."""
    job = {
        "seeds": site.seeds,
        "toe_threads": CONCURRENCY,
        "scope": {"max_hops": 10_000},
        "politeness": {"delay_factor": 0, "min_delay": 0, "max_connections_per_host": CONCURRENCY},
        "frontier": {"queue_policy": "elfhash"},
    }
    call(port, "PUT", API, json.dumps(job))
    site.asked, site.first_request = set(), 0.0
    with watcher(port) as polls:
        call(port, "POST", f"{API}/start")
        while (asked := len(site.asked)) < len(site.pages) + len(site.seeds):  # each host has a robots.txt too
            wait_until(lambda: len(site.asked) > asked, "the crawl missed some pages")
        seconds = time.monotonic() - site.first_request
    wait_until(lambda: json.loads(call(port, "GET", API))["state"] == "finished", "the crawl did not finish")
    call(port, "DELETE", API)
    return len(site.pages) / seconds, len(polls)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--hosts", type=positive, default=20, help="default: 20")
    parser.add_argument("--pages", type=positive, default=600, help="on each host (default: 600)")
    parser.add_argument("--rounds", type=positive, default=6, help="default: 6")
    parser.add_argument("--browser", action="store_true", help="open the page in Chromium, on this machine's cores")
    options = parser.parse_args()
    if options.browser and not shutil.which("chromium"):
        parser.error("--browser needs `chromium` on the PATH")

    open_page: Watcher = page_in_chromium if options.browser else replayed_page
    ratios = []
    with generated_site(options.hosts, options.pages) as site, console() as port:
        print(
            f"{len(site.pages):,} pages on {options.hosts} hosts; pages/s with the job page closed and open", flush=True
        )
        for number in range(options.rounds):
            # They take turns at going first, so that a drift in the machine's speed favours neither.
            turns = (open_page, closed_page) if number % 2 else (closed_page, open_page)
            results = {watcher: crawl_once(port, site, watcher) for watcher in turns}
            (closed, _), (opened, polls) = results[closed_page], results[open_page]
            if not polls:
                sys.exit("the crawl ended before the page polled; give more --pages")
            ratios.append(opened / closed)
            print(f"  closed {closed:7,.0f}   open {opened:7,.0f}   ratio {ratios[-1]:.3f}   {polls} polls", flush=True)
    median = statistics.median(ratios)
    print(f"  median ratio {median:.3f} ({min(ratios):.3f} to {max(ratios):.3f}): a slowdown of {1 - median:.1%}")


if __name__ == "__main__":
    main()
