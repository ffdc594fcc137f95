"""What a page holds, in a form in which it can be compared before and after rendering."""

from collections.abc import Iterable
from dataclasses import dataclass

from toecrawl.engine.api import Hop, Link
from toecrawl.engine.web.dom import parse_page
from toecrawl.processors.extract.parsers.html import find_html_links

_SHOWN_TEXT = "//body//text()[not(ancestor::script or ancestor::style or ancestor::noscript or ancestor::template)]"


@dataclass(frozen=True)
class PageView:
    text: str
    """The text outside scripts and styles, with single spaces."""
    links: frozenset[str]
    """The URLs that it links to, routes in the fragment included."""
    embeds: frozenset[str]
    """The URLs that it embeds. For a rendered page, all that it asked for too."""


def view_of(html: str, url: str, charset: str, more: Iterable[Link] = ()) -> PageView:
    """The view of this markup. `more` are the links and requests that the browser saw besides."""
    utf8 = html.encode(errors="replace")
    links = [*find_html_links(utf8, url, charset).links, *more]
    words = " ".join(parse_page(utf8, url)[0].xpath(_SHOWN_TEXT)).split()
    embeds = frozenset(link.url for link in links if link.hop is Hop.EMBED)
    return PageView(" ".join(words), frozenset(link.url for link in links if link.hop is not Hop.EMBED), embeds)
