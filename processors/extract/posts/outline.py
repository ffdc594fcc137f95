"""A page as a light tree of what it shows, beside one list of its pieces of text."""

import re
from collections.abc import Iterator
from functools import cached_property
from itertools import accumulate
from typing import Any

from lxml import etree
from lxml.html import HtmlElement

from toecrawl.processors.extract.posts import roles
from toecrawl.processors.extract.text.blocks import length_of
from toecrawl.processors.extract.text.spaces import collapsed

UNSHOWN = frozenset(
    "audio canvas datalist head iframe input link meta object script select style"  # noqa: SIM905
    " svg template textarea title video".split()
)
_OF_A_POST = re.compile(r"^article|(?:post|message|comment|reply)(?!s)", re.I)
_HIDING_STYLE = re.compile(r"display: *none|visibility: *hidden|font-size: *0(?![.\d])|opacity: *0(?![.\d])", re.I)


class Node:
    """An element. Its descendants are `nodes[number + 1 : end]`, and its text is `pieces[first_piece:end_piece]`."""

    __slots__ = (
        "children", "element", "end", "end_piece", "first_piece", "kind", "link", "number", "parent", "roles", "tag",
        "within",
    )  # fmt: skip

    def __init__(self, element: HtmlElement, tag: str, parent: "Node | None", number: int, first_piece: int) -> None:
        self.element, self.tag, self.parent = element, tag, parent
        self.number = self.end = number
        self.first_piece = self.end_piece = first_piece
        self.children: list[Node] = []
        get = element.get
        label = get("itemprop") or get("data-role", "")
        self.roles, self.kind = roles.describe(tag, get("class", ""), get("id", ""), label)
        if get("hidden") is not None or ((style := get("style")) and _HIDING_STYLE.search(style)):
            self.roles |= roles.HIDDEN
        # The roles of all its ancestors, and the `a` that it is or is in.
        self.within: int = parent.within | parent.roles if parent else 0
        self.link: Node | None = self if tag == "a" else parent.link if parent else None

    def holds(self, other: "Node") -> bool:
        return self.number <= other.number < self.end

    def lineage(self, length: int = 1000) -> Iterator["Node"]:
        """The node and its ancestors, upwards, `length` at most."""
        node: Node | None = self
        while node and length:
            yield node
            node, length = node.parent, length - 1

    @property
    def place(self) -> str:
        """A key that is the same for the elements that fill one slot of a template."""
        return f"{self.parent.kind if self.parent else ''} {self.kind}"


class Outline:
    def __init__(self, dom: HtmlElement) -> None:
        self.nodes: list[Node] = []
        self.pieces: list[str] = []
        self.owners: list[Node] = []
        """For each piece, the element that it is directly in."""
        self._read(dom)
        self._lengths = [0, *accumulate(map(length_of, self.pieces))]
        self.title = dom.findtext("head/title", "")[:300]
        self.headings = [node for node in self.nodes if node.tag == "h1" and node.end_piece > node.first_piece]

    def _read(self, dom: HtmlElement) -> None:
        nodes, pieces, owners = self.nodes, self.pieces, self.owners
        node: Any = None
        walk: Any = etree.iterwalk(dom, events=("start", "end", "comment", "pi"))
        for event, element in walk:
            if event == "start":
                if (tag := element.tag) in UNSHOWN and node:
                    walk.skip_subtree()
                    continue
                if tag == "br" and node:
                    continue
                node = Node(element, tag, node, len(nodes), len(pieces))
                nodes.append(node)
                if node.parent:
                    node.parent.children.append(node)
                text = element.text
            else:
                if node.element is element:
                    node.end, node.end_piece = len(nodes), len(pieces)
                    node = node.parent
                text = element.tail
            if text and node and not text.isspace():
                pieces.append(collapsed(text))
                owners.append(node)

    def size(self, node: Node) -> int:
        return self._lengths[node.end_piece] - self._lengths[node.first_piece]

    def words(self, node: Node, most_pieces: int = 12) -> str:
        return " ".join(self.pieces[node.first_piece : min(node.end_piece, node.first_piece + most_pieces)])

    @cached_property
    def fragments(self) -> set[str | None]:
        return {node.element.get("id") or node.element.get("name") for node in self.nodes}

    def is_beside_the_content(self, node: Node) -> bool:
        """Whether the node is in a sidebar or the like."""
        return bool((node.within | node.roles) & roles.SURROUNDINGS) and any(
            above.roles & roles.SURROUNDINGS and self._is_of_the_page(above) for above in node.lineage(40)
        )

    def _is_of_the_page(self, part: Node) -> bool:
        """Whether a footer or sidebar is the page's. A post has its own, and a wrapper of all may be named for one."""
        if self.size(part) < 300 and any(_OF_A_POST.search(above.kind) for above in part.lineage(2)):
            return bool(part.roles & roles.REPLY and re.search("recent|latest", part.kind))
        if "foot" in part.kind:
            is_in_a_post = any(above.roles & roles.REPLY or above.tag == "li" for above in part.lineage(5))
            if is_in_a_post or (self.size(part) < 300 and part.end_piece < len(self.pieces) - 8):
                return False
        return not any(map(part.holds, self.headings[:3])) and self.size(part) < 0.8 * self._lengths[-1]


def common_ancestor(nodes: list[Node]) -> Node:
    ancestor = nodes[0]
    for node in nodes:
        while not ancestor.holds(node) and ancestor.parent:
            ancestor = ancestor.parent
    return ancestor
