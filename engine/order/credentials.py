"""An entry of a job's `credentials`."""

import re
from typing import Annotated, Self

from pydantic import AfterValidator, model_validator

from toecrawl.engine.order.secrets import REFERENCE, SecretInJob
from toecrawl.engine.order.types import FileName, Line, Pattern, SecretReference, Section
from toecrawl.engine.web.urls import parse_seed, split_origin, split_url

_PASSWORD_FIELD = re.compile("passw|pwd|^pass$", re.IGNORECASE)


def _url(text: str) -> str:
    if "@" in re.split("[/?#]", text.partition("://")[2] or text)[0]:
        raise SecretInJob
    try:
        return parse_seed(text if "://" in text else "https://" + text)
    except ValueError:
        raise ValueError("must be a URL such as https://example.org") from None


def _origin(text: str) -> str:
    origin, target = split_url(_url(text))
    if target != "/" or "*" in origin:
        raise ValueError("must be a site such as https://example.org, without a path; it covers its subdomains")
    return origin


class CredentialOrder(Section):
    """A way to log in to one site: `user` and `password` for Basic or Digest, those and `form`, or `cookies_file`."""

    site: Annotated[str, AfterValidator(_origin)]
    """The site, such as `https://example.org`. It covers subdomains, on that port only. A bare host means `https://`,
    and `http://` allows both schemes."""
    user: Line | None = None
    """The account's name, or `${NAME}`. Leave it out for a form that has only a password."""
    password: SecretReference = None
    """The account's password. Always `${NAME}`, the environment variable that holds it."""
    form: Annotated[str, AfterValidator(_url)] | None = None
    """The URL of the page that has the login form. It must be within `site`."""
    fields: dict[Line, Line] = {}
    """More values for the form, by field name. They may use `${NAME}`."""
    cookies_file: FileName | None = None
    """A cookies.txt file, saved from a browser that is logged in."""
    logged_in: Pattern | None = None
    """What is found in the site's HTML pages only while logged in. Without it, a logout link is the proof."""

    @model_validator(mode="after")
    def _is_of_one_kind(self) -> Self:
        if self.cookies_file is not None:
            if self.user or self.password or self.form:
                raise ValueError("cookies_file takes the place of user, password and form; give one or the other")
        elif not self.password or not (self.user or self.form):
            raise ValueError("needs user and password, or cookies_file")
        if self.fields and not self.form:
            raise ValueError("fields needs form")
        if self.logged_in is not None and not self.uses_cookies:
            raise ValueError("logged_in needs form or cookies_file")
        if self.form and not self.covers(self.form):
            raise ValueError(f"the form is not on {self.site}; site needs its scheme, its port and a domain it is in")
        if any(_PASSWORD_FIELD.search(name) and _is_literal_password(value) for name, value in self.fields.items()):
            raise SecretInJob
        return self

    @property
    def uses_cookies(self) -> bool:
        return bool(self.form or self.cookies_file)

    def covers_host(self, host: str) -> bool:
        return ("." + host.rstrip(".")).endswith("." + split_origin(self.site)[1].rstrip("."))

    def covers(self, url: str) -> bool:
        """Whether the credentials may be sent with a request for this URL."""
        scheme, host, port = split_origin(split_url(url)[0])
        own_scheme, _, own_port = split_origin(self.site)
        return port == own_port and scheme in ("https", own_scheme) and self.covers_host(host)


def _is_literal_password(value: str) -> bool:
    """Whether a field's value looks like a password, and is no `${NAME}` or switch such as `remember_password: 1`."""
    return len(value) > 4 and not REFERENCE.search(value)
