"""Trials: where signs leave a doubt, the first pages of a form are fetched, and they decide for the rest."""

from collections.abc import MutableMapping
from typing import Any, NamedTuple

from toecrawl.engine.api import CrawlURI
from toecrawl.processors.postprocess.traps.content import digest
from toecrawl.processors.postprocess.traps.copies import is_copy, prose_of
from toecrawl.processors.postprocess.utility.page import Page
from toecrawl.processors.postprocess.utility.signs import sign_of
from toecrawl.processors.postprocess.utility.words import NEVER_CONTENT, Kind

CONTENT = "content"
"""The finding that clears a form for good."""
_NOINDEX = "say noindex"
_SAMPLES = 3
_SAMPLES_WITHOUT_A_SIGN = 8


class Trial(NamedTuple):
    """A link that may lead to a utility page. It travels in the link's data."""

    form: str
    kind: str
    word: str
    """The sign in its URL. Empty if it only adds to the address or the name of the page that links to it."""
    is_nofollow: bool
    is_from_noindex: bool


class Finding(NamedTuple):
    text: str = ""
    """What shows a sample to be a utility page, or CONTENT. An empty one decides nothing."""
    own_prose: int = 0
    """A digest of the prose that it adds to its page. Where that differs between samples, it is content."""


class Verdicts:
    """What each form's samples have shown. It outlasts the pass, so that every pass fetches the same pages."""

    def __init__(self, state: MutableMapping[str, Any]) -> None:
        self._state = state

    def _read(self, trial: Trial) -> tuple[int, str, Finding]:
        samples, example, *finding = self._state.get(f"form {trial.form}") or (0, "")
        return samples, example, Finding(*finding)

    def is_cleared(self, trial: Trial) -> bool:
        return self._read(trial)[2].text == CONTENT

    def add(self, trial: Trial, finding: Finding, url: str) -> None:
        samples, _, earlier = self._read(trial)
        if not finding.text or earlier.text == CONTENT:
            return
        is_content = len({finding.own_prose, earlier.own_prose} - {0}) > 1
        text = CONTENT if is_content else finding.text
        self._state[f"form {trial.form}"] = samples + 1, url, text, finding.own_prose or earlier.own_prose

    def cause(self, trial: Trial) -> str:
        """Why the link is left out, if its form has proved to be of utility pages."""
        samples, example, finding = self._read(trial)
        needed = _SAMPLES if trial.word or trial.is_nofollow else _SAMPLES_WITHOUT_A_SIGN
        if finding.text == CONTENT or samples < needed:
            return ""
        return f"{trial.kind}, since the first pages of its form {finding.text}, as {example} does"


def finding_of(curi: CrawlURI, page: Page, trial: Trial, via: CrawlURI | None, leads_on: bool) -> Finding:
    """What a sample shows, beside the page that led to it. `leads_on` is whether it links to content that is new."""
    if curi.status != 200:
        return Finding(_without_a_page(curi, trial))
    text = _of_a_page(curi, page, trial, via, leads_on)
    if trial.word or text != _NOINDEX:
        return Finding(text)
    own = prose_of(page.markup) - prose_of(Page(via).markup if via else "")
    return Finding(text, digest("\n".join(sorted(own))) if own else 0)


def _without_a_page(curi: CrawlURI, trial: Trial) -> str:
    """What a redirect or a refusal shows."""
    if not curi.redirect:
        return "ask for a login" if trial.word and curi.status in (401, 403) else ""
    target = sign_of(curi.redirect)
    if trial.word and target and target.kind is Kind.LOGIN:
        return "lead to a login"
    return "lead back to their page" if curi.redirect == curi.via else CONTENT


def _of_a_page(curi: CrawlURI, page: Page, trial: Trial, via: CrawlURI | None, leads_on: bool) -> str:
    if not curi.is_html:
        is_feed = trial.kind == Kind.FEED and "xml" in curi.content_type
        return "lead to nothing new" if is_feed and not leads_on else CONTENT
    is_suspect = bool(trial.word) or trial.kind == Kind.TOOL
    if page.is_noindex and (trial.is_nofollow or (is_suspect and not trial.is_from_noindex)):
        return "" if leads_on and (not trial.word or trial.kind == Kind.SORT) else _NOINDEX
    names_via = page.canonical == curi.via
    if trial.kind in NEVER_CONTENT and (names_via or page.is_a_form):
        return "name their page as canonical" if names_via else "hold little but a form"
    if via is None or via.is_large or curi.is_large:
        return ""
    prose = prose_of(curi.text)
    has_a_sign = bool(trial.word) or names_via
    if (has_a_sign or prose) and is_copy(curi.text, curi.url, via.text, via.url, has_a_sign):
        return "repeat their page"
    if (
        trial.word
        and not leads_on
        and (names_via or (prose and trial.kind == Kind.PRINT))
        and prose <= prose_of(via.text)
    ):
        return "add no text to their page"
    return "" if page.is_noindex else CONTENT
