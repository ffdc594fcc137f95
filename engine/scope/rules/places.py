"""Rules about where a URL lies."""

from typing import Annotated, Any, ClassVar, Self

from pydantic import AfterValidator, Field, FilePath, model_validator

from toecrawl.engine.order.types import Host
from toecrawl.engine.scope.prefixes import PrefixSet, SurtSet, written_surts
from toecrawl.engine.scope.rules.base import MatchingRule, ScopeRule
from toecrawl.engine.scope.rules.hops import is_a_seeds_page
from toecrawl.engine.scope.seed_scope import SeedPlaces
from toecrawl.engine.web.urls import is_address, split_origin, split_url


def _surt(text: str) -> str:
    try:
        written_surts(text)
    except ValueError as error:
        raise ValueError(f"is {error}") from None
    return text


class Prefixes(ScopeRule):
    name = "prefixes"

    def __init__(self, prefixes: PrefixSet) -> None:
        self._prefixes = prefixes

    def decide(self, url: str, hops: str) -> bool | None:
        return url in self._prefixes

    def explain(self, url: str, hops: str) -> str:
        return f"it is under {'one' if url in self._prefixes else 'none'} of the prefixes"


class MinusLines(ScopeRule):
    name = "minus_lines"

    def __init__(self, surts: SurtSet) -> None:
        self._surts = surts

    def decide(self, url: str, hops: str) -> bool | None:
        return False if self._surts.match(url) else None

    def explain(self, url: str, hops: str) -> str:
        return f"a - line of the seeds file covers http://{self._surts.match(url)}"


class PlaceRule(MatchingRule):
    """A rule that matches the prefixes, hosts or domains that it lists, and those of the seeds."""

    class Settings(MatchingRule.Settings):
        seeds: bool | None = None
        """`true` also matches the seeds, and where they redirect. It is the default if nothing is listed."""

        @model_validator(mode="after")
        def _seeds_unless_listed(self) -> Self:
            lists = [key for key in type(self).model_fields if key not in PlaceRule.Settings.model_fields]
            is_empty = not any(getattr(self, key) for key in lists)
            if is_empty and not self.seeds and (self.seeds is False or self.model_fields_set.intersection(lists)):
                raise ValueError(f"it covers nothing; give {' or '.join(lists)}, or seeds: true")
            self.seeds = is_empty or bool(self.seeds)
            return self

    place: ClassVar[str]

    def explain(self, url: str, hops: str) -> str:
        return f"it lies {'outside' if self.settings.negate else 'within'} the rule's {self.place}"

    def bind_seeds(self, seeds: SeedPlaces) -> None:
        """Tell the rule where the seeds are. The scope calls this before `decide`."""
        self._seeds = seeds
        seeds.are_followed |= self.settings.seeds

    def matches(self, url: str, hops: str) -> bool:
        return self.covers(url) or (self.settings.seeds and is_a_seeds_page(hops))

    def covers(self, url: str) -> bool:
        raise NotImplementedError

    def reaches(self, origin: str) -> bool:
        """Whether the rule covers any part of this site."""
        return self.covers(origin + "/")

    @property
    def accepts_matches(self) -> bool:
        return self.opinion(True) is True

    @property
    def keeps(self) -> bool:
        """Whether the rule's places are the wanted ones: it accepts them, or rejects all else."""
        return bool((self.settings.decision == "accept") != self.settings.negate)


class Surts(PlaceRule):
    """Matches a URL under a prefix. A seed's own prefix is its folder."""

    name = "surts"
    place = "prefixes"

    class Settings(PlaceRule.Settings):
        surts: list[Annotated[str, AfterValidator(_surt)]] = Field(default_factory=list)
        """Prefixes, each written as after a `+` in a seeds file."""
        file: FilePath | None = None
        """More prefixes, one to a line."""

    def __init__(self, **settings: Any) -> None:
        super().__init__(**settings)
        self.from_file: list[str] = []
        """The prefixes in `file`. Whoever builds the rule reads them."""

    def bind_seeds(self, seeds: SeedPlaces) -> None:
        super().bind_seeds(seeds)
        surts = [surt for text in self.settings.surts for surt in written_surts(text)] + self.from_file
        surts += seeds.plus if self.accepts_matches or self.settings.seeds else []
        self._prefixes = seeds.folders_with(surts) if self.settings.seeds else PrefixSet(surts)

    def covers(self, url: str) -> bool:
        return url in self._prefixes

    def reaches(self, origin: str) -> bool:
        return self._prefixes.reaches(origin)


class Hosts(PlaceRule):
    """Matches a URL on just these hosts, on any port."""

    name = "hosts"
    place = "hosts"

    class Settings(PlaceRule.Settings):
        hosts: list[Host] = Field(default_factory=list)
        """Host names, such as `www.example.org`."""

    def __init__(self, **settings: Any) -> None:
        super().__init__(**settings)
        self._hosts = {host.rstrip(".") for host in self.settings.hosts}

    def covers(self, url: str) -> bool:
        origin = split_url(url)[0]
        host = split_origin(origin)[1].rstrip(".")
        return host in self._hosts or (
            self.settings.seeds and (host in self._seeds.hosts or self._seeds.redirects_to(origin))
        )


class Domains(PlaceRule):
    """Matches a URL on these hosts or their subdomains. A seed's domain is its host without `www.`."""

    name = "domains"
    place = "domains"

    class Settings(PlaceRule.Settings):
        domains: list[Host] = Field(default_factory=list)
        """Domain names, such as `example.org`."""

    def __init__(self, **settings: Any) -> None:
        super().__init__(**settings)
        self._domains = {domain.rstrip(".") for domain in self.settings.domains}

    def covers(self, url: str) -> bool:
        origin, has_seeds, hosts = split_url(url)[0], self.settings.seeds, self._seeds.hosts
        domain = split_origin(origin)[1].rstrip(".")
        while domain:
            if domain in self._domains or (has_seeds and (domain in hosts or "www." + domain in hosts)):
                return True
            domain = "" if is_address(domain) else domain.partition(".")[2]
        return bool(has_seeds and self._seeds.redirects_to(origin))
