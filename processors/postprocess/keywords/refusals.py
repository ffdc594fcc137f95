"""Tells a thread that was taken out of sight from a site that refuses the crawler."""

from collections import Counter
from collections.abc import AsyncIterator

import msgspec

from toecrawl.engine.api import Processor
from toecrawl.engine.util.pacing import paced
from toecrawl.engine.web.urls import host_of
from toecrawl.processors.postprocess.keywords.pages import Page, Pages

_PASSES = 2


class _Refusal(msgspec.Struct, array_like=True):
    last_pass: int
    passes: int = 0
    """How many passes have found it refused while most of its kind were read."""


def _kind(page: Page) -> str:
    """A site that closes its threads to guests may leave its other pages open."""
    return f"{host_of(page.url)} {'posts' if page.posts else 'text'}"


class Refusals:
    """The known pages that now answer 401 or 403, or redirect. Use it under the lock, since pages share keys."""

    def __init__(self, owner: Processor, pages: Pages) -> None:
        self._owner, self._state, self._pages = owner, owner.state, pages

    def _read_now(self, kind: str) -> int:
        pass_number, count = self._state.get(f"read {kind}", (0, 0))
        return int(count) if pass_number == self._owner.crawl.pass_number else 0

    def note_read(self, address: str) -> None:
        self._state.pop(f"refused {address}", None)
        if (page := self._pages.get(address)) and (page.posts or page.own_id):
            self._state[f"read {_kind(page)}"] = self._owner.crawl.pass_number, self._read_now(_kind(page)) + 1

    def note_refused(self, address: str) -> None:
        page, pass_number = self._pages.get(address), self._owner.crawl.pass_number
        if page and (page.posts or page.own_id) and page.last_pass < pass_number:
            passes = self._state.get(f"refused {address}", (0, 0))[1]
            self._state[f"refused {address}"] = _Refusal(pass_number, passes)

    async def _of_this_pass(self) -> AsyncIterator[tuple[str, Page, _Refusal]]:
        async for key in paced(self._state.keys_under("refused ")):
            address, refusal = key.removeprefix("refused "), msgspec.convert(self._state[key], _Refusal)
            if refusal.last_pass == self._owner.crawl.pass_number and (page := self._pages.get(address)):
                yield address, page, refusal

    async def lasting(self) -> AsyncIterator[tuple[str, Page]]:
        """At the end of a pass, the pages that now count as gone, each after its address."""
        counts = Counter([_kind(page) async for _, page, _ in self._of_this_pass()])
        async for address, page, refusal in self._of_this_pass():
            if counts[_kind(page)] > self._read_now(_kind(page)):
                continue
            if refusal.passes + 1 < _PASSES:
                self._state[f"refused {address}"] = _Refusal(0, refusal.passes + 1)
            else:
                del self._state[f"refused {address}"]
                yield address, page
