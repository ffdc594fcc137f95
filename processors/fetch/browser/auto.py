"""Decides which pages are rendered under `mode: auto`: empty shells, samples, and the URL forms that gain by it."""

import re
from collections.abc import Iterator
from urllib.parse import unquote

import msgspec
import xxhash

from toecrawl.engine.api import CrawlURI, Processor, ReportLine
from toecrawl.engine.web.urls import split_url
from toecrawl.processors.extract.parsers.shells import is_empty_shell
from toecrawl.processors.fetch.browser.gains import Additions
from toecrawl.processors.fetch.browser.view import PageView

SAMPLES = 3
"""After this many pages in a row without a gain, a form is no longer rendered."""
SAMPLES_AFTER_A_GAIN = 20
RESAMPLED = 64
"""One page in this many is rendered all the same."""
MAX_FORMS = 40
"""How many fine forms a host may have, and how many coarse ones besides."""
SHELLS, OTHERS = "(empty shells)", "(other pages)"
REPORT_HEADER = "[#rendered] [#gained] [now] [last-gain] [host] [form]"
_PREFIX = "forms "
_MAY_RUN_CODE = re.compile(r"<script|\son[a-z]{3,20}\s*=", re.IGNORECASE)
_WORD = re.compile(r"[^\W\d]{1,20}(?:-[^\W\d]{1,20})?")
_NUMBERED = re.compile(r"([^\W\d]{1,12}-?)\d[\d_-]*")
_NAME = re.compile(r"(.*?)(\.[a-z]{2,5})?", re.DOTALL)
_PROGRAMS = (".php", ".asp", ".aspx", ".jsp", ".cgi", ".do", ".cfm")
_ACTIONS = ("action", "mod", "do", "view", "module")


class Form(msgspec.Struct, array_like=True):
    """What rendering has shown of the URLs of one form."""

    rendered: int = 0
    gained: int = 0
    in_vain: int = 0
    """How many pages have been rendered since the last that gained, or since the pass began."""
    pass_number: int = 0
    last_gain: str = ""

    def is_wanted(self, pass_number: int) -> bool:
        """Each pass samples anew, so that it too has the files that only scripts load."""
        return pass_number != self.pass_number or self.in_vain < (SAMPLES_AFTER_A_GAIN if self.last_gain else SAMPLES)


def _shape(segment: str, keeps_word: bool) -> str:
    if numbered := _NUMBERED.fullmatch(segment):
        return numbered[1] + "*"
    return segment if keeps_word and _WORD.fullmatch(segment) else "*"


def forms_of(url: str) -> tuple[str, str]:
    """The URL's fine and coarse form: `/en/t/a-title/7?page=2` gives `/en/t/*/*?page` and `/en/**`."""
    path, _, query = split_url(url)[1].partition("?")
    if not path.strip("/") and not query:
        return "/", "/"
    *folders, last = unquote(path).strip("/").split("/")
    name = _NAME.fullmatch(last)
    assert name
    ending = name[2] or ""
    shapes = [_shape(folder, number < 2) for number, folder in enumerate(folders[:6])]
    fields = (field.partition("=") for field in query.split("&") if field)
    keys = {f"{key}={_shape(value, True)}" if key in _ACTIONS else _shape(key, True) for key, _, value in fields}
    fine = "/".join(["", *shapes, _shape(name[1], ending in _PROGRAMS) + ending])
    return fine + ("?" + "&".join(sorted(keys)[:6]) if keys else ""), "/".join(["", *shapes[:1], "**"])


def _form_name(curi: CrawlURI, known: dict[str, Form]) -> str:
    if curi.status >= 400:
        return f"(status {curi.status})"
    fine, coarse = forms_of(curi.url)
    if fine in known or len(known) < MAX_FORMS:
        return fine
    return coarse if coarse in known or len(known) < 2 * MAX_FORMS else OTHERS


def _is_shell(curi: CrawlURI) -> bool:
    return is_empty_shell(curi.text.encode(errors="replace"), or_redirect=True)


class AutoPolicy:
    """Keeps two values of the owner's state for each host. Only its pages write them, so a reshard moves them."""

    def __init__(self, owner: Processor) -> None:
        self._owner = owner

    def _forms(self, host: str) -> dict[str, Form]:
        return msgspec.convert(self._owner.state.get(_PREFIX + host, {}), dict[str, Form])

    def should_render(self, curi: CrawlURI) -> bool:
        """Asked once for each HTML page whose mode is `auto`, while `curi.text` is the page as it was sent.

        Until a form's samples are in, all its pages are rendered, since a page that is passed over is not seen again.
        """
        if not _MAY_RUN_CODE.search(curi.text):
            return False
        forms = self._forms(curi.host)
        if forms.get(_form_name(curi, forms), Form()).is_wanted(curi.pass_number):
            return True
        return xxhash.xxh3_64_intdigest(curi.url.encode(), curi.pass_number) % RESAMPLED == 0 or _is_shell(curi)

    def learn(self, curi: CrawlURI, plain: PageView, rendered: PageView) -> None:
        """Told of each such page that was rendered. A `renderCut:` annotation says that it was not to its end."""
        forms = self._forms(curi.host)
        form = forms.setdefault(SHELLS if _is_shell(curi) else _form_name(curi, forms), Form())
        if form.pass_number != curi.pass_number:
            form.pass_number, form.in_vain = curi.pass_number, 0
        form.rendered += 1
        pass_number, packed = self._owner.state.get(f"additions {curi.host}", (0, b""))
        is_first = pass_number != curi.pass_number
        additions = Additions(b"" if is_first else packed)
        if gain := additions.gain_of(curi.url, plain, rendered):
            form.gained, form.in_vain = form.gained + 1, 0
            form.last_gain = form.last_gain if is_first else gain  # the first brings what all the site's pages get
            curi.annotate(f"renderGain:{gain}")
        else:
            form.in_vain += 1
            form.last_gain = form.last_gain if form.in_vain < SAMPLES_AFTER_A_GAIN else ""
        self._owner.state[_PREFIX + curi.host] = msgspec.to_builtins(forms)
        self._owner.state[f"additions {curi.host}"] = curi.pass_number, additions.packed()

    def report_lines(self) -> Iterator[ReportLine]:
        """A line for each form, and for the summary one for each host."""
        for key in self._owner.state.keys_under(_PREFIX):
            host = key.removeprefix(_PREFIX)
            forms = sorted(self._forms(host).items(), key=lambda each: -each[1].rendered)
            gained, rendered = sum(form.gained for _, form in forms), sum(form.rendered for _, form in forms)
            paying = ", ".join([name for name, form in forms if form.last_gain][:3])
            summary = f"{host}: {gained:,} of {rendered:,} rendered pages gained"
            summary += paying and f", such as {paying}"
            for name, form in forms:
                verdict = "rendered" if name == SHELLS or form.is_wanted(form.pass_number) else "plain"
                text = f"{form.rendered} {form.gained} {verdict} {form.last_gain or '-'} {host} {name}"
                yield ReportLine(text, form.rendered, summary)
                summary = ""
