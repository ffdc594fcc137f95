"""A response as the lines and records that are compared from one pass to the next."""

import contextlib
import re
import zlib
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from email.utils import parsedate_to_datetime
from itertools import islice
from typing import Any, NamedTuple

import msgspec
import xxhash
from lxml import etree

from toecrawl.engine.api import CrawlURI, Processor
from toecrawl.processors.extract.article import Article
from toecrawl.processors.extract.links.page_base import resolver_of
from toecrawl.processors.extract.posts.processor import Posts
from toecrawl.processors.extract.product.record import Product
from toecrawl.processors.extract.text.address import address_of, plain_address
from toecrawl.processors.extract.text.blocks import Block, blocks_of
from toecrawl.processors.extract.text.notice import is_notice
from toecrawl.processors.extract.text.spaces import collapsed
from toecrawl.processors.postprocess.changes.content import (
    RANKING,
    article_blocks,
    compared_blocks,
    listed_parts,
    own_lines,
    prose_above,
)
from toecrawl.processors.postprocess.changes.outline import (
    Part,
    as_a_set,
    in_any_order,
    in_order,
    json_part,
    line_part,
    outline,
    xml_part,
)
from toecrawl.processors.postprocess.changes.targets import embed_line, image_line, link_line
from toecrawl.processors.postprocess.recrawl.paging import other_pages

MAX_CHARACTERS = 1_000_000
KEPT_CHARACTERS, _KEPT_OF_A_RECORD = 100_000, 20_000
_LONGEST_PAGER = 80
_NAMING_FIELDS = ("id", "sku", "link", "name", "title")
_EMBEDS = ("iframe", "object", "embed", "video", "audio", "source")
_BETWEEN_TAGS = re.compile(r"(?<=>)\s*(?=<[^/])|\n")


class TrackedRecord(NamedTuple):
    kind: str
    id: str
    url: str
    title: str
    lines: list[str]
    digest: int = 0
    kept: str = ""
    """The start of its text, as the state keeps it."""

    @property
    def key(self) -> str:
        return f"{self.kind} {self.id}"


@dataclass
class PageContent:
    """What is compared of a page. Later processors find it in `curi.results`."""

    digest: int
    basis: str
    """What the page was read as, such as `posts` or `article`. Only contents of one basis can be compared."""
    title: str = ""
    lines: list[str] = field(default_factory=list)
    packed: bytes = zlib.compress(b"", 1)
    """The first of the lines, as the state keeps them."""
    dateless: int = 0
    """The digest with every date left out."""
    visited: float = 0
    """When it was read, by the site's clock."""
    address: str = ""
    """The one address that the page goes by."""
    before_posts: int | None = None
    """Of a page with posts: how many of `lines` are not theirs. Those come first."""
    is_paged: bool = False
    """Whether it links to other pages of its own list."""
    is_cut: bool = False
    """Whether `lines` are only its first."""
    is_notice: bool = False
    records: list[TrackedRecord] = field(default_factory=list)
    has_changed: bool = True
    """False once it has been found to say what it said the last time."""


def _lines_of(item: dict[str, Any], prefix: str = "") -> Iterator[str]:
    for name, value in item.items():
        if isinstance(value, dict):
            yield from _lines_of(value, f"{prefix}{name}.")
        elif name != "pass" and value is not None:
            yield f"{prefix}{name}: {', '.join(map(str, value)) if isinstance(value, list) else value}"


def _record(kind: str, identity: str, url: str, title: str, lines: list[str]) -> TrackedRecord:
    text = "\n".join(lines)
    digest = xxhash.xxh3_64_intdigest(text.encode(errors="replace"))
    return TrackedRecord(kind, identity, url, title, lines, digest, text[:_KEPT_OF_A_RECORD])


def _product_fields(item: dict[str, Any]) -> dict[str, Any]:
    """What a built-in product's item says of the product, and not of the visit, with a line for each variant."""
    fields = {name: item.get(name) for name in ("url", *Product.__struct_fields__)}
    variants = sorted("; ".join(_lines_of(variant | {"url": None})) for variant in item.get("variants", ()))
    fields["variants"] = {str(number): variant for number, variant in enumerate(variants, 1)}
    return fields | {"specs": dict(sorted(item.get("specs", {}).items()))}


def _template_records(curi: CrawlURI, names: list[str], address: str) -> Iterator[TrackedRecord]:
    """The templates' records, each known by its `id`; else by the page if it is the only one; else by a name."""
    items = [(name, item) for name in names for item in curi.emitted(name)]
    counts = Counter(name for name, _ in items)
    taken = Counter[str]()
    for name, item in items:
        if name == "products" and item.keys() >= {"fingerprint", "variants"}:
            item = _product_fields(item)
        url = str(item.pop("url", None) or curi.url)
        is_of_the_page = url in (curi.url, address)
        label = next((str(value) for value in [*map(item.get, _NAMING_FIELDS), *item.values()] if value), "")[:300]
        if item.get("id") or (counts[name] > 1 and is_of_the_page):
            identity = label
        else:
            identity = address if is_of_the_page else plain_address(url)
        taken[name + identity] += 1
        if taken[name + identity] > 1:
            identity += f" ({taken[name + identity]})"
        title = str(item.get("title") or item.get("name") or label)[:300]
        yield _record(name, identity, url, title, list(_lines_of(item)))


def _records(curi: CrawlURI, template_names: list[str], address: str) -> list[TrackedRecord]:
    records = list(_template_records(curi, template_names, address))
    for post in curi.results.get(Posts, ()):
        title = " · ".join(filter(None, (post.author, post.thread_title)))
        records.append(_record("posts", post.id, post.url or curi.url, title, post.text.splitlines()))
    return records


def _flat(lines: list[str]) -> Part:
    return in_any_order([line_part(line) for line in lines])


class _Extracted(NamedTuple):
    """What a page is read as, and what an extractor has found on it."""

    basis: str
    texts: Sequence[str] = ()
    """An article's title and text, or each post's text."""
    first_post: int | None = None
    """If an article stands above the posts: where they begin, as a place in `dom.iter()`."""


def _compared(curi: CrawlURI, found: _Extracted) -> tuple[list[Block], Sequence[str]]:
    """The blocks to compare, and the extracted texts that are not among them."""
    blocks = blocks_of(curi)
    if found.basis == "article":
        own = article_blocks(blocks, found.texts[1])
        return own, found.texts[:1] if own else found.texts
    if found.first_post is not None:
        return prose_above(blocks, next(islice(curi.dom.iter(), found.first_post, None))), found.texts
    return compared_blocks(blocks) if found.basis == "blocks" else [], found.texts


def _read_page(curi: CrawlURI, found: _Extracted, pages: set[str]) -> tuple[list[str], Part]:
    """A page's lines of text, then a line for each link and image that is compared, and then its posts' lines."""
    blocks, resolve = blocks_of(curi), resolver_of(curi)
    compared, texts = _compared(curi, found)
    extracted = [line for text in texts for line in text.splitlines()]
    lines, of_posts = ([], extracted) if found.basis == "posts" else (extracted, [])
    parts = [_flat(text.splitlines()) for text in texts]
    placed, targets = [], []
    for block in compared:
        is_short = pages and block.links and len(block.text) < _LONGEST_PAGER
        if is_short and pages.issuperset(resolve(link.get("href", "")) for link in block.links):
            continue  # the page numbers, which grow with the list
        own = own_lines(block)
        links = [line for link in block.links if (line := link_line(link, resolve, only_files=False))]
        lines += own
        targets += links
        said = [line_part(line, str(block.element.tag)) for line in listed_parts(block) or own]
        part = in_order(said) if block.element.tag == "pre" else in_any_order(said)
        if links:
            both = as_a_set([part, *map(line_part, links)])
            part = part._replace(digest=both.digest, dateless=both.dateless)
        if own:
            placed.append((block.element, part))
    taken = set(compared)
    others = (link for block in blocks if not block.is_marked and block not in taken for link in block.links)
    files = [link_line(link, resolve, only_files=True) for link in others]
    if found.basis != "posts":  # avatars and signatures come and go
        files += [image_line(image, resolve) for image in curi.dom.iter("img")]
        files += [embed_line(embed, resolve) for embed in curi.dom.iter(*_EMBEDS)]
    files = list(dict.fromkeys(filter(None, files)))
    return [*lines, *targets, *files, *of_posts], as_a_set([*parts, outline(placed), *map(line_part, files)])


def _read_text(curi: CrawlURI) -> tuple[list[str], Part]:
    lines: list[str] = []
    if curi.content_type.endswith("json"):
        with contextlib.suppress(msgspec.DecodeError, RecursionError):
            return lines, json_part(msgspec.json.decode(curi.text), "", lines)
    if curi.content_type.endswith("xml"):
        lines = [line for line in _BETWEEN_TAGS.split(curi.text) if line.strip() and "<lastBuildDate>" not in line]
        parser = etree.XMLParser(encoding="utf-8", resolve_entities=False)
        with contextlib.suppress(etree.XMLSyntaxError, RecursionError):
            return lines, xml_part(etree.fromstring(curi.text.strip().encode(errors="replace"), parser))
        return lines, in_order([line_part(line) for line in lines])
    lines = curi.text.splitlines()
    return lines, _flat(lines)


def _read(curi: CrawlURI, found: _Extracted, is_whole: bool) -> PageContent:
    """The content but for its records."""
    may_be_a_list = curi.is_html and found.basis != "posts"
    others = set(other_pages(curi.dom, curi.url, resolver_of(curi))) if may_be_a_list else set()
    lines, whole = _read_page(curi, found, others) if curi.is_html else _read_text(curi)
    content = PageContent(whole.digest, found.basis, lines=lines, dateless=whole.dateless, address=address_of(curi))
    content.title = collapsed(curi.dom.findtext(".//title") or "")[:300] if curi.is_html else ""
    content.is_paged = bool(others) and not RANKING.search(content.title)
    if found.basis == "posts":
        content.before_posts = len(lines) - sum(len(text.splitlines()) for text in found.texts)
    content.is_notice = found.basis != "posts" and is_notice(curi)
    text = "\n".join(lines)
    content.packed = zlib.compress(text[:KEPT_CHARACTERS].encode(errors="replace"), 1)
    if len(text) > MAX_CHARACTERS and not is_whole:
        content.lines, content.is_cut = text[:MAX_CHARACTERS].split("\n"), True
    return content


def _read_file(curi: CrawlURI) -> PageContent:
    line = f"{curi.content_type or 'A file'}, {curi.payload_size:,} bytes, {curi.payload_digest}"
    digest = xxhash.xxh3_64_intdigest(curi.payload_digest.encode())
    return PageContent(digest, "payload", "", [line], zlib.compress(line.encode(), 1), digest, address=address_of(curi))


def _time_of_visit(curi: CrawlURI) -> float:
    try:
        time = parsedate_to_datetime(curi.headers.get("Date", ""))
        return time.timestamp() if 2000 <= time.year < 3000 else curi.fetched_at
    except (ValueError, OverflowError):
        return curi.fetched_at


async def read_content(owner: Processor, curi: CrawlURI, template_names: list[str], is_whole: bool) -> PageContent:
    """Unless `is_whole`, a huge page gives only its first lines, which is all that a diff with the state can use."""
    posts, article = curi.results.get(Posts), curi.results.get(Article)
    is_text = curi.content_type.startswith("text/") or curi.content_type.endswith(
        ("json", "/xml", "rss+xml", "atom+xml")
    )
    if posts:
        layout = posts.layout
        first_post = layout.elements[0] if layout and layout.elements and layout.beside != "unsigned" else None
        found = _Extracted("posts", [post.text for post in posts], first_post)
    elif article and article.text and not any(map(curi.emitted, template_names)):
        found = _Extracted("article", [article.title or "", article.text])
    elif curi.is_html:
        found = _Extracted("blocks")
    elif is_text and await owner.offload(curi, lambda: len(curi.body)) <= MAX_CHARACTERS:
        found = _Extracted("text")
    else:
        return _read_file(curi)
    content = await owner.offload(curi, _read, curi, found, is_whole, pure=True)
    content.visited = _time_of_visit(curi)
    if posts or template_names:
        content.records = await owner.offload(curi, _records, curi, template_names, content.address)
    return content
