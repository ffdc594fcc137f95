"""Finds the posts of a page, and gives each its id, permalink, author, date and text."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta, timezone
from functools import partial
from itertools import islice
from typing import NamedTuple

import msgspec
from lxml.html import HtmlElement

from toecrawl.engine.web.urls import Base, host_of
from toecrawl.processors.extract.posts import roles
from toecrawl.processors.extract.posts.choosing import choose_posts
from toecrawl.processors.extract.posts.identity import anchors_of, digest, thread_of
from toecrawl.processors.extract.posts.kinds import Beside, what_is_beside
from toecrawl.processors.extract.posts.marks import find_dates, find_names
from toecrawl.processors.extract.posts.outline import Outline
from toecrawl.processors.extract.posts.records import PostRecord
from toecrawl.processors.extract.posts.signed import SignedComment, find_signed
from toecrawl.processors.extract.posts.text import text_of
from toecrawl.processors.extract.posts.thread import Resolver, find_thread, subject_of
from toecrawl.processors.extract.text.address import page_address
from toecrawl.processors.extract.text.spaces import collapsed

_STATED_ZONE = re.compile(
    r"(?:^|(?:times are|zeiten sind|zeitangaben in|au format|horaire|时区|时间为) ?)"
    r"(?:GMT|UTC|WEZ) ?([+-]) ?(1[0-4]|0?\d)(?::([0-5]\d))?(?!\d)",
    re.I,
)
_MAX_LINKS = 200
_AN_ORNAMENT = re.compile(
    r"smil(?:ey|ie)|emoji|emoticon|avatar|\bicons?[\W_]|/(?:smiles?|faces?|emo\w*|buttons)/", re.I
)
_TINY = re.compile(r"(?:[12]?\d|3[012])(?:px)?")
_SAYS_NOTHING = re.compile(
    r"[\W\d]*|:\S+:|[:;]-?\w|(?:posted )?image|img|picture|photo|图片|圖片|.*\bavatar|.*头像", re.I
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
    subject: str | None = None
    links: list[str] = []
    """Where the links in its own words lead."""
    thread_title: str | None = None
    thread_url: str | None = None
    board: str | None = None
    alt_texts: list[str] = []
    """What its own pictures are said to show."""


@dataclass(slots=True)
class Sighting:
    """A post on one visit to one page, with what it takes to know it again."""

    post: Post
    thread: str | None
    """The thread's digest. None if the page gives the post an id that holds for the whole site."""
    position: str
    is_date_fixed: bool
    steady_text: str
    """The text with its inline markup glued in. Ids and edits go by this, since it is what stored crawls went by."""
    former_thread: str | None = None
    """The thread's digest in a stored crawl that took this copy of a page for a thread of its own."""


class Layout(NamedTuple):
    """What a page's posts tell of the rest of it."""

    address: str
    title: str | None
    is_continued: bool
    """Whether it is known to come after its thread's first page."""
    beside: Beside
    elements: list[int]
    """If anything is beside the posts: where they begin, or a talk page's all, as places in `dom.iter()`."""


class Sightings(list[Sighting]):
    layout: Layout | None = None


def find_posts(dom: HtmlElement, url: str, now: datetime) -> list[Post]:
    """The posts in order. `url` may be empty. `now` is the fetch's time, in the site's zone or `datetime.UTC`."""
    return [sighting.post for sighting in find_sightings(dom, url, now)]


def find_sightings(dom: HtmlElement, url: str, now: datetime) -> Sightings:
    page = Outline(dom)
    canonical = _resolve(url, _first(dom, "head/link[@rel='canonical']/@href | head/meta[@property='og:url']/@content"))
    canonical = canonical if canonical and "://" in canonical else ""
    url = url or canonical
    resolve = partial(_resolve, _resolve(url, _first(dom, "head/base/@href")) or url)
    dates = find_dates(page, _on_the_sites_clock(page, now), _is_day_first(page, dom))
    records = choose_posts(page, find_names(page, dates), dates, url)
    signed = find_signed(dom, page, now)
    if not (records or signed):
        return Sightings()
    address = page_address(url, dom)
    site = host_of(url).removeprefix("www.") if "://" in url else ""
    if len(signed) >= len(records):
        sightings = Sightings(_of_a_talk_page(page, signed, site, address, resolve))
        elements = [element for comment in signed for element in comment.elements]
        sightings.layout = Layout(address, None, False, "unsigned", _places(dom, elements))
        return sightings
    # Some sites name their home page as every page's canonical one.
    is_named = re.search(r"//[^/]*/.*\d", canonical)
    thread, former = (digest(site, thread_of(canonical if is_named else own)) for own in (address, url))
    about = find_thread(page, records, address, resolve)
    sightings, seen = Sightings(), set()
    for record, anchor in zip(records, anchors_of(page, records), strict=True):
        text, quotes = text_of(page, record)
        has_markup = record.body and record.body.children
        steady_text = text_of(page, record, former=True)[0] if has_markup else text
        author, date = record.author, record.date
        name = author.value if author else None
        is_fixed = bool(date and not date.is_relative)
        likeness = (thread, name, date.value if date and is_fixed else "", steady_text)
        position = "" if anchor.is_shared else anchor.key
        post_id = digest(site, anchor.key) if anchor.is_site_wide else digest(*likeness, position)
        if post_id in seen or not (text or _has_pictures(record)):
            continue
        seen.add(post_id)
        href = anchor.href or ""
        permalink = (_resolve(address, href) if href.startswith("#") else resolve(href)) or address or None
        profile = resolve(author.href) if author else None
        post = Post(post_id, permalink, name, profile, date.value if date else None, text, quotes)
        hrefs = (link.get("href", "") for link in _own(page, record, "a"))
        post.subject, post.links = subject_of(page, record, about.title), _links(hrefs, resolve)
        post.alt_texts = _alt_texts(page, record)
        post.thread_title, post.thread_url, post.board = about.title, about.url, about.board
        known_in = None if anchor.is_site_wide and not anchor.is_shared else thread
        sightings.append(Sighting(post, known_in, anchor.key, is_fixed, steady_text, former))
    beside = what_is_beside(page, records[0], url)
    elements = [records[0].roots[0].element] if beside else []
    sightings.layout = Layout(address, about.title, about.is_continued, beside, _places(dom, elements))
    return sightings


def _of_a_talk_page(
    page: Outline, comments: list[SignedComment], site: str, address: str, resolve: Resolver
) -> Iterator[Sighting]:
    """Each section is a thread, and the page is their board."""
    board = collapsed(page.headings[0].element.text_content() if page.headings else page.title)[:300]
    # Old sections are moved to pages such as `Talk:Tides/Archive 1`, and keep their ids there.
    thread, seen = digest(site, board.partition("/")[0]), set()
    for comment in comments:
        post_id = digest(thread, comment.author, comment.date, comment.text)
        if post_id not in seen:
            seen.add(post_id)
            url, profile = (address + comment.anchor) or None, resolve(comment.author_href)
            post = Post(post_id, url, comment.author, profile, comment.date, comment.text, comment.quotes)
            post.links = _links(comment.hrefs, resolve)
            post.thread_title, post.thread_url, post.board = comment.section, url, board or None
            yield Sighting(post, thread, "", True, comment.text)


def _places(dom: HtmlElement, elements: list[HtmlElement]) -> list[int]:
    wanted = set(elements)
    return [place for place, element in enumerate(dom.iter()) if element in wanted] if wanted else []


def _own(page: Outline, record: PostRecord, tag: str) -> Iterator[HtmlElement]:
    """The elements with this tag in the post's own words."""
    body, left_out = record.body, roles.QUOTE | roles.TRIMMING | roles.HIDDEN
    byline = {mark.node.link for mark in record.byline}
    number, end = (body.number + 1, body.end) if body else (0, 0)
    while number < end:
        node = page.nodes[number]
        is_left_out = node.roles & left_out or node in byline
        if node.tag == tag and not is_left_out:
            yield node.element
        number = node.end if is_left_out else number + 1


def _alt_texts(page: Outline, record: PostRecord) -> list[str]:
    texts = []
    for image in islice(_own(page, record, "img"), _MAX_LINKS):
        text = collapsed(image.get("alt", "")[:500])
        around = (each.get("class", "")[:200] for each in islice(image.iterancestors(), 2) if len(each) == 1)
        names = " ".join([*image.keys(), image.get("class", "")[:200], image.get("src", "")[:300], *around])
        is_tiny = _TINY.fullmatch(image.get("width", ""))
        is_a_smiley = image.get("src", "").endswith(f"/{text}.gif")
        if not (is_tiny or is_a_smiley or _AN_ORNAMENT.search(names) or _SAYS_NOTHING.fullmatch(text)):
            texts.append(text)
    return list(dict.fromkeys(texts))


def _links(hrefs: Iterable[str], resolve: Resolver) -> list[str]:
    targets = (resolve(href) for href in islice(hrefs, _MAX_LINKS) if len(href) < 2000 and not href.startswith("#"))
    return list(dict.fromkeys(filter(None, targets)))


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
