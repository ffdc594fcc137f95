"""A response as it came, secrets and all. It never leaves the fetch."""

import re
from dataclasses import dataclass
from typing import Self

from toecrawl.engine.order.credentials import CredentialOrder
from toecrawl.engine.uri import CrawlURI
from toecrawl.engine.web.capture import Capture
from toecrawl.processors.fetch.login.signs import Signs, is_login_url, read_signs


@dataclass
class Page:
    curi: CrawlURI
    capture: Capture
    signs: Signs
    is_logged_in: bool = False
    """Whether it proves that the login holds."""

    @classmethod
    def read(cls, curi: CrawlURI, capture: Capture, order: CredentialOrder | None) -> Self:
        signs = read_signs(curi, order.form if order else None)
        if order and order.logged_in is not None:
            return cls(curi, capture, signs, curi.is_html and bool(re.search(order.logged_in, curi.text)))
        return cls(curi, capture, signs, signs.offers_logout and not signs.asks_for_password)

    @property
    def is_content(self) -> bool:
        return self.curi.status == 200 and self.curi.is_html

    def doubt(self, order: CredentialOrder, *, site_shows_proof: bool) -> str:
        """Why it looks as if the login were lost. Empty if it does not."""
        curi = self.curi
        if self.is_logged_in or is_login_url(curi.url, order.form):
            return ""
        if curi.redirect:
            return "redirects to the login page" if is_login_url(curi.redirect, order.form) else ""
        if curi.status == 401:
            return "answers 401"
        if order.logged_in is not None and self.is_content:
            return "does not match logged_in"
        if self.signs.offers_logout:
            return ""
        if self.signs.asks_for_password:
            return "asks for a password"
        if site_shows_proof and curi.status == 403:
            return "answers 403"
        return "offers to log in" if site_shows_proof and self.signs.offers_login else ""
