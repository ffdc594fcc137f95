"""Lines inside an article's element that are not the article: pointers to other pages, credits, labels."""

import re
from itertools import islice

from toecrawl.processors.extract.article.boxes import is_named_aside
from toecrawl.processors.extract.text.blocks import HEADINGS, Block, length_of

_NOTICE = re.compile(
    r"^\W*(责任编辑|責任編輯|责编|编辑|編輯|校对|审核|来源|來源|关键[字词]|标签|標籤|分享到|[上下]一篇"
    r"|(免责|版权|特别|平台)?声明|免責聲明|相关(阅读|文章|新闻|链接)|推荐阅读|延伸(阅读|閱讀)"
    r"|tags|related|read (more|also|next)|see also|share this)\s*[:：|丨/】>]"
    r"|^\W*(advertisement|广告|廣告)\W*$|all rights reserved|(请勿|不得|禁止|严禁|谢绝)转载|转载请",
    re.IGNORECASE,
)
_HEADS_OTHER_PAGES = re.compile(
    r"\W*((相关|相關|热门|熱門|为你|为您|精彩|延伸|推荐)\W*(推荐|推薦|阅读|閱讀|文章|新闻|新聞)|猜你喜欢"
    r"|related( \w+)?|more (from|on|stories).*|you (may|might) also like|recommended( for you)?|(\d+ )?comments)\W*",
    re.IGNORECASE,
)
_STAMP = re.compile(r"\d\d[-/年]\d\d?[-/月]\d\d?日?\s*\d\d?:\d\d|(时间|時間|日期)[:：]\s*\d{4}")
_ENDS_A_SENTENCE = re.compile(r"[.!?。！？…；;，,]\W{0,3}$")
_TEXT_TAGS = frozenset({"p", "li", "td", "th", "pre", "blockquote", "dd"})
_NOTICE_LENGTH = 400
_LINE_LENGTH = 160
_LABEL_LENGTH = 60


def trimmed(blocks: list[Block]) -> list[Block]:
    blocks = before_other_pages([block for block in blocks if block.text])
    half = sum(len(block.text) for block in blocks) / 2
    kept = [block for block in blocks if not _is_foreign(block, half)]
    inner = [index for index, block in enumerate(kept) if not _is_label(block)]
    if not inner:
        return kept
    start = inner[0]
    while start and kept[start - 1].element.tag in HEADINGS - {"h1"}:
        start -= 1
    return kept[start : inner[-1] + 1]


def before_other_pages(blocks: list[Block]) -> list[Block]:
    """The blocks before a heading such as "Related", or all of them if much text follows that heading."""
    left = total = sum(len(block.text) for block in blocks)
    for index, block in enumerate(blocks):
        if left < total / 5 and len(block.text) < _LABEL_LENGTH and _HEADS_OTHER_PAGES.fullmatch(block.text):
            is_resumed = any(after.element.tag == "p" and len(after.text) > _LINE_LENGTH for after in blocks[index:])
            return blocks if is_resumed else blocks[:index]
        left -= len(block.text)
    return blocks


def _is_foreign(block: Block, half: float) -> bool:
    if block.link_density > 0.7 and block.element.tag not in ("td", "th", "li"):
        return True
    if len(block.text) > half or length_of(block.text) > _NOTICE_LENGTH:
        return False
    return bool(_NOTICE.search(block.text)) or _is_in_an_inline_aside(block)


def _is_in_an_inline_aside(block: Block) -> bool:
    return any(
        is_named_aside(span) and " ".join("".join(islice(span.itertext(), 20)).split()) == block.text
        for span in islice(block.element, 3)
        if span.tag in ("span", "em", "small", "cite")
    )


def _is_label(block: Block) -> bool:
    """Whether a block is a heading, link, time stamp or short label. Those are dropped from either end of the text."""
    if block.element.tag in HEADINGS or block.link_density > 0.6:
        return True
    length = length_of(block.text)
    if length > _LINE_LENGTH or _ENDS_A_SENTENCE.search(block.text):
        return False
    return bool(_STAMP.search(block.text)) or (length < _LABEL_LENGTH and block.element.tag not in _TEXT_TAGS)
