"""Why a URL that a user would miss was left out, and the setting that would get it."""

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
from toecrawl.engine.order.order import CrawlOrder
from toecrawl.engine.status import Status
from toecrawl.engine.web.urls import host_of
from toecrawl.processors.postprocess.left_out.downloads import looks_like_a_file, may_hand_over_a_file

DOWNLOADS, ROBOTS, QUOTA, PRIVATE = "other_hosts_files", "robots", "quota", "private"
OTHER_SITES = "other_sites"
"""The cause of a link to another site's page, which nobody expects in the archive."""
TO_GET_THEM = ". To get them, "
_PLACE_RULES = ("prefixes", "reject_all")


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
        "to a file on another host",
        "add their folder to scope.prefixes, beside the site's own, or a rule to scope.rules",
    ),
    "max_hops": Cause("past scope.max_hops", "raise scope.max_hops"),
    "skip_suffixes": Cause("by scope.skip_suffixes", "take the ending out of scope.skip_suffixes"),
    "exclude": Cause("by scope.exclude", "narrow or remove the pattern in scope.exclude"),
    "minus_lines": Cause("by a - line of the seeds file", "remove that line"),
    "utility_pages": Cause("as utility pages, such as edit or reply", "set scope.skip_utility_pages to false"),
    "traps": Cause("as parts of traps", "add a pattern for them to `spare` of the traps processor"),
    "topic": Cause("as too far from the topic", "loosen the job's topic"),
    "repeated_segments": Cause(
        "with a repeated folder, as in /a/a/a/", "add repeated_segments with a higher limit to scope.rules"
    ),
    "max_redirects": Cause("after too many redirects", "make them seeds"),
    "logout": Cause("that would log the crawl out", "crawl them in a job without credentials"),
    NOFOLLOW: Cause("on pages that say nofollow", "set politeness.robots to obey_robots_txt"),
    ROBOTS: Cause("that robots.txt refuses", "set politeness.robots to ignore, if the site's owner agrees"),
    SCHEME: Cause("of other schemes than http and https, such as mailto:", ""),
    INVALID: Cause("with an invalid URL", ""),
    TOO_LONG: Cause("over the greatest length", ""),
    MAX_LINKS: Cause("past the most links that are taken from one page", "make them seeds"),
    ERROR_PAGE: Cause("on error pages and in the bodies of redirects", "make them seeds"),
    PAGE_OUT_OF_SCOPE: Cause("that a sitemap lists for pages out of scope", "widen the scope to their pages"),
    FAILING_GUESSES: Cause("guessed from scripts whose guesses keep failing", "make them seeds"),
    QUOTA: Cause("over a quota", "raise the quota under limits"),
    PRIVATE: Cause("at private addresses", "name the host in fetch.allow_private"),
}
CAUSES_OF_STATUSES: dict[int, str] = {
    Status.ROBOTS_DISALLOWED: ROBOTS,
    Status.OVER_QUOTA: QUOTA,
    Status.TRAP: "traps",
    Status.PRIVATE_ADDRESS: PRIVATE,
}
NO_CONTENT = {SCHEME, INVALID, TOO_LONG, ERROR_PAGE, PAGE_OUT_OF_SCOPE}
NO_CONTENT |= {"logout", "utility_pages", "repeated_segments", "max_redirects"}
"""The causes that leave out nothing that a reader would miss."""
ASKED_FOR = frozenset(("exclude", "skip_suffixes", "minus_lines", "regex", "topic"))
"""The causes by which the job itself names what it does not want."""
OF_THE_SCOPE = frozenset((*_PLACE_RULES, DOWNLOADS, "max_hops", "exclude", "skip_suffixes", "minus_lines", "regex"))
"""The causes that are verdicts of the scope, which can be asked again."""
BACK_AT_A_START = OF_THE_SCOPE | {"utility_pages"}
"""The causes whose URLs come back within the pass, once the job allows them."""


def cause_named(name: str) -> Cause:
    return _CAUSES.get(name) or Cause(f"by {name}", f"change or remove {name} in the job")


def counted_urls(cause: str, count: int) -> str:
    """Such as "20 URLs past scope.max_hops"."""
    if cause == DOWNLOADS:
        return "1 file on another host" if count == 1 else f"{count:,} files on other hosts"
    return f"{count:,} {'URL' if count == 1 else 'URLs'} {cause_named(cause).phrase}"


def cause_of_warning(name: str) -> str:
    """The cause in the name under which a warning of `left_out` is kept: `left_out [seeds] CAUSE SHARD`."""
    return name.removeprefix("left_out ").removeprefix("seeds ").rpartition(" ")[0]


def is_lifted(cause: str, order: CrawlOrder) -> bool:
    """Whether the job's robots policy does away with this cause."""
    policy = order.politeness.robots
    return (cause == NOFOLLOW and policy != "obey") or (cause == ROBOTS and policy == "ignore")


def cause_of_link(rule: str, url: str, hops: str, page: str) -> str | None:
    """The cause under which a link that was turned away is missed. None for embeds, and for what is no content."""
    if rule in NO_CONTENT or hops.rstrip(Hop.REDIRECT)[-1:] not in (Hop.LINK, Hop.PAGE):
        return None
    if host_of(url).removeprefix("www.") == host_of(page).removeprefix("www."):
        return rule
    if rule not in _PLACE_RULES:
        return OTHER_SITES
    is_handed_over = hops.endswith(Hop.REDIRECT) and may_hand_over_a_file(page, url)
    return DOWNLOADS if is_handed_over or looks_like_a_file(url) else OTHER_SITES
