"""What the default scope takes in beside the seeds' folders: their `www.` twins, and files that links redirect to."""

from collections.abc import Sequence

from toecrawl.engine.link import Hop
from toecrawl.engine.scope.prefixes import PrefixSet, www_twin
from toecrawl.engine.scope.rules.base import ScopeRule
from toecrawl.engine.scope.rules.places import Prefixes
from toecrawl.engine.web.urls import split_url


class PrefixesAndTwins(Prefixes):
    """Also accepts a URL whose twin lies in a seed's folder, unless one of the `exclusions` rejects that twin."""

    def __init__(self, prefixes: PrefixSet, exclusions: Sequence[ScopeRule]) -> None:
        super().__init__(prefixes)
        self._exclusions = exclusions

    def decide(self, url: str, hops: str) -> bool | None:
        if url in self._prefixes:
            return True
        twin = www_twin(url)
        if not self._prefixes.has_in_a_folder(twin):
            return False
        return all(rule.decide(twin, hops) is not False for rule in self._exclusions)

    def explain(self, url: str, hops: str) -> str:
        twin = www_twin(url)
        if url in self._prefixes or not self._prefixes.has_in_a_folder(twin):
            return super().explain(url, hops)
        return f"it counts as {twin}, which is {'under one of the prefixes' if self.decide(url, hops) else 'excluded'}"


class Downloads(ScopeRule):
    """Accepts where a link in scope redirects. Only the response can tell a file from a page, which `http` discards."""

    name = "downloads"
    _explanation = "a link in scope redirects to it, so it is kept if it is a file and not a page"

    def __init__(self, prefixes: Prefixes) -> None:
        self._prefixes = prefixes

    @staticmethod
    def concerns(hops: str) -> bool:
        before = hops.rstrip(Hop.REDIRECT)
        return before != hops and before.endswith((Hop.LINK, Hop.PAGE, Hop.SPECULATIVE))

    def decide(self, url: str, hops: str) -> bool | None:
        may_be_a_file = self.concerns(hops) and split_url(url)[1] != "/"
        return True if may_be_a_file and not self._prefixes.decide(url, hops) else None
