"""The functions and pages that workers keep. A function sees a page alike in a worker and in the crawl's process."""

import itertools
import weakref
from collections.abc import Callable, Iterable
from typing import Any

from toecrawl.engine.run.workers.pickling import dump
from toecrawl.engine.uri import CrawlURI, Results
from toecrawl.engine.web.capture import Capture

_FACTS = (
    *("url", "host", "hops", "via", "seed", "status", "redirect", "pass_number", "fetched_at"),
    *(
        "content_type",
        "declared_type",
        "payload_size",
        "payload_digest",
        "previous_digest",
        "truncated",
        "custom_request",
    ),
)
_DERIVED = ("is_seed", "is_prerequisite", "is_html", "is_large", "body_start", "resolve", "annotate")
_ASKED = ("method", "request_headers", "request_body")
_READABLE = frozenset({*_FACTS, *_DERIVED, *_ASKED, "headers", "body", "charset", "text", "dom"})
_numbers = itertools.count(1)


class PageView:
    """Stands for a CrawlURI, without what only the crawl's own process has, such as its links and items."""

    __slots__ = ("_curi", "results")

    def __init__(self, curi: CrawlURI, results: Results) -> None:
        self._curi, self.results = curi, results

    def __getattr__(self, name: str) -> Any:
        if name not in _READABLE:
            raise AttributeError(f"a pure function cannot use curi.{name}; take arguments and return a result instead")
        return getattr(self._curi, name)


class SharedFunction:
    """A function, with whatever is bound to it. It is pickled once, and sent to each worker once."""

    def __init__(self, function: Callable[..., Any], name: str) -> None:
        self.number, self.name = next(_numbers), name
        self.function = function
        try:
            self.pickled = dump(function, name)
        except TypeError as error:
            raise TypeError(f"{error}. With pure=True, give a function from the top level of a module") from None


class SharedPage:
    """What pure functions have in common of one page. A worker keeps its copy for as long as it is wanted."""

    def __init__(self, curi: CrawlURI) -> None:
        self.number = next(_numbers)
        self.results = Results()
        """The functions' `curi.results` in the crawl's own process."""
        self.was_sent = False
        self._assigned_text = curi.assigned_text
        self._body = curi.body
        self._curi = weakref.ref(curi)

    @property
    def is_wanted(self) -> bool:
        """Whether its URI is unfinished. An exception's traceback may keep this object alive for longer."""
        curi = self._curi()
        return curi is not None and curi.shared_page is self

    @classmethod
    def of(cls, curi: CrawlURI) -> "SharedPage":
        """The URI's shared page. It is a new one if a processor has replaced the content."""
        page: SharedPage | None = curi.shared_page
        if page is None or page._body is not curi.body or page._assigned_text is not curi.assigned_text:
            page = curi.shared_page = cls(curi)
        return page


class ThePage:
    """Stands for the page among the arguments that are sent."""


def with_page(arguments: Iterable[Any], old: object, new: object) -> list[Any]:
    return [new if argument is old else argument for argument in arguments]


def facts_of(curi: CrawlURI) -> dict[str, Any]:
    """What `copy_from` needs, but for the body."""
    facts = {name: getattr(curi, name) for name in _FACTS}
    facts["headers"] = [(str(name), value) for name, value in curi.headers.items()]
    facts["charset"], facts["text"] = vars(curi).get("charset"), curi.assigned_text
    return facts


def copy_from(facts: dict[str, Any], body: bytes) -> CrawlURI:
    curi = CrawlURI(facts["url"])
    curi.capture = Capture.synthetic(facts["status"], {}, b"")
    curi.capture.headers.extend(facts.pop("headers"))
    curi.take_body(body)
    vars(curi).update((name, value) for name, value in facts.items() if value is not None)
    return curi
