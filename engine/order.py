"""The CrawlOrder: everything that a job file can say."""

import re
from pathlib import Path
from typing import Annotated, Any, Literal, Self, get_args

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field, model_validator

from toecrawl.engine.units import Duration, PositiveDuration, Size
from toecrawl.engine.urls import parse_seed
from toecrawl.engine.version import VERSION

NAME_PATTERN = r"\w[\w.-]{0,99}"
_HEADER_NAME = r"[A-Za-z0-9!#$%&'*+.^_`|~-]+"


def _pattern(text: str) -> str:
    try:
        re.compile(text)
    except (re.error, RecursionError, OverflowError) as error:
        raise ValueError(f"is not a valid regular expression: {error}") from None
    return text


def _one_line(text: str) -> str:
    if not text.isprintable():
        raise ValueError("must be one line of printable text")
    return text


def _job_name(text: str) -> str:
    if not re.fullmatch(NAME_PATTERN, text):
        raise ValueError("must be up to 100 letters, digits, dots, dashes and underscores, as it names a folder")
    return text


def _header_name(text: str) -> str:
    if not re.fullmatch(_HEADER_NAME, text):
        raise ValueError("is not a valid header name")
    return text


def _prefix(text: str) -> str:
    if text != "*":
        try:
            parse_seed(text)
        except ValueError as error:
            raise ValueError(f"is {error}; write a prefix such as https://example.org/docs/") from None
    return text


def _suffix(text: str) -> str:
    suffix = text.strip().lstrip("*").lower()
    if not suffix.strip("."):
        raise ValueError("must be an ending such as .zip")
    return suffix if "." in suffix else "." + suffix


def _not_boolean(value: object) -> object:
    if isinstance(value, bool):
        raise ValueError("must be a number")
    return value


def _file_name(path: Path) -> Path:
    if "\0" in str(path):
        raise ValueError("must be a file's name")
    return path


def _step_name(text: str) -> str:
    if not re.fullmatch(r"\w+", text):
        raise ValueError("must be letters, digits and underscores")
    return text


def _named(value: object) -> object:
    return {"use": value} if isinstance(value, str) or hasattr(value, "Settings") else value


_NOT_BOOLEAN = BeforeValidator(_not_boolean)
Pattern = Annotated[str, AfterValidator(_pattern)]
Line = Annotated[str, AfterValidator(_one_line)]
JobName = Annotated[str, AfterValidator(_job_name)]


class Section(BaseModel):
    """A part of a job file. Unknown keys are refused."""

    model_config = ConfigDict(extra="forbid", use_attribute_docstrings=True, allow_inf_nan=False, defer_build=True)

    @model_validator(mode="before")
    @classmethod
    def _empty_is_absent(cls, given: object) -> object:
        """`scope:` with every line under it commented out means the defaults."""
        if not isinstance(given, dict):
            return given
        fields = cls.model_fields
        return {
            key: value
            for key, value in given.items()
            if value is not None or key not in fields or type(None) in get_args(fields[key].annotation)
        }


class PluginOrder(Section):
    """A built-in or a plugin. The other keys are its settings."""

    model_config = ConfigDict(extra="allow")

    use: Any = Field(json_schema_extra={"type": "string"})
    """A built-in's name, `file.py:Class`, `package.module:Class` or an entry point's name. From Python, the class."""

    @property
    def settings(self) -> dict[str, Any]:
        return self.model_extra or {}


Plugin = Annotated[PluginOrder, BeforeValidator(_named, json_schema_input_type=str | PluginOrder)]


class ProcessorOrder(PluginOrder):
    """Adds a processor to the chain, or configures one that is there. The other keys are its settings."""

    name: Annotated[str, AfterValidator(_step_name)] | None = None
    """Its name in the chain, to use one class twice."""
    enabled: bool = True
    """False takes it out of the chain."""
    before: str | None = None
    """Run it just before this processor of the same stage."""
    after: str | None = None
    """Run it just after this processor of the same stage."""
    when: Pattern | None = None
    """Run it only on URLs in which this regular expression is found."""


class ScopeOrder(Section):
    """Which URLs belong to the crawl."""

    prefixes: list[Annotated[str, AfterValidator(_prefix)]] = []
    """Follow links that begin with one of these; `*` is any. Empty means each seed's folder."""
    skip_suffixes: list[Annotated[str, AfterValidator(_suffix)]] = []
    """Skip paths with these endings, in any letter case."""
    exclude: list[Pattern] = []
    """Skip URLs in which one of these regular expressions is found."""
    max_hops: Annotated[int, Field(ge=0, le=10_000), _NOT_BOOLEAN] = 20
    """How many links away from a seed a page may be."""
    max_embed_hops: Annotated[int, Field(ge=0, le=20), _NOT_BOOLEAN] = 3
    """How many embeds in a row (page, style sheet, image) may lead outside the prefixes or past max_hops."""


class PolitenessOrder(Section):
    """How hard a site is pressed."""

    delay_factor: Annotated[float, Field(ge=0), _NOT_BOOLEAN] = 2
    """A queue rests this many times as long as its last fetch took."""
    min_delay: Duration = 0.5
    """The shortest rest of a queue."""
    max_delay: Duration = 30
    """The longest rest of a queue, unless min_delay is longer."""
    max_connections_per_host: Annotated[int, Field(ge=1), _NOT_BOOLEAN] = 6
    """Fetches at once from one host, over all its queues."""
    robots: Literal["obey", "ignore"] = "obey"
    """Whether robots.txt and robots meta tags are obeyed."""
    max_crawl_delay: Duration = 300
    """A longer Crawl-delay in robots.txt is cut to this."""
    max_retry_after: Duration = 3600
    """A longer Retry-After is cut to this."""


class FrontierOrder(Section):
    """What is fetched next."""

    queue_policy: Plugin = PluginOrder(use="hostname")
    """Assigns each URL to a queue: hostname, elfhash, surt_authority, domain, ip, or a plugin."""
    queues_per_host: Annotated[int, Field(ge=1, le=10_000), _NOT_BOOLEAN] = 101
    """For elfhash. A prime spreads URLs best."""
    order: Literal["breadth_first", "depth_first"] = "breadth_first"
    """Which pages go first, after prerequisites and embeds."""
    seen: Plugin = PluginOrder(use="leveldb")
    """Where already-included URLs are kept."""


class FetchOrder(Section):
    """How a URL is fetched."""

    timeout: PositiveDuration = 1200
    """The deadline for one whole fetch."""
    connect_timeout: PositiveDuration = 20
    """The deadline for looking up a host, and for connecting to it."""
    idle_timeout: PositiveDuration = 20
    """How long a server may stay silent."""
    max_bytes: Size = 4_000_000_000
    """A response is cut at this size."""
    max_retries: Annotated[int, Field(ge=0, le=100), _NOT_BOOLEAN] = 3
    """Further tries after a network error, 429 or 5xx."""
    retry_delay: Duration = 30
    """The wait before the first retry. It doubles each time."""
    user_agent: Line | None = None
    """The default is toecrawl/VERSION (+CONTACT)."""
    headers: dict[Annotated[str, AfterValidator(_header_name)], Line] = {}
    """Sent with every request."""


class LimitsOrder(Section):
    """When the crawl ends early. Raise a limit and run again to go on."""

    max_documents: Annotated[int, Field(ge=1), _NOT_BOOLEAN] | None = None
    """Responses, not counting robots.txt."""
    max_bytes: Size | None = None
    """Bytes downloaded."""
    max_time: PositiveDuration | None = None
    """Time spent crawling, over all runs."""


class ScheduleOrder(Section):
    """When the console begins a new pass."""

    at: Line
    """A cron line such as `0 3 * * *`, or an interval such as `every 6h`."""
    timezone: Line | None = None
    """Such as Asia/Shanghai. The default is the machine's."""

    def __str__(self) -> str:
        return f"{self.at} ({self.timezone})" if self.timezone else self.at


def _timed(value: object) -> object:
    return {"at": value} if isinstance(value, str) else value


class CrawlOrder(Section):
    """A toecrawl job. Only `seeds` or `seeds_file` is required."""

    name: JobName | None = None
    """Names the crawl's folder and WARC files. The default is the job file's stem, or the first seed's host."""
    contact: Line | None = None
    """A URL or e-mail address at which site owners can reach you. It goes into the User-Agent."""
    seeds: list[str] = []
    """The URLs to start from."""
    seeds_file: Annotated[Path, AfterValidator(_file_name)] | None = None
    """A file of more seeds, one to a line."""
    toe_threads: Annotated[int, Field(ge=1, le=10_000), _NOT_BOOLEAN] = 50
    """How many URLs may be worked on at once."""
    processes: Literal[1] = 1
    """How many processes crawl."""
    scope: ScopeOrder = Field(default_factory=ScopeOrder)
    politeness: PolitenessOrder = Field(default_factory=PolitenessOrder)
    frontier: FrontierOrder = Field(default_factory=FrontierOrder)
    fetch: FetchOrder = Field(default_factory=FetchOrder)
    limits: LimitsOrder = Field(default_factory=LimitsOrder)
    schedule: Annotated[ScheduleOrder, BeforeValidator(_timed, json_schema_input_type=str | ScheduleOrder)] | None = (
        None
    )
    """When the console begins a new pass: a cron line, or an interval such as `every 6h`."""
    processors: list[
        Annotated[ProcessorOrder, BeforeValidator(_named, json_schema_input_type=str | ProcessorOrder)]
    ] = []
    """Changes to the default chain."""

    @model_validator(mode="after")
    def _needs_seeds(self) -> Self:
        if not self.seeds and self.seeds_file is None:
            raise ValueError("a job needs seeds or seeds_file")
        return self

    @property
    def user_agent(self) -> str:
        return self.fetch.user_agent or f"toecrawl/{VERSION}" + (f" (+{self.contact})" if self.contact else "")
