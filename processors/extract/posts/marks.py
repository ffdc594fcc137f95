"""Finds marks: the texts anywhere on a page that may be a post's date or its author's name."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import cached_property
from itertools import islice, takewhile

from toecrawl.processors.extract.posts import roles
from toecrawl.processors.extract.posts.outline import Node, Outline
from toecrawl.processors.extract.text.dates import FoundDate, find_date

MAX_DATES = 20_000
MAX_LINE = 120
MAX_NAME = 40
_EMPHASIS = frozenset({"b", "strong", "i", "em", "font", "span", "u"})

PROFILE_LINK = re.compile(
    r"(?:^|[/_.=-])(?:members?|users?|u|profiles?|profil|people|person|space|home|mitglied(?:er)?|membres?|usercard)"
    r"(?:\.(?:php|aspx?|html?|jsp|cgi)\?|[/?-](?!$))|[?&;/-](?:u|uid|un|user_?id|member_?id|username|showuser|user)[=-](?![0-9a-f]{20})"
    r"|viewprofile|action=profile|/[@~][\w.-]+/?$",
    re.I,
)
_NOT_A_PROFILE = re.compile(r"log-?in|sign-?(?:in|up)|regist|search|group|spacecp|\bpm\b|mailto:|share|intent", re.I)
CONTROL = re.compile(
    r"\W*(?:reply|reply with quote|quote|multi-?quote|report|report post|share|like|edit|delete|top|back to top"
    r"|permalink|link|follow|flag|thanks?|pm|send pm|e-?mail|website|www|find|(?:view |visit )?(?:user )?profile"
    r"|offline|online|log ?in|sign (?:in|up)|register|author|by|posted(?: by| on)?|says?|said|wrote|on|at|op|von|par|re"
    r"|antworten|zitieren|melden|répondre|citer|回复|回覆|引用|举报|编辑|删除|支持|反对|点评|评分|收藏|分享|点?赞|关注"
    r"|(?:read )?more|详细|详情|更多"
    r"|只看该作者|只看楼主|显示全部楼层|发消息|加好友|楼主|沙发|板凳|地板|作者|登录|注册|发表于|发布于)?[\W\d]*楼?",
    re.I,
)
_HAS_A_DATE = re.compile(
    r"\d[-/.年月] ?\d|(?:19|20)\d\d|\d(?:st|nd|rd|th|\.)? [a-zà-ÿ]{3}|[a-z]{3}\.? \d"
    r"|ago\b|[前刚剛]|day\b|[今昨][天日]|just now"
    r"|\bvor |heute|gestern|tag\b|il y a|hier\b|hui\b",
    re.I,
)
_OTHER_DATE = re.compile(
    r"join|regist|since|edited|last edit|modifi|updated|last (?:seen|visit|activ|online|login|post|repl)|birth|©"
    r"|currently|time (?:now )?is|aktuelle zeit|es ist jetzt|现在时间|当前时间"
    r"|anmeld|angemeldet|\bseit\b|bearbeitet|geändert|letzte|inscri|depuis|derni|注册|註冊|加入|最后|最後|编辑于|更新|登录",
    re.I,
)
_AN_EDIT_AFTER = re.compile(r" ?(?:bearbeitet|geändert|editiert|(?:重新)?编辑 ?[\]】]|加入|注册)")
_POSTED = re.compile(r"post|asked|answered|repl|wrote|erstellt|verfasst|发表|发布|發表|回复于", re.I)
_BY = re.compile(
    r"^(?:(?:posted |started |written )?by|von|par|作者|楼主)[ :：]+|^@|[ :：]*(?:says|said|wrote|说)?[:：]$", re.I
)
_TIME = re.compile(r"\d\d?:\d\d ?(?:[ap]m)?", re.I)
_AGE = re.compile(r"\d+ ?[a-z]{1,7}")
_DATE_ATTRIBUTES = ("datetime", "title", "data-datetime", "data-date", "data-original-title", "content")
_EPOCH_ATTRIBUTES = ("data-time", "data-timestamp", "data-utime")


@dataclass(eq=False)
class Mark:
    node: Node
    piece: int
    value: str
    """The name, or the date in ISO 8601."""
    strength: float
    href: str | None = None
    is_relative: bool = False

    @cached_property
    def slot(self) -> str:
        """The mark's place in the template, whatever colour or emphasis a moderator's name is given."""
        for above in self.node.lineage(4):
            if above.roles & roles.NAME:
                return "name in " + next((one.kind for one in above.lineage(6) if one.tag not in roles.INLINE), "")
        return next((above.place for above in self.node.lineage(4) if above.kind not in _EMPHASIS), self.node.place)


def find_dates(page: Outline, now: datetime, day_first: bool | None) -> list[Mark]:
    """The possible dates of posts, in document order, without the dates of joining and of edits."""
    marks: dict[Node, Mark] = {}
    for index, piece in islice(_likely_dates(page), MAX_DATES):
        node = page.owners[index]
        if node not in marks and (mark := _written_date(page, index, piece, now, day_first)):
            marks[node] = mark
    for node in page.nodes:
        may_state_one = node.roles & roles.DATE or (node.tag in ("span", "abbr") and "title" in node.element.attrib)
        if may_state_one and not node.within & roles.QUOTE and node.end - node.number < 4 and page.size(node) < 40:
            is_marked = any(inner in marks for inner in page.nodes[node.number : node.end])
            stated = None if is_marked else _exact_date(node, now, day_first, levels=1)
            if stated and not _is_another_date(page, node, node.first_piece, ""):
                marks[node] = Mark(node, node.first_piece, stated.iso, 3)
    return _in_the_content(page, marks.values())


def _likely_dates(page: Outline) -> Iterator[tuple[int, str]]:
    for index, (piece, node) in enumerate(zip(page.pieces, page.owners, strict=True)):
        if len(piece) <= MAX_LINE and not (node.within | node.roles) & roles.QUOTE:
            if node.roles & roles.DATE and _AGE.fullmatch(piece):
                yield index, piece + " ago"
            elif _HAS_A_DATE.search(piece):
                yield index, piece


def _written_date(page: Outline, index: int, piece: str, now: datetime, day_first: bool | None) -> Mark | None:
    node = page.owners[index]
    # The time is often in an element of its own, after the date or before it.
    around = node.parent or node
    earlier = page.pieces[max(index - 2, around.first_piece) : index]
    lead = " ".join([*earlier, ""]) if earlier and _TIME.fullmatch(earlier[0]) else ""
    following = takewhile(lambda text: len(text) < 20, page.pieces[index + 1 : min(index + 3, around.end_piece)])
    line, end = " ".join([lead + piece, *following]), len(lead + piece)
    found = find_date(line, now, day_first=day_first)
    if not found or found.start >= end:
        return None
    before, rest = line[: found.start], found.start + max(end - found.end, 0)
    is_named = any(above.roles & roles.DATE for above in node.lineage(3))
    strength = 1 + is_named + ("T" in found.iso) + bool(_POSTED.search(before)) - (rest > 30) - (rest > 60)
    is_a_line_of_text = strength == 1 and page.owners[max(index - 3, 0) : index + 4].count(node) > 2
    if strength < 1 or is_a_line_of_text or _AN_EDIT_AFTER.match(line, found.end):
        return None
    if _is_another_date(page, node, index, before):
        return None
    exact = _exact_date(node, now, day_first) or found
    return Mark(node, index, exact.iso, strength, is_relative=exact.is_relative)


def _in_the_content(page: Outline, marks: Iterable[Mark]) -> list[Mark]:
    kept = [mark for mark in marks if not page.is_beside_the_content(mark.node)]
    return sorted(kept, key=lambda mark: mark.node.number)


def _is_another_date(page: Outline, node: Node, index: int, before: str) -> bool:
    near = list(node.lineage(3))
    if len(before) < 4 and index > near[-1].first_piece and len(label := page.pieces[index - 1]) < 30:
        owner = page.owners[index - 1]
        # A label of its own, and not one that already has its value, a button, or a name.
        if not re.search(r"\d", label) and (not owner.link or owner.link is node.link):
            before = label
    if _OTHER_DATE.search(before[-50:]):
        return True
    small = [above for above in near if page.size(above) < 80]
    is_published = any("publish" in above.element.get("class", "") for above in small)
    return not is_published and any(above.roles & roles.OTHER_DATE for above in small)


def _exact_date(node: Node, now: datetime, day_first: bool | None, levels: int = 2) -> FoundDate | None:
    """The date that an attribute gives for the text."""
    for above in node.lineage(levels):
        if above.end_piece - above.first_piece > 3:
            break
        for name in _DATE_ATTRIBUTES:
            value = above.element.get(name, "")
            found = find_date(value, now, day_first=day_first) if value else None
            if found and not found.is_relative and not _OTHER_DATE.search(value[: found.start]):
                return found
        for name in (*_EPOCH_ATTRIBUTES, "datetime"):
            if epoch := re.fullmatch(r"(1[0-9]{9})(?:[0-9]{3})?", above.element.get(name, "")):
                return FoundDate(datetime.fromtimestamp(int(epoch[1]), UTC).isoformat(), 0, 0, is_relative=False)
    return None


def find_names(page: Outline, dates: list[Mark]) -> list[Mark]:
    """The possible names, in order. A strength of 2 or more comes from the markup; less is a guess by a nearby date."""
    dated = {mark.piece for mark in dates}
    near_a_date = {index + step for index in dated for step in (-3, -2, -1, 1, 2)}
    pictured = {node.link.element.get("href") for node in page.nodes if node.tag == "img" and node.link} - {None}
    marks = []
    for index, piece in enumerate(page.pieces):
        node = page.owners[index]
        if len(piece) > MAX_NAME or index in dated or node.within & roles.QUOTE:
            continue
        if not (node.link or index in near_a_date or (node.within | node.roles) & (roles.PERSON | roles.NAME)):
            continue
        href = node.link.element.get("href") if node.link else None
        href = None if not href or href.startswith(("#", "javascript:")) else href
        strength = sum(_signs_of_a_name(page, node, index, href))
        if CONTROL.fullmatch(piece) and not (piece.isdecimal() and len(piece) > 4 and strength > 3):
            continue
        is_a_label = node.tag == "label" or (strength < 2.5 and _OTHER_DATE.search(piece))
        if is_a_label or _is_in_a_sentence(page, node, index):
            continue
        if index in near_a_date and not node.roles & roles.DETAIL and not piece.endswith((":", "：")):
            is_stressed = node.link or node.tag in ("b", "strong", "cite")
            strength += 0.5 + 0.5 * bool(is_stressed) + 0.75 * bool(href in pictured and page.size(node) < 25)
        if strength > 0 and (name := _BY.sub("", piece)):
            marks.append(Mark(node, index, name, strength, href))
    return _in_the_content(page, marks)


def _is_in_a_sentence(page: Outline, node: Node, index: int) -> bool:
    around = (node.link or node).parent
    if not index or page.owners[index - 1] is not around or node.tag not in roles.INLINE:
        return False
    before = page.pieces[index - 1]
    return len(before) > 30 and not _HAS_A_DATE.search(before[-40:]) and not before.endswith(("-", "–", "—", " by"))


def _signs_of_a_name(page: Outline, node: Node, index: int, href: str | None) -> Iterator[float]:
    piece = page.pieces[index]
    if href and PROFILE_LINK.search(href[:500]) and not _NOT_A_PROFILE.search(href[:500]):
        yield 2.5 if node.link and index == node.link.first_piece else 1.5
    best = 0.0
    for above in node.lineage(5):
        # Only a small word, a number or an avatar's initial may come before the name.
        earlier = page.pieces[above.first_piece : min(index, above.first_piece + 4)]
        if len(earlier) > 3 or not all(len(text) < 2 or CONTROL.fullmatch(text) for text in earlier):
            break
        if above.roles & roles.DETAIL and above.roles & roles.PERSON and not above.roles & roles.NAME and not best:
            yield -1
            break
        if above.roles & roles.NAME or above.element.get("rel") == "author":
            best = 3
        elif above.roles & roles.DETAIL and not best:
            break
        elif above.roles & roles.PERSON and not above.roles & roles.BODY:
            best = max(best, 2)
    yield best
    if any("author" in above.element.get("itemprop", "") for above in node.lineage(3)):
        yield 0.5
    if best and node.kind.endswith("name"):
        yield 0.5
    if piece.startswith("@") or (len(piece) == 1 and piece.isascii()):
        yield -1.5
    if any(above.roles & roles.HIDDEN for above in node.lineage(4)):
        yield -1
    before = page.pieces[index - 1][-60:] if index else ""
    if _OTHER_DATE.search(before) and page.owners[index - 1].holds(node):
        yield -3
