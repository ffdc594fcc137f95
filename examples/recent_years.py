import re

from toecrawl import ScopeRule


class RecentYears(ScopeRule):
    """Keeps out of the folders of earlier years, such as /2009/."""

    class Settings(ScopeRule.Settings):
        since: int = 2020

    def decide(self, url: str, hops: str) -> bool | None:
        year = re.search(r"/((?:19|20)\d\d)/", url)
        return False if year and int(year[1]) < self.settings.since else None

    def explain(self, url: str, hops: str) -> str:
        return f"it is from before {self.settings.since}"
