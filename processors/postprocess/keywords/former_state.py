"""Takes over the matches of a crawl folder whose state has only their marks, under `post:` and `page:`."""

import asyncio
import contextlib
from collections.abc import Container
from pathlib import Path
from typing import Any

import msgspec

from toecrawl.engine.api import Processor
from toecrawl.engine.shard.partition import parts_of
from toecrawl.engine.util.pacing import paced
from toecrawl.processors.extract.posts.identity import digest
from toecrawl.processors.postprocess.keywords.excerpts import mark_of
from toecrawl.processors.postprocess.keywords.reports import Report, Reports
from toecrawl.processors.postprocess.keywords.writings import Reading, Writing, traits_of


def _last_lines(folder: Path, ids: Container[str]) -> dict[str, dict[str, Any]]:
    items: dict[str, dict[str, Any]] = {}
    for path in parts_of(folder, "items/matches.jsonl"):
        with path.open("rb") as file:
            for line in file:
                with contextlib.suppress(ValueError, TypeError, KeyError):  # a damaged line, or a plugin's
                    item = msgspec.json.decode(line)
                    if item["id"] in ids and item["pass"] >= items.get(item["id"], item)["pass"]:
                        items[item["id"]] = item
    return items


class FormerMatches:
    def __init__(self, owner: Processor, reports: Reports) -> None:
        self._owner, self._reports = owner, reports
        self._pages_of: dict[str, set[int]] = {}
        """For each post that has not been met again, the marks of its pages that have not been read back."""
        self._posts_on: dict[int, list[str]] = {}
        self._by_traits: dict[tuple[object, ...], str] = {}

    async def convert(self) -> None:
        state = self._owner.state
        keys = {key[5:]: key async for key in paced([*state.keys_under("post:"), *state.keys_under("page:")])}
        items = await asyncio.to_thread(_last_lines, self._owner.crawl.folder, keys) if keys else {}
        async for identity, key in paced(keys.items()):
            marks, item = state.pop(key), items.get(identity, {"id": identity})
            if key.startswith("post:"):
                self._pages_of[identity] = {page for page, _ in marks}
                for page in self._pages_of[identity]:
                    self._posts_on.setdefault(page, []).append(identity)
                traits = traits_of(*map(item.get, ("url", "author", "date", "text")))
                self._by_traits |= dict.fromkeys(traits, identity)
                marks = [words for _, words in marks]
            self._reports.put(identity, Report(item, {"": marks}, digest=digest(item.get("text"))))

    def recognise(self, url: str, reading: Reading) -> bool:
        """Give the writings of an archived page the ids that they had. Returns whether any has been reported."""
        ids = {writing.id for writing in reading.writings}
        for writing in reading.writings:
            if writing.is_page:
                self._reports.rename(url, writing.id)
            elif writing.id not in self._pages_of:
                writing.id = self._former_id(writing, ids)
                ids.add(writing.id)
        if any(not writing.is_page for writing in reading.writings):
            for identity in self._posts_on.get(mark_of(url), ()):
                self._pages_of.get(identity, set()).discard(mark_of(url))
        for identity in ids:
            self._pages_of.pop(identity, None)
        return any(map(self._reports.get, ids))

    def _former_id(self, post: Writing, taken: set[str]) -> str:
        found = (self._by_traits.get(traits) for traits in post.traits)
        return next((identity for identity in found if identity and identity not in taken), post.id)

    async def end_the_deleted(self) -> None:
        """Report the posts that none of their pages showed any more when those were last fetched."""
        async for identity, unread in paced(self._pages_of.items()):
            report = self._reports.get(identity)
            if report and not unread and "text" in report.item:
                await self._reports.end(identity, report, "gone", True)
