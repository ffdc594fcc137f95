"""Which of a page's blocks are its main text: find the element that holds it, then leave out what interrupts it."""

import re
from collections import defaultdict
from collections.abc import Iterable
from itertools import accumulate, islice

from toecrawl.processors.extract.article.boxes import Box, boxes_of
from toecrawl.processors.extract.article.trimming import trimmed
from toecrawl.processors.extract.text.blocks import HEADINGS, Block, length_of

_PUNCTUATION = re.compile(r"[.!?](\W|$)|[。！？，；]")
_LABEL_LENGTH = 20
_CAPTION_LENGTH = 200
_SHARES = (1.0, 0.5, 0.25, 0.12)
"""How much of a paragraph counts for its parent, its grandparent and so on."""
_DOUBT = 0.25
"""What is left of a paragraph's worth for each sign that it is not the article's."""
_HALF_WAY = 2000
"""After this much other prose since the headline, a paragraph is worth half."""
_SHORT_TEXT = 500
_OPENING = 20
_TEASER_LENGTH = 2000
_FEW_BLOCKS = 12
_FEW_ELEMENTS = 40
_MAX_CLIMB = 5
_FRAMES = frozenset({"div", "section", "article", "main", "td"})
_INSETS = frozenset({"div", "section", "article", "figure", "center", "form", "dl", "ul"})


def main_blocks(blocks: list[Block], headline: int | None, summary: str) -> list[Block]:
    """The blocks of the main text. `headline` is the title block's index, and `summary` the declared description."""
    if not any(prose_of(block) for index, block in enumerate(blocks) if index != headline):
        return []
    finder = _BodyFinder(blocks, headline, summary)
    core = finder.core()
    root = finder.widened(core)
    return trimmed(finder.blocks_in(finder.narrowed(core) if root is core else root))


def prose_of(block: Block) -> float:
    if block.link_density > 0.6 or block.element.tag in HEADINGS:
        return 0.0
    length = length_of(block.text) * (1 - block.link_density)
    return max(length - _LABEL_LENGTH, length / 10) * (1.0 if _PUNCTUATION.search(block.text) else 0.4)


class Sums:
    """An amount for each block, and its total for any box in constant time."""

    def __init__(self, amounts: Iterable[float]) -> None:
        self.each = list(amounts)
        self._before = [0.0, *accumulate(self.each)]

    def between(self, start: int, end: int) -> float:
        return self._before[end] - self._before[start]

    def __getitem__(self, box: Box) -> float:
        return self._before[box.end] - self._before[box.start]


class _BodyFinder:
    def __init__(self, blocks: list[Block], headline: int | None, summary: str) -> None:
        self._blocks, self._headline = blocks, headline
        self._opening = summary[:_OPENING] if len(summary) >= _OPENING else None
        by_element = boxes_of(blocks)
        self._boxes = list(by_element.values())
        self._box_of = [by_element[block.element] for block in blocks]
        self._length = Sums(length_of(block.text) for block in blocks)
        self._linked = Sums(length_of(block.text) * block.link_density for block in blocks)
        self._prose = Sums(0.0 if index == headline else prose_of(block) for index, block in enumerate(blocks))
        self._teasers = self._find_teasers()
        trust = self._trust()
        self._worth = Sums(amount * trust[box] for amount, box in zip(self._prose.each, self._box_of, strict=True))

    def _has_headline(self, box: Box) -> bool:
        return self._headline is not None and box.start <= self._headline < box.end

    def _find_teasers(self) -> set[Box]:
        """Runs of like boxes, each with a link for a title and a little text: other articles, or comments."""
        alike = defaultdict(list)
        for box in self._boxes:
            is_small = 2 <= box.size <= _FEW_BLOCKS and self._length[box] < _TEASER_LENGTH
            if is_small and box.element.tag not in ("tr", "ul", "ol", "p"):
                opening = self._blocks[box.start : min(box.start + 3, box.end - 1)]
                if any(block.text and block.link_density > 0.8 for block in opening):
                    alike[box.shape].append(box)
        return {box for run in alike.values() if len(run) >= 3 for box in run}

    def _trust(self) -> dict[Box | None, float]:
        trust: dict[Box | None, float] = {None: 1.0}
        for box in self._boxes:
            wraps_the_article = self._has_headline(box) and box.element.tag != "header"
            is_doubted = (box.is_aside or box in self._teasers) and not wraps_the_article
            trust[box] = trust[box.parent] * (_DOUBT if is_doubted else 1.0)
        return trust

    def core(self) -> Box:
        """The box with the most prose right in it, soon after the headline."""
        scores: dict[Box, float] = defaultdict(float)
        for block, box, worth in zip(self._blocks, self._box_of, self._worth.each, strict=True):
            # A short article is easily outweighed, but the page's description often repeats its first words.
            if self._opening and self._opening in block.text:
                worth += min(2 * worth, _CAPTION_LENGTH * 2)
            # Wrappers around a single paragraph are no distance.
            while box.parent and box.size == 1 and not box.is_body:
                box = box.parent
            for holder, share in zip(box.upwards(), _SHARES, strict=False):
                scores[holder] += worth * share
        return max(scores, key=lambda box: scores[box] * self._likelihood(box))

    def _likelihood(self, box: Box) -> float:
        marked = 2.0 if any(outer.is_body for outer in islice(box.upwards(), 3)) else 1.0
        if self._headline is None:
            return marked
        if box.end <= self._headline:
            return marked * _DOUBT
        return marked * _HALF_WAY / (_HALF_WAY + max(self._prose.between(self._headline, box.start), 0))

    def widened(self, core: Box) -> Box:
        """The core, or an ancestor with the rest of the article: pictures and advertisements cut some into parts."""
        like, root = self._prose_like_that_of(core), core
        larger = (box.parent for box in core.upwards() if box.parent and box.parent.size > box.size)
        for box in () if self._has_headline(core) else islice(larger, _MAX_CLIMB):
            has_much_more = not root.is_body and self._worth[box] > 1.6 * self._worth[root]
            # Beside a short text, any footer is much more.
            can_tell = self._worth[root] > _SHORT_TEXT or self._has_sections(box)
            if (has_much_more and can_tell) or like[box] > 1.1 * like[root]:
                root = box
            if self._has_headline(box):
                break
        return root

    def _has_sections(self, box: Box) -> bool:
        """Whether most of the box's prose is in like boxes that each open with a heading."""
        alike = defaultdict(list)
        for child in self._boxes:
            if child.parent is box and self._blocks[child.start].element.tag in HEADINGS:
                alike[child.shape].append(self._worth[child])
        return any(len(run) >= 3 and sum(run) > 0.8 * self._worth[box] for run in alike.values())

    def _prose_like_that_of(self, core: Box) -> Sums:
        """The worth of the blocks that are marked up as most of the core's are."""
        looks = [_look(box) for box in self._box_of]
        inside, totals = range(core.start, core.end), dict.fromkeys(looks, 0.0)
        for index in inside:
            totals[looks[index]] += self._worth.each[index]
        usual = max(totals, key=totals.__getitem__)
        shapes = {self._box_of[index].shape for index in inside if looks[index] == usual}
        return Sums(
            worth if box.shape in shapes or (look == usual and look[1]) else 0.0
            for worth, box, look in zip(self._worth.each, self._box_of, looks, strict=True)
        )

    def narrowed(self, root: Box) -> Box:
        """The child that holds the text, if any: a box with the headline in it has the byline and buttons too."""
        if not self._has_headline(root):
            return root
        children = [box for box in self._boxes if box.parent is root]
        if any(box.element.tag == "p" and self._prose[box] > _CAPTION_LENGTH / 2 for box in children):
            return root
        frames = (box for box in children if box.element.tag in _FRAMES)
        return next((box for box in frames if self._worth[box] > 0.8 * self._worth[root]), root)

    def blocks_in(self, root: Box) -> list[Block]:
        half = self._prose[root] / 2
        inside = [box for box in self._teasers if root.start <= box.start < root.end]
        teasers = [box for box in inside if box.parent not in self._teasers]
        is_a_list = sum(self._prose[box] for box in teasers) > half
        shown = {root}
        for box in self._boxes:
            if box.parent in shown:
                is_foreign = self._interrupts(box) or (box in self._teasers and not is_a_list)
                if not is_foreign or self._prose[box] > half:
                    shown.add(box)
        start, headline = root.start, self._headline
        if headline is not None and start <= headline < root.end and self._prose.between(start, headline) <= half / 2:
            start = headline + 1
        return [self._blocks[index] for index in range(start, root.end) if self._box_of[index] in shown]

    def _interrupts(self, box: Box) -> bool:
        element = box.element
        if box.is_aside:
            # Quoted posts sit in boxes with names such as `social-embed`.
            return element.tag == "aside" or not all(_is_quoted(self._box_of[i]) for i in range(box.start, box.end))
        if element.tag not in _INSETS:
            return False
        if self._linked[box] > self._length[box] / 2 and self._prose[box] < _CAPTION_LENGTH:
            return True
        return element.tag != "ul" and self._is_a_captioned_picture(box)

    def _is_a_captioned_picture(self, box: Box) -> bool:
        if self._length[box] >= _CAPTION_LENGTH or box.size > _FEW_BLOCKS:
            return False
        has_heading = any(block.element.tag in HEADINGS for block in self._blocks[box.start : box.end])
        return not has_heading and any(inner.tag == "img" for inner in islice(box.element.iter(), _FEW_ELEMENTS))


def _look(box: Box) -> tuple[object, str | None]:
    """A box's tag, and its class or else its parent's."""
    return box.element.tag, box.element.get("class") or (box.parent.element.get("class") if box.parent else None)


def _is_quoted(box: Box) -> bool:
    return any(outer.element.tag == "blockquote" for outer in islice(box.upwards(), 2))
