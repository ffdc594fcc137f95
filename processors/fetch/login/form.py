"""Finding a page's login form, and filling it in as a browser would send it."""

import os
import re
import sys
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from functools import partial
from urllib.parse import quote_plus

import webencodings
from lxml.html import HtmlElement

from toecrawl.engine.api import CrawlURI
from toecrawl.engine.web.charset import encode_query
from toecrawl.engine.web.urls import Base
from toecrawl.processors.extract.parsers.collector import resolved
from toecrawl.processors.fetch.request import HttpRequest

_CONTROLS = ("input", "select", "textarea", "button")
_TEXT_TYPES = ("text", "email", "tel", "number")
_USER_NAME = re.compile("user|login|mail|account|name|^log$", re.IGNORECASE)
_LOGIN = re.compile("log.?[io]n|sign.?in|session", re.IGNORECASE)
_MAX_FORMS = 50


class FormError(Exception):
    """The form cannot be filled in."""


def resolver_for(page: CrawlURI) -> Callable[[str], str]:
    """A function that turns a reference of any length into its http(s) URL, or into an empty string."""
    base = Base(page.url, page.charset)
    element = page.dom.find(".//base[@href]")
    with suppress(ValueError):
        if element is not None and (url := base.resolve(element.get("href", ""))):
            base = Base(url, page.charset)
    return partial(resolved, base, max_length=sys.maxsize)


def _type(control: HtmlElement) -> str:
    default = {"input": "text", "button": "submit"}.get(str(control.tag), str(control.tag))
    return (control.get("type") or default).strip().lower() if control.tag in ("input", "button") else default


def is_password(control: HtmlElement) -> bool:
    return _type(control) == "password"


def _forms(dom: HtmlElement) -> dict[HtmlElement, list[HtmlElement]]:
    """Each form's controls. One outside any form, as broken tables leave them, goes to the form before it."""
    forms: dict[HtmlElement, list[HtmlElement]] = {form: [] for form in dom.iter("form")}
    by_id = {form.get("id"): form for form in forms if form.get("id")}
    latest = None
    takes_outside_controls = False
    for element in dom.iter("form", *_CONTROLS):
        if element.tag == "form":
            latest = element
            takes_outside_controls = not any(map(is_password, element.iter("input")))
        elif element.get("disabled") is None:
            inside = next(element.iterancestors("form"), latest if takes_outside_controls else None)
            if (owner := by_id.get(element.get("form"), inside)) is not None:
                forms[owner].append(element)
    return forms


def _login_form(dom: HtmlElement, wanted: Mapping[str, str]) -> tuple[HtmlElement, list[HtmlElement]]:
    def score(entry: tuple[HtmlElement, list[HtmlElement]]) -> tuple[int, ...]:
        form, controls = entry
        return (
            sum(map(is_password, controls)) == 1,  # a form to register has two
            len(wanted.keys() & {control.get("name") for control in controls}),
            bool(_LOGIN.search(" ".join(form.get(name, "") for name in ("action", "id", "name", "class")))),
            sum(_type(control) == "hidden" for control in controls),
        )

    forms = [entry for entry in _forms(dom).items() if any(is_password(each) and each.get("name") for each in entry[1])]
    if not forms:
        raise FormError("it has no form with a named password field; if a script makes the form, use cookies_file")
    return max(forms[:_MAX_FORMS], key=score)


def _user_field(controls: list[HtmlElement], password: HtmlElement, taken: Mapping[str, str]) -> str:
    def score(control: HtmlElement) -> tuple[int, ...]:
        distance = controls.index(password) - controls.index(control)
        is_hinted = bool(_USER_NAME.search(control.get("name", "")))
        return "username" in control.get("autocomplete", ""), distance > 0, is_hinted, -abs(distance)

    texts = [each for each in controls if _type(each) in _TEXT_TYPES and each.get("name", "") not in ("", *taken)]
    if not texts:
        raise FormError("its form has no field for the user; leave user out, and name the field under fields")
    return max(texts[:100], key=score).get("name", "")


def _values(control: HtmlElement) -> Iterator[str]:
    kind = _type(control)
    if kind in ("checkbox", "radio"):
        if control.get("checked") is not None:
            yield control.get("value", "on")
    elif kind == "select":
        options = [option for option in control.iter("option") if option.get("disabled") is None]
        chosen = [option for option in options if option.get("selected") is not None]
        for option in chosen if control.get("multiple") is not None else chosen[-1:] or options[:1]:
            yield option.get("value", " ".join(option.text_content().split()))
    elif kind == "textarea":
        yield re.sub(r"\r?\n", "\r\n", (control.text or "").removeprefix("\n"))
    elif kind not in ("submit", "image", "button", "reset", "file"):
        yield control.get("value", "")


def _entries(controls: list[HtmlElement], button: HtmlElement | None) -> Iterator[tuple[str, str]]:
    for control in controls:
        name = control.get("name", "")
        if control is button and _type(control) == "image":
            yield from ((f"{name}.{axis}".lstrip("."), "1") for axis in "xy")
        elif name:
            for value in [control.get("value", "")] if control is button else _values(control):
                yield name, value


def _multipart(pairs: list[tuple[bytes, bytes]]) -> tuple[str, bytes]:
    boundary = os.urandom(16).hex().encode()
    parts = [
        b'--%s\r\nContent-Disposition: form-data; name="%s"\r\n\r\n%s\r\n'
        % (boundary, re.sub(rb'["\r\n]', lambda match: b"%%%02X" % match[0][0], name), value)
        for name, value in pairs
    ]
    return f"multipart/form-data; boundary={boundary.decode()}", b"".join([*parts, b"--%s--\r\n" % boundary])


def _charset(form: HtmlElement, page: CrawlURI) -> str:
    named = filter(None, map(webencodings.lookup, form.get("accept-charset", "").replace(",", " ").split()))
    return next((encoding.name for encoding in named), page.charset)


def fill_in(page: CrawlURI, user: str | None, password: str, fields: Mapping[str, str]) -> HttpRequest:
    """The request that logs in. Hidden fields and defaults are kept, and the first button is pressed."""
    form, controls = _login_form(page.dom, fields)
    passwords = [each for each in controls if is_password(each) and each.get("name")]
    secret = next((each for each in passwords if each.get("name") not in fields), passwords[0])
    given = {secret.get("name", ""): password, **fields}
    if user is not None:
        given[_user_field(controls, secret, fields)] = user
    button = next((each for each in controls if _type(each) in ("submit", "image")), None)
    entries = [(name, given.get(name, value)) for name, value in _entries(controls, button)]
    entries += [entry for entry in given.items() if entry not in entries]
    charset = _charset(form, page)
    pairs = [(encode_query(name, charset), encode_query(value, charset)) for name, value in entries]

    def setting(name: str) -> str:
        return ((button is not None and button.get("form" + name)) or form.get(name, "")).strip()

    action = resolver_for(page)(setting("action")) if setting("action") else page.url
    if not action:
        raise FormError("its form is sent by a script; use cookies_file")
    query = "&".join(f"{quote_plus(name)}={quote_plus(value)}" for name, value in pairs)
    if setting("method").lower() != "post":
        return HttpRequest(f"{action.partition('?')[0]}?{query}", page.url)
    if setting("enctype").lower() == "multipart/form-data":
        return HttpRequest(action, page.url, *_multipart(pairs))
    return HttpRequest(action, page.url, "application/x-www-form-urlencoded", query.encode())
