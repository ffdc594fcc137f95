"""The views of a crawl's status, which cross the control socket and the console's API as JSON."""

from typing import Literal

from msgspec import Struct, field

from toecrawl.engine.statistics import Statistics
from toecrawl.jobs.effects import Brake

JobState = Literal["new", "waiting", "running", "pausing", "paused", "stopping", "stopped", "finished", "failed"]
Action = Literal["start", "again", "pause", "resume", "stop", "delete"]


class ToeView(Struct):
    number: int
    stage: str = ""
    """prefetch, fetch, extract, write or postprocess; empty while the toe is idle."""
    url: str = ""
    seconds: float = 0.0


class HostView(Struct):
    host: str
    fetched: int
    bytes: int
    queued: int
    refused_by_robots: int


class SeedView(Struct):
    url: str
    status: int
    """0 while the seed is queued."""
    redirect: str
    failure: str


class Sample(Struct, array_like=True):
    time: float
    rate: float
    queued: int


class PassView(Struct):
    number: int
    started: float
    ended: float | None
    outcome: Literal["open", "complete", "limit", "abandoned"]
    fetched: int
    errors: int
    bytes: int
    seconds: float
    log_offsets: dict[str, int] = {}
    """Where the pass's lines begin in each log, by the log's path in the crawl folder. A missing log begins at 0."""
    revisits: int | None = None
    """Documents that were not stored again. Like `items`, it is None for a pass that did not record it."""
    items: dict[str, int] | None = None
    skipped: int = 0
    """Known URLs that an adaptive pass left out as not due."""


class Details(Struct):
    toes: list[ToeView] = []
    idle: str = ""
    """Why toes are idle, if some are."""
    history: list[Sample] = []
    hosts: list[HostView] = []
    """The hosts with the most URLs fetched."""
    host_count: int = 0
    seeds: list[SeedView] = []
    """Some of the seeds, failed ones first."""
    seed_count: int = 0
    passes: list[PassView] = []
    """The latest passes, oldest first. The last is the present one."""
    brake: Brake | None = None
    """What limits the running crawl's pace most."""


class Snapshot(Struct):
    state: JobState = "new"
    reason: str = ""
    rate: float = 0.0
    totals: Statistics = field(default_factory=Statistics)
    details: Details | None = None
    job_digest: str = ""
    """The digest of the job.yaml that the crawl ran."""
    had_nothing_to_do: bool = False
    """Whether the last start found the pass finished, and fetched nothing."""


class JobStatus(Struct):
    name: str
    state: JobState
    reason: str
    fetched: int
    queued: int
    rate: float
    """URLs a second, lately."""
    schedule: str
    next_run: float | None
    actions: list[Action]
    """The actions that the job's state allows."""
    totals: Statistics
    details: Details | None = None
    had_nothing_to_do: bool = False
    """Whether the last start found the pass finished, and fetched nothing."""
    undelivered_alerts: int = 0
    """The alerts that wait for a destination that fails, counted for each such destination."""


class QueueView(Struct):
    name: str
    size: int
    state: str
    """The queue's state in words, such as `fetching` or `delayed 2 s for politeness`."""
    next_urls: list[str]


class QueueList(Struct):
    total: int
    queues: list[QueueView]


class QueuedUrl(Struct):
    url: str
    hops: str
    via: str
    tries: int
    method: str = ""
    """Empty, unless the link has a request of its own."""


class QueuedUrls(Struct):
    urls: list[QueuedUrl]
    cursor: str
    """The value of `after` that gives the next URLs. Empty at the end."""


class ExcludePreview(Struct):
    matched: int
    searched: int
    queued: int
    """How many URLs are queued: more than `searched` if time ran out."""
    urls: list[str]
    warning: str = ""
    """Set if the pattern ran out of time on a URL, which it then would not drop."""


class PathStep(Struct):
    url: str
    hop: str
    """How the URL was reached: seed, link, embed, redirect, prerequisite, sitemap or speculative."""
    status: int | None


class Explanation(Struct):
    url: str
    key: str
    state: Literal["finished", "queued", "rejected", "unknown"]
    summary: str
    accepted: bool
    rule: str
    rule_detail: str
    robots: str
    queue: str
    status: int | None
    meaning: str
    path: list[PathStep]
    """The steps from the seed to this URL. Empty if no page is known to lead to it."""
    notes: dict[str, str] = {}
    """What processors say of the URL, by their names."""
    remedy: str = ""
    """What to do to get the URL, if it was left out or has failed."""
    linked_from: list[str] = []
    """The first 1,000 of the pages that link to a missing URL. `linking_pages` counts them all."""
    linking_pages: int = 0
    has_read_all_links: bool = True
    """If not, asking again reads more of the archive."""


class LineProblem(Struct):
    line: int | None
    key: str
    message: str


class Verdict(Struct):
    """A job is valid if it has no `problems`."""

    problems: list[LineProblem] = []
    warnings: list[str] = []
