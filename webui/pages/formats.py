"""Numbers, times and URLs as the pages show them."""

import re
import time
import unicodedata
from urllib.parse import unquote_to_bytes

from markupsafe import Markup, escape

from toecrawl.engine.status import DISREGARDED, describe
from toecrawl.engine.util.text import printable
from toecrawl.jobs.views import JobStatus
from toecrawl.webui.language import _, reworded

MAX_SHOWN_URL = 300
_ESCAPED_BYTES = re.compile(r"(?:%[89A-Fa-f][0-9A-Fa-f])+")
_CONTROLS = re.compile("[\0-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f\u061c\u200e\u200f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")
_BLANK_LETTERS = "\u115f\u1160\u3164\uffa0"


def without_controls(value: object) -> object:
    """Characters that would reorder or hide the text around them are shown as escapes."""
    if type(value) is not str or value.isprintable():
        return value
    return _CONTROLS.sub(lambda found: printable(found[0]), value)


def _decoded_if_plain(run: re.Match[str]) -> str:
    try:
        text = unquote_to_bytes(run[0]).decode()
    except UnicodeDecodeError:
        return run[0]
    return "".join(char if _is_plain(char) else "%" + char.encode().hex("%").upper() for char in text)


def _is_plain(char: str) -> bool:
    return char.isalnum() and unicodedata.bidirectional(char) == "L" and char not in _BLANK_LETTERS


def readable_url(url: str, limit: int = MAX_SHOWN_URL) -> str:
    """The URL with its escaped letters decoded. Only UTF-8 is, since only then does the text lead to the same URL."""
    text = _ESCAPED_BYTES.sub(_decoded_if_plain, url[: limit * 9])
    return text[: limit - 1] + "…" if len(text) > limit or len(url) > limit * 9 else text


def with_code(message: str) -> Markup:
    """A message as HTML, with what it has in backticks set as code."""
    return Markup(re.sub(r"`([^`<>\n]+)`", r"<code>\1</code>", escape(message)))


def sentence(message: str) -> str:
    """The message in the page's language. It gets a capital, unless it begins with the name of a key or a file."""
    message = reworded(message)
    return message[0].upper() + message[1:] if re.match("[a-z]+(?: |$)", message) else message


def count(number: float) -> str:
    return f"{number:,.0f}"


def rate(number: float) -> str:
    return f"{number:.1f}" if 0 < number < 100 else count(number)


def compact(number: float) -> str:
    for scale, ending in ((1e6, "M"), (1e3, "k")):
        if number >= scale:
            return f"{number / scale:g}{ending}"
    return f"{number:g}"


def _duration(whole_seconds: int) -> str:
    hours, minutes, seconds = whole_seconds // 3600, whole_seconds // 60 % 60, whole_seconds % 60
    if hours:
        template = _("{hours} h {minutes} min") if minutes else _("{hours} h")
    elif minutes:
        template = _("{minutes} min {seconds} s") if seconds else _("{minutes} min")
    else:
        template = _("{seconds} s")
    return template.format(hours=hours, minutes=minutes, seconds=seconds)


def span(seconds: float) -> str:
    if seconds >= 2 * 86400:
        return _("{days:.0f} days").format(days=seconds / 86400)
    return _duration(max(0, round(seconds)))


def moment(when: float, layout: str = "%Y-%m-%d %H:%M %Z") -> str:
    return time.strftime(layout, time.localtime(when))


def meaning(status: int) -> str:
    return reworded(describe(status).removeprefix(f"HTTP {status} ")) if status else _("queued")


def tone(status: int) -> str:
    if status == 0 or status in DISREGARDED:
        return "plain"
    return {1: "info", 2: "good", 3: "info", 4: "warn"}.get(status // 100, "bad")


def percent_done(job: JobStatus) -> int:
    """The finished share of the URLs that are known so far."""
    done = job.fetched + job.totals.failed + job.totals.disregarded
    return 100 * done // (done + job.queued) if done else 0
