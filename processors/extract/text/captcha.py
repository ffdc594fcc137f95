"""Tells a captcha from the page that was asked for."""

import re

from toecrawl.engine.uri import CrawlURI

_CHALLENGE = re.compile(
    r"<(?:title|h1)[^<>]{0,200}>[^<]{0,100}?(?:captcha|just a moment|attention required|are you (?:a )?(?:robot|human)"
    r"|verify (?:that )?you are|access denied|security check|验证码|驗證碼|(?:安全|人机|访问|滑动)验证|过于频繁)"
    r"|class=.(?:g-recaptcha|h-captcha|cf-turnstile|geetest)",
    re.IGNORECASE,
)
_CHALLENGE_LINKS, _CHALLENGE_BYTES = 10, 100_000


def is_challenge(curi: CrawlURI) -> bool:
    """A page that asks for proof of a human leads nowhere, unlike one that only talks of such things."""
    if len(curi.links) > _CHALLENGE_LINKS or not curi.is_html:
        return False
    return len(curi.body_start) < _CHALLENGE_BYTES and bool(_CHALLENGE.search(curi.text))
