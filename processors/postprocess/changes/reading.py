"""A response as the lines and records that are compared from one pass to the next."""

import zlib
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import xxhash

from toecrawl.engine.api import CrawlURI, Processor
from toecrawl.engine.web.urls import canonical_key
from toecrawl.processors.extract.article import Article
from toecrawl.processors.extract.posts.processor import Posts
from toecrawl.processors.extract.text.blocks import blocks_of
from toecrawl.processors.extract.text.spaces import collapsed
from toecrawl.processors.postprocess.changes.content import content_digest, content_lines

MAX_CHARACTERS = 1_000_000
_KEPT_CHARACTERS, _KEPT_OF_A_RECORD = 100_000, 20_000
_NAMING_FIELDS = ("id", "sku", "link", "name", "title")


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
    records: list[TrackedRecord] = field(default_factory=list)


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


def _template_records(curi: CrawlURI, names: list[str]) -> Iterator[TrackedRecord]:
    """The templates' records, each known by its `id`; else by the page if it is the only one; else by a name."""
    items = [(name, item) for name in names for item in curi.emitted(name)]
    counts = Counter(name for name, _ in items)
    taken = Counter[str]()
    for name, item in items:
        url = str(item.pop("url", None) or curi.url)
        label = next((str(value) for value in [*map(item.get, _NAMING_FIELDS), *item.values()] if value), "")[:300]
        identity = label if item.get("id") or (counts[name] > 1 and url == curi.url) else canonical_key(url)
        taken[name + identity] += 1
        if taken[name + identity] > 1:
            identity += f" ({taken[name + identity]})"
        title = str(item.get("title") or item.get("name") or label)[:300]
        yield _record(name, identity, url, title, list(_lines_of(item)))


def _records(curi: CrawlURI, template_names: list[str]) -> list[TrackedRecord]:
    records = list(_template_records(curi, template_names))
    for post in curi.results.get(Posts, ()):
        records.append(_record("posts", post.id, post.url or curi.url, post.author or "", post.text.splitlines()))
    return records


def _read(curi: CrawlURI, basis: str, heading: list[str], texts: list[str], is_whole: bool) -> PageContent:
    """The content but for its records. `heading` and `texts` are what an extractor has found, if any has."""
    title = collapsed(curi.dom.findtext(".//title") or "")[:300] if curi.is_html else ""
    if basis == "blocks":
        lines = content_lines(blocks_of(curi))
    elif basis == "text":
        lines = curi.text.splitlines()
    else:
        lines = [*heading, *(line for text in texts for line in text.splitlines())]
    digest, text = content_digest(lines), "\n".join(lines)
    packed = zlib.compress(text[:_KEPT_CHARACTERS].encode(errors="replace"), 1)
    if len(text) > MAX_CHARACTERS and not is_whole:
        lines = text[:MAX_CHARACTERS].split("\n")
    return PageContent(digest, basis, title, lines, packed)


async def read_content(owner: Processor, curi: CrawlURI, template_names: list[str], is_whole: bool) -> PageContent:
    """Unless `is_whole`, a huge page gives only its first lines, which is all that a diff with the state can use."""
    posts, article = curi.results.get(Posts), curi.results.get(Article)
    records = await owner.offload(curi, _records, curi, template_names) if posts or template_names else []
    heading: list[str] = []
    texts: list[str] = []
    if posts:
        basis, texts = "posts", [post.text for post in posts]
    elif article and article.text and not records:
        basis, heading, texts = "article", [article.title or ""], [article.text]
    elif curi.is_html:
        basis = "blocks"
    elif curi.content_type.startswith("text/") and await owner.offload(curi, lambda: len(curi.body)) <= MAX_CHARACTERS:
        basis = "text"
    else:
        return PageContent(content_digest([curi.payload_digest]), "payload")
    content = await owner.offload(curi, _read, curi, basis, heading, texts, is_whole, pure=True)
    content.records = records
    return content
