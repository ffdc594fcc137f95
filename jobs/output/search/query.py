"""Reads what a person typed: `memory:8GB price<3000 "fast charging" -refurbished sort:price`."""

import re
from collections.abc import Callable
from dataclasses import dataclass, field
from datetime import date
from typing import Annotated, NamedTuple

import msgspec
import regex
from msgspec import Meta, Struct

from toecrawl.engine.errors import JobError
from toecrawl.engine.web.urls import host_of, parse_seed
from toecrawl.jobs.config.problems import shown
from toecrawl.jobs.output.search.plain_words import read_plain_words
from toecrawl.jobs.output.search.quantities import UNIT
from toecrawl.jobs.output.search.terms import terms_of
from toecrawl.processors.postprocess.keywords.folding import UNSPACED

MAX_LENGTH = 500
FILTERS = ("site", "kind", "since", "until", "sort")
_ALIKE = str.maketrans("“”„「」：＜＞＝", '""""":<>=')
_NUMBER = r"\d[\d.,]*"
_MEASURED = rf"{_NUMBER}\s+{UNIT}(?![^\s,;.{UNSPACED}])"
_CONDITION = regex.compile(
    rf'(?P<minus>-?)(?:"(?P<name>[^"]+)"|(?P<name>\w[\w.-]*))(?:\s*(?P<sign><=|>=|!=|<|>|=)\s*|(?P<sign>:)(?![:/]))'
    rf'(?:"(?P<value>[^"]*)"?|(?P<value>{_MEASURED}|[^\s"]*[^\s",;]))'
)
_PHRASE = regex.compile(r'(?P<minus>-?)"(?P<text>[^"]*)"?')
_WORD = regex.compile(rf'(?P<minus>-(?=\w))?(?P<text>(?!\S+\s+in\b){_MEASURED}|(?:[^\s"，。、；]|(?<=\d)")+)')
_PART = regex.compile(rf"{_NUMBER}\s*{UNIT}(?![^\s,;.{UNSPACED}])|[{UNSPACED}]+|(?:\d[:,]\d|::|[^{UNSPACED}:,=<>])+")
_DAY = re.compile(r"(\d{4})(?:-(\d\d?)(?:-(\d\d?))?)?", re.ASCII)
_PASS = re.compile(r"|all|[1-9][0-9]{0,17}")


class Request(Struct, forbid_unknown_fields=True):
    """A search as it was asked for."""

    q: Annotated[str, Meta(description='Words, "phrases", -exclusions, and conditions such as price<3000.')] = ""
    site: Annotated[str, Meta(description="A host, with its subdomains.")] = ""
    kind: Annotated[str, Meta(description="An item name, or `pages` for the text of the archived pages.")] = ""
    since: Annotated[str, Meta(description="The first year, month or day: 2024, 2024-05 or 2024-05-31.")] = ""
    until: Annotated[str, Meta(description="The last one.")] = ""
    sort: Annotated[str, Meta(description="A field, lowest first. With `-` in front, highest first.")] = ""
    pass_name: Annotated[str, Meta(description="A pass's number, or `all`. By default the latest of each record.")] = (
        msgspec.field(name="pass", default="")
    )
    duplicates: Annotated[bool, Meta(description="Keep the records that are marked as duplicates.")] = False


class Words(NamedTuple):
    """A word, or several that must follow each other."""

    text: str
    is_quoted: bool = False


class Condition(NamedTuple):
    name: str
    sign: str
    """One of `:`, `=`, `<`, `<=`, `>` and `>=`."""
    value: str
    is_negated: bool = False


@dataclass
class Query:
    wanted: list[list[Words]] = field(default_factory=list)
    """One of each inner list must be found."""
    unwanted: list[Words] = field(default_factory=list)
    conditions: list[Condition] = field(default_factory=list)
    site: str = ""
    kind: str = ""
    since: int = 0
    until: int = 0
    sort: str = ""
    is_descending: bool = False
    keeps_duplicates: bool = False
    unknown_names: list[str] = field(default_factory=list)
    """Names that were written like fields, but were taken for words."""
    readings: list[str] = field(default_factory=list)
    """How plain words such as `under 3,000` were understood."""

    @property
    def has_words(self) -> bool:
        return bool(self.wanted or self.unwanted)


def parse_query(request: Request, is_field: Callable[[str], bool]) -> Query:
    """Parse a request, or raise JobError. What only looks like a condition, as `work_mem=4MB` may, is words."""
    text = request.q.encode(errors="replace").decode().translate(_ALIKE)
    if len(text) > MAX_LENGTH:
        raise JobError(f"the query has {len(text):,} characters; the limit is {MAX_LENGTH}")
    if not _PASS.fullmatch(request.pass_name):
        raise JobError(f"`pass` must be a number or `all` (found {shown(request.pass_name)})")
    parser = _Parser(Query(keeps_duplicates=request.duplicates), is_field)
    for name in FILTERS:
        if value := getattr(request, name).encode(errors="replace").decode().strip():
            parser.set_filter(name, value)
    parser.read(text)
    query = parser.query
    if text.strip() and not (query.has_words or query.conditions or parser.has_typed_filters):
        raise JobError(f"there is no word or number to search for in {shown(text.strip())}")
    return query


class _Parser:
    def __init__(self, query: Query, is_field: Callable[[str], bool]) -> None:
        self.query, self._is_field = query, is_field
        self.has_typed_filters = False
        self._follows_or = False

    def read(self, text: str) -> None:
        position = 0
        while position < len(text):
            taken = self._plain_words(text, position) or self._condition(text, position) or self._words(text, position)
            position = taken or position + 1

    def _plain_words(self, text: str, position: int) -> int | None:
        if not (found := read_plain_words(text, position, self._is_field)):
            return None
        words, reading = found
        self._condition(reading, 0)
        self.query.readings.append(f"“{words}” as {reading}")
        return position + len(words)

    def _condition(self, text: str, position: int) -> int | None:
        if not (found := _CONDITION.match(text, position)):
            return None
        name, sign, value = found["name"], found["sign"], found["value"]
        if name.lower() in FILTERS and sign == ":" and value:
            if found["minus"]:
                raise JobError(f"`{name.lower()}:` cannot have a minus in front")
            self.set_filter(name.lower(), value)
            self.has_typed_filters = True
        elif self._is_field(name) and terms_of(value):
            is_negated = bool(found["minus"]) != (sign == "!=")
            self.query.conditions.append(Condition(name, sign.removeprefix("!"), value, is_negated))
        else:
            self.query.unknown_names += [] if self._is_field(name) else [name]
            return None
        return found.end()

    def _words(self, text: str, position: int) -> int | None:
        if not (found := _PHRASE.match(text, position) or _WORD.match(text, position)):
            return None
        written, is_quoted, query = found["text"], found.re is _PHRASE, self.query
        if not is_quoted and written == "OR" and query.wanted and text[found.end() :].strip():
            self._follows_or = True
        elif not is_quoted and regex.match(r"https?://\w", written) and self._is_field("url"):
            query.conditions.append(Condition("url", ":", written, bool(found["minus"])))
        elif found["minus"]:
            query.unwanted += [Words(written, True)] if terms_of(written) else []
        else:
            for run in filter(terms_of, [written] if is_quoted else _PART.findall(written)):
                if not self._follows_or:
                    query.wanted.append([])
                query.wanted[-1].append(Words(run, is_quoted))
                self._follows_or = False
        return found.end()

    def set_filter(self, name: str, value: str) -> None:
        if name == "site":
            try:
                self.query.site = host_of(parse_seed(value.removeprefix("*").removeprefix("."))).removeprefix("www.")
            except ValueError:
                raise JobError(f"`site` must be a host such as example.org (found {shown(value)})") from None
        elif name == "kind":
            self.query.kind = value.lower()
        elif name == "sort":
            self.query.sort, self.query.is_descending = value.removeprefix("-"), value.startswith("-")
        elif name == "since":
            self.query.since = _day(name, value, 1)
        else:
            self.query.until = _day(name, value, 99)


def _day(name: str, text: str, unwritten: int) -> int:
    """A date as a number such as 20240131. `unwritten` stands for a month or day that is left out."""
    found = _DAY.fullmatch(text)
    try:
        if not found:
            raise ValueError
        date(*(int(part or 1) for part in found.groups()))
    except ValueError:
        raise JobError(f"`{name}` must be a date such as 2024, 2024-05 or 2024-05-31 (found {shown(text)})") from None
    year, month, day = (int(part or unwritten) for part in found.groups())
    return year * 10_000 + month * 100 + day
