"""How a page and its address tell one post, and one thread, from another."""

import re
from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple
from urllib.parse import parse_qsl, urlsplit

import xxhash

from toecrawl.processors.extract.posts.outline import Node, Outline, common_ancestor
from toecrawl.processors.extract.posts.records import PostRecord

_NUMBERED = re.compile(r"([a-z_-]{0,30}?)[_-]?([0-9]{1,20}(?:[_-][0-9]{1,20})?|[0-9a-f-]{24,36})(?:[_-][a-z]+)?", re.I)
_OF_A_POST = re.compile(r"(?:^|[_-])[pcrm]$|pid|post|comment|msg|message|reply|answer|question|entry|^$", re.I)
_ID_ATTRIBUTES = ("data-post-id", "data-pid", "data-comment-id", "data-commentid", "data-answerid", "data-node-id")
_POST_LINK = re.compile(r"[/?&;](?:posts?|comments?|p|pid|a)[/=-]([0-9]{1,20})/?(?:$|[&#])")
_NOT_A_PERMALINK = re.compile(
    r"quote|reply(?![_-]?\d)|report|edit|delete|like|share|login|print|javascript:|mod=misc", re.I
)
_THREAD_KEYS = ("t", "tid", "topic", "topic_id", "topicid", "threadid", "thread", "showtopic")
_PAGING_KEYS = re.compile(
    r"page.*|.*page|pn|pg|start|offset|st|s|sid|sort|order.*|extra|utm_.*|.*sess.*|highlight|hilit"
)
_PAGING = re.compile(r"(?:[/_-](?:page|seite|comment-page|p)[/_-]?\d{1,4}|/post-\d+|/latest|/unread)(?=(?:\.\w+)?$)")
_TRAILING_NUMBERS = re.compile(r"(?<!topic)(?<!thread)(?<!post)(?:[/_-]\d{1,3})+(?=(?:\.\w+)?$)")


class Anchor(NamedTuple):
    """How the page itself tells a post from the others."""

    key: str = ""
    is_site_wide: bool = False
    """Whether the key is unique on the site. If not, it may be only the post's place in its thread or page."""
    href: str | None = None
    is_shared: bool = False
    """Whether a reply that is nested in it has its number too. Stored crawls know such a post as one without any."""


def anchors_of(page: Outline, records: list[PostRecord]) -> list[Anchor]:
    ids_by_record = [list(_numbered_names(page, record)) for record in records]
    uses = Counter(number for ids in ids_by_record for number in {number for _, number, _ in ids})
    innermost = Counter(ids[0][1] for ids in ids_by_record if ids)
    anchors = []
    for record, ids in zip(records, ids_by_record, strict=True):
        own = [(prefix, number, name) for prefix, number, name in ids if uses[number] == 1]
        is_shared = not own and bool(ids) and innermost[ids[0][1]] == 1
        own = [one for one in ids if one[1] == ids[0][1]] if is_shared else own
        wide = [one for one in own if not _is_a_position(page, record, one[1])]
        prefix, number, _ = (wide or own or [("", "", "")])[0]
        # Comments on answers are numbered apart from the answers.
        key = ("c" if "comment" in prefix.lower() else "") + number
        fragments = [name for _, other, name in own if name and other == number]
        href = _permalink(page, record, number) or (f"#{fragments[-1]}" if fragments else None)
        anchors.append(Anchor(key, bool(wide), href, is_shared))
    return anchors


def _numbered_names(page: Outline, record: PostRecord) -> Iterator[tuple[str, str, str]]:
    """Each id's prefix, number and fragment, from the body outwards, so that a post gives the same alone or not."""
    if not record.body:
        return
    core = common_ancestor([record.body, *(mark.node for mark in record.byline)])
    lineage = [node for node in record.body.lineage(20) if core.holds(node)]
    around = _around(page, record)
    # An empty `a` just before an element stands for it.
    above = [page.nodes[number] for node in core.lineage(6) for number in (node.number, node.number - 1) if number >= 0]
    above = [node for node in above if node.holds(core) or (node.tag == "a" and not node.element.get("href"))]
    for node in [*lineage, *around, *above]:
        for attribute in (*_ID_ATTRIBUTES, "id", "name"):
            if (value := node.element.get(attribute)) and (match := _NUMBERED.fullmatch(value)):
                if attribute.startswith("data-"):
                    yield attribute, match[2], ""
                elif _OF_A_POST.search(match[1]):
                    yield match[1], match[2], value
    for node in around:
        if node.tag == "a" and (match := _POST_LINK.search(node.element.get("href", "")[:500])):
            yield match[0], match[1], ""


def _around(page: Outline, record: PostRecord) -> list[Node]:
    """The record's elements outside its body. Links and ids within the body may be those of a quoted post."""
    body, span = record.body, record.span
    if body is None or any(body.holds(mark.node) for mark in record.byline):
        return page.nodes[span.start : min(span.stop, span.start + 300)]
    before = page.nodes[max(span.start, body.number - 300) : body.number]
    return before + page.nodes[body.end : min(span.stop, body.end + 100)]


def _is_a_position(page: Outline, record: PostRecord, number: str) -> bool:
    if not number.isdecimal() or len(number) > 4:
        return False
    return len(number) < 3 or any(page.pieces[n].strip("#楼F ") == number for n in record.pieces)


def _permalink(page: Outline, record: PostRecord, number: str) -> str | None:
    rated = []
    for node in _around(page, record):
        href = node.element.get("href", "") if node.tag == "a" else ""
        if len(href) < 2 or href == "#top" or (record.author and href == record.author.href):
            continue
        holds_the_date = bool(record.date and node.holds(record.date.node))
        is_labelled = holds_the_date or bool(re.fullmatch(r"#\d+", page.words(node)))
        is_named = "permalink" in f"{node.element.get('class')} {node.element.get('title')}".lower()
        pattern = rf"[#=/a-z_-]{number}(?:/?$|[&#])" if len(number) > 2 else rf"#\D*{number}$"
        has_number = bool(number and re.search(pattern, href))
        if (is_labelled or is_named or has_number) and not href.startswith("javascript:"):
            is_action = _NOT_A_PERMALINK.search(href.rpartition("/")[2] or href[-12:]) and not (is_labelled or is_named)
            if not is_action and (is_labelled or is_named or "#" in href or _POST_LINK.search(href)):
                rated.append((is_labelled + is_named + has_number + (not href.startswith("#")) / 2, -node.number, href))
    return max(rated)[2] if rated else None


def thread_of(url: str) -> str:
    """What the addresses of a thread's pages have in common."""
    parts = urlsplit(url)
    query = dict(parse_qsl(parts.query.replace(";", "&"), keep_blank_values=True))
    for key in _THREAD_KEYS:
        if key in query:
            return query[key].partition(".")[0]
    path = _PAGING.sub("", parts.path[:1000].rstrip("/"))
    if number := re.search(r"\d+", path):
        path = path[: number.end()] + _TRAILING_NUMBERS.sub("", path[number.end() :])
    kept = [f"{key}={value}" for key, value in sorted(query.items()) if not _PAGING_KEYS.fullmatch(key.lower())]
    # `p` is a page's number, unless nothing else could name the thread.
    others = [pair for pair in kept if not pair.startswith("p=")]
    return "&".join([path, *(others if number or others else kept)])


def digest(*parts: object) -> str:
    return xxhash.xxh3_64_hexdigest("\0".join(map(str, parts)).encode(errors="replace"))
