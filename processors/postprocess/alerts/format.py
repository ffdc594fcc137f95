"""Alerts as plain text, in which nothing that a page says can mention anyone, be markup or become a link."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from urllib.parse import quote

from msgspec.structs import replace

from toecrawl.engine.translation.language import ENGLISH, Language
from toecrawl.processors.postprocess.alerts.alert import Alert, stable_id
from toecrawl.processors.postprocess.alerts.wording import marked_counted, say, say_counted

_LOOK_ALIKES = str.maketrans("@<>", "＠‹›")
_LINK_DOT = re.compile(r"(?<=[^\W_])\.(?=[^\W\d_]{2})|(?<=\d)\.(?=\d{1,3}\.\d{1,3}\.\d)")
_WEB_URL = re.compile(r"https?://[^/?#@\\\s]+(?:[/?#].*)?", re.DOTALL)
_MAX_URL = 700
_COUNTS = {
    "trouble": marked_counted("{count} problem", "{count} problems"),
    "summary": marked_counted("{count} summary", "{count} summaries"),
    "match": marked_counted("{count} match", "{count} matches"),
    "change": marked_counted("{count} change", "{count} changes"),
    "rise": marked_counted("sudden rise in mentions", "{count} sudden rises in mentions"),
    "report": marked_counted("daily report", "{count} daily reports"),
    "test": marked_counted("{count} test", "{count} tests"),
}


def one_line(text: str) -> str:
    return "".join(filter(str.isprintable, " ".join(text.split())))


def _cut(text: str, size: int) -> str:
    data = text.encode()
    return text if len(data) <= size else data[: size - 3].decode(errors="ignore") + "…"


def defanged(text: str, size: int) -> str:
    """One line of at most `size` bytes, with addresses defanged so that chat and mail programs do not link them."""
    return _cut(_LINK_DOT.sub("[.]", one_line(text).translate(_LOOK_ALIKES)).replace("://", "[:]//"), size)


def link(alert: Alert) -> str:
    """The alert's URL, or only its site if it is too long for a message. Empty unless it is a plain web address."""
    if not _WEB_URL.fullmatch(alert.url):
        return ""
    url = quote(alert.url, safe="%/:?#[]=&+,;!$'()*~")
    return url if len(url) <= _MAX_URL else "/".join(url.split("/")[:3])[:_MAX_URL]


def translated(alert: Alert, language: Language) -> Alert:
    """The alert with our own words in a language. What a page said stays as it is."""
    if alert.kind == "change":
        what, _, title = alert.title.partition(": ")
        what = language.reword(what)
        return replace(alert, title=say("{what}: {title}", language, what=what, title=title) if title else what)
    text = alert.text if alert.kind == "match" else language.reword(alert.text)
    return replace(alert, title=language.reword(alert.title), text=text)


def heading(alert: Alert, language: Language = ENGLISH) -> str:
    labels = []
    if alert.attention:
        labels.append(say("[Attention: {words}]", language, words=defanged(", ".join(alert.attention), 80)))
    if alert.negativity is not None:
        labels.append(say("[Negativity: {negativity:.2f}]", language, negativity=alert.negativity))
    return " ".join([*labels, defanged(alert.title, 160)])


def body(alert: Alert, language: Language = ENGLISH) -> str:
    byline = ", ".join(filter(None, [defanged(alert.author, 60), defanged(alert.date, 32)]))
    text = defanged(alert.text, 540)
    if text and alert.kind in ("match", "change"):
        text = f"“{text}”"
    said = f"{byline}: {text}" if byline else text
    if not alert.thread_title:
        return said
    return "\n".join([say("Thread: {title}", language, title=defanged(alert.thread_title, 150)), said])


@dataclass(frozen=True)
class Digest:
    """One message. With a single alert it fits every destination."""

    job: str
    alerts: Sequence[Alert]
    more: int = 0
    """How many alerts are left for later messages."""
    language: Language = ENGLISH

    @property
    def shown(self) -> list[Alert]:
        return [translated(alert, self.language) for alert in self.alerts]

    @property
    def id(self) -> str:
        return stable_id(*(alert.id for alert in self.alerts))

    @property
    def subject(self) -> str:
        counts = Counter(alert.kind for alert in self.alerts)
        parts = [say_counted(*_COUNTS[kind], count, self.language) for kind, count in counts.items()]
        if urgent := sum(bool(alert.attention) for alert in self.alerts):
            parts.append(say("{count} for attention", self.language, count=urgent))
        return f"toecrawl {defanged(self.job, 100)}: {', '.join(parts)}"

    @property
    def text(self) -> str:
        parts = [self.subject]
        for alert in self.shown:
            lines = [f"{heading(alert, self.language)} (id {alert.id})", body(alert, self.language), link(alert)]
            parts.append("\n".join(filter(None, lines)))
        return "\n\n".join(
            [*parts, say("{count:,} more to follow.", self.language, count=self.more)] if self.more else parts
        )
