"""An entry of a job's `alerts`."""

import re
from datetime import time
from typing import Annotated, Literal, Self
from urllib.parse import urlsplit
from zoneinfo import ZoneInfo

from pydantic import BeforeValidator, Field, model_validator

from toecrawl.engine.order.secrets import REFERENCE
from toecrawl.engine.order.types import NOT_BOOLEAN, Line, SecretReference, Section, matching, shorthand
from toecrawl.engine.order.units import Duration

_KEYS = {
    "webhook": {"url", "digest", "secret"},
    "slack": {"url", "digest"},
    "dingtalk": {"url", "digest", "secret"},
    "feishu": {"url", "digest", "secret"},
    "wecom": {"url", "digest"},
    "email": {"url", "digest", "to", "sender", "user", "password", "tls"},
    "feed": set(),
}
_KEYS_OF_ALL = {"use", "changes", "matches", "min_negativity", "rise", "daily_report", "language"}
THIS_MACHINE = ("localhost", "127.0.0.1", "::1")
_ADDRESS = r"[\w.!#$%&'*+/=?^`{|}~-]+@[\w.-]+"
Address = Annotated[str, matching(_ADDRESS, "must be one e-mail address, such as watch@example.org")]


def parse_time_of_day(text: str) -> tuple[time, ZoneInfo | None]:
    """The time and zone of a text such as `09:00 Asia/Shanghai`, or ValueError. No zone means the machine's."""
    found = re.fullmatch(r"([01]?[0-9]|2[0-3]):([0-5][0-9])(?: +(\S+))?", text.strip())
    if not found:
        raise ValueError('must be a time of day in quotes, such as "09:00" or "09:00 Asia/Shanghai"')
    try:
        zone = ZoneInfo(found[3]) if found[3] else None
    except (KeyError, ValueError, OSError):
        raise ValueError("must end in a known time zone, such as Asia/Shanghai or UTC") from None
    return time(int(found[1]), int(found[2])), zone


def _time_of_day(value: object) -> object:
    parse_time_of_day(str(value))
    return value


class AlertOrder(Section):
    """A place to which alerts go. `feed` may stand alone."""

    use: Literal["webhook", "slack", "dingtalk", "feishu", "wecom", "email", "feed"]
    """The kind of destination. `webhook` is plain JSON, and `feed` an Atom feed in the console."""
    url: str | None = None
    """Required, except for `feed`. The webhook's URL, best as `${NAME}`. For `email`, `smtp://HOST` (port 587) or
    `smtps://HOST` (port 465), with any other `:PORT`."""
    secret: SecretReference = None
    """For `webhook`, `dingtalk` and `feishu`: the key that signs each message. Always `${NAME}`."""
    to: Annotated[list[Address], shorthand(lambda address: [address], str | list[str])] = []
    """Required for `email`: one address, or a list. Each gets its own message."""
    sender: Address | None = None
    """For `email`: the From address. The default is `user` if that is an address, or else the recipient."""
    user: Line | None = None
    """For `email`: the account's name, or `${NAME}`."""
    password: SecretReference = None
    """For `email`: the account's password. Always `${NAME}`, the environment variable that holds it."""
    tls: Literal["auto", "required", "unverified", "none"] = "auto"
    """For `email`. `auto` uses STARTTLS if it is offered, and `required` insists on it; both check the certificate.
    `unverified` takes any certificate, such as a self-signed one. `none` never encrypts."""
    matches: Literal["all", "attention", "none"] = "all"
    """Which matches it takes. `attention` is those with a warning word."""
    min_negativity: Annotated[float, Field(ge=0, le=1), NOT_BOOLEAN] | None = None
    """Takes only the matches with at least this `negativity`, and with `matches: attention` those too."""
    rise: Annotated[int, Field(ge=2), NOT_BOOLEAN] | None = None
    """Sends an alert when at least so many new mentions come in an hour or a pass, and four times the usual number."""
    daily_report: Annotated[str, BeforeValidator(_time_of_day)] | None = None
    """The time of a daily report, such as `"09:00"` in the machine's zone, or `"09:00 Asia/Shanghai"`."""
    changes: bool = False
    """`true` also sends the lines of `items/changes.jsonl`."""
    language: Literal["en", "zh-CN"] = "en"
    """The language of its messages: English or Simplified Chinese."""
    digest: Duration = 60
    """How long an alert waits for others to share its message. Trouble and the end of a run do not wait."""

    @model_validator(mode="after")
    def _fits_its_kind(self) -> Self:
        for key in sorted(self.model_fields_set - _KEYS_OF_ALL - _KEYS[self.use]):
            if getattr(self, key) != type(self).model_fields[key].default:
                raise ValueError(f"{self.use} takes no {key}")
        if self.use != "feed" and not self.url:
            raise ValueError(f"{self.use} needs url")
        if self.use == "email" and not self.to:
            raise ValueError("email needs to")
        if bool(self.user) != bool(self.password):
            raise ValueError("user and password go together")
        if self.matches == "none" and self.min_negativity is not None:
            raise ValueError("`matches: none` takes no match at all, so leave out either that or min_negativity")
        if self.url and not REFERENCE.search(self.url):
            self.check_url(self.url)
        return self

    def check_url(self, url: str) -> None:
        """Raise ValueError if the URL does not suit this kind of alert. The URL may be a secret, so it is not shown."""
        is_email = self.use == "email"
        try:
            parts = urlsplit(url)
            is_whole = parts.hostname and parts.port != 0 and url.isprintable() and " " not in url
        except ValueError:
            is_whole = False
        if not is_whole or parts.scheme not in (("smtp", "smtps") if is_email else ("http", "https")):
            example = "smtp://mail.example.org:587 or smtps://mail.example.org" if is_email else "https://example.org/x"
            raise ValueError(f"url must be such as {example}")
        if is_email and parts.username is not None:
            raise ValueError("url takes no account; give user and password")
        if self.tls == "none" and parts.scheme == "smtps":
            raise ValueError("smtps:// always uses TLS; for `tls: none`, write smtp://")
        if self.tls == "none" and self.user and parts.hostname not in THIS_MACHINE:
            raise ValueError("a password goes to another machine only over TLS; try `tls: unverified`")


Destination = Annotated[AlertOrder, shorthand(lambda use: {"use": use}, Literal["feed"] | AlertOrder)]
