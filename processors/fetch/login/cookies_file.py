"""cookies.txt in the Netscape format, as curl, wget and browser extensions save it."""

import os
import re
from collections.abc import Iterator
from pathlib import Path
from typing import TextIO

from toecrawl.engine.errors import JobError
from toecrawl.engine.order.credentials import CredentialOrder
from toecrawl.engine.util.inputs import input_path
from toecrawl.engine.util.textfile import open_text
from toecrawl.engine.web.urls import host_of, is_address, parse_url, site_of, split_origin
from toecrawl.processors.fetch.cookies.set_cookie import Cookie

MAX_CHARACTERS = 16 << 20
_HTTP_ONLY = "#HttpOnly_"
_FLAGS = {"TRUE": True, "FALSE": False}
_CHROME_EPOCH = -11_644_473_600
_COLUMNS = "domain, subdomains, path, secure, expiry, name and value"


def read_cookies(file: TextIO, name: str, credential: CredentialOrder) -> list[Cookie]:
    """The cookies for the credential's site, expired or not. A JobError never quotes the file, which is a secret."""
    text = file.read(MAX_CHARACTERS + 1)
    if len(text) > MAX_CHARACTERS:
        raise JobError(f"{name}: it is longer than {MAX_CHARACTERS >> 20} MiB; save only this site's cookies")
    if re.match(r"\s*(?:\{|\[\s*[{\]])", text):
        raise JobError(f"{name}:1: this is JSON; save the cookies in the Netscape format (cookies.txt)")
    cookies = []
    for number, line in _cookie_lines(text):
        try:
            if cookie := _cookie(line, credential):
                cookies.append(cookie)
        except ValueError as error:
            raise JobError(f"{name}:{number}: {error}") from None
    if not cookies:
        raise JobError(f"{name}: it has no cookie for {credential.site}")
    return cookies


def _cookie_lines(text: str) -> Iterator[tuple[int, str]]:
    for number, line in enumerate(text.split("\n"), 1):
        line = line.lstrip(" \ufeff").rstrip("\r")
        content = line.removeprefix(_HTTP_ONLY).strip()
        if content and not content.startswith("#"):
            yield number, line


def _cookie(line: str, credential: CredentialOrder) -> Cookie | None:
    http_only, line = line.startswith(_HTTP_ONLY), line.removeprefix(_HTTP_ONLY)
    columns = line.rstrip("\t ").split("\t") if "\t" in line else line.split(None, 6)  # pasting turns tabs to spaces
    is_nameless = len(columns) == 5 and line.count("\t") == 6
    if len(columns) not in (6, 7) and not is_nameless:
        raise ValueError(f"a cookie's line has seven columns with tabs between: {_COLUMNS}")
    columns += [""] * (7 - len(columns))
    domain, subdomains, path, secure, expiry, name, value = (column.strip(" ") for column in columns)
    if subdomains.upper() not in _FLAGS or secure.upper() not in _FLAGS:
        raise ValueError("the second and fourth columns must be TRUE or FALSE")
    host = _host(domain)
    expires = _expiry(expiry)
    shared = (_FLAGS[subdomains.upper()] or domain.startswith(".")) and not is_address(host)
    own = split_origin(credential.site)[1]
    from_above = shared and own.endswith("." + host) and len(host) >= len(site_of(own))
    if not name or not (credential.covers_host(host) or from_above):
        return None
    name, value = (text.encode().decode("latin-1") for text in (name, value))
    return Cookie(name, value, host, path or "/", not shared, _FLAGS[secure.upper()], expires, http_only)


def _host(domain: str) -> str:
    """A cookie's host, without the port that wget adds. Empty for a browser's cookies of files and extensions."""
    domain = domain.removeprefix(".")
    try:
        return host_of(parse_url(f"http://[{domain}]" if re.match(r"[^\[]*:.*:", domain) else f"http://{domain}"))
    except ValueError:
        return ""


def _expiry(text: str) -> float | None:
    if not re.fullmatch(r"(?:-?[0-9]{1,20}(?:\.[0-9]*)?)?", text):
        raise ValueError("the fifth column must be the time of expiry in seconds, or 0")
    time = float(text or 0)
    if time > 1e16:  # Chrome's own count
        return time / 1e6 + _CHROME_EPOCH
    if time > 1e12:  # milliseconds
        return time / 1000
    return time if time > 0 else None


def load_cookies(job_folder: Path, credential: CredentialOrder) -> tuple[Path, list[Cookie]]:
    """The full path of the credential's `cookies_file`, and its cookies. Raises JobError."""
    path = input_path(job_folder, credential.cookies_file or "").absolute()
    if os.path.exists(path) and not os.path.isfile(path):  # noqa: PTH110, PTH113
        raise JobError(f"{path}: this is not a file")
    with open_text(path) as file:
        return path, read_cookies(file, str(path), credential)
