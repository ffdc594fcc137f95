"""The `browser` processor: chooses the pages to render, and hands on what the browser made of them."""

import contextlib
import math
from collections.abc import AsyncIterator, Iterable, Iterator
from functools import partial

from toecrawl.engine.api import CrawlContext, CrawlError, CrawlURI, Hop, Link, Processor, ReportLine, Stage
from toecrawl.engine.link import ROUTE
from toecrawl.engine.order.browser import BrowserOrder, BrowserPages
from toecrawl.engine.patterns.user_pattern import UserPattern
from toecrawl.engine.storage.state import ProcessorState
from toecrawl.engine.waiting import Wait, waiting_for
from toecrawl.engine.web.urls import host_of, parse_route, parse_seed, without_userinfo
from toecrawl.processors.extract.links.stage_links import run_finder, stage_links
from toecrawl.processors.extract.parsers.collector import PageLinks
from toecrawl.processors.extract.parsers.html import find_html_links
from toecrawl.processors.fetch.browser.auto import REPORT_HEADER, AutoPolicy
from toecrawl.processors.fetch.browser.executable import NoBrowser, find_executable
from toecrawl.processors.fetch.browser.polls import LongPolls
from toecrawl.processors.fetch.browser.storing import store_rendering
from toecrawl.processors.fetch.browser.tabs import Tabs
from toecrawl.processors.fetch.browser.traffic import Traffic
from toecrawl.processors.fetch.browser.view import view_of
from toecrawl.processors.fetch.browser.visit import Rendering, Visit
from toecrawl.processors.fetch.login.signs import is_logout_url

_CHALLENGES = (401, 403, 412, 429, 503, 521)
"""The statuses of pages whose script may set the cookie that lets the crawl in."""
_MOST_ASIDE, _MOST_TEXT_ASIDE = 128, 16 << 20
"""How many pages, and how many characters of theirs, may wait for a tab without a toe. A pause waits for them all."""
_ADVICE = {
    "time": "were still busy at their time limit; raise browser.max_time",
    "requests": "made too many requests; raise browser.max_requests",
    "bytes": "loaded too much; raise browser.max_bytes",
    "scrolls": "had more to load; raise browser.max_scrolls",
    "form": "load more by a form, which is never submitted; a step in browser.pages can press its button",
    "size": "grew too large to be read whole",
    "hang": "stopped answering, as when a script never ends",
    "crash": "crashed their tab, perhaps for lack of memory; lower browser.tabs",
    "browser": "were open when the browser died, twice each; lower browser.tabs",
    "refused": "would not be opened by the browser; give them `mode: never`",
}


def _routes_by_document(seeds: Iterable[str]) -> dict[str, list[str]]:
    """The seeds that have a fragment, by the URL that is queued for them."""
    routes: dict[str, list[str]] = {}
    for seed in seeds:
        if fragment := seed.strip().partition("#")[2]:
            with contextlib.suppress(ValueError):  # it was reported as a bad seed
                document = parse_seed(seed)
                routes.setdefault(document, []).append(f"{document}#{fragment}")
    return routes


class Browser(Processor):
    """Renders HTML pages, and shows them to later processors in `curi.text` and `curi.dom`."""

    stage = Stage.EXTRACT
    warns_on_reshard = False
    report_header = REPORT_HEADER

    def _join_shard(self, crawl: CrawlContext, state: ProcessorState) -> None:
        super()._join_shard(crawl, state)
        self.auto = AutoPolicy(self)
        self._tabs: Tabs | None = None
        self._weight_aside = 0.0
        self._long_polls = LongPolls()
        self._patterns = [
            (UserPattern(each.when, "browser.pages.when", "it does not apply to such URLs"), each)
            for each in crawl.order.browser.pages
        ]
        self._seed_routes = _routes_by_document(crawl.order.seeds)

    async def close(self) -> None:
        if self._tabs:
            await self._tabs.close()

    def report_lines(self) -> Iterator[ReportLine]:
        return self.auto.report_lines()

    def _entries_for(self, url: str) -> list[BrowserPages]:
        return [entry for pattern, entry in self._patterns if pattern.test(url, url)]

    def mode_of(self, url: str) -> str:
        modes = [entry.own_mode for entry in self._entries_for(url) if entry.own_mode]
        return modes[-1] if modes else self.crawl.order.for_host(host_of(url)).browser.mode

    def should_process(self, curi: CrawlURI) -> bool:
        if curi.fetcher is None or curi.askers or curi.custom_request:
            return False
        if curi.redirect and ("#" in curi.url or curi.url in self._seed_routes):
            return True
        has_run_as_a_frame = curi.is_borrowed and curi.hops.endswith(Hop.EMBED)
        is_page = 200 <= curi.status < 300 or curi.status in _CHALLENGES
        return is_page and curi.status not in (204, 205) and curi.is_html and not has_run_as_a_frame

    async def process(self, curi: CrawlURI) -> None:
        routes = self._seed_routes.get(curi.url, [])
        if curi.redirect:  # a browser keeps the fragment over a redirect
            routes = [f"{curi.redirect}#{url.partition('#')[2]}" for url in routes or [curi.url]]
        links = self._as_links([Link(url, Hop.REDIRECT) for url in routes])
        curi.links += [link for link in links if link.url != curi.url]
        if curi.redirect:
            return
        mode = self.mode_of(curi.url)
        is_sampled = mode == "auto" and "#" not in curi.url
        if mode == "never" or (is_sampled and not self.auto.should_render(curi)):
            return
        order = self.crawl.order.for_host(curi.host).browser
        rendering, traffic = await self._render(curi, order)
        if "browser" in rendering.cuts:  # that may have been another page's doing
            rendering, traffic = await self._render(curi, order)
        self._report(curi, rendering, traffic.failures)
        await self._hand_on(curi, rendering, traffic, is_sampled)

    @contextlib.asynccontextmanager
    async def _place(self, curi: CrawlURI, tabs: Tabs) -> AsyncIterator[None]:
        """A context with the right to a tab. While a page waits for it, no more of its host's are fetched."""
        weight = max(1 / _MOST_ASIDE, len(curi.text) / _MOST_TEXT_ASIDE)
        has_room = self._weight_aside + weight <= 1
        self._weight_aside += weight * has_room
        self.crawl.hosts.reserve_host(curi.host)
        try:
            with waiting_for(Wait.TAB, math.inf) if has_room else contextlib.nullcontext():
                await tabs.places.acquire()
        finally:
            self._weight_aside -= weight * has_room
            self.crawl.hosts.release_host(curi.host, self.crawl.clock())
        try:
            yield
        finally:
            tabs.places.release()

    def _open_tabs(self) -> Tabs:
        order = self.crawl.order.browser
        try:
            return Tabs(find_executable(order.executable, self.crawl.job_folder), order.tabs)
        except NoBrowser as error:
            raise CrawlError(str(error)) from None

    async def _render(self, curi: CrawlURI, order: BrowserOrder) -> tuple[Rendering, Traffic]:
        tabs = self._tabs = self._tabs or self._open_tabs()
        steps = [step for entry in self._entries_for(curi.url) for step in entry.steps]
        async with self._place(curi, tabs):
            tab = await tabs.take()
            traffic = Traffic(self, curi, tab, order, self._long_polls)
            try:
                rendering = await Visit(curi, tab, traffic, order).run(self.crawl.cookies, steps)
            except BaseException:
                await traffic.close(0)
                raise
            else:
                await traffic.close(order.max_time)
                tab.cookies.save()
            finally:
                await tabs.give_back(tab)
        return rendering, traffic

    def _report(self, curi: CrawlURI, rendering: Rendering, failures: int) -> None:
        if rendering.html is not None:
            curi.annotate("rendered")
        if failures:
            curi.annotate(f"renderLacks:{failures}")
        for cut in rendering.cuts:
            curi.annotate(f"renderCut:{cut}")
            what = _ADVICE.get(cut) or f"did not get through their steps: {rendering.failed_step[:200]}"
            self.warn(cut, f"some pages (renderCut:{cut} in crawl.log) {what}", curi.url)

    def _as_links(self, seen: list[Link]) -> Iterator[Link]:
        """The links in normal form, with the fragments that name routes where those will be rendered."""
        for link in seen:
            try:
                url = without_userinfo(parse_route(self._masked(link.url)))
            except ValueError:
                continue
            is_route = "#" in url and link.hop is not Hop.EMBED and self.mode_of(url) != "never"
            if not is_logout_url(url.replace("#", "")):
                yield Link(url, link.hop, ROUTE) if is_route else Link(url.partition("#")[0], link.hop, link.context)

    def _masked(self, text: str) -> str:
        return str(self.crawl.cookies.masked(text)) if self.crawl.cookies else text

    async def _links_of(self, curi: CrawlURI, html: str) -> PageLinks:
        return await run_finder(
            self, curi, partial(find_html_links, html.encode(errors="replace"), curi.url, curi.charset)
        )

    async def _hand_on(self, curi: CrawlURI, rendering: Rendering, traffic: Traffic, is_sampled: bool) -> None:
        """Stage the links that `html_links` will not find in the rendered page, and put that page in place."""
        plain, html = curi.text, rendering.html
        seen = await self.offload(curi, lambda: list(self._as_links(list(rendering.links.values()))))
        found = PageLinks(seen)
        if html is not None:
            html = await self.offload(curi, self._masked, html)
            found = await self._links_of(curi, plain)
            left_to_others = {link.url for link in (await self._links_of(curi, html)).links}
            unique = {link.url: link for link in (*seen, *found.links) if link.url not in left_to_others}
            unique |= {link.url: link for link in seen if link.hop is Hop.REDIRECT}
            found.links, found.dropped = list(unique.values()), []
        await stage_links(self, curi, found)
        if traffic.wants_reload:  # it is fetched once more, as after a redirect to itself
            curi.redirect = curi.url
            curi.links.append(Link(curi.url, Hop.REDIRECT, "reload"))
        if html is None:
            return
        await store_rendering(self, curi, html, rendering.screenshot)
        if is_sampled:
            asked = list(self._as_links([Link(url, Hop.EMBED) for url in traffic.asked if url != curi.url]))
            before = await self.offload(curi, view_of, plain, curi.url, curi.charset)
            after = await self.offload(curi, view_of, html, curi.url, curi.charset, [*seen, *asked])
            self.auto.learn(curi, before, after)
        curi.replace_text(html)
        if (jars := self.crawl.cookies) and jars.is_private(curi.host):
            await self.offload(curi, getattr, curi, "dom")
            jars.note_logout_links(curi)
