"""The `changes` processor: chooses the pages to compare, and loads the comparing code only if there are any."""

from collections.abc import Iterable, Mapping
from functools import cached_property
from typing import TYPE_CHECKING, Any

from toecrawl.engine.api import CrawlURI, Processor, Stage
from toecrawl.engine.web.urls import canonical_key
from toecrawl.processors.postprocess.changes.readers import HELD, ExtractorHistory, is_built, is_unbuilt

if TYPE_CHECKING:
    from toecrawl.processors.postprocess.changes.pages import PageComparer

_EXTRACTORS = ("posts", "article", "fields", "product")


def _name_of(use: object) -> str:
    """A processor's name, whether the job gives a string or, from Python, a class or an instance."""
    return use if isinstance(use, str) else (use if isinstance(use, type) else type(use)).__qualname__


class Changes(Processor):
    """From the second pass on, lists the pages and records that are new, changed or gone in items/changes.jsonl.

    A plain crawl pays nothing for it: its first pass is read back from the archive, and only where a payload differs.
    """

    stage = Stage.POSTPROCESS
    warns_on_reshard = False

    async def open(self) -> None:
        order = self.crawl.order
        extractors = [each for each in order.processors if each.enabled and each.use in _EXTRACTORS]
        templates = [template for each in extractors for template in each.settings.get("templates", ())]
        templates += [{"name": "products"} for each in extractors if each.use == "product"]
        chain = sorted(_name_of(each.use) for each in order.processors if each.enabled)
        self._extractors = ExtractorHistory.note(self.state, chain, templates, self.crawl.pass_number)
        self._templates = list(dict.fromkeys(template["name"] for template in templates))
        self._reads_all = bool(extractors or order.recrawl or order.schedule)

    @cached_property
    def _comparer(self) -> "PageComparer":
        from toecrawl.processors.postprocess.changes.pages import PageComparer  # slow, and most crawls have one pass

        return PageComparer(self, self._extractors, self._templates)

    def should_process(self, curi: CrawlURI) -> bool:
        # Any processor may give posts. Their class is told by its name, since importing it is slow.
        must_read = self._reads_all or any(getattr(key, "__name__", "") == "Posts" for key in curi.results)
        must_read |= is_built(curi)
        if not (must_read or curi.pass_number > 1) or not self.crawl.order.keeps_history:
            return False
        if curi.method != "GET" or curi.request_headers or curi.request_body:  # it is not the page at its URL
            return False
        if curi.truncated or curi.status not in (200, 404, 410) or is_unbuilt(curi):
            return False
        has_new_payload = curi.payload_digest != curi.previous_digest
        return must_read or has_new_payload or f"page {canonical_key(curi.url)}" in self.state

    async def process(self, curi: CrawlURI) -> None:
        await self._comparer.compare(curi)

    async def pass_ended(self, complete: bool) -> None:
        if "census" in self.state or any(self.state.keys_under(HELD)):
            await self._comparer.pass_ended(complete)

    def explain_url(self, url: str) -> str:
        notice = self.state.get(f"notice {canonical_key(url)}")
        return f"since pass {notice[0]} it shows a notice that the site is busy or closed" if notice else ""

    def merge_state(self, old_states: Iterable[Mapping[str, Any]]) -> None:
        from toecrawl.processors.postprocess.changes.records import recount_pages

        recount_pages(self.state, old_states)
