"""Takes the trap detector through a site, breadth first, without the wait for a commit after each page."""

import re
import time
from collections import deque
from dataclasses import dataclass, field
from types import SimpleNamespace

from toecrawl.engine.run.offload import Offloader
from toecrawl.engine.uri import CrawlURI
from toecrawl.processors.extract.parsers.html import find_html_links
from toecrawl.processors.postprocess.traps.detector import Traps

ORIGIN = "http://site.test"


@dataclass
class Walk:
    fetched: list = field(default_factory=list)
    retired: dict = field(default_factory=dict)


async def walk(answer, exclude=None, limit=3000, **settings):
    """`answer` gives the HTML of a target. It fails if the site does not end."""
    traps, found = Traps(**settings), Walk()
    scope = SimpleNamespace(decide=lambda url, hops: (True, "accept_all"))
    traps.state, traps.crawl = {}, SimpleNamespace(pass_number=1, clock=time.time, scope=scope)
    traps.name, traps.crawl.offloader = "traps", Offloader(None, time.time)
    archive = {}

    async def read_back(url):
        return archive.get(url)

    traps.crawl.read_back = read_back
    queue, seen = deque([CrawlURI(ORIGIN + "/")]), {ORIGIN + "/"}
    await traps.open()
    while queue:
        curi = queue.popleft()
        target = curi.url.removeprefix(ORIGIN)
        traps.before_fetch(curi)
        if curi.finished:
            found.retired[target] = curi.reason
            continue
        found.fetched.append(target)
        assert len(found.fetched) < limit, f"still going at {target}"
        curi.respond(200, {"Content-Type": "text/html; charset=utf-8"}, answer(target).encode())
        curi.links = find_html_links(curi.body, curi.url, "utf-8").links
        if traps.should_process(curi):
            await traps.process(curi)
        archive[curi.url] = curi
        for link in curi.links:
            if link.url not in seen and link.url.startswith(ORIGIN) and not (exclude and re.search(exclude, link.url)):
                seen.add(link.url)
                queue.append(CrawlURI(link.url, curi.hops + link.hop, curi.url))
    return found
