"""Whether a page whose digest is another has really changed."""

import re
from collections import defaultdict
from enum import Enum, auto

from toecrawl.engine.api import CrawlURI
from toecrawl.processors.extract.text.blocks import length_of
from toecrawl.processors.extract.text.notice import MAX_BYTES, running_text, sounds_like_a_notice
from toecrawl.processors.postprocess.changes.content import steady
from toecrawl.processors.postprocess.changes.days import differ_by_the_visit, without_days
from toecrawl.processors.postprocess.changes.diff import removed_and_added
from toecrawl.processors.postprocess.changes.reading import PageContent
from toecrawl.processors.postprocess.changes.targets import ARROW, steady_target

_URL = re.compile(r"https?://[^/\s,]+/[^\s,]*")
_TRIED_PAIRS = 20
Sides = tuple[list[str], list[str]]


class Verdict(Enum):
    SAME = auto()
    CHANGED = auto()
    NOTICE = auto()
    """A notice that the site is busy or closed stands in the place of what the page said."""


def comparable_lines(old: PageContent, new: PageContent) -> Sides:
    """Both sides' lines. Of a page that was cut, those that stand in the part which both sides have."""
    if not old.is_cut:
        return old.lines, new.lines
    return old.lines, "\n".join(new.lines)[: len("\n".join(old.lines))].split("\n")


def judge(curi: CrawlURI, old: PageContent, new: PageContent) -> Verdict:
    before, now = comparable_lines(old, new)
    removed, added = removed_and_added(before, now)
    if new.basis != "posts" and _is_replaced_by_a_notice(curi, old, new, removed):
        return Verdict.NOTICE
    if not (removed or added):  # other markup, or the lines have moved in a way that counts
        is_same = not old.is_cut and (not old.address or list(map(steady, before)) == list(map(steady, now)))
    else:
        is_same = old.dateless == new.dateless and not any(_without_visits(removed, old.visited, added, new.visited))
    return Verdict.SAME if is_same else Verdict.CHANGED


def _size(lines: list[str]) -> int:
    return sum(length_of(line) for line in lines if ARROW not in line)


def _is_replaced_by_a_notice(curi: CrawlURI, old: PageContent, new: PageContent, removed: list[str]) -> bool:
    """A banner above the usual content is none, and nor is one line of it that now says "unavailable"."""
    if curi.is_html and old.lines and not (new.lines or curi.text.strip()):  # a script that has failed sends nothing
        return True
    known = set(old.lines)
    is_read_alike = old.basis == new.basis
    said = [line for line in (running_text(curi) if curi.is_html else new.lines) if line not in known]
    if not is_read_alike and new.is_notice:
        return True
    lost = _size(removed)
    if new.title != old.title and sounds_like_a_notice(new.title) and not sounds_like_a_notice(old.title):
        return bool(lost) and _size(said) <= 2 * MAX_BYTES
    # Of a page that was read by its posts or its article, the template seems to be new too.
    if _size(said) > (MAX_BYTES if is_read_alike else 2 * MAX_BYTES) or not any(map(sounds_like_a_notice, said)):
        return False
    if any(map(sounds_like_a_notice, removed)) and not new.is_notice:  # it is what the page is about
        return False
    if new.is_notice and len(removed) > 1 and lost * 4 >= _size(old.lines):  # a short page in a wordy template
        return True
    return lost * 2 >= _size(old.lines) or lost > 2 * _size(said)


def _without_visits(removed: list[str], old_visit: float, added: list[str], new_visit: float) -> Sides:
    """Both sides without the pairs of lines that differ only in giving the day or time of each visit."""
    unpaired = defaultdict(list)
    for place, line in enumerate(map(steady, removed)):
        unpaired[without_days(line)].append((place, line))
    paired, kept = set(), []
    for line, plain in zip(added, map(steady, added), strict=True):
        alike = unpaired[without_days(plain)]
        pairs = (old for old in alike[:_TRIED_PAIRS] if differ_by_the_visit(old[1], old_visit, plain, new_visit))
        if (pair := next(pairs, None)) is None:
            kept.append(line)
        else:
            alike.remove(pair)
            paired.add(pair[0])
    return [line for place, line in enumerate(removed) if place not in paired], kept


def have_other_posts(old: PageContent, new: PageContent) -> bool:
    if old.before_posts is None or new.before_posts is None:
        return False
    # A post of only pictures has no lines.
    return old.lines == new.lines or old.lines[old.before_posts :] != new.lines[new.before_posts :]


def went_and_came(old: PageContent, new: PageContent) -> Sides:
    """The lines that a changed page has lost and gained, but for those of its posts, which are listed as posts."""
    before, now = comparable_lines(old, new)
    if not have_other_posts(old, new):
        removed, added = removed_and_added(before, now)
    else:
        removed, added = removed_and_added(before[: old.before_posts], now[: new.before_posts])
        if not (removed and added) and all(ARROW in line for line in removed + added):
            return [], []  # the attachments of a post that came or went
    return _without_visits(removed, old.visited, added, new.visited)


def are_same_fields(old: list[str], new: list[str]) -> bool:
    """Whether a template's record differs only in the order of its lists, or in the signatures of its links."""

    def fields(lines: list[str]) -> list[tuple[str, list[str]]]:
        parted = (_URL.sub(lambda url: steady_target(url[0]), line).partition(": ") for line in lines)
        return [(name, sorted(value.split(", "))) for name, _, value in parted]

    return old != new and fields(old) == fields(new)
