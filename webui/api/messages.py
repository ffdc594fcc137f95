"""The queries and bodies that the API takes, and the replies that are its own."""

from typing import Annotated

from msgspec import Meta, Struct, field

from toecrawl.jobs.effects import Effects
from toecrawl.jobs.output.items.exporting import Format

Offset = Annotated[int, Meta(ge=0, le=2**62)]
Limit = Annotated[int, Meta(ge=1, le=1000)]
Key = Annotated[str, Meta(max_length=100)]
Scalar = bool | int | float | str | None


class StatusQuery(Struct, forbid_unknown_fields=True):
    details: Annotated[bool, Meta(description="Add toes, hosts, seeds, passes and the recent rate.")] = False


class PageQuery(Struct, forbid_unknown_fields=True):
    text: Annotated[str, Meta(description="Found in any letter case, and percent-encoded.")] = ""
    before: Annotated[str | None, Meta(description="A reply's `before`, for older lines.")] = None
    pass_number: Annotated[int, Meta(ge=1, le=2**62)] | None = field(name="pass", default=None)
    limit: Limit = 100


class LogQuery(PageQuery):
    status: Annotated[str, Meta(description="404, 4xx, fetched, errors, failed or disregarded.")] = ""
    host: str = ""
    mime: str = ""
    after: Annotated[str | None, Meta(description="A reply's `after`, for the lines written since.")] = None


class RejectedQuery(PageQuery):
    rule: str = ""


class ItemsQuery(Struct, forbid_unknown_fields=True):
    text: Annotated[str, Meta(max_length=500, description="Words that must all be found, in any letter case.")] = ""
    before: Annotated[str | None, Meta(description="A reply's `before`, for older items.")] = None
    limit: Limit = 100


class ExportQuery(Struct, forbid_unknown_fields=True):
    format: Format = "csv"
    duplicates: Annotated[bool, Meta(description="Keep the records that are marked as duplicates.")] = False
    pass_number: Annotated[int, Meta(ge=1, le=2**62)] | None = field(name="pass", default=None)


class QueuesQuery(Struct, forbid_unknown_fields=True):
    search: Annotated[str, Meta(description="Part of a queue's name.")] = ""
    offset: Offset = 0
    limit: Limit = 50


class QueuedQuery(Struct, forbid_unknown_fields=True):
    queue: str = ""
    host: str = ""
    after: Annotated[str, Meta(description="A reply's `cursor`, for more.")] = ""
    limit: Limit = 100


class PatternQuery(Struct, forbid_unknown_fields=True):
    pattern: Annotated[str, Meta(description="A regular expression, as in `scope.exclude`.")]


class UrlQuery(Struct, forbid_unknown_fields=True):
    url: str


class SaveQuery(Struct):  # other parameters are ignored, which programs may rely on
    preview: Annotated[bool, Meta(description="Save nothing, and only say what the change would do.")] = False


class Change(Struct, forbid_unknown_fields=True):
    """New `values` by key, such as `politeness.min_delay`, more `seeds`, and more patterns to `exclude`."""

    values: dict[Key, Scalar | list[Scalar] | dict[str, Scalar]] = {}
    seeds: list[str] = []
    exclude: list[str] = []


class Copy(Struct, forbid_unknown_fields=True):
    """The new job's name."""

    name: str


class Draft(Struct, forbid_unknown_fields=True):
    """A job's YAML. With the `name` of a job that exists, it may use that job's files."""

    text: str
    name: str = ""


class Saved(Struct):
    warnings: list[str]
    effects: Effects = field(default_factory=Effects)
    """What the change did, and what has yet to take effect."""
