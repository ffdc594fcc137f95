"""What people wrote on a page, in the units that can match: each post, and the page's own text."""

import zlib
from collections.abc import Iterable
from os.path import commonprefix
from typing import NamedTuple
from urllib.parse import unquote

import msgspec

from toecrawl.engine.api import CrawlURI
from toecrawl.processors.extract.article import Article
from toecrawl.processors.extract.posts import Post
from toecrawl.processors.extract.posts.finding import Layout
from toecrawl.processors.extract.posts.thread import first_page_of
from toecrawl.processors.extract.text.address import address_of
from toecrawl.processors.postprocess.keywords.own_text import own_text

_MAX_LINKS, _LONGEST_LINK = 200, 500


class Writing(msgspec.Struct, array_like=True):
    """A post, or a page's own text. It is stored, so add fields only at the end."""

    id: str
    url: str
    author: str | None
    date: str | None
    text: str
    is_page: bool = False
    quotes: list[tuple[int, int]] = []
    title: str | None = None
    """The title that is searched with it: a page's, or a thread's if this is the opening post."""
    subject: str | None = None
    links: list[str] = []
    """What is searched of its links' addresses."""
    thread_title: str | None = None
    thread_url: str | None = None
    board: str | None = None
    alt_texts: list[str] = []

    @property
    def traits(self) -> list[tuple[object, ...]]:
        return traits_of(self.url, self.author, self.date, self.text)

    @property
    def own_words(self) -> list[str]:
        """The text between the quotes."""
        if not self.quotes:
            return [self.text]
        edges = [0, *(edge for quote in self.quotes for edge in quote), len(self.text)]
        return [words for a, b in zip(edges[::2], edges[1::2], strict=True) if (words := self.text[a:b].strip())]


class Reading(NamedTuple):
    address: str
    writings: list[Writing]
    is_continued: bool = False
    """Whether the page is known to come after its thread's first."""


def traits_of(url: object, author: object, date: object, text: object) -> list[tuple[object, ...]]:
    """What knows a post again whose id was made of a text that it no longer has. Any one of them is enough."""
    page = str(url).partition("#")[0]
    return [(page, author, text), *([(page, author, date)] if "T" in str(date) else [])]


def pack(writings: list[Writing]) -> bytes:
    return zlib.compress(msgspec.msgpack.encode(writings), 1)


def unpack(packed: bytes | None) -> list[Writing]:
    return msgspec.msgpack.decode(zlib.decompress(packed), type=list[Writing]) if packed else []


def read_own(curi: CrawlURI, layout: Layout | None, article: Article | None) -> tuple[str, Writing | None]:
    """The page's address, and its own text if it has any. What is not HTML comes with its `article`."""
    address = address_of(curi)
    found = own_text(curi, address, layout, article) if curi.is_html or article is None else (article, [])
    if found is None or not (found[0].text or found[0].title):
        return address, None
    (article, links), url = found, address
    if "comment-page" in address or "cpage=" in address:  # each page of the comments repeats the article
        url = first_page_of(address)[0]
    own = Writing(url, url, article.author, article.date, article.text, is_page=True, title=article.title)
    own.links = _searched_links((link for link in links if _site(link) != _site(address)), address)
    own.thread_title, own.thread_url = article.title, first_page_of(address)[0]
    return address, own


def reading_of(address: str, own: Writing | None, posts: list[Post], layout: Layout | None) -> Reading:
    """The page's writings. A title goes with the page's own text, or else with what seems to be the opening post."""
    writings = [_of_a_post(post, address) for post in posts]
    is_continued = bool(layout and layout.is_continued)
    is_talk = bool(layout and layout.beside == "unsigned")
    if is_talk or not (own or is_continued):
        threads: dict[str | None, list[Writing]] = {}
        for writing in writings:
            threads.setdefault(writing.thread_url, []).append(writing)
        for first, *others in threads.values():
            is_newest_first = len(others) > 1 and _are_in_order([*reversed(others), first])
            opening = others[-1] if is_newest_first else first
            opening.title = opening.thread_title
    return Reading(address, [own, *writings] if own else writings, is_continued)


def _are_in_order(writings: list[Writing]) -> bool:
    dates = [writing.date or "" for writing in writings]
    return all(dates) and dates == sorted(dates) and dates[0] != dates[-1]


def _of_a_post(post: Post, address: str) -> Writing:
    writing = Writing(post.id, post.url or address, post.author, post.date, post.text, quotes=post.quotes)
    writing.subject, writing.links = post.subject, _searched_links(post.links, address)
    writing.thread_title, writing.thread_url, writing.board = post.thread_title, post.thread_url, post.board
    writing.alt_texts = post.alt_texts
    return writing


def _site(url: str) -> str:
    return url.partition("://")[2].partition("/")[0].removeprefix("www.")


def _searched_links(links: Iterable[str], address: str) -> list[str]:
    """The addresses as text. Of one within the site, what it shares with the page's own is nobody's mention."""
    searched: dict[str, None] = {}
    own = address.partition("://")[2].removeprefix("www.").split("/")
    for link in links:
        parts = link.partition("://")[2].removeprefix("www.").partition("#")[0].split("/")
        shared = len(commonprefix([own, parts]))  # noqa: RUF071
        if text := "/".join(parts[shared:]) if shared else link:
            searched[unquote(text[:_LONGEST_LINK])] = None
    return list(searched)[:_MAX_LINKS]
