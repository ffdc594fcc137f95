"""The `posts` processor: emits each forum post that is new or edited."""

import asyncio
from datetime import UTC, datetime
from functools import cached_property
from typing import Any, NamedTuple
from zoneinfo import ZoneInfo

import msgspec
from pydantic import field_validator

from toecrawl.engine.api import CrawlURI, Processor, Stage
from toecrawl.engine.util.pacing import paced, ready_to_emit
from toecrawl.processors.extract.posts.finding import Layout, Post, Sighting, find_sightings
from toecrawl.processors.extract.posts.identity import digest
from toecrawl.processors.extract.posts.recognition import recognise, sketch_of
from toecrawl.processors.extract.text.facts import fingerprint, page_facts


class Posts(list[Post]):
    """The key in `curi.results` of all the posts on a page, whether or not they have been seen before."""

    layout: Layout | None = None


class ForumPosts(Processor):
    """Writes each post of a forum or comment page to items/posts.jsonl: once, and again if its text changes."""

    stage = Stage.EXTRACT
    warns_on_reshard = False

    class Settings(Processor.Settings):
        timezone: str | None = None
        """The site's time zone, such as `Asia/Shanghai`, which decides when yesterday was. By default it is guessed."""

        @field_validator("timezone")
        @classmethod
        def _is_known(cls, name: str | None) -> str | None:
            try:
                return None if name is None else ZoneInfo(name).key
            except (KeyError, ValueError, OSError):
                raise ValueError("is not a time zone, such as Asia/Shanghai") from None

    @cached_property
    def _recording(self) -> asyncio.Lock:
        return asyncio.Lock()

    def should_process(self, curi: CrawlURI) -> bool:
        return curi.status == 200 and curi.is_html

    async def process(self, curi: CrawlURI) -> None:
        zone = ZoneInfo(self.settings.timezone) if self.settings.timezone else UTC
        now = datetime.fromtimestamp(curi.fetched_at, zone)
        sightings, digests, layout, facts = await self.offload(curi, _find, curi, now, pure=True)
        curi.results[Posts] = Posts(sighting.post for sighting, _ in sightings)
        curi.results[Posts].layout = layout
        if not (sightings and layout):
            return
        # It is held until the writes are visible, so that two pages with one post cannot both find it new.
        async with self._recording:
            await recognise(sightings, layout.address, self.state)
            async for post, (text_digest, mark) in paced(zip(curi.results[Posts], digests, strict=True)):
                key = f"text:{post.id}"
                if (before := self.state.get(key)) != text_digest:
                    self.state[key] = text_digest
                    text, change = await ready_to_emit(post.text), "edited" if before else "new"
                    item = {**msgspec.structs.asdict(post), "text": text, **facts, "fingerprint": mark}
                    curi.emit("posts", {**item, "change": change})


def read_posts(curi: CrawlURI, now: datetime) -> Posts:
    """The page's posts, each with the id that it gets if it has not been seen before."""
    sightings = find_sightings(curi.dom, curi.url, now)
    posts = Posts(sighting.post for sighting in sightings)
    posts.layout = sightings.layout
    return posts


class _Found(NamedTuple):
    sketched: list[tuple[Sighting, list[int]]]
    digests: list[tuple[str, str]]
    """For each post, what tells an edit, and its fingerprint."""
    layout: Layout | None
    facts: dict[str, Any]


def _find(curi: CrawlURI, now: datetime) -> _Found:
    sightings = find_sightings(curi.dom, curi.url, now)
    sketched = [(one, sketch_of(one.steady_text) if one.thread else []) for one in sightings]
    digests = [(digest(one.steady_text), fingerprint(one.post.text)) for one in sightings]
    return _Found(sketched, digests, sightings.layout, page_facts(curi) if sightings else {})
