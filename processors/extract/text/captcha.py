"""Tells a captcha from the page that was asked for."""

import re

from toecrawl.engine.api import CrawlURI

_CAPTCHA = re.compile(
    r"<(?:title|h1)[^<>]{0,200}>[^<]{0,100}?(?:captcha|just a moment|attention required|are you (?:a )?(?:robot|human)"
    r"|verify (?:that )?you are|access denied|security check|验证码|驗證碼|(?:安全|人机|访问|滑动)验证|过于频繁)"
    r"|class=.(?:g-recaptcha|h-captcha|cf-turnstile|geetest)",
    re.IGNORECASE,
)
_MAX_LINKS, _MAX_BYTES = 10, 100_000


def is_captcha(curi: CrawlURI) -> bool:
    """Whether the page is a captcha. Such a page has few links, unlike one that only talks of captchas."""
    if len(curi.links) > _MAX_LINKS or not curi.is_html:
        return False
    return len(curi.body_start) < _MAX_BYTES and bool(_CAPTCHA.search(curi.text))
