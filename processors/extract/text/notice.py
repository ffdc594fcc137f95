"""Tells a "server busy", maintenance or "deleted" notice, sent with status 200, from the page that was asked for."""

import re

from toecrawl.engine.api import CrawlURI
from toecrawl.processors.extract.text.blocks import HEADINGS, blocks_of, length_of

_SITE = r"(?:servers?|(?:web[ ]?)?site|system|service|forums?|board|database|wiki|page|store|shop|we)"
_NOTICE = re.compile(
    rf"""\b{_SITE}\b[^.!?]{{0,40}}\b(?:busy|overloaded|unavailable|offline|at[ ]capacity
        |(?:is|are|currently|temporarily)[ ](?:down|disabled|not[ ]available))\b
    | \b(?:under(?:going)?|down[ ]for|closed[ ]for|unavailable[ ]for|performing|doing|due[ ]to|scheduled|planned)
        [ ](?:\w+[ ]){{0,2}}maintenance\b
    | \bmaintenance[ ](?:mode|in[ ]progress|break)\b | ^(?:site[ ]|system[ ])?maintenance\W*$
    | \btoo[ ]many[ ](?:requests|connections|visitors|users)\b | \b(?:high|heavy)[ ](?:server[ ])?(?:load|traffic)\b
    | \b(?:high|large)[ ](?:volume|number)[ ]of[ ](?:requests|traffic|visitors)\b | \btemporarily[ ]out[ ]of[ ]service\b
    | \bplease[ ](?:try[ ]again|retry)\b | \byou[ ]are[ ](?:now[ ])?in[ ](?:line|(?:a|the)[ ](?:queue|waiting[ ]room))\b
    | \b(?:try|check|come)[ ](?:again|back)[ ](?:later|soon|shortly|in[ ]a)\b | \bbe[ ](?:right[ ]back|back[ ]s)
    | \b(?:database|internal[ ]server)[ ]error\b | \bestablishing[ ]a[ ]database\b | \btechnical[ ]difficulties\b
    | ^(?:(?:too|temporarily|currently)[ ](?:busy|unavailable|offline)|busy|over[ ]capacity)\W*$
    | \bsomething[ ]went[ ]wrong\b | \b(?:scheduled|planned)[ ]downtime\b | \b(?:rate|resource)[ ]limit\b
    | \b(?:experiencing|having)[ ](?:\w+[ ]){{0,2}}(?:demand|problems|issues)\b | \bwait[ ]a[ ](?:moment|few)\b
    | \bsite[ ]is[ ]being[ ]up(?:grad|dat)ed\b | \bup(?:grad|dat)ing[ ](?:our|the)[ ]{_SITE}\b
    | \bconnect[ ]to[ ](?:the[ ])?database\b | (?:例行|临时|臨時)[维維] | 站点已?关闭
    | \bbad[ ]gateway\b | \bgateway[ ]time-?out\b
    | (?:服务器?|服務器?|伺服器|系统|系統|网站|網站|论坛|論壇|站点|本站|网络|網路|数据库|页面)[^。！]{{0,10}}
        (?:忙|维护|維護|升级|升級|不可用|暂时关闭|暫時關閉|暂停|开了?个?小差|无法访问|连接失败)
    | (?:维护|維護|升级|升級)中 | 停[机機][维維] | 稍[后後候](?:再|重|访问)
    | (?:访问|訪問)(?:人数|人數|用户|量)(?:过|過|太|较) | (?:访问|訪問|请求|請求|操作).{{0,3}}[频頻]繁
    | \bserveur[ ]est[ ]surchargé | \bréessaye[rz][ ]plus[ ]tard | \bausgelastet\b | \bspäter[ ](?:erneut|noch[ ]einmal)
    | \bservidor[ ]está[ ](?:ocupado|sobrecar) | \bde[ ]nuevo[ ]más[ ]tarde | сервер[ ]перегружен | попробуйте[ ]позже
    | メンテナンス中 | 混み合って | 점검[ ]?중 | wartungs(?:arbeiten|modus) | überlastet | \ben[ ]maintenance\b
    | \ben[ ]mantenimiento\b | \bem[ ]manutenção\b | \bin[ ]manutenzione\b | технические[ ]работы""",
    re.IGNORECASE | re.VERBOSE,
)
_DELETED = re.compile(
    r"(?:thread|topic|post|article|page|discussion)\b[^.]{0,30}(?:not found|not be found|n[o']t exist|no longer"
    r"|(?:been|was) (?:deleted|removed))|no such (?:thread|topic)|invalid (?:thread|topic)"
    r"|(?:主题|主題|帖子?|贴子?|文章|内容|页面).{0,6}(?:不存在|[已被][删刪]除)",
    re.I,
)
MAX_BYTES = 1000
"""The most text that a notice has, apart from the site's template."""
_BARE_BYTES, _DELETED_BYTES = 300, 600
_MAX_PAGE_BYTES = 500_000


def sounds_like_a_notice(line: str) -> bool:
    return bool(_NOTICE.search(line[:MAX_BYTES]))


def running_text(curi: CrawlURI) -> list[str]:
    """The lines of a page that are neither links nor marked as its frame."""
    own = (block for block in blocks_of(curi) if not block.is_marked and block.link_density <= 0.5)
    return [line for block in own for line in block.text.splitlines()]


def says_deleted(title: str, text: str) -> bool:
    """Whether all that a page says is that it has been deleted, as many forums do with status 200."""
    return length_of(text) < _DELETED_BYTES and bool(_DELETED.search(f"{title[:300]}. {text}"))


def is_notice(curi: CrawlURI) -> bool:
    """Whether the page says little but that the site is busy or closed for now. It parses the page."""
    if not curi.is_html or curi.payload_size > _MAX_PAGE_BYTES:
        return False
    lines = running_text(curi)
    size = sum(map(length_of, lines))
    if size > MAX_BYTES:
        return False
    own = [block for block in blocks_of(curi) if not block.is_marked]
    if sum(length_of(block.text) for block in own) <= _BARE_BYTES and any(map(sounds_like_a_notice, lines)):
        return True
    headings = [block.text for block in own if block.element.tag in HEADINGS and not block.links]
    return any(map(sounds_like_a_notice, [(curi.dom.findtext(".//title") or "").strip(), *headings[:2]]))
