"""What a page says, apart from what changes on every visit."""

import re
from itertools import takewhile

from lxml.html import HtmlElement

from toecrawl.processors.extract.text.blocks import Block, length_of
from toecrawl.processors.extract.text.spaces import collapsed
from toecrawl.processors.postprocess.changes.days import LABELLED_DAY, WITH_SECONDS, is_a_day
from toecrawl.processors.postprocess.counter_words import Feature, counter_pattern

PIECE_CHARACTERS = 1 << 14
_LONGEST_VOLATILE = 500
_PROSE_BYTES = 400
_MOST_LISTED, _LONGEST_LIST = 200, 2000
_NUMBER = r"\d[\d,.]{0,14}[ ]?[km万]?"
_COUNTED = counter_pattern(Feature.CHANGES)
_CLOCK = r"(?:generated|rendered|processed|served|(?:current|server)[ ]time|time[ ](?:is[ ])?now|当前时间|现在时间)"
_VOLATILE = re.compile(
    rf"""(?-x:{LABELLED_DAY})
    | (?:token|nonce|secret|(?:request|trace|ray|session)[ _-]?id)\W{{1,4}}(?=[a-z_-]{{0,64}}\d)[\w-]{{8,128}}
    | (?:timestamp|generated_?at|server_?time)\W{{1,4}}\d[\d:.TZ+-]{{0,32}}
    | {_COUNTED}(?:\W|[量数數次人]|number|count|no\b|today|total){{0,6}}{_NUMBER}
    | (?<![\d,.]){_NUMBER}[ ]?(?:[次人位个]|users[ ]|members[ ]|people[ ])?{_COUNTED}
    | \b(?:\d{{1,3}}|an?)[ ](?:sec|min|hour|day|week|month|year)\w{{0,4}}[ ]ago\b
    | (?:\d{{1,3}}|半)[ ]?(?:秒|分钟|分鐘|小时|小時|天)前 | 刚刚 | \bjust[ ]now\b
    | {_CLOCK}\D{{0,12}}\d[\d:./,T -]{{0,30}}
    | (?:updated|refreshed|cached|as[ ]of|更新|刷新)\D{{0,12}}{WITH_SECONDS}""",
    re.IGNORECASE | re.VERBOSE,
)
_MAY_BE_VOLATILE = re.compile(r"[\d刚半今月周週期拜]| ago| now|today")
RANKING = re.compile(r"\brank|leader-?board|standings|\btop[ -]?(?:\d|ten)|winners|排行|排名|名次|榜单", re.IGNORECASE)
_BETWEEN_ENTRIES = re.compile(r",? (?:and|&) |[,;] |\s?[，、；|·•]\s?| / ")
_A_SEQUENCE = re.compile(r"\b(?:then|followed by|finally)\b|然后|然後|依次|顺序|途经", re.IGNORECASE)
_LETTER = re.compile(r"[^\W\d_]")
_MASTHEAD = re.compile(r"header|masthead|top[_-]?bar|today|current[_-]?date", re.IGNORECASE)
_ONLY_NUMBERS = re.compile(rf"(?:{_NUMBER}[ /|]{{0,3}}){{1,3}}", re.IGNORECASE)
_OF_A_COUNTER = re.compile(rf"\s*{_COUNTED}[量数數]?\W*", re.IGNORECASE)


def column_heading(cell: HtmlElement) -> str:
    """What the first row of a cell's table says above the cell."""
    if cell.tag == "td" and (table := next(cell.iterancestors("table"), None)) is not None:
        row, head = cell.getparent(), table.find(".//tr")
        if row is not None and head is not None and head is not row and len(head) == len(row):
            return "".join(head[row.index(cell)].itertext()) if head[row.index(cell)].tag in ("th", "td") else ""
    return ""


def _heading_of(cell: HtmlElement) -> str:
    if cell.tag == "dd" and (term := cell.getprevious()) is not None and term.tag == "dt":
        return str(term.text_content())
    return column_heading(cell)


def _without_counters(block: Block) -> str:
    """The block's text without bare numbers that stand under a heading such as "Views" or "Replies / Views"."""
    if not _ONLY_NUMBERS.fullmatch(block.text):
        return block.text
    are_counters = [_OF_A_COUNTER.fullmatch(part[:40]) for part in _heading_of(block.element).split("/")]
    numbers = re.findall(_NUMBER, "/".join(block.element.itertext()), re.IGNORECASE) if any(are_counters) else []
    if len(numbers) != len(are_counters):
        return block.text
    return " ".join(number for number, is_counter in zip(numbers, are_counters, strict=True) if not is_counter)


def compared_blocks(blocks: list[Block]) -> list[Block]:
    """Of a page of prose its prose, and of any other, such as a list or a price, all but the frame."""
    own = [block for block in blocks if block.text and not block.is_marked and not _is_the_masthead_date(block)]
    prose = [block for block in own if block.kind == "content"]
    if sum(length_of(block.text) for block in prose) >= _PROSE_BYTES:
        return [block for block in own if block.kind != "navigation"]
    return own


def _is_the_masthead_date(block: Block) -> bool:
    if not is_a_day(block.text):
        return False
    around = [block.element, *block.element.iterancestors()]
    if any(each.tag in ("article", "main") for each in around):
        return False
    names = (f"{each.tag!s} {each.get('class', '')} {each.get('id', '')}" for each in around if each.tag != "body")
    return any(map(_MASTHEAD.search, names))


def article_blocks(blocks: list[Block], text: str) -> list[Block]:
    """The blocks that an article's text was made of. Empty if they cannot be told, as with a plugin's article."""
    text, place, found, taken = "".join(text.split()), 0, 0, []
    for block in blocks:
        own = "".join(block.text.split())
        # A short text may stand anywhere by chance, so it has to come next.
        start = text.find(own, place, place + len(own) + (200 if len(own) > 30 else 1)) if own else -1
        if start >= 0:
            taken.append(block)
            place, found = start + len(own), found + len(own)
    return taken if found >= 0.98 * len(text) else []


def prose_above(blocks: list[Block], first_post: HtmlElement) -> list[Block]:
    """The paragraphs of an article that stands above its comments."""
    later = {first_post, *first_post.xpath("descendant::* | following::*")}
    above = takewhile(lambda block: block.element not in later, blocks)
    prose = [block for block in above if block.kind == "content" and block.element.tag in ("p", "li", "pre")]
    return prose if sum(length_of(block.text) for block in prose) >= _PROSE_BYTES // 2 else []


def own_lines(block: Block) -> list[str]:
    return _without_counters(block).splitlines()


def listed_parts(block: Block) -> list[str]:
    """If the block is a row of like links or spans, such as tags: its label and their texts. Otherwise empty."""
    holder = block.element
    while len(holder) == 1:
        holder = holder[0]
    tags = {child.tag for child in holder[:_MOST_LISTED]}
    if not (1 < len(holder) < _MOST_LISTED and (tags == {"a"} or (tags == {"span"} and len(holder) > 2))):
        return []
    parts = [collapsed(child.text_content()) for child in holder]
    start = block.text.find(parts[0])
    is_all = _letters(block.text[start:]) == _letters("".join(parts))
    if start < 0 or not is_all or not all(map(_LETTER.search, parts)) or RANKING.search(block.text[:start]):
        return []
    return [block.text[:start], *parts]


def _letters(text: str) -> str:
    return "".join(filter(str.isalnum, text))


def steady(line: str) -> str:
    """The line as it is compared: with `#` for each counter and clock, and with a list of words in sorted order."""
    line = _without_volatile(line)
    if len(line) > _LONGEST_LIST or len(parts := _BETWEEN_ENTRIES.split(line.rstrip(".。"))) < 3:
        return line
    label, colon, parts[0] = parts[0].replace("：", ": ").rpartition(": ")
    are_entries = all(_LETTER.search(part) and length_of(part) <= 40 and part.count(" ") < 4 for part in parts[1:])
    if not are_entries or RANKING.search(line) or _A_SEQUENCE.search(line):
        return line
    is_chinese_list = line.count("、") == len(parts) - 1
    have_one_form = not is_chinese_list and len({part.count(" ") for part in parts}) == 1
    if colon or have_one_form or any(map(str.isdigit, line)):
        return label + colon + ", ".join(sorted(parts))
    # The first entry may end a sentence's opening words, so only the words can be compared.
    words = list("".join(parts)) if is_chinese_list else " ".join(parts).split()
    return " ".join(sorted(words))


def _without_volatile(line: str) -> str:
    """The line with `#` for each counter and clock. A long one is searched in pieces, so that the loop can run."""
    line = collapsed(line)
    if len(line) <= PIECE_CHARACTERS:
        return _VOLATILE.sub("#", line) if _MAY_BE_VOLATILE.search(line.lower()) else line
    pieces, start = [], 0
    while start < len(line):
        end, kept = start + PIECE_CHARACTERS, []
        for match in _VOLATILE.finditer(line, start, end + _LONGEST_VOLATILE):
            if match.start() < end:
                kept.append(line[start : match.start()])
                start = match.end()
        pieces.append("#".join([*kept, line[start:end]]))
        start = max(start, end)
    return "".join(pieces)
