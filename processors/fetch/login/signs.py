"""What URLs and pages show of being logged in or out."""

import re
from dataclasses import dataclass, field
from functools import lru_cache
from itertools import islice
from typing import Self
from urllib.parse import unquote

from lxml.html import HtmlElement

from toecrawl.engine.api import CrawlURI
from toecrawl.engine.order.credentials import CredentialOrder
from toecrawl.engine.patterns.user_pattern import UserPattern
from toecrawl.engine.web.capture import Capture
from toecrawl.engine.web.urls import split_url
from toecrawl.processors.fetch.login.form import is_password, resolver_for

_SCRIPT = r"(?:\.(?:php\d?|aspx?|ashx|jspa?|do|action|cgi|pl|cfm|s?html?))?"
_OWNER = r"(?:(?:do|user|users|member|account|auth|wp|customer|ajax|session)[-_.]?|special:user|\w+!)?"
_LOGOUT = re.compile(rf"{_OWNER}(?:(?:log|sign)[-_]?(?:out|off)|loginout|tuichu|退出|退出登录){_SCRIPT}")
_LOGIN = re.compile(rf"{_OWNER}(?:(?:log|sign)[-_]?(?:in|on)|denglu|登录){_SCRIPT}")
_QUIT_ACTION = re.compile(r"(?:action|act|do|op|mode?|a|ac)=(?:quit|exit)")
_NOT_AN_ACTION = re.compile(r"(?:q|s|kw|wd|query|search|keywords?|tags?|highlight|hilit|srchtxt)=")
_LOGOUT_TEXT = re.compile(
    r"\W*(?:(?:安全)?(?:退出|登出|注销|註銷)(?:登录|登陆|登錄|登入|系统|系統|论坛|論壇|账号|帐号|账户|帳號)?"
    r"|(?:log|sign)[ -]?(?:out|off)|abmelden|ausloggen|(?:se )?déconne(?:xion|cter)|cerrar sesión|выход|выйти"
    r"|ログアウト|로그아웃)\W*(?:(?<=[\[(（])[^\])）]*[\])）]\W*|(?<=[\[(] )[^\])]*[\])]\W*)?"
)
_FILES = (".png", ".gif", ".jpg", ".jpeg", ".svg", ".webp", ".ico", ".css", ".js")
_MAX_TEXT = 80
_MAX_PARTS = 12
_MAX_FORMS = 50


def _has_word(pattern: re.Pattern[str], url: str) -> bool:
    """Whether the pattern matches a whole step of the path, or a whole name or value in the query."""
    path, _, query = split_url(url)[1].lower().partition("?")
    if path.endswith(_FILES):
        return False
    fields = [each for each in re.split("[&;]", query) if not _NOT_AN_ACTION.match(each)]
    # `?next=/logout` only says where to go afterwards, and `/login/help/faq` is about logging in.
    words = [*path.rstrip("/").split("/")[-2:], *(word for each in fields for word in each.split("=", 1))]
    words = [unquote(word.partition(";")[0]) for word in words]
    return any(pattern.fullmatch(part) for word in words if not word.startswith("/") for part in word.split("/")[-2:])


def is_logout_url(url: str) -> bool:
    return _has_word(_LOGOUT, url) or any(map(_QUIT_ACTION.fullmatch, re.split("[&;]", url.lower().partition("?")[2])))


def is_login_url(url: str, form: str | None) -> bool:
    if form:
        page, _, query = url.partition("?")
        form_page, _, form_query = form.partition("?")
        is_home = split_url(form)[1] in ("/", "/index.php")  # the form stands on a page that is there for everyone
        if page == form_page and not is_home and set(form_query.split("&")) - {""} <= set(query.split("&")):
            return True
    return _has_word(_LOGIN, url)


@dataclass
class LoginSigns:
    logout_links: list[str] = field(default_factory=list)
    offers_logout: bool = False
    """Whether there is a link or a button to log out, even one that only a script can follow."""
    offers_login: bool = False
    asks_for_password: bool = False


def _says_logout(element: HtmlElement) -> bool:
    labels = [element.get(name) for name in ("title", "aria-label", "value")]
    inside = list(islice(element.iter(), _MAX_PARTS))
    if len(inside) < _MAX_PARTS:
        labels += [element.text_content(), *(part.get("alt") for part in inside if part.tag == "img")]
    texts = [" ".join(label.split()).lower() for label in labels if label]
    return any(len(text) <= _MAX_TEXT and _LOGOUT_TEXT.fullmatch(text) for text in texts)


def read_signs(page: CrawlURI, form: str | None) -> LoginSigns:
    signs = LoginSigns()
    if not page.is_html:
        return signs
    resolve = resolver_for(page)
    passwords = 0
    for element in page.dom.iter("a", "area", "form", "button", "input"):
        if element.tag == "input" and is_password(element):
            passwords += 1
            continue
        reference = element.get("action" if element.tag == "form" else "href", "")
        says_logout = element.tag != "form" and _says_logout(element)
        url = resolve(reference) if reference.strip()[:1] not in ("", "#") else ""
        if url and is_logout_url(url):
            signs.offers_logout = True
        elif says_logout:
            signs.offers_logout = True
            if url and url != page.url and split_url(url)[1] != "/":  # there a script does the work
                signs.logout_links.append(url)
        elif url and not signs.offers_login:
            signs.offers_login = is_login_url(url, form)
    forms = islice(page.dom.iter("form"), _MAX_FORMS)
    signs.asks_for_password = passwords == 1 or any(sum(map(is_password, each.iter("input"))) == 1 for each in forms)
    return signs


@lru_cache(256)
def _proof(pattern: str) -> UserPattern:
    return UserPattern(pattern, "credentials.logged_in", "such pages are judged as if it were not set")


@dataclass
class UnmaskedPage:
    """A response as it came, secrets and all. It never leaves the fetch."""

    curi: CrawlURI
    capture: Capture
    signs: LoginSigns
    is_logged_in: bool = False
    """Whether the page proves that the login holds."""
    lacks_proof: bool = False
    """Whether `logged_in` is set, and is not found."""

    @classmethod
    def read(cls, curi: CrawlURI, capture: Capture, order: CredentialOrder | None) -> Self:
        signs = read_signs(curi, order.form if order else None)
        if order and order.logged_in is not None:
            is_found = curi.is_html and _proof(order.logged_in).test(curi.text)
            if is_found is not None:
                return cls(curi, capture, signs, is_found, lacks_proof=not is_found)
        return cls(curi, capture, signs, signs.offers_logout and not signs.asks_for_password)

    @property
    def is_content(self) -> bool:
        return self.curi.status == 200 and self.curi.is_html

    def why_logged_out(self, order: CredentialOrder, *, site_shows_proof: bool) -> str:
        """Why the page suggests that the login is lost. Empty if it does not."""
        curi = self.curi
        if self.is_logged_in or is_login_url(curi.url, order.form):
            return ""
        if curi.redirect:
            return "redirects to the login page" if is_login_url(curi.redirect, order.form) else ""
        if curi.status == 401:
            return "answers 401"
        if self.lacks_proof and self.is_content:
            return "does not match logged_in"
        if self.signs.offers_logout:
            return ""
        if self.signs.asks_for_password:
            return "asks for a password"
        if site_shows_proof and curi.status == 403:
            return "answers 403"
        return "offers to log in" if site_shows_proof and self.signs.offers_login else ""
