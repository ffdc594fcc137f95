"""The `traps` processor: samples pages, gathers evidence on their families, and retires the URLs of traps."""

import logging
import re
from array import array
from collections.abc import Iterator
from typing import Any, TypeVar

import msgspec
from pydantic import Field

from toecrawl.engine.api import CrawlURI, Hop, Link, Processor, ReportLine, Stage, Status
from toecrawl.engine.link import NextPages
from toecrawl.engine.order.types import Pattern
from toecrawl.engine.patterns.user_pattern import UserPattern
from toecrawl.processors.postprocess.traps import endless_lists
from toecrawl.processors.postprocess.traps.content import digest, fingerprint, pieces_of
from toecrawl.processors.postprocess.traps.copies import canonical_of, is_copy
from toecrawl.processors.postprocess.traps.dates import DATE_PART
from toecrawl.processors.postprocess.traps.evidence import Evidence, IdSlot
from toecrawl.processors.postprocess.traps.families import Family, TrapKind, family_of, skeleton
from toecrawl.processors.postprocess.traps.ids import ID, slot_of
from toecrawl.processors.postprocess.traps.parameters import Parameter, Repeats, parameter_of
from toecrawl.processors.postprocess.traps.sampling import Sampler

Stored = TypeVar("Stored", bound=msgspec.Struct)
_FIRST_WAIT = {TrapKind.CHANGING_IDS: 3, TrapKind.PARAMETER_MIX: 8, TrapKind.ONE_BODY: 8, TrapKind.IDLE_PARAMETER: 8}
_REMEMBERED_PIECES = 10_000
_LIGHT_CHARACTERS = 32_000
"""Text that is all counters is far slower than usual, so only this much is safe on the loop."""
STATE_VERSION = 1
_TRAP = "trap "
_SUSPICION = "suspicion"
_FRAMES = ("iframe/@src", "frame/@src")
log = logging.getLogger(__name__)


class Trap(msgspec.Struct, array_like=True):
    """A trap of which URLs were retired."""

    kind: str = ""
    pattern: str = ""
    example: str = ""
    retired: int = 0


class Traps(Processor):
    """Retires calendars, growing paths, changing ids, idle parameters, and endless lists, mixes and copies.

    A trap is a family of URLs whose repetitive pages keep leading to more of them. Its URLs are logged as -4000,
    but only those that a repetitive page led to: what a page with content links to is still fetched.
    """

    stage = Stage.POSTPROCESS
    warns_on_reshard = False
    report_header = "[#retired] [kind] [exclude-pattern] [example]"

    class Settings(Processor.Settings):
        patience: int = Field(50, ge=1, description="How many pages with nothing new make a trap, as a rule.")
        spare: list[Pattern] = Field([], description="Regular expressions for URLs that are never taken for a trap.")

    async def open(self) -> None:
        self._sampler = Sampler()
        self._spared = [UserPattern(each, f"{self.name}.spare", "such URLs are spared") for each in self.settings.spare]
        self._is_checking = bool(self._read(_SUSPICION))

    def should_process(self, curi: CrawlURI) -> bool:
        if curi.method != "GET":  # its URL says nothing of what it shows
            return False
        return bool(curi.redirect) or _is_examined(curi) or endless_lists.is_deep_in_a_list(curi)

    async def process(self, curi: CrawlURI) -> None:
        if endless_lists.is_deep_in_a_list(curi):
            await self._look_at_list(curi)
            if not _is_examined(curi):
                return
        if curi.status != 200:
            if self._read(_repetitive_key(curi.via)):  # a redirect adds nothing to the page that led to it
                self._write(_repetitive_key(curi.url), True)
            return
        family = self._family(curi)
        if family and self._should_sample(curi, family):
            await self._sample(curi, family)
        parameter = self._parameter(curi)
        if parameter and self._sampler.is_due(parameter.key, _FIRST_WAIT[TrapKind.IDLE_PARAMETER]):
            await self._sample_parameter(curi, parameter)

    async def _look_at_list(self, curi: CrawlURI) -> None:
        arguments = curi.url, curi.text, curi.links, curi.results[NextPages]
        look = await self.offload(curi, endless_lists.look_at, *arguments, heavy=len(curi.text) > _LIGHT_CHARACTERS)
        endless_lists.hand_on(curi, look)

    def _is_spared(self, url: str) -> bool:
        return bool(self._spared) and any(pattern.test(url, url) is not False for pattern in self._spared)

    def _family(self, curi: CrawlURI) -> Family | None:
        return None if self._is_spared(curi.url) else family_of(curi.url, curi.via, self.crawl.clock())

    def _parameter(self, curi: CrawlURI) -> Parameter | None:
        if "?" not in curi.url or curi.hops.endswith(Hop.EMBED) or self._is_spared(curi.url):
            return None
        return parameter_of(curi.url, curi.via)

    def _should_sample(self, curi: CrawlURI, family: Family) -> bool:
        if family.kind is TrapKind.CALENDAR:
            start = family.origin + re.split(f"[{ID}{DATE_PART}]", family.stem)[0]
            if not any(link.url.startswith(start) and link.url != curi.url for link in curi.links):
                return False
            if years := self._load(family.key, Evidence).content_years:  # up to these, nothing is retired anyway
                return family.year > years[1] if family.variant == "future" else family.year < years[0]
            return True
        if family.kind is TrapKind.CHANGING_IDS and self._is_checking and self._slot_is_irrelevant(family):
            return self._sampler.is_due(family.key, 0)
        return self._sampler.is_due(family.key, _FIRST_WAIT[family.kind])

    async def _sample(self, curi: CrawlURI, family: Family) -> None:
        """The state is read only after the page, since other pages may change it during an `await`."""
        heavy = len(curi.text) > _LIGHT_CHARACTERS
        if family.kind is TrapKind.PARAMETER_MIX:
            pieces = await self.offload(curi, pieces_of, curi.text, curi.links, family, heavy=heavy)
            evidence = self._load(family.key, Evidence)
            is_novel, is_rich = self._compare_pieces(family, *pieces)
        else:
            body = await self.offload(curi, fingerprint, curi.text, _links_of(curi), family, heavy=heavy)
            evidence = self._load(family.key, Evidence)
            is_novel = is_rich = evidence.is_new_body(body, family.year)
            if family.kind is TrapKind.CHANGING_IDS and family.follows and evidence.novel and not family.leap:
                self._update_slot(family, body, is_novel)
        self._sampler.looked(family.key, is_rich)
        if is_novel:
            evidence.novel += 1
            evidence.run = 0
        else:
            evidence.barren += 1
            self._write(_repetitive_key(curi.url), True)
            # Only random numbers also leap backwards: the pages of a numbered tree lead to ever higher ones.
            if family.follows and family.leap <= 0 and self._read(_repetitive_key(curi.via)):
                if family.kind is not TrapKind.ONE_BODY or evidence.is_no_series(family, digest(skeleton(curi.url))):
                    evidence.lengthen_run(family)
                if evidence.is_trap(family, self.settings.patience):
                    self._start_checking()
        self._write(family.key, evidence)

    async def _sample_parameter(self, curi: CrawlURI, parameter: Parameter) -> None:
        """Compare the page with the one without the parameter, or else with the first that had another value."""
        first = self._read(_first_key(parameter))
        original = await self.crawl.read_back(parameter.page) or (first and await self.crawl.read_back(first))
        if not original or original.url == curi.url:
            self._write(_first_key(parameter), first or curi.url)
            self._sampler.looked(parameter.key, not self._load(parameter.key, Repeats).run)
            return
        heavy = len(curi.text) > _LIGHT_CHARACTERS
        is_same = await self.offload(curi, _gives_the_same_page, curi, original, parameter, heavy=heavy)
        self._sampler.looked(parameter.key, not is_same)
        repeats = self._load(parameter.key, Repeats)
        if is_same:
            repeats.add_copy(parameter)
            self._write(_first_key(parameter), original.url)
        else:
            repeats.add_novel()
        self._write(parameter.key, repeats)
        if repeats.is_trap(parameter, self.settings.patience):
            self._start_checking()

    def _compare_pieces(self, family: Family, pieces: set[int], prose: set[int]) -> tuple[bool, bool]:
        key = f"pieces {family.key}"
        known = array("Q", self._read(key) or b"")
        new = pieces.difference(known)
        if new:
            known.extend(new)
            self._write(key, known[-_REMEMBERED_PIECES:].tobytes())
        return bool(new), not new.isdisjoint(prose)

    def _update_slot(self, family: Family, body: int, is_novel: bool) -> None:
        slot = self._load(_slot_key(family), IdSlot)
        if is_novel:
            slot.repeats //= 2
        else:
            slot.repeated(body)
        self._write(_slot_key(family), slot)
        if slot.is_irrelevant(self.settings.patience):
            self._start_checking()

    def _slot_is_irrelevant(self, family: Family) -> bool:
        return not family.leap and self._load(_slot_key(family), IdSlot).is_irrelevant(self.settings.patience)

    def _start_checking(self) -> None:
        """Start checking URLs before their fetch, which is not needed until a pass has found a trap."""
        if not self._read(_SUSPICION):
            self._write(_SUSPICION, True)
        self._is_checking = True

    def before_fetch(self, curi: CrawlURI) -> None:
        """Retire the URI if it belongs to a trap."""
        pattern = curi.data and endless_lists.endless_pattern(curi, self.settings.patience)
        if pattern and not self._is_spared(curi.url):
            self._retire(curi, endless_lists.ENDLESS_LIST, pattern)
            return
        if not self._is_checking or curi.is_seed or curi.is_prerequisite or curi.method != "GET":
            return
        if family := self._family(curi):
            self._check_family(curi, family)
        if curi.status != Status.TRAP and (parameter := self._parameter(curi)):
            self._check_parameter(curi, parameter)

    def _check_family(self, curi: CrawlURI, family: Family) -> None:
        evidence = self._load(family.key, Evidence)
        if evidence.run:
            self._sampler.suspect(family.key)
        if evidence.barren and self._is_trapped(curi, family, evidence):
            self._retire(curi, evidence.kind(family), evidence.pattern(family, self.crawl.clock()))

    def _check_parameter(self, curi: CrawlURI, parameter: Parameter) -> None:
        repeats = self._load(parameter.key, Repeats)
        if repeats.run:
            self._sampler.suspect(parameter.key)
        if not repeats.is_trap(parameter, self.settings.patience):
            return
        if parameter.page != curi.via and self._read(_first_key(parameter)) in (None, curi.url):
            return  # it may be the page's only address
        if not self._sampler.is_spot_check(parameter.key):
            self._retire(curi, TrapKind.IDLE_PARAMETER, parameter.pattern)

    def _retire(self, curi: CrawlURI, kind: str, pattern: str) -> None:
        if re.search(pattern, curi.url) and self.crawl.scope.decide(curi.url, curi.hops)[0]:
            trap = self._load(_TRAP + pattern, Trap)
            if not trap.retired:
                log.debug("found a %s trap at %s: %s", kind, curi.url, pattern)
            self._write(_TRAP + pattern, Trap(str(kind), pattern, trap.example or curi.url, trap.retired + 1))
            curi.finish(Status.TRAP, f"{kind} {pattern}")

    def _is_trapped(self, curi: CrawlURI, family: Family, evidence: Evidence) -> bool:
        if family.kind is TrapKind.CHANGING_IDS and evidence.novel == 1 and self._slot_is_irrelevant(family):
            return True  # this very page has been fetched twice, and came out the same
        is_trap = evidence.is_trap(family, self.settings.patience)
        return is_trap and family.follows and bool(self._read(_repetitive_key(curi.via)))

    def report_lines(self) -> Iterator[ReportLine]:
        for key in self.state.keys_under(_TRAP):
            trap = self._load(key, Trap)
            if trap.retired:
                urls = "1 URL" if trap.retired == 1 else f"{trap.retired:,} URLs"
                summary = f"{trap.kind}, {urls} retired; for scope.exclude: '{trap.pattern}'"
                yield ReportLine(f"{trap.retired} {trap.kind} {trap.pattern} {trap.example}", trap.retired, summary)

    def _read(self, key: str) -> Any:
        """A value that this pass has stored, or None. What an earlier pass wrote does not count."""
        version, pass_number, value = self.state.get(key) or (0, 0, None)
        return value if (version, pass_number) == (STATE_VERSION, self.crawl.pass_number) else None

    def _load(self, key: str, kind: type[Stored]) -> Stored:
        return msgspec.convert(self._read(key) or [], kind)

    def _write(self, key: str, value: object) -> None:
        self.state[key] = STATE_VERSION, self.crawl.pass_number, msgspec.to_builtins(value, builtin_types=[bytes])


def _is_examined(curi: CrawlURI) -> bool:
    return curi.status == 200 and bool(curi.links) and curi.is_html and not curi.is_large


def _links_of(curi: CrawlURI) -> list[Link]:
    """The page's links, in which a frame within a frame counts as a link."""
    if not curi.hops.endswith(Hop.EMBED):
        return curi.links
    return [Link(link.url) if link.context in _FRAMES else link for link in curi.links]


def _gives_the_same_page(curi: CrawlURI, original: CrawlURI, parameter: Parameter) -> bool:
    if original.is_large:
        return False
    is_suspect = canonical_of(curi.text, curi.url) == parameter.page
    return is_copy(curi.text, curi.url, original.text, original.url, is_suspect)


def _first_key(parameter: Parameter) -> str:
    """The key of the URL under which a page was fetched, whatever the parameter's value."""
    return f"first {digest(f'{parameter.name} {parameter.page}'):x}"


def _repetitive_key(url: str) -> str:
    return f"barren {digest(url):x}"


def _slot_key(family: Family) -> str:
    return f"carrier {family.origin} {slot_of(family.stem)}"
