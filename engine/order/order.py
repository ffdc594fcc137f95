"""The CrawlOrder: everything that a job file can say."""

from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, ConfigDict, Field, model_validator

from toecrawl.engine.order import types
from toecrawl.engine.order.alerts import Destination
from toecrawl.engine.order.browser import BrowserOrder
from toecrawl.engine.order.cluster import ClusterOrder
from toecrawl.engine.order.credentials import CredentialOrder
from toecrawl.engine.order.topic import TopicOrder
from toecrawl.engine.order.types import Section
from toecrawl.engine.order.units import Duration, PositiveDuration, Size, SizeOrZero
from toecrawl.engine.shard.partition import MAX_SHARDS
from toecrawl.engine.version import VERSION


def _as_mapping(value: object) -> object:
    return {"use": value} if isinstance(value, str) or hasattr(value, "Settings") else value


class PluginOrder(Section):
    """A built-in or a plugin. The other keys are its settings."""

    model_config = ConfigDict(extra="allow")

    use: Any = Field(json_schema_extra={"type": "string"})
    """A built-in's name, `file.py:Class`, `package.module:Class` or an entry point's name."""

    @property
    def settings(self) -> dict[str, Any]:
        return self.model_extra or {}


Plugin = Annotated[PluginOrder, BeforeValidator(_as_mapping, json_schema_input_type=str | PluginOrder)]


class ProcessorOrder(PluginOrder):
    """Adds a processor to the chain, or configures one that is there. The other keys are its settings."""

    name: types.StepName | None = None
    """The processor's name in the chain; by default `WordCount` is `word_count`. Give one to use a class twice, or a
    built-in's to replace that."""
    enabled: bool = True
    """`false` takes it out of the chain."""
    before: str | None = None
    """Run it just before this processor of the same stage."""
    after: str | None = None
    """Run it just after this processor of the same stage."""
    when: types.Pattern | None = None
    """Run it only on URLs in which this regular expression is found."""


class RuleOrder(PluginOrder):
    """A scope rule. The other keys are its settings."""

    name: types.StepName | None = None
    """The rule's name in scope.log and `toecrawl why`."""


_Processor = Annotated[ProcessorOrder, BeforeValidator(_as_mapping, json_schema_input_type=str | ProcessorOrder)]
Hops = Annotated[int, Field(ge=0, le=10_000), types.NOT_BOOLEAN]
EmbedHops = Annotated[int, Field(ge=0, le=20), types.NOT_BOOLEAN]


class ScopeOrder(Section):
    """Which URLs belong to the crawl."""

    prefixes: list[types.Prefix] = []
    """Follow links that begin with one of these; `*` is any. Empty means each seed's folder."""
    skip_suffixes: list[types.Suffix] = []
    """Skip paths with these endings, in any letter case, such as `[.zip, .pdf]`."""
    exclude: list[types.Pattern] = []
    """Skip URLs in which one of these is found, as written or with UTF-8 escapes decoded."""
    skip_utility_pages: bool = False
    """Skip pages that act or repeat, such as edit forms, diffs and sort orders. New jobs are written with it on."""
    max_hops: Hops = 20
    """How many links away from a seed a page may be. Redirects are not counted, nor next pages in the default scope."""
    max_embed_hops: EmbedHops = 3
    """How many embeds in a row may lead outside the prefixes or past `max_hops`. If unset, imports may lie deeper."""
    rules: list[Annotated[RuleOrder, BeforeValidator(_as_mapping, json_schema_input_type=str | RuleOrder)]] = []
    """More rules, of which the last with an opinion wins. Begin with `reject_all` to replace the default ones."""


class PolitenessOrder(Section):
    """How hard a site is pressed."""

    delay_factor: Annotated[float, Field(ge=0), types.NOT_BOOLEAN] = 2
    """A queue's delay after a fetch is this many times as long as the fetch took."""
    min_delay: Duration = 0.5
    """The shortest delay between a queue's fetches."""
    max_delay: Duration = 30
    """The longest delay between a queue's fetches, unless `min_delay` is longer."""
    max_connections_per_host: types.Count = 6
    """Fetches at once from one host, over all its queues."""
    robots: Literal["obey", "obey_robots_txt", "ignore"] = "obey"
    """Whether robots.txt, and `nofollow` in pages and headers, are obeyed. `obey_robots_txt` obeys only the file."""
    max_crawl_delay: Duration = 300
    """A longer Crawl-delay in robots.txt is cut to this."""
    max_retry_after: Duration = 3600
    """A longer Retry-After is cut to this."""
    max_bandwidth: Size | None = None
    """Bytes a second, over the whole crawl."""
    max_bandwidth_per_host: Size | None = None
    """Bytes a second from one host."""


class FrontierOrder(Section):
    """What is fetched next."""

    queue_policy: Plugin = PluginOrder(use="hostname")
    """Assigns each URL to a queue: `hostname`, `elfhash`, `surt_authority`, `domain`, `ip`, or a plugin."""
    queues_per_host: Annotated[int, Field(ge=1, le=10_000), types.NOT_BOOLEAN] = 101
    """How many queues `elfhash` gives each host. A prime spreads URLs best."""
    order: Literal["breadth_first", "depth_first", "page_rank"] = "breadth_first"
    """Which pages go first, after prerequisites, embeds and redirects. With a topic, the most relevant do."""
    seen: Plugin = PluginOrder(use="leveldb")
    """Where known URLs are kept: a seen filter's name, or a mapping such as `{use: bloom, capacity: 1e9}`."""


class FetchOrder(Section):
    """How a URL is fetched."""

    timeout: PositiveDuration = 1200
    """The deadline for one whole fetch."""
    connect_timeout: PositiveDuration = 20
    """The deadline for looking up a host, and for connecting to it."""
    idle_timeout: PositiveDuration = 20
    """How long a server may stay silent."""
    max_bytes: Size = 4_000_000_000
    """A response is cut at this size, and archived as truncated."""
    max_retries: Annotated[int, Field(ge=0, le=100), types.NOT_BOOLEAN] = 3
    """Further tries after a network error, 429 or 5xx."""
    retry_delay: Duration = 30
    """The wait before the first retry. It doubles each time, up to an hour."""
    user_agent: types.Line | None = None
    """The default is `toecrawl/VERSION (+CONTACT)`."""
    headers: dict[types.HeaderName, types.Line] = {}
    """Sent with every request. Authorization, Cookie and any that uses `${NAME}` go only to the seeds' hosts."""
    proxy: types.ProxyUrl | None = None
    """An HTTP proxy, such as `http://proxy.example:3128`. Write a password in it as `${NAME}`."""
    verify_certificates: bool = True
    """`false` accepts any certificate. Best set for one site, under `overrides`."""
    legacy_tls: bool = False
    """`true` also accepts TLS 1.0 and weak ciphers and keys. Best set for one site, under `overrides`."""
    allow_private: list[types.HostOrNetwork] = []
    """Hosts, addresses or networks that may be fetched although they are private. The seeds' hosts always may."""


class OverrideOrder(Section):
    """Settings for one site. Of several that cover a host, the later wins."""

    site: types.Host
    """A host. It covers its subdomains."""
    politeness: PolitenessOrder = Field(default_factory=PolitenessOrder)
    """Any key of `politeness` but `max_bandwidth`."""
    fetch: FetchOrder = Field(default_factory=FetchOrder)
    """Any key of `fetch` but `allow_private`. `headers` add up."""
    browser: BrowserOrder = Field(default_factory=BrowserOrder)
    """Any key of `browser` but `pages`, `executable` and `tabs`."""

    @model_validator(mode="after")
    def _only_what_a_site_can_have(self) -> Self:
        given = self.politeness.model_fields_set | self.fetch.model_fields_set | self.browser.model_fields_set
        for key in given & {"max_bandwidth", "allow_private", "pages", "executable", "tabs"}:
            raise ValueError(f"{key} holds for the whole crawl, and cannot be set for one site")
        return self

    def covers(self, host: str) -> bool:
        return ("." + host.rstrip(".")).endswith("." + self.site.rstrip("."))


class LimitsOrder(Section):
    """When the crawl ends early, the quotas of hosts and seeds, and the disk to keep free."""

    max_documents: types.Count | None = None
    """End after this many responses of any status, not counting robots.txt."""
    max_bytes: Size | None = None
    """End after this many bytes of bodies."""
    max_time: PositiveDuration | None = None
    """End after this much time spent crawling, over all runs of the pass."""
    max_documents_per_host: types.Count | None = None
    """A quota: past it, that host's URLs are logged as -5003, and the crawl goes on."""
    max_bytes_per_host: Size | None = None
    """A quota of bytes for each host."""
    max_documents_per_seed: types.Count | None = None
    """A quota for all that one seed leads to."""
    max_bytes_per_seed: Size | None = None
    """A quota of bytes for all that one seed leads to."""
    min_free_disk: SizeOrZero | None = None
    """The crawl pauses while less is free. The default is 256MB, or 5% of a small disk; `0` never pauses."""


class RecrawlOrder(Section):
    """What a later pass fetches and stores."""

    mode: Literal["full", "adaptive"] = "full"
    """`full` asks again for every known URL, and `adaptive` for those that have probably changed."""
    reread_within: Annotated[int, Field(ge=1, le=1_000_000), types.NOT_BOOLEAN] = 24
    """In adaptive mode, every known URL is asked for again within this many passes."""
    deduplicate: Literal["same_url", "any_url", "never"] = "same_url"
    """Which payloads that the archive already has are stored as revisit records."""


class ScheduleOrder(Section):
    """When the console begins a new pass. Text alone stands for `at`."""

    at: types.Line
    """A cron line such as `0 3 * * *`, or an interval such as `every 6h`."""
    timezone: types.Line | None = None
    """Such as `Asia/Shanghai`. The default is the machine's."""

    def __str__(self) -> str:
        return f"{self.at} ({self.timezone})" if self.timezone else self.at


Schedule = Annotated[ScheduleOrder, types.shorthand(lambda at: {"at": at}, str | ScheduleOrder)]


def _count_of_processes(value: object) -> object:
    if value != "auto" and not (type(value) is int and 1 <= value <= MAX_SHARDS):
        raise ValueError(f"should be auto, or a whole number from 1 to {MAX_SHARDS}")
    return value


class CrawlOrder(Section):
    """A toecrawl job. Only `seeds` or `seeds_file` is required."""

    name: types.JobName | None = None
    """Names the crawl's folder and WARC files. The default is the job file's stem, or the first seed's host."""
    contact: types.Line | None = None
    """A URL or e-mail address at which site owners can reach you. It goes into the User-Agent."""
    seeds: list[types.Seed] = []
    """The URLs to start from. `example.org/x` means `http://example.org/x`."""
    seeds_file: types.FileName | None = None
    """A file of more seeds, one to a line."""
    toe_threads: Annotated[int, Field(ge=1, le=10_000), types.NOT_BOOLEAN] = 50
    """How many URLs each process may work on at once. A toe is an asyncio task."""
    processes: Annotated[int | Literal["auto"], BeforeValidator(_count_of_processes)] = 1
    """How many processes share the crawl's sites. `auto` is one for each core."""
    cluster: ClusterOrder | None = None
    """Share the sites among the machines of a Ray cluster. `processes` is then ignored."""
    scope: ScopeOrder = Field(default_factory=ScopeOrder)
    politeness: PolitenessOrder = Field(default_factory=PolitenessOrder)
    frontier: FrontierOrder = Field(default_factory=FrontierOrder)
    fetch: FetchOrder = Field(default_factory=FetchOrder)
    browser: BrowserOrder = Field(default_factory=BrowserOrder)
    limits: LimitsOrder = Field(default_factory=LimitsOrder)
    overrides: list[OverrideOrder] = []
    """Politeness, fetch and browser settings for single sites."""
    credentials: list[CredentialOrder] = []
    """How to log in, for each site that needs it."""
    schedule: Schedule | None = None
    """When the console begins a new pass: a cron line, or an interval such as `every 6h`."""
    recrawl: RecrawlOrder | None = None
    """What a later pass fetches and stores."""
    topic: TopicOrder | None = None
    """Crawl the pages on this topic first."""
    alerts: list[Destination] = []
    """Where to send word of new matches, and of trouble."""
    processors: list[_Processor] = []
    """Changes to the default chain."""

    @model_validator(mode="after")
    def _needs_seeds(self) -> Self:
        if not self.seeds and self.seeds_file is None:
            raise ValueError("a job needs seeds or seeds_file")
        return self

    @property
    def keeps_history(self) -> bool:
        """Whether finished URLs keep their records. Other seen filters are to save disk, so only if they must."""
        is_recrawl = self.schedule is not None or self.recrawl is not None
        return self.frontier.seen.use == "leveldb" or is_recrawl or self.uses_browser

    @property
    def uses_browser(self) -> bool:
        """Whether any page may be rendered."""
        modes = {self.browser.mode, *(each.browser.mode for each in self.overrides)}
        return not modes.union(each.own_mode for each in self.browser.pages) <= {"never", None}

    @property
    def is_adaptive(self) -> bool:
        return self.recrawl is not None and self.recrawl.mode == "adaptive"

    @property
    def deduplicate(self) -> str:
        return self.recrawl.deduplicate if self.recrawl else "same_url"

    @property
    def user_agent(self) -> str:
        return self.fetch.user_agent or f"toecrawl/{VERSION}" + (f" (+{self.contact})" if self.contact else "")

    def for_host(self, host: str) -> Self:
        """The order with the overrides that cover this host applied. Headers add up."""
        order = self
        for override in self.overrides:
            if override.covers(host):
                politeness, fetch, browser = (
                    {key: getattr(section, key) for key in section.model_fields_set}
                    for section in (override.politeness, override.fetch, override.browser)
                )
                fetch["headers"] = order.fetch.headers | override.fetch.headers
                sections = {
                    "politeness": order.politeness.model_copy(update=politeness),
                    "fetch": order.fetch.model_copy(update=fetch),
                    "browser": order.browser.model_copy(update=browser) if browser else order.browser,
                }
                order = order.model_copy(update=sections)
        return order
