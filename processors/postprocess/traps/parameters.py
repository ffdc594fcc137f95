"""Parameters that keep giving the same page, such as `?replytocom=`: which to watch, and what they have shown."""

import re
from typing import NamedTuple

import msgspec

from toecrawl.engine.web.urls import split_url
from toecrawl.processors.postprocess.traps.content import digest
from toecrawl.processors.postprocess.traps.families import SUBJECT, as_pattern

PAGING = re.compile(r"p|pg|pn|\w{0,20}page\w*|start\w*|offset|from|until|after|before|cursor|skip|ofs|seite|pagina")

is_subject = re.compile(SUBJECT).match
_FEW_VALUES = 8
_LONGEST_URL = 2000


class Parameter(NamedTuple):
    """One field of a URL's query, and the page that the URL names without it."""

    origin: str
    name: str
    value: str
    page: str
    via: str

    @property
    def _script(self) -> str:
        """The address to which the evidence is confined, if any: one script's ids say nothing of another's."""
        return self.page.partition("?")[0] if is_subject(f"{self.name}={self.value}") else ""

    @property
    def key(self) -> str:
        return f"parameter {self._script or self.origin} {self.name}"

    @property
    def pattern(self) -> str:
        place = as_pattern(self._script) or f"{as_pattern(self.origin)}/[^?]*"
        return rf"^{place}\?(?:.*&)?{as_pattern(self.name)}="


def parameter_of(url: str, via: str) -> Parameter | None:
    """The field that a URL adds to its via, or else its last that names no subject. A step in a series has none."""
    address, _, query = url.partition("?")
    if "=" not in query or len(url) > _LONGEST_URL:
        return None
    fields = query.split("&")
    via_address, _, via_query = via.partition("?")
    earlier = via_query.split("&") if via_query else []
    added = [field for field in fields if field not in earlier] if address == via_address else []
    if len(added) == 1 and len(fields) == len(earlier) + 1:
        field = added[0]
    elif len(added) == 1 and len(fields) == len(earlier):
        return None
    else:
        field = next((each for each in reversed(fields) if not is_subject(each)), "")
    name, equals, value = field.partition("=")
    if not (name and equals) or (value.isdecimal() and PAGING.fullmatch(name.lower())):
        return None
    rest = "&".join(each for each in fields if each != field)
    return Parameter(split_url(url)[0], name, value, f"{address}?{rest}" if rest else address, via)


class Repeats(msgspec.Struct, array_like=True):
    """How often a parameter has changed nothing on its site."""

    run: int = 0
    """Copies since it last gave a page of its own."""
    novel: int = 0
    values: list[str] = []
    """The first few values of the run. Where there are no more, as of `lang`, another may well matter."""
    place: int = 0
    moves: int = 0
    """How often, in the run, the page or the via has changed."""

    def add_novel(self) -> None:
        self.novel += 1
        self.run, self.values, self.moves = 0, [], 0

    def add_copy(self, parameter: Parameter) -> None:
        self.run += 1
        place = digest(f"{parameter.page} {parameter.via}")
        self.moves += place != self.place
        self.place = place
        if parameter.value not in self.values and len(self.values) < _FEW_VALUES:
            self.values.append(parameter.value)

    def is_trap(self, parameter: Parameter, patience: int) -> bool:
        """Equal pages that one list links to are no proof: they may be a stretch of a series that says "deleted"."""
        is_tried = parameter.value in self.values or len(self.values) == _FEW_VALUES
        links_to_itself = parameter.page == parameter.via
        is_no_series = links_to_itself or 3 * self.moves >= self.run
        factor = 4 if self.novel else 0.5 if links_to_itself else 1
        return is_tried and is_no_series and self.run >= patience * factor
