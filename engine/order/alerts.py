"""An entry of a job's `alerts`."""

from typing import Annotated, Literal, Self
from urllib.parse import urlsplit

from pydantic import model_validator

from toecrawl.engine.order.secrets import REFERENCE
from toecrawl.engine.order.types import Line, SecretReference, Section, matching, shorthand
from toecrawl.engine.order.units import Duration

_KEYS = {
    "webhook": {"url", "digest", "secret"},
    "slack": {"url", "digest"},
    "dingtalk": {"url", "digest", "secret"},
    "feishu": {"url", "digest", "secret"},
    "wecom": {"url", "digest"},
    "email": {"url", "digest", "to", "sender", "user", "password"},
    "feed": set(),
}
_ADDRESS = r"[\w.!#$%&'*+/=?^`{|}~-]+@[\w.-]+"
Address = Annotated[str, matching(_ADDRESS, "must be one e-mail address, such as watch@example.org")]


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
    changes: bool = False
    """`true` also sends the lines of `items/changes.jsonl`."""
    digest: Duration = 60
    """How long an alert waits for others to share its message. Trouble and the end of a run do not wait."""

    @model_validator(mode="after")
    def _fits_its_kind(self) -> Self:
        for key in sorted(self.model_fields_set - {"use", "changes"} - _KEYS[self.use]):
            if getattr(self, key) != type(self).model_fields[key].default:
                raise ValueError(f"{self.use} takes no {key}")
        if self.use != "feed" and not self.url:
            raise ValueError(f"{self.use} needs url")
        if self.use == "email" and not self.to:
            raise ValueError("email needs to")
        if bool(self.user) != bool(self.password):
            raise ValueError("user and password go together")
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


Destination = Annotated[AlertOrder, shorthand(lambda use: {"use": use}, Literal["feed"] | AlertOrder)]
