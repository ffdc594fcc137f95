"""Why a URL that a user would miss was left out, and the setting that would get it."""

import re
from typing import NamedTuple

from toecrawl.engine.dropped import (
    ERROR_PAGE,
    FAILING_GUESSES,
    INVALID,
    MAX_LINKS,
    NOFOLLOW,
    PAGE_OUT_OF_SCOPE,
    SCHEME,
    TOO_LONG,
)
from toecrawl.engine.link import Hop
from toecrawl.engine.status import Status
from toecrawl.engine.web.urls import host_of

DOWNLOADS, ROBOTS = "other_hosts_files", "robots"
_PLACE_RULES = ("prefixes", "reject_all")
_FILE = re.compile(
    r"\.(?:pdf|docx?|xlsx?|pptx?|od[tsp]|rtf|wps|ofd|epub|csv|zip|rar|7z|t?gz|bz2|xz|mp[34]|m4[av]|mov|avi|wav|ogg|webm"
    r"|exe|msi|dmg|apk|iso)(?:\?|$)",
    re.IGNORECASE,
)


class Cause(NamedTuple):
    phrase: str
    """What follows a number of URLs."""
    remedy: str


_CAUSES = {
    "prefixes": Cause(
        "outside scope.prefixes (by default, the seeds' folders)", "add a prefix that covers them to scope.prefixes"
    ),
    "reject_all": Cause("that no rule of scope.rules accepts", "add a rule that accepts them to scope.rules"),
    DOWNLOADS: Cause(
        "of files on other hosts", "add their folder to scope.prefixes, beside the site's own, or a rule to scope.rules"
    ),
    "max_hops": Cause("past scope.max_hops", "raise scope.max_hops"),
    "skip_suffixes": Cause("by scope.skip_suffixes", "take the ending out of scope.skip_suffixes"),
    "exclude": Cause("by scope.exclude", "narrow or remove the pattern in scope.exclude"),
    "minus_lines": Cause("by a - line of the seeds file", "remove that line"),
    "utility_pages": Cause("as utility pages, such as edit or reply", "set scope.skip_utility_pages to false"),
    "traps": Cause("as parts of traps", "add a pattern for them to `spare` of the traps processor"),
    "topic": Cause("as too far from the topic", "loosen the job's topic"),
    "repeated_segments": Cause(
        "whose paths repeat a folder, as in /a/a/a/", "add repeated_segments with a higher limit to scope.rules"
    ),
    "max_redirects": Cause("after too many redirects", "make them seeds"),
    "logout": Cause("that would log the crawl out", "crawl them in a job without credentials"),
    NOFOLLOW: Cause("on pages that say nofollow", "set politeness.robots to obey_robots_txt"),
    ROBOTS: Cause("that robots.txt refuses", "set politeness.robots to ignore, if the site's owner agrees"),
    SCHEME: Cause("of other schemes than http and https, such as mailto:", ""),
    INVALID: Cause("with an invalid URL", ""),
    TOO_LONG: Cause("that are too long", ""),
    MAX_LINKS: Cause("past the most links that are taken from one page", "make them seeds"),
    ERROR_PAGE: Cause("on error pages and in the bodies of redirects", "make them seeds"),
    PAGE_OUT_OF_SCOPE: Cause("that a sitemap lists for pages out of scope", "widen the scope to their pages"),
    FAILING_GUESSES: Cause("that were guessed from scripts whose guesses keep failing", "make them seeds"),
    "quota": Cause("over a quota", "raise the quota under limits"),
    "private": Cause("at private addresses", "name the host in fetch.allow_private"),
}
CAUSES_OF_STATUSES: dict[int, str] = {
    Status.ROBOTS_DISALLOWED: ROBOTS,
    Status.OVER_QUOTA: "quota",
    Status.TRAP: "traps",
    Status.PRIVATE_ADDRESS: "private",
}
NO_CONTENT = {SCHEME, INVALID, TOO_LONG, ERROR_PAGE, PAGE_OUT_OF_SCOPE}
NO_CONTENT |= {"logout", "utility_pages", "repeated_segments", "max_redirects"}
"""The causes that leave out nothing that a reader would miss."""
ASKED_FOR = frozenset(("exclude", "skip_suffixes", "minus_lines", "regex", "topic"))
"""The causes by which the job itself names what it does not want."""


def cause_named(name: str) -> Cause:
    return _CAUSES.get(name) or Cause(f"by {name}", f"change or remove {name} in the job")


def cause_of_link(rule: str, url: str, hops: str, page: str) -> str | None:
    """The cause under which a link that was turned away is missed. None for embeds, and for other sites' pages."""
    if rule in NO_CONTENT or hops.rstrip(Hop.REDIRECT)[-1:] not in (Hop.LINK, Hop.PAGE):
        return None
    if host_of(url).removeprefix("www.") == host_of(page).removeprefix("www."):
        return rule
    return DOWNLOADS if rule in _PLACE_RULES and _FILE.search(url) else None
