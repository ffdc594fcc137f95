"""The effects of a change to a job, as facts. The console, the API and the command line each put them into words."""

from collections.abc import Sequence
from typing import Literal

from msgspec import Struct, field

EXAMPLES = 5
When = Literal["now", "start", "pass", "reshard", "never"]
SeedFate = Literal["new", "queued", "archived", "again"]
Remedy = Literal["start", "resume", "restart", "again", "reshard"]
BrakeCause = Literal[
    "min_delay", "delay_factor", "crawl_delay", "back_off", "bandwidth", "connections", "one_queue", "toes"
]


class SomeUrls(Struct):
    """A count of URLs, and the first few."""

    count: int = 0
    examples: list[str] = []

    def add(self, url: str) -> None:
        self.count += 1
        if len(self.examples) < EXAMPLES:
            self.examples.append(url)

    def include(self, other: "SomeUrls") -> None:
        self.count += other.count
        self.examples = (self.examples + other.examples)[:EXAMPLES]


class Brake(Struct, frozen=True):
    """What limits a crawl's pace."""

    cause: BrakeCause
    key: str
    """The setting to change, such as `overrides[0].politeness.min_delay`. Empty if there is none."""
    value: str
    host: str = ""
    """The host that it holds for. Empty if it holds for all."""


class FrontierEffects(Struct):
    """What a change does to the URLs of the present pass."""

    dropped: SomeUrls = field(default_factory=SomeUrls)
    """The queued URLs that are out of scope now."""
    returned: SomeUrls = field(default_factory=SomeUrls)
    """The URLs that were dropped or turned away, and are in scope now."""
    seeds: dict[SeedFate, SomeUrls] = {}
    """The added seeds: new, already queued, already archived, or tried again since they had failed or were dropped."""
    uncovered_seeds: SomeUrls = field(default_factory=SomeUrls)
    """The added seeds whose links the scope turns away."""
    queued: int = 0
    """How many URLs were queued before the change."""
    is_whole: bool = True
    """False if time ran out, so that the counts may be too low."""
    may_be_fewer: bool = False
    """True if a seen filter may know some of the `returned` as fetched."""
    brakes: list[Brake] = []
    warnings: list[str] = []

    def seeds_that_are(self, fate: SeedFate) -> SomeUrls:
        return self.seeds.get(fate) or SomeUrls()

    @property
    def added(self) -> int:
        """How many URLs the change gives the crawl to fetch."""
        return self.returned.count + self.seeds_that_are("new").count + self.seeds_that_are("again").count


class SettingChange(Struct):
    key: str
    """Such as `scope.max_hops`, or `files/NAME` for an upload."""
    when: When
    """When it takes effect: at once, at the next start, in the next pass, by a reshard, or never in this folder."""


class Effects(Struct):
    """What a change to a job will do, or has done."""

    settings: list[SettingChange] = []
    frontier: FrontierEffects | None = None
    """None if the change does not concern the frontier, or if that could not be asked."""
    skips_fetched_pages: bool = False
    """Whether the change concerns how pages are read or stored, while some of this pass are fetched already."""
    reached_limit: str = ""
    """The key of a limit that the pass has reached, so that it fetches nothing more."""
    actions: list[Remedy] = []
    """The actions that make the change take effect."""
    warnings: list[str] = []

    def keys(self, when: When) -> list[str]:
        return [change.key for change in self.settings if change.when == when]


def merge_frontier_effects(parts: Sequence[FrontierEffects]) -> FrontierEffects:
    """Add up the effects on several shards, or of several steps."""
    whole = FrontierEffects()
    for part in parts:
        whole.dropped.include(part.dropped)
        whole.returned.include(part.returned)
        whole.uncovered_seeds.include(part.uncovered_seeds)
        for fate, seeds in part.seeds.items():
            whole.seeds.setdefault(fate, SomeUrls()).include(seeds)
        whole.queued += part.queued
        whole.is_whole &= part.is_whole
        whole.may_be_fewer |= part.may_be_fewer
        whole.brakes += [brake for brake in part.brakes if brake not in whole.brakes]
        whole.warnings += [warning for warning in part.warnings if warning not in whole.warnings]
    return whole
