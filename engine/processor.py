"""The Processor: one step of the chain."""

import inspect
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from enum import IntEnum
from functools import partial
from typing import Any, ClassVar, NamedTuple, TypeVar

from toecrawl.engine.context import CrawlContext
from toecrawl.engine.order.plugin import Configurable
from toecrawl.engine.request import Request
from toecrawl.engine.storage.state import ProcessorState, staged_now
from toecrawl.engine.uri import CrawlURI
from toecrawl.engine.warnings import stage_warning

T = TypeVar("T")
RESERVED_KEYS = frozenset({"use", "name", "enabled", "before", "after", "when"})
_MAX_SECONDS = 1_000_000


class Stage(IntEnum):
    """The five stages of the chain. The last three run only for URIs that got a response."""

    PREFETCH = 1
    FETCH = 2
    EXTRACT = 3
    WRITE = 4
    POSTPROCESS = 5


@dataclass(frozen=True)
class Batch:
    """What one commit made durable. `number` is the same if a batch is delivered again."""

    number: int
    statuses: dict[str, int]
    """Each finished URL and its status."""
    items: dict[str, list[dict[str, Any]]]
    """The emitted items by name."""


class ReportLine(NamedTuple):
    """A line of a processor's report. Lines with a higher `weight` come first."""

    text: str
    weight: float = 0
    summary: str = ""
    """How the crawl's summary puts it. Empty leaves it out of the summary."""


class Processor(Configurable):
    """Subclass it, set `stage`, and write `process`. One instance serves all the toes.

    If it raises, what it staged for that URI is dropped. In prefetch or fetch the URI then ends with status -5;
    later the chain goes on.
    """

    stage: ClassVar[Stage] = Stage.EXTRACT
    critical: ClassVar[bool] = False
    """Whether the crawl fails if it raises."""
    sees_prerequisites: ClassVar[bool] = False
    """Whether it is shown robots.txt and the like after they are fetched. Prefetch and fetch see every URI."""
    report_header: ClassVar[str] = ""
    """The first line of its report."""
    warns_on_reshard: ClassVar[bool] = True
    """Whether `toecrawl reshard` warns when shards that it joins have different values under one key of `state`."""
    _shares_state: ClassVar[bool] = False
    """Whether every shard is sent what it writes to `state`, ahead of the links that were committed with it."""

    # Set before `open` is called.
    name: str
    crawl: CrawlContext
    state: ProcessorState

    def _join_shard(self, crawl: CrawlContext, state: ProcessorState) -> None:
        """Become part of a shard, even one that is opened only to be asked about."""
        self.crawl, self.state = crawl, state

    def should_process(self, curi: CrawlURI) -> bool:
        return True

    async def process(self, curi: CrawlURI) -> None:
        """Do the work. Results are staged on `curi`."""

    def emit(self, name: str, item: Mapping[str, Any]) -> None:
        """`curi.emit` for the hooks, which have no URI."""
        staged_now().emit(name, item)

    def warn(self, subject: str, message: str | None, url: str = "") -> None:
        """Show a warning in the summary, the warnings report and the console, for the rest of the pass.

        It replaces an earlier one on the same subject. With None for a message, that one is withdrawn.
        """
        stage_warning(self.name, subject, message, url)

    async def offload(
        self,
        curi: CrawlURI | None,
        function: Callable[..., T],
        *arguments: Any,
        heavy: bool = False,
        pure: bool = False,
        seconds: float | None = None,
    ) -> T:
        """Call `function(*arguments)`: in a thread if that would stall the crawl for this page, or if `heavy`.

        A `pure` function only reads its arguments and returns a result, so a worker process may take the thread's
        place. With `seconds` one always does, and TimeoutError is raised after that much processor time.
        In a hook, `curi` is None.
        """
        _check_offload(curi, function, pure, seconds)
        if pure:
            return await self.crawl.pure_calls.run(self.name, curi, function, arguments, heavy, seconds)
        work = partial(function, *arguments)
        if heavy or curi is None:
            return await self.crawl.offloader.in_thread(curi.host if curi else "", work)
        kind = self.name, getattr(function, "__name__", "")
        return await self.crawl.offloader.run(kind, curi, work)

    async def fetch(
        self,
        curi: CrawlURI,
        url: str,
        *,
        method: str = "GET",
        headers: Mapping[str, str] | None = None,
        body: bytes = b"",
    ) -> CrawlURI:
        """Make a further request for this page, under all the crawl's rules. It is archived and logged with the page.

        Returns the answer, to be read. If there was none, its `status` and `reason` say why.
        """
        if curi.chain_stage in (Stage.PREFETCH, Stage.FETCH) or curi.is_prerequisite:
            raise RuntimeError("fetch works only after the fetch stage, and not for a prerequisite; use curi.require")
        if (absolute := curi.resolve(url)) is None:
            raise ValueError(f"{url!r} is not an http or https URL")
        request = Request(method, dict(headers or {}), body) if method != "GET" or headers or body else None
        if curi.fetcher:
            return await curi.fetcher.fetch(curi, absolute, request, self.name)
        answer = CrawlURI(absolute)
        answer.finish(reason="nothing is fetched outside a crawl")
        return answer

    async def open(self) -> None:
        """Called at the start of each run, before any URI."""

    def before_fetch(self, curi: CrawlURI) -> None:
        """Called for each try of each URI, ahead of the prefetch stage. It may `finish` the URI."""

    async def prerequisite_fetched(self, curi: CrawlURI) -> None:
        """Called after the last try of a URL that this processor passed to `require`. It may require another."""

    def uri_finished(self, curi: CrawlURI) -> None:
        """Called for each URI after its last try and the whole chain, even if it got no response."""

    def recrawl_priority(self, url: str, last_status: int | None) -> int | None:
        """The priority of a URL of an earlier pass that no link has led to in this one. None leaves it out."""
        return 0

    async def committed(self, batch: Batch) -> None:
        """Called at least once for each commit, in order, even across a crash. The place for side effects."""

    async def pass_ended(self, complete: bool) -> None:
        """Called when nothing is left to fetch (`complete`) or a limit is reached."""

    async def close(self) -> None:
        """Called at the end of each run, however it ends."""

    def report_lines(self) -> Iterable[ReportLine]:
        """This shard's lines for `reports/NAME-report.txt`, made from `state`."""
        return ()

    def explain_url(self, url: str) -> str:
        """What `toecrawl why` should say of the URL, made from `state`. Empty says nothing."""
        return ""

    def merge_state(self, old_states: Iterable[Mapping[str, Any]]) -> None:
        """Called by `toecrawl reshard` for each new shard, to correct its `state` from those of the old shards."""


def _check_offload(curi: object, function: object, pure: bool, seconds: object) -> None:
    if curi is not None and not isinstance(curi, CrawlURI):
        raise TypeError(f"offload takes the page first, as in offload(curi, function); it got {type(curi).__name__}")
    if not callable(function):
        raise TypeError(f"offload takes a function and then its arguments; it got {type(function).__name__}")
    if inspect.iscoroutinefunction(function):
        raise TypeError("offload takes a plain function; await an async one yourself")
    if pure and isinstance(getattr(function, "__self__", None), Processor):
        raise TypeError("a processor stays in its process; with pure=True, give a function from the top of a module")
    if seconds is not None and not pure:
        raise ValueError("seconds needs pure=True, since only a process can be interrupted")
    if seconds is not None and not (isinstance(seconds, int | float) and 0 < seconds <= _MAX_SECONDS):
        raise ValueError(f"seconds must be a number above 0 and up to {_MAX_SECONDS:,}, not {seconds!r}")
