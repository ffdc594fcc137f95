"""What has been seen of a family, and when that makes it a trap."""

import os

import msgspec

from toecrawl.processors.postprocess.traps.dates import years_pattern
from toecrawl.processors.postprocess.traps.families import SUBJECT, Family, TrapKind, as_pattern, this_year
from toecrawl.processors.postprocess.traps.ids import ID_PATTERN

_REMEMBERED_BODIES = 6
_REMEMBERED_SKELETONS = 32
_DEEPER_THAN_ANY_SERIES = 9
_PAGES_THAT_PROVE_A_SLOT = 3


class Evidence(msgspec.Struct, array_like=True):
    """What a family's sampled pages have shown. A page is repetitive if it has nothing that is new to the family."""

    novel: int = 0
    barren: int = 0  # repetitive pages
    run: int = 0
    """Repetitive pages that repetitive pages led to, since the last novel one."""
    bodies: list[tuple[int, int]] = []
    """The latest fingerprints, each with the year of its URL until it is seen again."""
    content_years: list[int] = []
    """The first and last year of the pages whose fingerprints were forgotten without being seen again."""
    skeletons: list[int] = []

    # What the targets of the run have in common.
    prefix: str = ""
    least_filters: int = 0
    least_depth: int = 0
    shortest: int = 0
    longest: int = 0
    growing: int = 0

    def is_new_body(self, fingerprint: int, year: int) -> bool:
        others = [body for body in self.bodies if body[0] != fingerprint]
        is_new = len(others) == len(self.bodies)
        self.bodies = [*others, (fingerprint, year if is_new else 0)]
        if len(self.bodies) > _REMEMBERED_BODIES and (forgotten := self.bodies.pop(0)[1]):
            years = [*self.content_years, forgotten]
            self.content_years = [min(years), max(years)]
        return is_new

    def is_no_series(self, family: Family, skeleton: int) -> bool:
        """Note a URL's skeleton, and say whether it rules out a numbered series, which keeps to a few skeletons."""
        is_new = skeleton not in self.skeletons
        self.skeletons = [*(each for each in self.skeletons if each != skeleton), skeleton][-_REMEMBERED_SKELETONS:]
        return is_new or family.target.count("/") >= _DEEPER_THAN_ANY_SERIES

    def lengthen_run(self, family: Family) -> None:
        target, depth = family.target, family.target.count("/")
        if not self.run:
            self.prefix, self.least_filters, self.least_depth = target, family.filters, depth
            self.shortest, self.longest, self.growing = len(target), 0, 0
        self.run += 1
        self.growing += family.grows
        self.prefix = os.path.commonprefix([self.prefix, target])  # noqa: RUF071
        self.least_filters, self.least_depth = min(self.least_filters, family.filters), min(self.least_depth, depth)
        self.shortest, self.longest = min(self.shortest, len(target)), max(self.longest, len(target))

    def kind(self, family: Family) -> TrapKind:
        return TrapKind.GROWING_PATH if 2 * self.growing > self.run else family.kind

    def is_trap(self, family: Family, patience: int) -> bool:
        """Whether the run makes a trap. It must be longer where there has been content, since it may be only a gap."""
        if family.kind is TrapKind.CALENDAR:
            has_content = bool(self._years_with_content())
            factor = (4 if has_content else 1) if family.variant == "future" else (20 if has_content else 4)
        else:
            factor = 4 if self.novel > _REMEMBERED_BODIES and self.kind(family) is not TrapKind.GROWING_PATH else 1
        return self.run >= patience * factor

    def _years_with_content(self) -> list[int]:
        return [*self.content_years, *(year for _, year in self.bodies if year)]

    def pattern(self, family: Family, now: float) -> str:
        """The trap's regular expression, for `scope.exclude`. Only URLs that match it are retired."""
        start = family.start_pattern
        if family.kind is TrapKind.CALENDAR:
            years, present = self._years_with_content(), this_year(now)
            if family.variant == "future":
                return start + years_pattern(max([present, *years]) + 1, 9999)
            return start + years_pattern(1000, min([present + 1, *years]) - 1)
        if family.kind is TrapKind.CHANGING_IDS:
            if self.run and len(family.ids) == 1 and "?" not in family.stem:  # short names in that folder are spared
                start = start.replace(ID_PATTERN, f"{ID_PATTERN[:-1]}{{{self.shortest - len(family.stem) + 1},}}")
            return start + "$"
        if family.kind is TrapKind.PARAMETER_MIX:
            subject = "".join(f"(?=(?:.*&)?{as_pattern(each)}(?:&|$))" for each in family.variant.split("&") if each)
            if not subject:
                return f"{start}(?!(?:.*&)?{SUBJECT})(?:[^&]*&){{{self.least_filters - 1}}}"
            return f"{start}{subject}(?:[^&]*&){{{self.least_filters + family.variant.count('&')}}}"
        prefix = self.prefix[: max(map(self.prefix.rfind, "/?=")) + 1]
        start = "^" + as_pattern(family.origin + prefix)
        if self.kind(family) is TrapKind.GROWING_PATH:
            return f"{start}(?:[^/?]*/){{{self.least_depth - prefix.count('/')}}}"
        least = max(1, self.shortest - len(prefix))
        return f"{start}[^/]{{{least},{self.longest - 1}}}$" if prefix == "/" else f"{start}.{{{least}}}"


class IdSlot(msgspec.Struct, array_like=True):
    """A place for ids on a site, such as `token=`. An id that changes nothing on some pages may change none."""

    repeats: int = 0
    bodies: list[int] = []

    def repeated(self, fingerprint: int) -> None:
        self.repeats += 1
        if fingerprint not in self.bodies and len(self.bodies) < _PAGES_THAT_PROVE_A_SLOT:
            self.bodies.append(fingerprint)

    def is_irrelevant(self, patience: int) -> bool:
        return self.repeats >= patience and len(self.bodies) == _PAGES_THAT_PROVE_A_SLOT
