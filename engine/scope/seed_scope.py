"""Where the seeds are, for the rules that follow them."""

from collections.abc import Iterable

from toecrawl.engine.scope.prefixes import PrefixSet, SeedRedirects, folder_prefix
from toecrawl.engine.scope.seed_index import ListedSeeds, SeedHosts
from toecrawl.engine.web.urls import host_of


class SeedPlaces:
    """The seeds' hosts and folders. `listed` is a seeds file's seeds, and `plus` the SURTs of its `+` lines."""

    def __init__(self, listed: ListedSeeds, plus: Iterable[str]) -> None:
        self.hosts, self.plus = SeedHosts(listed), list(plus)
        self.are_followed = False
        self._listed = listed
        self.redirects: SeedRedirects | None = None
        self._sets: list[PrefixSet] = []

    def folders_with(self, surts: Iterable[str]) -> PrefixSet:
        """A set of the seeds' folders and these SURTs. It grows as seeds are added, and as seeds redirect."""
        self.are_followed = True
        self._sets.append(PrefixSet(surts, self._listed))
        return self._sets[-1]

    def add(self, url: str) -> None:
        self.hosts.add(host_of(url))
        for prefixes in self._sets:
            prefixes.add(folder_prefix(url))

    def use_redirects(self, redirects: SeedRedirects | None) -> None:
        self.redirects = redirects
        for prefixes in self._sets:
            prefixes.redirects = redirects

    def redirects_to(self, origin: str) -> bool:
        """Whether one of the seeds redirects to this site."""
        seed = self.redirects.seed_of_site(origin) if self.redirects else None
        return seed is not None and host_of(seed) in self.hosts
