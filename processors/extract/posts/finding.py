"""Finds the posts of a page, and gives each its id, permalink, author, date and text."""

import re
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta, timezone

import msgspec
from lxml.html import HtmlElement

from toecrawl.engine.web.urls import Base, host_of
from toecrawl.processors.extract.posts.choosing import choose_posts
from toecrawl.processors.extract.posts.identity import anchors_of, digest, thread_of
from toecrawl.processors.extract.posts.marks import find_dates, find_names
from toecrawl.processors.extract.posts.outline import Outline
from toecrawl.processors.extract.posts.records import PostRecord
from toecrawl.processors.extract.posts.text import text_of

_STATED_ZONE = re.compile(
    r"(?:^|(?:times are|zeiten sind|zeitangaben in|au format|horaire|时区|时间为) ?)"
    r"(?:GMT|UTC|WEZ) ?([+-]) ?(1[0-4]|0?\d)(?::([0-5]\d))?(?!\d)",
    re.I,
)
_NUMERIC_DATE = re.compile(r"(?<![\d/-])(\d\d?)([/-])(\d\d?)\2(?:\d\d){1,2}(?![\d/-])")


class Post(msgspec.Struct):
    id: str
    url: str | None
    """The post's permalink, or else its page."""
    author: str | None
    author_url: str | None
    date: str | None
    text: str
    quotes: list[tuple[int, int]]
    """Each `text[start:end]` that is someone else's."""


@dataclass(slots=True)
class Sighting:
    """A post on one visit to one page, with what it takes to know it again."""

    post: Post
    thread: str | None
    """The thread's digest. None if the page gives the post an id that holds for the whole site."""
    position: str
    is_date_fixed: bool


def find_posts(dom: HtmlElement, url: str, now: datetime) -> list[Post]:
    """The posts in order. `url` may be empty. `now` is the fetch's time, in the site's zone or `datetime.UTC`."""
    return [sighting.post for sighting in find_sightings(dom, url, now)]


def find_sightings(dom: HtmlElement, url: str, now: datetime) -> list[Sighting]:
    page = Outline(dom)
    canonical = _resolve(url, _first(dom, "head/link[@rel='canonical']/@href | head/meta[@property='og:url']/@content"))
    canonical = canonical if canonical and "://" in canonical else ""
    url = url or canonical
    base = _resolve(url, _first(dom, "head/base/@href")) or url
    dates = find_dates(page, _on_the_sites_clock(page, now), _is_day_first(page, dom))
    records = choose_posts(page, find_names(page, dates), dates, url)
    site = host_of(url).removeprefix("www.") if "://" in url else ""
    # Some sites name their home page as every page's canonical one.
    thread = digest(site, thread_of(canonical if re.search(r"//[^/]*/.*\d", canonical) else url))
    sightings, seen = [], set()
    for record, anchor in zip(records, anchors_of(page, records), strict=True):
        text, quotes = text_of(page, record)
        author, date = record.author, record.date
        name = author.value if author else None
        is_fixed = bool(date and not date.is_relative)
        likeness = (thread, name, date.value if date and is_fixed else "", text)
        post_id = digest(site, anchor.key) if anchor.is_site_wide else digest(*likeness, anchor.key)
        if post_id in seen or not (text or _has_pictures(record)):
            continue
        seen.add(post_id)
        permalink = _resolve(url if (anchor.href or "").startswith("#") else base, anchor.href) or url or None
        profile = _resolve(base, author.href) if author else None
        post = Post(post_id, permalink, name, profile, date.value if date else None, text, quotes)
        sightings.append(Sighting(post, None if anchor.is_site_wide else thread, anchor.key, is_fixed))
    return sightings


def _has_pictures(record: PostRecord) -> bool:
    return bool(record.author and record.body and record.body.element.find(".//img") is not None)


def _first(dom: HtmlElement, path: str) -> str | None:
    return next(map(str, dom.xpath(path)), None)


def _resolve(base: str, href: str | None) -> str | None:
    """An http(s) URL with its fragment. With no base, a relative link stays as it is."""
    if not href:
        return None
    reference, mark, fragment = href.strip().partition("#")
    if not base and not re.match(r"[^/?]*:", reference):
        return href.strip()
    try:
        absolute = Base(base or reference).resolve(reference or base)
    except ValueError:
        return None
    return absolute and absolute.partition("#")[0] + mark + fragment


def _on_the_sites_clock(page: Outline, now: datetime) -> datetime:
    """`now` in the site's time zone, if the page states that at its foot, as most forums do."""
    if now.tzinfo is UTC and (stated := _STATED_ZONE.search("\n".join(page.pieces[-60:]).replace("are\n", "are "))):
        offset = timedelta(hours=int(stated[2]), minutes=int(stated[3] or 0))
        return now.astimezone(timezone(-offset if stated[1] == "-" else offset, "site"))
    return now


def _is_day_first(page: Outline, dom: HtmlElement) -> bool | None:
    """Whether the day comes before the month: by dates that can be read only one way, or else by the language."""
    dates = _NUMERIC_DATE.findall("\n".join(piece for piece in page.pieces if len(piece) < 60))
    if lead := sum((int(first) > 12) - (int(second) > 12) for first, _, second in dates):
        return lead > 0
    language = dom.get("lang", "").lower()
    return None if language in ("", "en", "en-us") or language.startswith(("zh", "ja", "ko")) else True
