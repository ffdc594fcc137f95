"""Pages that have authors, dates and text, and yet no posts: lists of threads, and articles."""

import re
from typing import Literal

from toecrawl.processors.extract.posts import roles
from toecrawl.processors.extract.posts.marks import CONTROL, PROFILE_LINK
from toecrawl.processors.extract.posts.outline import Outline
from toecrawl.processors.extract.posts.records import PostRecord

Beside = Literal["", "perhaps an article", "an article", "unsigned"]
"""What else people have written on a page of posts."""
_FORUM_ADDRESS = re.compile(r"forum|bbs|thread|topic|discuss|question|community|tieba|/[td]/|\btid=", re.I)
_FORUM_TITLE = re.compile(r"[-|–•_] ?[^-|–•_]*(?:forums?|community|bbs|论坛|論壇|社区|贴吧)", re.I)
_FORUM_WORDS = re.compile(
    r"\W*(?:(?:reply with )?quote|(?:forum )?posts ?:.*|[\d,.]+ posts?|joined\b.*|join date.*|member since.*"
    r"|#1(?: .*)?|1#|re: .*|1楼|楼主.{0,3}"
    r"|只看该作者|只看楼主|发表于.*|帖子|回帖|post (?:a )?reply|new (?:topic|thread)|\d+ (?:replies|answers?)"
    r"|zitieren|beiträge:.*|citer|messages ?:.*)\W*",
    re.I,
)
_COUNTS = re.compile(
    r"\d+|repl\w+|views?|posts?|topics?|threads?|votes?|answers?|comments?|last|by|回复|查看|浏览|主题|帖[子数]|\W",
    re.I,
)
_POST_TYPES = ("DiscussionForumPosting", "Question", "QAPage")
_RE = re.compile(r"^(?:(?:re|aw|回复) ?[:：] ?)+", re.I)


def is_listing(page: Outline, records: list[PostRecord]) -> bool:
    """Whether the records stand for other pages: each has a title of its own that links to one, or only counts."""
    titles = [title for record in records if (title := _linked_title(page, record))]
    if len(records) > 1 and len(set(titles)) > max(1, 0.6 * len(records)):
        return True
    bodies = [record.body for record in records if record.body and not record.body.roles & roles.POST_BODY]
    texts = [page.words(body) for body in bodies]
    labels = [text for text, body in zip(texts, bodies, strict=True) if not body.roles & roles.BODY]
    is_one_label = len(labels) > 2 and len(set(labels)) * 2 <= len(labels) and max(map(len, labels)) < 25
    return is_one_label or sum(bool(text and not _COUNTS.sub("", text[:200])) for text in texts) > 0.7 * len(records)


def _linked_title(page: Outline, record: PostRecord) -> str | None:
    body, byline = record.body, [mark.node for mark in record.byline if mark.strength >= 2 or mark is record.date]
    for node in page.nodes[record.span.start : min(record.span.stop, record.span.start + 300)]:
        href = node.element.get("href", "") if node.tag == "a" else ""
        if not href or href.startswith(("#", "javascript:")) or PROFILE_LINK.search(href[:500]) or not body:
            continue
        if "#" in href and href.partition("#")[2] in page.fragments and href[-1].isdecimal():
            continue  # The subject of a post, linked to the post itself.
        words = page.words(node)
        if page.size(node) < 6 or CONTROL.fullmatch(words) or _RE.match(words):
            continue
        if any(map(node.holds, byline)) and page.size(node) < 60:
            continue
        is_in_the_text = body.holds(node) and not any(map(body.holds, byline))
        if is_in_the_text and body.roles & roles.POST_BODY:
            continue
        around = [*node.lineage(3), *node.children[:3]]
        is_titled = any(one.roles & roles.TITLE and not one.roles & roles.PERSON for one in around)
        inside = (one for one in node.lineage(4) if one.number > record.span.start)
        is_aside = any(one.roles & (roles.TRIMMING | roles.PERSON | roles.QUOTE) for one in inside)
        if not is_aside and ((is_titled and node.number < body.end) or page.size(node) > record.prose):
            return words
    return None


def forum_signs(page: Outline, record: PostRecord, address: str) -> int:
    """Count the signs that this is a forum. A lone post is marked up much as an article is; two tell them apart."""
    if not record.body:
        return 0
    lineage = list(record.body.lineage())
    near = page.pieces[max(record.pieces.start - 40, 0) : record.pieces.stop + 20]
    words = {piece[:4] for piece in near if len(piece) < 40 and _FORUM_WORDS.fullmatch(piece)}
    is_member = bool(record.author and record.author.href and PROFILE_LINK.search(record.author.href[:500]))
    is_in_an_article = any(node.tag == "article" and any(map(node.holds, page.headings[:3])) for node in lineage)
    signs = [
        bool(_FORUM_ADDRESS.search(address)),
        is_member,
        is_member and record.prose < 1000 and not is_in_an_article,
        bool(record.author and any(node.kind.endswith("username") for node in record.author.node.lineage(2))),
        bool(_FORUM_TITLE.search(page.title)),
        min(sum(bool(node.roles & roles.FORUM) for node in lineage), 2),
        2 * any(node.element.get("itemtype", "").endswith(_POST_TYPES) for node in lineage),
        min(len(words), 2),
    ]
    return sum(signs)


def what_is_beside(page: Outline, first: PostRecord, address: str) -> Beside:
    """Whether the posts are the comments on an article, by the first of them."""
    root = first.roots[0]
    is_a_reply = (root.roles | root.within) & roles.REPLY
    is_a_forum = forum_signs(page, first, address) >= 2
    if is_a_reply and not is_a_forum:
        return "an article"
    above = (node for node in page.nodes[: root.number] if node.tag == "article" or node.roles & roles.POST_BODY)
    has_text_above = any(not node.holds(root) and not page.is_beside_the_content(node) for node in above)
    return "perhaps an article" if is_a_reply or has_text_above or not is_a_forum else ""
