"""What an element is for, as far as its tag and the words of its class, id and other labels tell."""

import re
from functools import lru_cache

# Bits of an int: the arithmetic of enum.Flag is too slow to do for every element.
BODY = 1
"""Named as the text of something."""
POST_BODY = 2
"""Named as the text of a post."""
QUOTE = 4
TRIMMING = 8
"""Within a post but no part of what it says: a signature, an edit notice, buttons."""
HIDDEN = 16
PERSON = 32
"""About a person."""
NAME = 64
"""A person's name."""
DETAIL = 128
"""A person's rank, place, count of posts or the like."""
OTHER_DATE = 256
"""Holds a date which is not that of posting."""
DATE = 512
SURROUNDINGS = 1024
"""A sidebar, a menu, a list of related threads."""
REPLY = 2048
FORUM = 4096
TITLE = 8192
CODE = 16384
"""Code, whose classes are a highlighter's and mean nothing."""
HEADER = 32768
SIGNATURE = 65536

INLINE = frozenset(
    "a abbr b bdi bdo big cite code del dfn em font i img ins kbd label mark nobr q s samp small span strike strong"  # noqa: SIM905
    " sub sup time tt u var wbr".split()
)
HEADINGS = frozenset({"h1", "h2", "h3", "h4", "h5", "h6"})

_TEXT = "content|contents|body|text|txt|message|msg|copy|markup|markdown|entry|cooked|prose|con|cont|detail"
_POST = "post|comment|reply|message|msg|answer|question|topic|thread|discussion|tpc|cmt|review|forum"
_PATTERNS = {
    BODY: rf"\b({_TEXT})\b|content\b|\bpost $|rich ?text",
    POST_BODY: rf"\b({_POST}) ?({_TEXT})\b|\bt f\b|\bbb ?wrapper"
    r"|\buser content|^ (text|comment text|article body) $",
    QUOTE: r"(?<!multi )(?<!multi)(?<!has )quote(?! (container|link|button|btn))\b"
    r"|quote ?(box|main|content|header|title)"
    r"|\bquoted\b|\bcitation\b|\bzitat",
    SIGNATURE: r"signatur|\bsig\b|\bsign $",
    TRIMMING: r"\bedited|last ?edit|\b(post|message) ?edit\b"
    r"|\bedit (by|note|reason|info|log)|\bmodified"
    r"|revision|\bpstatus|\bmodact|\b(buttons?|btns?|actions?|controls?|toolbar|tools|share|sharing|social|likes?"
    r"|reactions?|votes?|voting|ratings?|thanks|tags"
    r"|ads?|adsbygoogle|advert\w*|menu|dropdown|tooltip|tip|notice"
    r"|alert|moderated|footer|foot|pagination|breadcrumbs?)\b|\battach nopermission|\breply link $",
    HIDDEN: r"^ (hidden|hide|d none|jammer|sr only|visually ?hidden|screen reader text) $",
    PERSON: r"author|\buser|user\b|poster|profile|\bmember|creator|\bnick|avatar|\bauthi\b"
    r"|byline|\bvcard|\bowner|^ name $",
    NAME: r"(user|author|poster|member|nick|display|screen|profile|\bu|\bd) ?(\w+ )?name|\bnick\b|^ fn $",
    DETAIL: r"title|rank|status|count|level|group|role|location|badge|\bposts\b|reputation|score|\bbanner|\bflair",
    OTHER_DATE: r"join|regist|\bsince|edited|\bedit\b|modif|updated"
    r"|last ?(edit|seen|visit|activ|post|repl|login)|birth",
    DATE: r"date|time|\bposted|created|publish|\bago\b|\bage\b",
    SURROUNDINGS: r"^(?!.*\b(has|with|no|without)\b).*(side ?bar|\b(side|aside|related|similar|recent|latest|popular"
    r"|recommend\w*|trending|hot|footer|nav|navbar|menu|modal|cookies?|testimonials?)\b)",
    REPLY: r"comment|\brepl(y|ies)|answer|\blzl|\bpstl|\bcmt",
    FORUM: r"thread|topic|forum|\bbbs|\bbbp|discussion|question|post ?(list|bit|profile|stream)|\bconversation",
    TITLE: r"title|subject|headline",
    CODE: r"\bhljs|\btoken\b|highlight(er)?\b|\bcode ?(block|box)?\b|\bblockcode|prettyprint|spoiler",
    HEADER: r"head(er|ing)?\b|\bmeta|info\b|\bstats\b",
}
_COMPILED = [(role, re.compile(pattern)) for role, pattern in _PATTERNS.items()]
_OF_TAG = {
    "blockquote": QUOTE,
    "aside": SURROUNDINGS,
    "nav": SURROUNDINGS | TRIMMING,
    "footer": SURROUNDINGS | TRIMMING,
    "header": HEADER,
    "time": DATE,
    "pre": CODE,
    "code": CODE,
    "label": TRIMMING,
    "button": TRIMMING,
} | dict.fromkeys(HEADINGS, TITLE)
_WORD = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])")
_DIGITS = re.compile(r"\d+")
_ALTERNATING = re.compile(r"odd|even|alt|first|last|new|old|bg|windowbg|unread|read|clearfix")
_SHOWN_WHEN_WIDE = re.compile(r"\b(sm|md|lg|xl)[:-](block|flex|inline|grid|table)")


@lru_cache(8192)
def _of_one_name(name: str) -> int:
    # Utility classes, such as text-muted and justify-content-end, tell of looks and not of purpose.
    if re.match(r"(text|justify|align|bg|border|has|is|no|with|tag|category)-|.*[:\[]", name):
        return 0
    words = " " + " ".join(_WORD.findall(name)).lower() + " "
    return sum(role for role, pattern in _COMPILED if pattern.search(words))


@lru_cache(8192)
def _describe(tag: str, classes: str, name: str, itemprop: str) -> tuple[int, str]:
    roles = _OF_TAG.get(tag, 0)
    for one in [*classes.split(), name]:
        roles |= _of_one_name(one) & ~(POST_BODY if one == "text" else 0)
    for one in itemprop.split():
        roles |= _of_one_name(one) & ~OTHER_DATE
    if roles & HIDDEN and _SHOWN_WHEN_WIDE.search(classes):
        roles &= ~HIDDEN
    if roles & SIGNATURE:
        roles |= TRIMMING
    if tag == "blockquote" and roles & (POST_BODY | TRIMMING) and "quote" not in classes.lower():
        roles &= ~QUOTE
    if roles & POST_BODY:
        roles |= BODY
    if tag in ("html", "body"):
        roles &= FORUM
    first = next((one for one in classes.split() if not _ALTERNATING.fullmatch(one)), "")
    return roles, f"{tag}.{first}" if first else f"{tag}#{name}" if name else tag


def describe(tag: str, classes: str, name: str, itemprop: str) -> tuple[int, str]:
    """The element's roles, and its kind: what it shares with its like in the other posts."""
    if not (classes or name or itemprop):
        return _OF_TAG.get(tag, 0), tag
    return _describe(tag, _DIGITS.sub("", classes[:300]), _DIGITS.sub("", name[:60]), itemprop[:60])
