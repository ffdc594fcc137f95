"""Cache busters: the fields of a query or a form that a script makes up anew each time that it runs."""

import re

_NAMES = re.compile(
    r"_+|_?(?:t|ts|time|timestamp|dc|cb|r|rnd|rand|random|nonce)|(?:no|bust)[-_]?cache|cache[-_]?bust\w*|bust\w*"
    r"|(?:request|trace|correlation)[-_]?id"
)
_TOKEN_NAMES = re.compile(r"[\w-]*(?:[cx]srf[\w-]*|nonce)|_token|authenticity_token")
_MADE_UP = re.compile(r"(?=.*\d)[\w.-]{8,}")
_RANDOM_FRACTION = re.compile(r"0\.\d{10,}")
_UNIX_TIME = re.compile(r"(\d{10})(?:\d{3})?(?:\.\d+)?")
_CALLBACK_NAMES = re.compile(r"\w*callback|cb|jsonp\w*", re.IGNORECASE)
_MADE_UP_CALLBACK = re.compile(r"(?=.*\d{5})[\w$.]+", re.ASCII)
_RECENT_SECONDS = 3600


def _split(field: str) -> tuple[str, str]:
    name, mark, value = field.partition("=")
    return (name, value) if mark else ("", name)


def _is_buster(name: str, value: str, now: float) -> bool:
    if (time := _UNIX_TIME.fullmatch(value)) and abs(int(time[1]) - now) < _RECENT_SECONDS:
        return True
    if _TOKEN_NAMES.fullmatch(name) or _RANDOM_FRACTION.fullmatch(value) or _is_callback(name, value):
        return True
    # `t` is also a forum's topic, so a value that is a whole number must be as long as a time.
    return bool(_NAMES.fullmatch(name) and _MADE_UP.fullmatch(value) and not (value.isdecimal() and len(value) < 10))


def _is_callback(name: str, value: str) -> bool:
    return bool(_CALLBACK_NAMES.fullmatch(name) and _MADE_UP_CALLBACK.fullmatch(value))


def _fields(url: str) -> list[tuple[str, str]]:
    return [_split(field) for field in url.partition("?")[2].split("&") if field]


def busters_in(key: str, now: float) -> set[str]:
    """The names of an index key's fields that are cache busters. A field that is all value has the name ``."""
    return {name for name, value in _fields(key) if _is_buster(name, value, now)}


def fields_without(url: str, names: set[str]) -> list[tuple[str, str]]:
    return [field for field in _fields(url) if field[0].lower() not in names]


def callback_in(url: str) -> str:
    """The made-up name of the function that a JSONP request wants called, if it has one."""
    return next((value for name, value in _fields(url) if _is_callback(name, value)), "")
