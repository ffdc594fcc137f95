"""What the parts that use a database server share: its URL, which may name a password."""

import importlib.util
import re
from urllib.parse import quote

from toecrawl.engine.errors import Unavailable
from toecrawl.engine.order.secrets import REFERENCE, SecretInJob, secret_value

CONNECT_SECONDS = 2
ANSWER_SECONDS = 5
_SECRET_OPTION = re.compile(r"[?&;]\w*password=([^&;]*)", re.IGNORECASE)
_ADDRESS = re.compile(r"(?:[\w.-]+|\[[0-9a-fA-F:.]+\])(?::(\d{1,5}))?")


def require_extra(module: str, extra: str) -> None:
    if importlib.util.find_spec(module) is None:
        raise ValueError(f"{extra} needs a package that is not installed; run: pip install 'toecrawl[{extra}]'")


def address_of(url: str) -> str:
    """The hosts and ports in a server's URL."""
    return re.split("[/?]", url.partition("://")[2].rpartition("@")[2])[0]


def check_url(url: str, schemes: tuple[str, ...], example: str) -> str:
    """Validate a server's URL. Passwords are looked for first, since any other complaint shows the value."""
    _, colon, password = re.sub(r"^[\w+]*:/+", "", url).rpartition("@")[0].partition(":")
    secrets = _SECRET_OPTION.findall(url) + ([password] if colon else [])
    if not all(map(REFERENCE.fullmatch, secrets)):
        raise SecretInJob
    addresses = [_ADDRESS.fullmatch(address) for address in address_of(url).split(",")]
    are_valid = all(address and 0 < int(address[1] or 1) < 65536 for address in addresses)
    if not (url.partition("://")[0] in schemes and url.isprintable() and are_valid):
        raise ValueError(f"must be a URL such as {example}")
    return url


class ServerUrl:
    """A server's URL, with messages that hide its secrets. Raises JobError if a variable that it names is not set."""

    def __init__(self, product: str, url: str) -> None:
        self.name = f"{product} at {address_of(url)}"
        self.with_secrets = REFERENCE.sub(lambda match: quote(secret_value(match[1]), safe=""), url)
        self._secrets = [secret_value(name) for name in REFERENCE.findall(url)]

    def error_message(self, what: str, cause: object) -> str:
        text = str(cause)
        for secret in self._secrets:
            text = text.replace(secret, "***").replace(quote(secret, safe=""), "***")
        return f"{self.name} {what}: {text[:300].rstrip('.')}"

    def lost_data_error(self) -> Unavailable:
        return Unavailable(f"{self.name} no longer has all that this crawl gave it")
