"""Secrets stay in the environment. A job names them as `${NAME}`, and only that is ever stored or shown."""

import os
import re
from collections.abc import Callable
from typing import Any, Self

from toecrawl.engine.errors import JobError

REFERENCE = re.compile(r"\$\{([A-Za-z_][A-Za-z0-9_]*)\}")
KEPT = "TOECRAWL_SECRET_"
"""The prefix under which a secret from the console is in the environment, so that it can replace no other variable."""
LOGIN_IN_SEED = "a seed may not hold a user or password; take them out, and give them under credentials"
_PASSWORD_IN_URL = re.compile(r"(?<=[^\s/:]:)(?!//)[^\s:]{1,200}(?=@)")
_SECRET_HEADERS = ("authorization", "proxy-authorization", "cookie")


class SecretInJob(ValueError):
    """A secret is written out in the job. The error message must not quote the value that was found."""

    def __init__(
        self, advice: str = "write ${NAME} for the password, and put it in the environment variable NAME"
    ) -> None:
        super().__init__(advice)


def without_url_password(text: str) -> str:
    """Mask the password in text that a person typed, which need not be a valid URL."""
    return _PASSWORD_IN_URL.sub("***", text)


def secret_value(name: str) -> str:
    value = os.environ.get(name) or os.environ.get(KEPT + name)
    if not value:
        raise JobError(f"the environment variable {name} is not set")
    if not value.isprintable():
        raise JobError(f"the environment variable {name} must be one line of printable text")
    return value


def reveal(text: str) -> str:
    """Replace each `${NAME}` in the text by its environment variable. Raises JobError if one is not set."""
    return REFERENCE.sub(lambda match: secret_value(match[1]), text)


class Secret(str):
    """The type of a setting such as a token. The job writes `${NAME}`, and `reveal` reads that from the environment."""

    def reveal(self) -> str:
        return reveal(self)

    @classmethod
    def _validate(cls, text: str) -> Self:
        if not REFERENCE.search(text):
            raise SecretInJob("write ${NAME} for this secret, and put it in the environment variable NAME")
        return cls(text)

    @classmethod
    def __get_pydantic_core_schema__(cls, source: type, handler: Callable[[type], Any]) -> Any:
        from pydantic_core import core_schema  # the command line imports this module before it needs pydantic

        return core_schema.no_info_after_validator_function(cls._validate, handler(str))


def is_secret_header(name: str, value: str) -> bool:
    return name.lower() in _SECRET_HEADERS or bool(REFERENCE.search(value))
