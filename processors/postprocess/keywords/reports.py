"""What has been reported of each post or page, and so what is news of it."""

from datetime import UTC, datetime
from typing import Any

import msgspec

from toecrawl.engine.api import Processor
from toecrawl.engine.util.pacing import ready_to_emit
from toecrawl.processors.extract.posts.identity import digest
from toecrawl.processors.postprocess.keywords.search import Match
from toecrawl.processors.postprocess.keywords.writings import Writing

ENDINGS = ("gone", "withdrawn")
_PAGES_OF_A_POST = 8


class Report(msgspec.Struct):
    item: dict[str, Any]
    """Its last line in matches.jsonl."""
    marks: dict[str, list[int]] = {}
    """Its words on each page that has shown it, since two pages may show it differently."""
    pages: list[str] = []
    """The pages that showed it when they were last read."""
    source: str = ""
    """The page that `item` was made from."""
    digest: str = ""
    last_pass: int = 0
    is_unnamed_elsewhere: bool = False
    """Whether another page has since shown it without a mention."""
    judge: str = ""
    """The version of the judge that gave its negativity."""

    @property
    def has_ended(self) -> bool:
        return self.item.get("change") in ENDINGS


def _digest(writing: Writing) -> str:
    return digest(writing.text, writing.title, writing.subject, *writing.links, *writing.alt_texts)


class Reports:
    def __init__(self, owner: Processor, term_names: set[str], judge: str) -> None:
        self._owner, self._state = owner, owner.state
        self._term_names, self._judge = term_names, judge

    def get(self, identity: str) -> Report | None:
        stored = self._state.get(f"match {identity}")
        return None if stored is None else msgspec.convert(stored, Report)

    def put(self, identity: str, report: Report) -> None:
        self._state[f"match {identity}"] = report

    def rename(self, old: str, new: str) -> None:
        """Go on with a report under another id. Its lines keep the first."""
        if f"match {new}" not in self._state and (report := self._state.pop(f"match {old}", None)):
            self._state[f"match {new}"] = report

    def change_of(self, report: Report | None, match: Match, address: str, is_old: bool) -> str | None:
        """What there is to report, if anything. Words that are known to be old are never an edit."""
        if report is None:
            return "new"
        known = {mark for marks in report.marks.values() for mark in marks}
        is_known = known.issuperset(match.marks)
        if not (is_old or is_known):
            return "edited"
        if report.has_ended:  # the kept text of a copy of its page may be out of date
            return None if is_old and is_known else "restored"
        item = report.item
        is_alike = all(set(item.get(key, now)) == set(now) for key, now in _labels(match).items())
        lacks_tone = self._judge and "terms" in item and (item.get("negativity") is None or report.judge != self._judge)
        is_the_source = report.source == address or report.source not in report.pages
        return "updated" if is_old and is_the_source and (lacks_tone or not is_alike) else None

    async def matched(
        self, writing: Writing, match: Match, address: str, is_old: bool, negativity: float | None
    ) -> None:
        report = self.get(writing.id)
        change = self.change_of(report, match, address, is_old)
        report = report or Report({"id": writing.id})
        if change:
            report.item, report.source = _item(report.item["id"], writing, match), address
            if self._judge:
                report.item["negativity"], report.judge = negativity, self._judge
            await self._emit(report, change, is_old)
        others = [pair for pair in report.marks.items() if pair[0] not in (address, "")]
        report.marks = dict([*others, (address, match.context)][-_PAGES_OF_A_POST:])
        report.pages = [*(page for page in report.pages if page != address), address][-_PAGES_OF_A_POST:]
        report.digest, report.is_unnamed_elsewhere = _digest(writing), False
        report.last_pass = self._owner.crawl.pass_number
        self.put(writing.id, report)

    async def unmatched(self, writing: Writing, address: str, is_old: bool) -> None:
        """Withdraw the writing's match, if it had one, unless that is only because the terms have changed."""
        report = self.get(writing.id)
        if report is None or report.has_ended or self._term_names.isdisjoint(report.item.get("terms", ())):
            return
        if report.digest in (_digest(writing), digest(writing.text)):
            return
        if address in report.pages or not (report.pages or writing.is_page):
            await self.end(writing.id, report, "withdrawn", is_old)
        elif not report.is_unnamed_elsewhere:
            report.is_unnamed_elsewhere = True
            self.put(writing.id, report)

    async def end(self, identity: str, report: Report, change: str, is_old: bool) -> None:
        """Say that it is `gone` or `withdrawn`, with the words that it had."""
        report.item["attention"], report.pages = [], []
        await self._emit(report, change, is_old)
        self.put(identity, report)

    async def _emit(self, report: Report, change: str, is_old: bool) -> None:
        report.item |= {"change": change, "baseline": is_old, "found": datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%SZ")}
        self._owner.emit("matches", report.item | {"text": await ready_to_emit(report.item.get("text", ""))})


def _labels(match: Match) -> dict[str, list[str]]:
    return {"terms": match.terms, "attention": match.attention}


def _item(identity: str, writing: Writing, match: Match) -> dict[str, Any]:
    return {
        "id": identity,
        "terms": match.terms,
        "url": writing.url,
        "author": writing.author,
        "date": writing.date,
        "thread_title": writing.thread_title,
        "thread_url": writing.thread_url,
        "board": writing.board,
        "text": writing.text,
        "snippet": match.snippet,
        "highlights": match.highlights,
        "attention": match.attention,
    }
