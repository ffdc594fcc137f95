"""Keeps a tab's cookies the same as the crawl's, in both directions."""

import asyncio
import contextlib
from collections.abc import Iterable

from toecrawl.engine.web.urls import host_of, site_of
from toecrawl.processors.fetch.browser.devtools import DevTools, DevToolsError, Message
from toecrawl.processors.fetch.cookies.set_cookie import Cookie
from toecrawl.processors.fetch.script_cookies import ScriptCookies

_Key = tuple[str, str, str]
_LONG_AGO = 1.0


def _key(cookie: Cookie) -> _Key:
    return cookie.domain, cookie.path, cookie.name


def _from_browser(given: Iterable[Message]) -> dict[_Key, Cookie]:
    cookies = {}
    for each in given:
        name, value = (each[part].encode().decode("latin-1") for part in ("name", "value"))
        domain, expires = each["domain"], None if each["session"] else each["expires"]
        with contextlib.suppress(ValueError):  # no header could carry it
            cookie = Cookie(name, value, domain.lstrip("."), each["path"], domain[0] != ".", each["secure"], expires)
            cookies[_key(cookie)] = cookie
    return cookies


def _for_browser(cookie: Cookie) -> Message:
    name, value = (text.encode("latin-1").decode(errors="replace") for text in (cookie.name, cookie.value))
    place = (
        {"url": f"http{'s' * cookie.secure}://{cookie.domain}/"}
        if cookie.host_only
        else {"domain": f".{cookie.domain}"}
    )
    lifetime = {} if cookie.expires is None else {"expires": cookie.expires}
    return {"name": name, "value": value, "path": cookie.path, "secure": cookie.secure, **place, **lifetime}


def _expired(cookie: Cookie) -> Cookie:
    return Cookie(cookie.name, "", cookie.domain, cookie.path, cookie.host_only, cookie.secure, _LONG_AGO)


def _differences(old: dict[_Key, Cookie], new: dict[_Key, Cookie]) -> list[Cookie]:
    """The cookies that turn `old` into `new`."""
    changed = [cookie for key, cookie in new.items() if key not in old or old[key].value != cookie.value]
    return changed + [_expired(cookie) for key, cookie in old.items() if key not in new]


class TabCookies:
    """The crawl's jars are what requests carry. The tab has a copy, for the sites of the documents that it shows."""

    def __init__(self, devtools: DevTools, context: str) -> None:
        self._devtools, self._context = devtools, context
        self._known: dict[_Key, Cookie] = {}
        """The tab's cookies as they were last read."""
        self._urls: dict[str, str] = {}
        self._lock = asyncio.Lock()
        self.have_changed = False
        """Whether the page's scripts have changed any."""

    async def begin_page(self, jars: ScriptCookies | None, url: str) -> None:
        self._jars, self._urls, self.have_changed = jars, {}, False
        await self.push(url)

    def has_news(self, header: str) -> bool:
        """Whether the Cookie header that the browser would send holds a cookie that a script has set since."""
        pairs = header.encode().decode("latin-1").split("; ") if header else ()
        return not {f"{each.name}={each.value}" for each in self._known.values()}.issuperset(pairs)

    def shows_site_of(self, url: str) -> bool:
        return site_of(host_of(url)) in self._urls

    async def _read(self) -> dict[_Key, Cookie]:
        return _from_browser(
            (await self._devtools.ask("Storage.getCookies", browserContextId=self._context))["cookies"]
        )

    async def pull(self) -> None:
        """Give the crawl what scripts have changed."""
        async with self._lock:
            await self._pull()

    async def _pull(self) -> None:
        known, self._known = self._known, await self._read()
        for cookie in _differences(known, self._known):
            if self._jars and (url := self._urls.get(site_of(cookie.domain))):
                self._jars.write(url, cookie)
                self.have_changed = True

    async def push(self, url: str) -> None:
        """Give the tab the crawl's cookies for this URL's site."""
        site = site_of(host_of(url))
        async with self._lock:
            if not self._lacks(site, url):
                self._urls.setdefault(site, url)
                return
            await self._pull()
            self._urls.setdefault(site, url)
            for cookie in self._lacks(site, url):
                with contextlib.suppress(DevToolsError):  # the browser is stricter, as with `__Host-` names
                    cookies = [_for_browser(cookie)]
                    await self._devtools.ask("Storage.setCookies", cookies=cookies, browserContextId=self._context)
            self._known = await self._read()

    def _lacks(self, site: str, url: str) -> list[Cookie]:
        wanted = {_key(cookie): cookie for cookie in self._jars.readable(url)} if self._jars else {}
        return _differences({key: each for key, each in self._known.items() if site_of(each.domain) == site}, wanted)

    def save(self) -> None:
        """Stage the changes with the page."""
        if self._jars and self.have_changed:
            for url in self._urls.values():
                self._jars.save(url)
