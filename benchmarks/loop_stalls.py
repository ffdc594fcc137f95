"""Takes every built-in processor through hostile inputs, in two passes, and prints how long each held the event loop.

A hold is the time between two turns of the loop. It is the lesser of the clock's time and the process's processor time,
so that other work on the machine does not count. It fails at 100 ms. `mongodb` is left out, since it needs a server.
"""

import argparse
import asyncio
import contextlib
import functools
import gzip
import json
import random
import resource
import subprocess
import sys
import time
from collections import Counter
from collections.abc import Callable, Iterator
from pathlib import Path

from measuring import scratch_folder
from serving import HTML, Response, serving

from toecrawl import CrawlOrder, CrawlURI, Processor, open_crawl
from toecrawl.jobs.process import run_in_this_process
from toecrawl.processors.catalogue import BUILT_IN, DEFAULT_CHAIN

MAX_MILLISECONDS = 100
SHOWN_MILLISECONDS = 40
OTHER = "engine"
"""Whatever is no processor: the dispatcher, the check of links, the commit and the reading of its journal."""
MB = 1_000_000
_WORDS = ["".join(random.Random(n).choices("etaoinshrdlu", k=2 + n % 7)) for n in range(3000)] + ["acme"] * 3
_HANZI = "的一是不了人我在有他这中大来上国个到说们为子和你地出道也时年得就那要下以生会自着去之过家学对可她里后"


def prose(size: int, version: int) -> str:
    block = " ".join(random.Random(version).choices(_WORDS, k=20_000)) + " "
    return (block * (size // len(block) + 1))[:size]


def paragraphs(size: int, version: int) -> str:
    text = prose(size, version)
    return "".join(f"<p>{text[start : start + 600]}.</p>" for start in range(0, size, 600))


def posts(count: int, version: int) -> str:
    text = prose(count * 200, version)
    return "".join(
        f'<div class="post"><div class="head"><a class="author" href="/u/{n % 900}">user{n % 900}</a> '
        f'<span class="date">2020-03-{n % 28 + 1:02} {n % 24:02}:{n % 60:02}</span></div>'
        f'<div class="body"><p>{text[n * 200 : n * 200 + 190]} acme {n}.</p></div></div>'
        for n in range(count)
    )


def page(markup: str) -> Response:
    return HTML, f"<!doctype html><title>Hostile</title><h1>Hostile</h1>{markup}".encode()


def bomb(version: int) -> Response:
    member = gzip.compress(f"acme {version} ab cd ".encode() * MB, 6)
    return {**HTML, "Content-Encoding": "gzip"}, gzip.compress(b"<title>Bomb</title><p>") + member * 70


def gbk(version: int) -> Response:
    line = "".join(random.Random(version).choices(_HANZI, k=300))
    return {"Content-Type": "text/html"}, f"<p>{line}。</p>".encode("gbk") * 50_000


def typed(kind: str, text: str) -> Response:
    return {"Content-Type": kind}, text.encode()


def sitemap(version: int) -> Response:
    entry = "<url><loc>ORIGIN/s/{}</loc><lastmod>2020-01-0{}</lastmod></url>"
    return typed("application/xml", f"<urlset>{''.join(entry.format(n, version) for n in range(200_000))}</urlset>")


def threads(count: int, version: int) -> str:
    row = '<tr><td><a href="/t/{0}">Thread number {0}</a></td><td>{1} replies</td><td>2020-03-01 10:00</td></tr>'
    return f"<table>{''.join(row.format(n, version) for n in range(count))}</table>"


# Those of about 250 KB are just too small to count as large, and so may be read in the crawl's own process.
INPUTS: dict[str, Callable[[int], Response]] = {
    "text-10MB": lambda v: page(paragraphs(10 * MB, v)),
    "text-32MB": lambda v: page(paragraphs(32 * MB, v)),
    "one-node-32MB": lambda v: page(f"<p>{prose(32 * MB, v)}"),
    "one-emoji-32MB": lambda v: page(f"<p>🌊{prose(32 * MB, v)}"),  # Python then takes four bytes for every character
    "one-post-30MB": lambda v: page(posts(20, v).replace("acme 7.", prose(30 * MB, v))),
    "one-node-250KB": lambda v: page(f"<p>{prose(250_000, v)}"),
    "digits-250KB": lambda v: page("<p>" + f"{v}1 " * 83_000),
    "calendar-250KB": lambda v: page('<a href="/calendar/2090-03">Next</a>' + f"hits {v} token " * 19_000),
    "plain-text-1MB": lambda v: typed("text/plain", prose(MB, v)),
    "gzip-bomb": bomb,
    "posts-10000": lambda v: page(posts(10_000, v)),
    "posts-600": lambda v: page(posts(600, v)),
    "threads-20000": lambda v: page(threads(20_000, v)),
    "nesting-100000": lambda v: page("<div>" * 100_000 + prose(1000, v)),
    "nesting-2000": lambda v: page("<b>" * 2000 + prose(1000, v)),
    "tags-5MB": lambda v: page(f"<p>{v}" * 1_200_000),
    "tags-250KB": lambda v: page(f"<p>{v}" * 62_000),
    "tags-6KB": lambda v: page(f"<p>{v}" * 1500),
    "links-100000": lambda v: page("".join(f'<a href="/l/{n}">{v} acme {n}</a> ' for n in range(100_000))),
    "gbk-unlabelled-30MB": gbk,
    "css-8MB": lambda v: typed("text/css", "".join(f".a{n}{{background:url(/i/{n}.png?{v})}}" for n in range(200_000))),
    "script-8MB": lambda v: typed("text/javascript", "".join(f'f("/api/{v}/{n}.json", {n});' for n in range(250_000))),
    "json-8MB": lambda v: typed("application/json", json.dumps([{"url": f"/j/{v}/{n}"} for n in range(300_000)])),
    "pdf-30MB": lambda v: typed("application/pdf", "%PDF-1.4\n" + prose(30 * MB, v)),
    "sitemap-200000": sitemap,
    "robots-10MB": lambda v: typed(
        "text/plain", "User-agent: *\n" + "".join(f"Disallow: /*{v}*{n}$\n" for n in range(MB // 2))
    ),
}
PATHS = {"robots-10MB": "/robots.txt", "calendar-250KB": "/calendar/2090-02"}
"""Where the inputs are that are not the seed."""

_KEYWORDS = {"use": "keywords", "terms": ["acme"]}
_OWN_SETTINGS = {
    "keywords": _KEYWORDS,
    "fields": {"use": "fields", "templates": [{"name": "rows", "each": ".post, tr", "fields": {"text": "p, td"}}]},
}
_OTHERS = [_OWN_SETTINGS.get(name, name) for name in BUILT_IN if name not in (*DEFAULT_CHAIN, "mongodb")]
JOBS = {
    "all": {"processors": _OTHERS, "topic": {"terms": ["acme"]}, "recrawl": {"mode": "adaptive"}, "alerts": ["feed"]},
    # Without `fields` a small page stays in the crawl's process, and without `posts` it is read as a whole.
    "pages": {"processors": ["article", _KEYWORDS], "recrawl": {"mode": "full"}},
    "posts": {"processors": ["posts", _KEYWORDS], "recrawl": {"mode": "full"}},
}


class Watch:
    """Blames each hold on the processor that had the most of it."""

    def __init__(self) -> None:
        self.longest = Counter[str]()
        self._shares = Counter[str]()
        self._name, self._since = OTHER, time.perf_counter()

    def enter(self, name: str) -> None:
        now = time.perf_counter()
        self._shares[self._name] += now - self._since
        self._name, self._since = name, now

    @contextlib.contextmanager
    def within(self, name: str) -> Iterator[None]:
        self.enter(name)
        try:
            yield
        finally:
            self.enter(OTHER)

    def follow(self, processor: Processor) -> None:
        process = processor.process

        async def followed(curi: CrawlURI) -> None:
            with self.within(processor.name):
                await process(curi)

        processor.process = followed
        processor.uri_finished = self.within(processor.name)(processor.uri_finished)

    async def run(self) -> None:
        while True:
            self.enter(self._name)
            self._shares.clear()
            wall, used = time.perf_counter(), time.process_time()
            await asyncio.sleep(0.001)
            held = min(time.perf_counter() - wall, time.process_time() - used)
            self.enter(self._name)
            name = self._shares.most_common(1)[0][0]
            self.longest[name] = max(self.longest[name], round(held * 1000))


async def one_pass(name: str, url: str, job: str, folder: Path, again: bool) -> None:
    order = CrawlOrder(
        seeds=[url],
        contact="https://example.org/benchmark",
        politeness={"min_delay": 0, "delay_factor": 0},
        limits={"max_documents": 2 if name in PATHS else 1},
        **JOBS[job],
    )
    controller, watch = open_crawl(order, folder, again=again), Watch()
    for step in controller.chain.steps:
        watch.follow(step.processor)
    running = asyncio.create_task(controller.run())
    while not (controller.busy_toes or running.done()):  # the imports at the start are no page's fault
        await asyncio.sleep(0)
    watching = asyncio.create_task(watch.run())
    statistics = await running
    watching.cancel()
    peaks = [resource.getrusage(who).ru_maxrss // 1000 for who in (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN)]
    print(json.dumps([watch.longest, peaks, dict(statistics.processor_errors)]))


def measure(name: str, job: str) -> Counter[str]:
    """Crawl the input twice, each time in a new process and with other content. Returns the longest holds."""
    responses: dict[str, Response] = {}
    worst = Counter[str]()
    path = PATHS.get(name, "/")
    with serving(responses.get) as origin, scratch_folder() as folder:
        for number in (1, 2):
            headers, body = INPUTS[name](number)
            responses["/"] = page(f'<a href="{path}">Next</a>')
            responses[path] = (
                headers,
                body.replace(b"ORIGIN", origin.encode()),
            )
            command = [sys.executable, __file__, "--crawl", name, origin + "/", job, str(folder), str(number)]
            longest, peaks, errors = json.loads(subprocess.run(command, stdout=subprocess.PIPE, check=True).stdout)
            shown = [f"{who} {held}" for who, held in Counter(longest).most_common() if held >= SHOWN_MILLISECONDS]
            failed = f"  errors: {errors}" if errors else ""
            print(
                f"{name:20} {job:6} {number:4} {peaks[0]:5} {peaks[1]:6}  {', '.join(shown) or '-'}{failed}", flush=True
            )
            worst |= Counter(longest)
    return worst


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("inputs", nargs="*", metavar="INPUT", help=f"by default all: {', '.join(INPUTS)}")
    parser.add_argument("--job", action="append", choices=JOBS, help="by default all")
    parser.add_argument("--crawl", nargs=5, help=argparse.SUPPRESS)
    arguments = parser.parse_args()
    if arguments.crawl:
        name, url, job, folder, number = arguments.crawl
        run_in_this_process(one_pass(name, url, job, Path(folder), number != "1"))
        return 0
    if unknown := set(arguments.inputs) - set(INPUTS):
        parser.error(f"there is no input called {min(unknown)}")
    print(f"{'input':20} {'job':6} pass    MB worker  holds of {SHOWN_MILLISECONDS} ms or more")
    cases = [(name, job) for name in arguments.inputs or INPUTS for job in arguments.job or JOBS]
    results = {case: measure(*case) for case in cases}
    worst = functools.reduce(Counter.__or__, results.values())
    print("\nlongest holds")
    for who, held in worst.most_common():
        where = next(" ".join(key) for key, longest in results.items() if longest[who] == held)
        print(f"{who:20} {held:5} ms  {where}")
    return int(max(worst.values()) >= MAX_MILLISECONDS)


if __name__ == "__main__":
    sys.exit(main())
