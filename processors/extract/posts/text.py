"""What a post says, and where in that it quotes others."""

import re
from itertools import takewhile
from typing import Any

from lxml import etree

from toecrawl.processors.extract.posts import roles
from toecrawl.processors.extract.posts.marks import CONTROL
from toecrawl.processors.extract.posts.outline import UNSHOWN, Node, Outline
from toecrawl.processors.extract.posts.records import PostRecord
from toecrawl.processors.extract.text.inline import stand_in, without_invisible
from toecrawl.processors.extract.text.spaces import collapsed

_EDIT_NOTICE = re.compile(
    r"\W*(?:(?:last edit(?:ed)?|edited|last modified)(?: by | on |:| \d| [A-Z]\w+ \d).*\d"
    r"|this (?:post|message) (?:has been|was) (?:last )?(?:edited|modified)"
    r"|(?:zuletzt (?:bearbeitet|geändert)|geändert von|beitrag von .* bearbeitet)|dernière (?:modification|édition)"
    r"|本帖最后由|本帖最後由|此[帖贴]被.*编辑|最后编辑[于:：])",
    re.I,
)
_SIGNATURE_RULE = re.compile(r"_{15,18}")
"""What older forums put above a signature, which has no element of its own there."""
_QUOTE_LABEL = re.compile(r"(?:quote|zitat|citation|引用) ?[:：]", re.I)


class _Lines:
    """Text as it is laid out, with each piece marked as quoted or not."""

    def __init__(self) -> None:
        self.lines: list[tuple[str, bool]] = []
        self.quoted = self.preformatted = 0
        self._open: list[str] = []

    def add(self, text: str | None) -> None:
        if text and self.preformatted:
            *whole, text = text.split("\n")
            for line in whole:
                self._open.append(line)
                self.end_line()
        if text:
            self._open.append(text)

    def end_line(self) -> None:
        line = without_invisible("".join(self._open))
        self._open.clear()
        if line := line.rstrip() if self.preformatted else collapsed(line):
            self.lines.append((line, self.quoted > 0))


def text_of(page: Outline, record: PostRecord, *, former: bool = False) -> tuple[str, list[tuple[int, int]]]:
    """Lines of text, and the start and end of each quote in it.

    With `former`, inline markup is read as it was for the ids and digests in a crawl folder of format 1: glued in.
    """
    lines = _lay_out(page, record, record.body, former) if record.body else []
    kept: list[str] = []
    quotes: list[tuple[int, int]] = []
    start = 0
    for number, (line, is_quoted) in enumerate(lines):
        if not is_quoted and kept and len(lines) - number < 16 and _SIGNATURE_RULE.fullmatch(line):
            break
        if len(line) < 200 and _EDIT_NOTICE.match(line):
            continue
        if is_quoted:
            opening = quotes.pop()[0] if quotes and quotes[-1][1] == start - 1 else start
            quotes.append((opening, start + len(line)))
        kept.append(line)
        start += len(line) + 1
    return "\n".join(kept), quotes


def _lay_out(page: Outline, record: PostRecord, body: Node, former: bool) -> list[tuple[str, bool]]:
    nodes = {node.element: node for node in page.nodes[body.number : body.end]}
    byline = _byline_in(page, record, body)
    loose = {page.pieces[mark.piece] for mark in record.byline if mark.node is body and mark.piece < body.end_piece}
    lines = _Lines()
    left_out = None
    walk: Any = etree.iterwalk(body.element, events=("start", "end", "comment", "pi"))
    for event, element in walk:
        node, tag = nodes.get(element), element.tag
        may_be_replaced = event == "start" and not former and element is not body.element and node not in byline
        if may_be_replaced and (replacement := stand_in(element)) is not None:
            lines.add(replacement)
            walk.skip_subtree()
            left_out = element
            continue
        if event == "start" and (
            tag in UNSHOWN or (node and node is not body and (node in byline or _is_left_out(page, node, body)))
        ):
            walk.skip_subtree()
            left_out = element
            continue
        if event in ("start", "end") and element is not left_out:
            is_quote = node and node is not body and _is_quote(page, node)
            if tag in ("td", "th"):
                lines.add(" ")
            elif tag not in roles.INLINE or is_quote:
                lines.end_line()
            step = 1 if event == "start" else -1
            lines.quoted += step * bool(is_quote)
            lines.preformatted += step * (tag == "pre")
        text = element.text if event == "start" else None if element is body.element else element.tail
        if text and not (loose and collapsed(text) in loose):
            lines.add(text)
    lines.end_line()
    return lines.lines


def _is_quote(page: Outline, node: Node) -> bool:
    if node.roles & roles.QUOTE:
        return not node.within & roles.CODE
    # Older forums mark one only with a caption.
    first = node.first_piece
    is_captioned = node.end_piece - first > 1 and _QUOTE_LABEL.fullmatch(page.pieces[first])
    return bool(is_captioned and node.tag in ("div", "table") and page.owners[first] is not node)


def _byline_in(page: Outline, record: PostRecord, body: Node) -> set[Node]:
    """The nodes to leave out where the text has no element of its own: its header, and whatever comes before."""
    found = set()
    for mark in record.byline:
        inside = list(takewhile(lambda above: above is not body and body.holds(above), mark.node.lineage()))
        found.update([above for above in inside if page.size(above) < 150 or above is mark.node][-1:])
    if found:
        blocks = [child for child in body.children if child.tag not in roles.INLINE]
        found.update(child for child in blocks if child.tag == "h1" or child.roles & (roles.HEADER | roles.PERSON))
    return found


def _is_left_out(page: Outline, node: Node, body: Node) -> bool:
    if node.tag == "button":
        return True
    if node.within & roles.CODE and not body.within & roles.CODE:
        return False
    if node.roles & roles.HIDDEN:
        return not node.roles & roles.CODE
    if node.tag == "a":
        href = node.element.get("href", "#")
        is_control = bool(CONTROL.fullmatch(words := page.words(node))) and any(map(str.isalpha, words))
        goes_nowhere = href.startswith(("#", "javascript:"))
        return is_control and (goes_nowhere or node.parent is body or bool(node.roles & roles.TRIMMING))
    if node.roles & roles.SIGNATURE:
        return True
    # A box with much text in it is the author's, whatever its name.
    return bool(node.roles & roles.TRIMMING) and not node.roles & roles.QUOTE and page.size(node) < 400
