"""Why a URL was fetched, or was not."""

import asyncio
import heapq
from collections import Counter
from collections.abc import Container
from itertools import islice
from pathlib import Path

from toecrawl.engine.dropped import REASONS, as_logged
from toecrawl.engine.errors import CrawlError, JobError
from toecrawl.engine.link import Hop
from toecrawl.engine.patterns.user_pattern import noting_timeouts
from toecrawl.engine.request import IDENTITY_MARK, REQUEST_NOTE, split_identity
from toecrawl.engine.run.chain import hook_errors
from toecrawl.engine.run.controller import CrawlController
from toecrawl.engine.statistics import Statistics
from toecrawl.engine.status import DISREGARDED, Status, describe, is_transient
from toecrawl.engine.storage.logs import CRAWL_LOG, SCOPE_LOG
from toecrawl.engine.util.text import printable
from toecrawl.engine.web.urls import canonical_key, parse_route, parse_seed
from toecrawl.frontier.frontier import QueueFrontier
from toecrawl.frontier.records import RECORD_VERSION, UrlRecord, decode_record, read_record, record_key
from toecrawl.jobs.config.problems import shown
from toecrawl.jobs.folder import CrawlFolder
from toecrawl.jobs.output.archive.remedies import Remedies
from toecrawl.jobs.output.backlinks import pages_linking_to
from toecrawl.jobs.output.log_lines import parse_log_line
from toecrawl.jobs.output.reverse_reader import BLOCK, blocks_backwards
from toecrawl.jobs.views import Explanation, PathStep
from toecrawl.processors.postprocess.left_out.causes import CAUSES_OF_STATUSES, OF_THE_SCOPE, cause_named

_MAX_PATH = 1000
_MAX_LINKING_PAGES = 1000
_MAX_REQUESTS = 10_000


def _hop_name(hops: str) -> str:
    if hops.endswith(Hop.MANIFEST):
        return "sitemap"
    return Hop(hops[-1]).name.lower() if hops else "seed"


def _last_line(path: Path, url: str, column: int) -> str:
    """The log's last line that has the URL in this column, or ""."""
    needle = f" {url} ".encode()
    for _, block in blocks_backwards(path, 0, path.stat().st_size if path.exists() else 0, BLOCK):
        for line in reversed(block.split(b"\n")) if needle in block else ():
            if needle in line and line.split()[column : column + 1] == [needle.strip()]:
                return line.decode(errors="replace")
    return ""


def _last_of(folder: Path, log: str, url: str, column: int) -> str:
    """Like `_last_line`, from whichever shard's log has the URL last."""
    return max((_last_line(path, url, column) for path in CrawlFolder(folder).parts_of(log)), default="")


def logged_record(folder: Path, url: str, pass_number: int) -> UrlRecord | None:
    try:
        line = parse_log_line(_last_of(folder, CRAWL_LOG, url, 3), offset=0)
    except ValueError:
        return None
    return UrlRecord(RECORD_VERSION, pass_number, line.hops.rpartition("+")[2], line.via, status=line.status)


def _about_requests(requests: dict[str, UrlRecord]) -> str:
    latest = max(record.pass_number for record in requests.values())
    fates = Counter(
        f"{split_identity(identity)[1]} {'queued' if record.status is None else record.status}"
        for identity, record in requests.items()
        if record.pass_number == latest
    )
    counts = ", ".join(f"{fate} ({count:,})" for fate, count in fates.items())
    return f"Processors ask for it with a method, headers or a body of their own: {counts}."


class Explainer:
    """Answers the `why` query. Offline, `unqueued_seeds` are the job's seeds, which may not be queued yet."""

    def __init__(self, controller: CrawlController, frontier: QueueFrontier, unqueued_seeds: Container[str]) -> None:
        self._crawl, self._chain, self._store = controller.crawl, controller.chain, controller.store
        self._frontier = frontier
        self._unqueued_seeds = unqueued_seeds

    async def why(self, url: str) -> Explanation:
        try:
            typed, url = url.strip(), parse_seed(url)
            if self._crawl.order.uses_browser and "#" in typed:
                url = parse_route(f"{url}#{typed.partition('#')[2]}")
        except ValueError as error:
            rejection = await self._rejection(url)
            more = f"; the link to it on {rejection[2]} was left out" if rejection else ""
            raise JobError(f"{shown(url)} is {error}{more}") from None
        url = split_identity(url)[0]
        requests = self._requests_to(url)
        record = await self._record(url) or next(iter(requests.values()), None)
        rejection = None if record else await self._rejection(url)
        hops, via = (record.hops, record.via) if record else rejection[1:] if rejection else (Hop.LINK, "")
        if not record and url in self._unqueued_seeds:
            hops, via, rejection = "", "", None
        with noting_timeouts() as timeouts:
            accepted, rule = self._crawl.scope.decide(url, hops)
            rule_detail = self._crawl.scope.explain(url, hops)
            for step in self._chain.steps:
                if step.when:
                    step.when.test(url)
        status = record.status if record else None
        standing = [each for each in Statistics.load(self._store).warnings.values() if each.url == url]
        notes = {each.processor: each.message for each in (*standing, *timeouts.values())} | self._notes(url)
        if requests:
            notes["requests"] = _about_requests(requests)
        answer = Explanation(
            url=url,
            key=canonical_key(url),
            state="unknown",
            summary="",
            accepted=accepted,
            rule=rule,
            rule_detail=rule_detail,
            robots=notes.pop("robots", "ignored: the robots processor is not in the chain"),
            queue=self._frontier.queue_name(url),
            status=status,
            meaning=describe(status, record.reason) if record and status is not None else "",
            path=await self._path(url, hops, via, status) if record or rejection else [],
            notes=notes,
        )
        if record:
            self._summarise_known_url(answer, record.pass_number, record.redirect)
            if accepted and status == Status.OUT_OF_SCOPE:
                self._summarise_aborted_download(answer, hops, record.reason)
        elif rejection and rejection[0] in REASONS:
            answer.state = "rejected"
            answer.summary = f"A link to it was left out ({rejection[0]}): {REASONS[rejection[0]].meaning}."
        elif rejection:
            answer.state, answer.summary = "rejected", f"A link to it was turned away by {rejection[0]}."
            if accepted and all(step.name != rejection[0] for step in self._chain.steps):
                answer.summary += " The scope as it is now accepts it."
        elif not hops:
            answer.summary = "It is a seed, and is queued when the crawl runs."
        elif REQUEST_NOTE in await asyncio.to_thread(_last_of, self._crawl.folder, CRAWL_LOG, url, 3):
            answer.summary = "No link has led to it, but a processor sent it a request of its own: see crawl.log."
        else:
            answer.summary = f"No page has led to it. A link to it would be {'in' if accepted else 'out of'} scope."
        if record in requests.values() and answer.state == "finished":
            answer.summary = f"No plain link has led to it, but a processor sent it a request: {answer.meaning}."
            answer.remedy = "" if 0 < (status or 0) < 400 else "Only a new pass sends such a request again."
        elif hops or status is not None:
            answer.remedy = self._remedy(answer, rejection[0] if rejection else "")
        if status and (status >= 400 or (status < 0 and status not in DISREGARDED)):
            await self._add_linking_pages(answer)
        return answer

    async def _add_linking_pages(self, answer: Explanation) -> None:
        """Find the pages that link to a missing URL, or to the redirects by which the crawl came to it."""
        urls, pages = [], set()
        for step in reversed(answer.path):
            urls.append(step.url)
            if step.hop != "redirect":
                break
        if len(answer.path) > len(urls):  # known even without an archive
            pages.add(answer.path[-len(urls) - 1].url)
        folder = CrawlFolder(self._crawl.folder)
        found, answer.has_read_all_links = await asyncio.to_thread(pages_linking_to, folder, urls)
        pages = (pages | found) - set(urls)
        answer.linked_from = heapq.nsmallest(_MAX_LINKING_PAGES, pages)
        answer.linking_pages = len(pages)

    def _to_get_it(self, cause: str, url: str) -> str:
        remedies, remedy = Remedies(CrawlFolder(self._crawl.folder)), cause_named(cause).remedy
        if cause not in OF_THE_SCOPE and remedies.now_allows(cause, url, Hop.LINK):
            return f"The job now allows it. To get it, run {remedies.new_pass}."
        return remedy and f"To get such URLs, {remedy}. {remedies.after_a_change([cause])}"

    def _remedy(self, answer: Explanation, rejected_by: str) -> str:
        status = answer.status or 0
        if answer.state == "queued" and answer.accepted:
            return "To get it, let the crawl go on; if it has reached a limit, raise that."
        if is_transient(status) or status in (Status.ROBOTS_UNREACHABLE, Status.PREREQUISITE_FAILED):
            return "To try it again, run `toecrawl patch`."
        if status in CAUSES_OF_STATUSES:
            return self._to_get_it(CAUSES_OF_STATUSES[status], answer.url)
        is_by_a_processor = rejected_by in REASONS or any(step.name == rejected_by for step in self._chain.steps)
        if is_by_a_processor or (not answer.accepted and status <= 0):
            return self._to_get_it(rejected_by if is_by_a_processor else answer.rule, answer.url)
        if answer.state == "rejected" or status == Status.OUT_OF_SCOPE:
            return "To get it, start the job again. If that does not bring it back, add it as a seed."
        return "To get it, add it as a seed." if answer.state == "unknown" else ""

    async def _rejection(self, url: str) -> tuple[str, str, str] | None:
        """The rule, hops and via of the URL's last line in scope.log."""
        columns = (await asyncio.to_thread(_last_of, self._crawl.folder, SCOPE_LOG, as_logged(url), 1)).split()
        return (columns[0], columns[2], columns[3]) if len(columns) == 4 else None

    async def _record(self, url: str) -> UrlRecord | None:
        """Find the URL's record. With a seen filter a finished URL has none, so it is rebuilt from the crawl log."""
        if (record := read_record(self._store, url)) or self._crawl.order.frontier.seen.use == "leveldb":
            return record
        pass_number = Statistics.load(self._store).pass_number
        return await asyncio.to_thread(logged_record, self._crawl.folder, url, pass_number)

    def _requests_to(self, url: str) -> dict[str, UrlRecord]:
        """The records of links to the URL that are no plain GET, by their identities: queued first, then failed."""
        prefix = record_key(url) + f"{'&' if '?' in canonical_key(url) else '?'}{IDENTITY_MARK}".encode()
        rows = [
            (key[3:].decode(), decode_record(value)) for key, value in islice(self._store.scan(prefix), _MAX_REQUESTS)
        ]
        rows.sort(key=lambda row: (-row[1].pass_number, row[1].status is not None, 0 < (row[1].status or 0) < 400))
        return dict(rows)

    def _summarise_known_url(self, answer: Explanation, pass_number: int, redirect: str) -> None:
        is_old = pass_number != Statistics.load(self._store).pass_number
        if answer.status is not None:
            answer.state = "finished"
            answer.summary = f"It was {'fetched' if answer.status > 0 else 'not fetched'}"
            answer.summary += f" in pass {pass_number}: {answer.meaning}." if is_old else f": {answer.meaning}."
            answer.summary += f" It redirects to {redirect}" if redirect else ""
        elif is_old:
            answer.summary = f"It was still queued when pass {pass_number} was left, and this pass has not come to it."
        else:
            answer.state = "queued"
            answer.summary = "It is queued." if answer.accepted else "It is queued, but out of scope by now."

    def _summarise_aborted_download(self, answer: Explanation, hops: str, name: str) -> None:
        watch = self._crawl.scope.watch(answer.url, hops)
        if rules := [rule for rule in (watch.last_first if watch else ()) if rule.name == name]:
            answer.accepted, answer.rule = False, name
            answer.rule_detail = ", or ".join(dict.fromkeys(rule.explain(answer.url, hops) for rule in rules))
            answer.summary = f"Its download was broken off by {name}, and nothing of it was archived."

    def _notes(self, url: str) -> dict[str, str]:
        """What each processor has to say of the URL, by its name."""
        notes = {}
        for step in self._chain.with_hook("explain_url"):
            try:
                with hook_errors(step, "explain_url"):
                    notes[step.name] = printable(step.processor.explain_url(url) or "")
            except CrawlError as error:
                notes[step.name] = str(error)
        return {name: note for name, note in notes.items() if note}

    async def _path(self, url: str, hops: str, via: str, status: int | None) -> list[PathStep]:
        path, met = [PathStep(url, _hop_name(hops), status)], {canonical_key(url)}
        while via and canonical_key(via) not in met and len(path) < _MAX_PATH:
            met.add(canonical_key(via))
            record = await self._record(via)
            path.append(PathStep(via, _hop_name(record.hops) if record else "link", record.status if record else None))
            via = record.via if record else ""
        return path[::-1]
