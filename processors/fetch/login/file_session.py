"""A login from a cookies.txt file."""

import hashlib
from typing import Any

from toecrawl.engine.api import CrawlContext, CrawlURI, JobError
from toecrawl.engine.order.credentials import CredentialOrder
from toecrawl.processors.fetch.cookies.jar import SiteCookies
from toecrawl.processors.fetch.login.cookies_file import load_cookies
from toecrawl.processors.fetch.login.hold import Hold
from toecrawl.processors.fetch.login.session import Session, Visit


class FileSession(Session):
    """Reads the file at each start and after each pause. Unless it has changed, the site's later cookies count."""

    def __init__(self, order: CredentialOrder, crawl: CrawlContext, hold: Hold, saved: dict[str, Any]) -> None:
        super().__init__(order, crawl, hold, saved)
        self._must_read = True
        self._path = order.cookies_file
        self._digest: str = saved.get("file", "")

    def dump(self) -> dict[str, Any]:
        return super().dump() | {"file": self._digest}

    async def _ensure_login(self, curi: CrawlURI, visit: Visit) -> None:
        if self._must_read:
            try:
                self._path, cookies = load_cookies(self._crawl.job_folder, self.order)
            except JobError as error:
                raise self.hold.begin(str(error)) from None
            self._must_read = False
            digest = hashlib.sha256(repr(cookies).encode()).hexdigest()
            if digest != self._digest or not self._has_login_cookie():
                self._digest = digest
                self._use_jar(SiteCookies(cookies))
        if not self._has_login_cookie():
            self._handle_lost_login("its cookies have expired", renewed=False)

    def _handle_lost_login(self, why: str, renewed: bool) -> bool:
        self._must_read = True
        raise self.hold.begin(
            f"not logged in to {self.order.site}: {why}. Save fresh cookies as {self._path} and resume; "
            "if the login is in fact good, set logged_in or exclude that page"
        )
