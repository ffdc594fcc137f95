"""Keeps one change from being listed again for each copy of its page: under another address, or made for programs."""

import re
from collections.abc import MutableMapping
from typing import Any

import xxhash

from toecrawl.engine.api import CrawlURI, Hop
from toecrawl.processors.extract.posts.identity import thread_of
from toecrawl.processors.postprocess.changes.reading import PageContent
from toecrawl.processors.postprocess.changes.targets import ARROW
from toecrawl.processors.postprocess.utility.signs import Strength, sign_of

_FEED_OR_OEMBED = re.compile(
    rb'<(?:rss|feed|rdf:RDF|oembed)[\s>]|jsonfeed\.org\\?/version|"provider_(?:name|url)"\s*:'
    rb'|"type"\s*:\s*"rich"'
)
_LISTED_A_SERIES = 8
_LINKS_OF_AN_INDEX, _LOOKED_AT = 3, 5000


def is_for_programs(curi: CrawlURI) -> bool:
    """Whether it is a feed, an oEmbed answer or a page's data, which only repeat the site's pages. A seed never is."""
    if not curi.hops.strip(Hop.REDIRECT) or curi.is_html or not curi.content_type.endswith(("json", "xml")):
        return False
    is_unindexed = "noindex" in curi.headers.get("X-Robots-Tag", "").lower()
    start = curi.body_start[:4000]
    names_its_page = bool(
        re.search(rb'"(?:link|url)"\s*:\s*"%s"' % re.escape(curi.via.encode()), start.replace(b"\\/", b"/"))
    )
    return is_unindexed or names_its_page or bool(_FEED_OR_OEMBED.search(start))


def is_a_utility_page(curi: CrawlURI, address: str) -> bool:
    """Whether the page surely acts on another, as an edit form does, and so changes whenever that one does."""
    sign = sign_of(address) if curi.hops.strip(Hop.REDIRECT) else None
    return bool(sign and sign.strength is Strength.SURE)


class Listed:
    """What was last listed for each address. Use it under the lock that is held until a page's writes are visible."""

    def __init__(self, state: MutableMapping[str, Any]) -> None:
        self._state = state

    def is_repeat(self, key: str, content: PageContent, pass_number: int, diff: str) -> bool:
        """Whether a copy of the page has had this change listed. If not, the change is noted as listed."""
        address, digest = content.address, content.digest
        said = xxhash.xxh3_64_intdigest(diff.encode(errors="replace"))
        last_key, last_pass, last_digest, last_said = self._state.get(f"listed {address}", (key, 0, 0, 0))
        if last_key != key and (last_pass == pass_number or last_digest == digest or last_said == said):
            return True
        self._state[f"listed {address}"] = key, pass_number, digest, said
        if diff and self._has_a_twin(content):
            return True
        # An article may also be served, with the same comments, as one of its pages of comments.
        series = f"series {address.split('/')[2]} {thread_of(address)}"
        others = [each for each in self._state.get(series, ()) if each[0] != address]
        if not diff or all(each[1:] != [digest, said] for each in others):
            self._state[series] = [*others, (address, digest, said)][-_LISTED_A_SERIES:]
            return False
        return True

    def _has_a_twin(self, content: PageContent) -> bool:
        """Whether a page of the site that says the very same, as `/` and a forum's index may, was listed as such."""
        is_an_index = sum(ARROW in line for line in content.lines[:_LOOKED_AT]) >= _LINKS_OF_AN_INDEX
        if not (is_an_index or content.title):
            return False
        name = f"twin {content.address.split('/')[2]} {content.digest} {'' if is_an_index else content.title}"
        twin = self._state.get(name, content.address)
        if twin != content.address and self._state.get(f"listed {twin}", (0, 0, 0))[2] == content.digest:
            return True
        self._state[name] = content.address
        return False
