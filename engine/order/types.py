"""The kinds of value that a job file holds, each with its check."""

import ipaddress
import re
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any, get_args

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field, model_validator

from toecrawl.engine.order.secrets import LOGIN_IN_SEED, REFERENCE, SecretInJob
from toecrawl.engine.util import start_up
from toecrawl.engine.web.urls import parse_seed, split_origin, split_url

NAME_PATTERN = r"\w[\w.-]{0,99}"
_NAME_ERROR = "must be up to 100 letters, digits, dots, dashes and underscores, as it names a folder"

_LONGEST_HINTED = 100


def requiring(test: Callable[[Any], object], error: str, before: bool = False) -> AfterValidator | BeforeValidator:
    """A validator that refuses, with this error message, any value that fails the test. `before` tests it unparsed."""

    def check(value: object) -> object:
        if not test(value):
            raise ValueError(error)
        return value

    return BeforeValidator(check) if before else AfterValidator(check)


def matching(pattern: str, error: str) -> AfterValidator | BeforeValidator:
    return requiring(lambda text: re.fullmatch(pattern, text), error)


def shorthand(expand: Callable[[str], object], allowed: Any) -> BeforeValidator:
    """A validator that expands text given for a list or a section. The schema shows the type `allowed`."""
    return BeforeValidator(lambda v: expand(v) if isinstance(v, str) else v, json_schema_input_type=allowed)


def pattern_hint(text: str) -> str:
    """What to add to the error of an invalid pattern: what it would be, if it was meant as wildcards or plain text."""
    if len(text) > _LONGEST_HINTED or "'" in text or not text.isprintable():
        return ""
    if not text.startswith("*"):
        return f". To find this very text, write '{re.escape(text)}'"
    pattern = ".*".join(map(re.escape, re.split(r"\*+", text.strip("*")))) + ("" if text.endswith("*") else "$")
    return f". A * is no wildcard here: write '{pattern or '.*'}'"


def _pattern(text: str) -> str:
    try:
        re.compile(text)
    except (re.error, RecursionError, OverflowError) as error:
        raise ValueError(f"is not a valid regular expression: {error}{pattern_hint(text)}") from None
    return text


def _prefix(text: str) -> str:
    if text != "*":
        try:
            parse_seed(text)
        except ValueError as error:
            raise ValueError(f"is {error}; write a prefix such as https://example.org/docs/") from None
    return text


def _seed(text: str) -> str:
    """Refuse a seed with a user or password, which would be stored and shown. Other bad seeds are only skipped."""
    if re.match(r"\s*\w+://[^/?#\s]+@", text):
        raise SecretInJob(LOGIN_IN_SEED)
    return text


def _suffix(text: str) -> str:
    suffix = text.strip().lstrip("*").lower()
    if not suffix.strip("."):
        raise ValueError("must be an ending such as .zip")
    return suffix if "." in suffix else "." + suffix


def _only_a_reference(value: object) -> object:
    if value is not None and not (isinstance(value, str) and REFERENCE.fullmatch(value)):
        raise SecretInJob
    return value


def _host(text: str) -> str:
    is_bare_ipv6 = text.count(":") > 1 and "[" not in text and "/" not in text
    try:
        origin, target = split_url(parse_seed(f"[{text}]" if is_bare_ipv6 else text))
    except ValueError:
        origin = target = ""
    if target != "/" or "*" in origin or split_origin(origin)[2]:
        raise ValueError("must be a host such as example.org, without port or path; it covers its subdomains")
    return split_origin(origin)[1]


def _host_or_network(text: str) -> str:
    try:
        return str(ipaddress.ip_network(text.strip("[]"), strict=False))
    except ValueError:
        return _host(text)


def _proxy_url(text: str) -> str:
    userinfo, _, address = text.removeprefix("http://").rpartition("@")
    if ":" in userinfo and not REFERENCE.fullmatch(userinfo.partition(":")[2]):
        raise SecretInJob
    try:
        is_plain = "://" not in userinfo + address and split_url(parse_seed(address))[1] == "/"
    except ValueError:
        is_plain = False
    if not is_plain:
        raise ValueError("must be an HTTP proxy, such as http://proxy.example:3128")
    return text


NOT_BOOLEAN = requiring(lambda value: not isinstance(value, bool), "must be a number", before=True)
Pattern = Annotated[str, AfterValidator(_pattern)]
Line = Annotated[str, requiring(str.isprintable, "must be one line of printable text")]
JobName = Annotated[str, matching(NAME_PATTERN, _NAME_ERROR)]
StepName = Annotated[str, matching(r"\w+", "must be letters, digits and underscores")]
HeaderName = Annotated[str, matching(r"[A-Za-z0-9!#$%&'*+.^_`|~-]+", "is not a valid header name")]
Prefix = Annotated[str, AfterValidator(_prefix)]
Seed = Annotated[str, AfterValidator(_seed)]
Suffix = Annotated[str, AfterValidator(_suffix)]
FileName = Annotated[Path, requiring(lambda path: "\0" not in str(path), "must be a file's name")]
Host = Annotated[str, AfterValidator(_host)]
HostOrNetwork = Annotated[str, AfterValidator(_host_or_network)]
ProxyUrl = Annotated[Line, AfterValidator(_proxy_url)]
SecretReference = Annotated[str | None, BeforeValidator(_only_a_reference)]
Count = Annotated[int, Field(ge=1), NOT_BOOLEAN]


class Section(BaseModel):
    """A part of a job file. Unknown keys are refused."""

    model_config = ConfigDict(
        extra="forbid", use_attribute_docstrings=start_up.reads_docstrings, allow_inf_nan=False, defer_build=True
    )

    @model_validator(mode="before")
    @classmethod
    def _empty_is_absent(cls, given: object) -> object:
        """Drop keys with no value, so that `scope:` with every line under it commented out means the defaults."""
        if not isinstance(given, dict):
            return given
        fields = cls.model_fields
        return {
            key: value
            for key, value in given.items()
            if value is not None or key not in fields or type(None) in get_args(fields[key].annotation)
        }
