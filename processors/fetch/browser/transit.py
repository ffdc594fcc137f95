"""The requests and answers that are on their way between a page and the crawl. On a busy machine that takes a while."""

import time

from toecrawl.processors.fetch.browser.devtools import Message

_SURE_SECONDS = 10.0
"""The longest wait for word that is sure to come."""
_UNSURE_SECONDS = 1.0
"""The wait where none may come: for what a worker loads, or a body that the page does not read."""
_READ_AT_WILL = ("Fetch", "Media", "EventSource", "Prefetch", "Other")
_COMPILED_BYTES_A_SECOND = 4e6


class Transit:
    """Each method takes an event of the DevTools protocol. `sent` and `arrived` come in either order."""

    def __init__(self) -> None:
        self._due: dict[str, float] = {}
        self._patience: dict[str, float] = {}
        self._arrived: set[str] = set()
        self._compiled_at = 0.0

    def sent(self, event: Message) -> None:
        """The page has made a request."""
        name = event["requestId"]
        self._patience[name] = _SURE_SECONDS if event["loaderId"] else _UNSURE_SECONDS
        if name not in self._arrived:
            self._due[name] = time.monotonic() + self._patience[name]

    def arrived(self, event: Message) -> None:
        """The crawl has the request."""
        self._arrived.add(event.get("networkId", ""))
        self._due.pop(event.get("networkId", ""), None)

    def answered(self, event: Message, size: int = 0) -> None:
        if name := event.get("networkId"):
            self._due[name] = time.monotonic() + self._patience.get(name, _UNSURE_SECONDS)
        if event["resourceType"] == "Script":  # it is compiled in a thread, of which the page shows no sign
            self._compiled_at = max(self._compiled_at, time.monotonic() + size / _COMPILED_BYTES_A_SECOND)

    def begun(self, event: Message) -> None:
        """The page has the head of the answer."""
        if event["requestId"] in self._due and event["type"] in _READ_AT_WILL:
            self._due[event["requestId"]] = time.monotonic() + _UNSURE_SECONDS

    def received(self, event: Message) -> bool:
        """The page has all of the answer, or knows that it has failed. Returns whether that was awaited."""
        self._patience[event["requestId"]] = 0  # it may have cancelled a request that is answered later
        return self._due.pop(event["requestId"], None) is not None

    def seconds_left(self) -> float:
        return max([self._compiled_at, *self._due.values()]) - time.monotonic()
