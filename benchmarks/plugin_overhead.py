"""What a plugin that does nothing adds to a page's way through the chain. It fails at 10 µs or more."""

import argparse
import asyncio
import sys
import time
from pathlib import Path

from toecrawl import CrawlContext, CrawlOrder, CrawlURI, Processor, Scope, Stage
from toecrawl.engine.run.chain import Chain, Step
from toecrawl.processors.extract.links.html import HtmlLinks

MAX_MICROSECONDS = 10
PLUGINS, PAGES, ROUNDS = 20, 500, 7


class Nothing(Processor):
    stage = Stage.POSTPROCESS

    async def process(self, curi: CrawlURI) -> None:
        pass


async def page_with_links(count: int) -> CrawlURI:
    order, finder = CrawlOrder(seeds=["https://example.org/"]), HtmlLinks()
    finder.crawl = CrawlContext(order, Path(), Scope(order.scope))
    curi = CrawlURI("https://example.org/")
    curi.respond(200, {"Content-Type": "text/html"}, b"".join(b'<a href="/%d">x</a>' % n for n in range(count)))
    await Chain([Step("html_links", finder)]).run(Stage.EXTRACT, curi)
    assert len(curi.links) == count
    return curi


async def seconds_a_page(chain: Chain, curi: CrawlURI) -> float:
    started = time.process_time()
    for _ in range(PAGES):
        await chain.run(Stage.POSTPROCESS, curi)
    return (time.process_time() - started) / PAGES


async def main() -> int:
    argparse.ArgumentParser(description=__doc__).parse_args()
    empty, full = Chain([]), Chain([Step(f"nothing_{number}", Nothing()) for number in range(PLUGINS)])
    costs = {}
    for count in (10, 170, 10_000):
        curi = await page_with_links(count)
        rounds = [await seconds_a_page(full, curi) - await seconds_a_page(empty, curi) for _ in range(ROUNDS)]
        costs[count] = sorted(rounds)[ROUNDS // 2] / PLUGINS * 1e6
        print(f"{count:>6,} links: {costs[count]:.2f} µs a page")
    print(f"ratio of the most links to the fewest: {costs[10_000] / costs[10]:.2f}")
    return int(max(costs.values()) >= MAX_MICROSECONDS)


if __name__ == "__main__":
    sys.exit(asyncio.run(main()))
