"""The process behind "Try it": a crawl of one page, in a folder that is thrown away.

`python -m toecrawl.jobs.launch.trial DRAFT` answers one request for a trial of the job in that folder."""

import asyncio
import contextlib
import os
import signal
import sys
from dataclasses import replace
from functools import partial
from pathlib import Path

from toecrawl.engine.errors import CrawlError, JobError
from toecrawl.engine.link import Hop
from toecrawl.engine.order.order import CrawlOrder, FrontierOrder, LimitsOrder
from toecrawl.engine.processor import Processor, Stage
from toecrawl.engine.run.chain import ERROR_LOG, Chain, Step
from toecrawl.engine.run.controller import CrawlState
from toecrawl.engine.status import describe
from toecrawl.engine.uri import CrawlURI
from toecrawl.jobs.config.editor_check import JOB_FILE
from toecrawl.jobs.config.job import Job, parse_job
from toecrawl.jobs.config.problems import shown
from toecrawl.jobs.config.seed_files import seed_url
from toecrawl.jobs.config.seeds import JobSeeds
from toecrawl.jobs.config.validate import CheckedJob, check_job
from toecrawl.jobs.folder import CrawlFolder
from toecrawl.jobs.launch.open_crawl import assemble
from toecrawl.jobs.launch.trial_result import TRIAL_SECONDS, Trial
from toecrawl.jobs.rpc import answer
from toecrawl.jobs.runtime.open_shard import Environment
from toecrawl.processors.postprocess.left_out.causes import CAUSES_OF_STATUSES, ROBOTS, cause_named

_MAX_BYTES = 10_000_000
_FETCH_SECONDS = 30
_ITEMS_OF_PROCESSORS = {"keywords": "matches", "product": "products", "article": "articles", "posts": "posts"}


class _Observer(Processor):
    """The last of the chain. It notes what the page gave, and lets nothing be queued but the page's redirect."""

    stage = Stage.POSTPROCESS

    def __init__(self, trial: Trial, chain: Chain, seed: str, is_seed: bool) -> None:
        super().__init__()
        self._trial, self._seed, self._is_seed = trial, seed, is_seed
        self._robots = next((step.processor for step in chain.steps if step.name == "robots"), None)

    def before_fetch(self, curi: CrawlURI) -> None:
        if curi.is_seed and not self._is_seed:  # it was queued as a seed, but the job would find it as a link
            curi.hops, curi.via, curi.seed = Hop.LINK, self._seed, self._seed

    def uri_finished(self, curi: CrawlURI) -> None:
        redirects = []
        if curi.lease is not None and not curi.is_prerequisite:
            redirects = [link for link in curi.links if link.hop is Hop.REDIRECT and link.url == curi.redirect]
            self._note(curi)
        elif curi.lease is None:
            self._trial.add_items(curi.emitted_items)
        curi.drop_links([link for link in curi.links if link not in redirects], None)

    def _note(self, curi: CrawlURI) -> None:
        trial = self._trial
        trial.url, trial.status, trial.meaning = curi.url, int(curi.status), describe(curi.status, curi.reason)
        trial.content_type, trial.size = (curi.content_type, curi.payload_size) if curi.capture else ("", 0)
        trial.is_rendered, trial.is_cut = "rendered" in curi.annotations, bool(curi.capture and curi.truncated)
        if not curi.capture and not (accepted := self.crawl.scope.decide(curi.url, curi.hops))[0]:
            trial.remedy = cause_named(accepted[1]).remedy
        elif curi.status in CAUSES_OF_STATUSES:
            trial.remedy = cause_named(CAUSES_OF_STATUSES[curi.status]).remedy
        verdicts = {link.url: rule for rule, link in curi.dropped_links}
        for link in curi.links:
            verdicts[link.url] = ROBOTS if self._is_refused(link.url) else ""
        trial.set_links(verdicts)
        trial.add_items(curi.emitted_items)

    def _is_refused(self, url: str) -> bool:
        return self._robots is not None and self._robots.explain_url(url).startswith("refused")


def _confine(order: CrawlOrder, trial: Trial) -> None:
    """Take out of the order what reaches beyond this process and its folder, and bound the fetch."""
    order.alerts, order.cluster, order.processes = [], None, 1
    order.frontier, order.limits = FrontierOrder(), LimitsOrder(min_free_disk=0)
    for fetch in (order.fetch, *(override.fetch for override in order.overrides)):
        for key, most in (("max_retries", 0), ("timeout", _FETCH_SECONDS), ("max_bytes", _MAX_BYTES)):
            if fetch is order.fetch or key in fetch.model_fields_set:
                setattr(fetch, key, min(getattr(fetch, key), most))
    for processor in order.processors:
        if processor.use == "mongodb":
            processor.enabled = False
        elif processor.use == "keywords" and processor.settings.pop("tone", None):  # it may have a model to download
            trial.lacks_tone = True


async def _do_nothing(*_: object) -> None:
    pass


def _for_one_page(checked: CheckedJob, trial: Trial) -> None:
    """Make the page the only URL to be queued. The scope, and so the address guard, stay those of the real seeds."""
    _ = checked.scope
    steps = checked.chain.steps
    for step in steps:
        vars(step.processor).update(committed=_do_nothing, pass_ended=_do_nothing)  # the hooks for side effects
    names = {step.name for step in steps}
    trial.items = {kind: [] for name, kind in _ITEMS_OF_PROCESSORS.items() if name in names}
    observer = _Observer(trial, checked.chain, checked.seeds.first, trial.url in checked.seeds)
    checked.chain = Chain([*steps, Step("try it", observer)])
    order = checked.job.order.model_copy(update={"seeds": [trial.url], "seeds_file": None})
    checked.seeds = JobSeeds(replace(checked.job, order=order))


async def try_page(job: Job, folder: Path, url: str) -> Trial:
    """What the job gets from this page, or else from its first seed. `folder` takes the crawl's files."""
    trial = Trial()
    _confine(job.order, trial)
    checked = check_job(job)
    try:
        trial.url = trial.asked = seed_url(url) if url else checked.seeds.first
    except ValueError as error:
        raise JobError(f"{shown(url)} cannot be tried: {error}") from None
    _for_one_page(checked, trial)
    controller = assemble(checked, folder, Environment())
    running = asyncio.create_task(controller.run())
    try:
        await asyncio.wait_for(controller.wait_for(CrawlState.PAUSED), TRIAL_SECONDS)
    except TimeoutError:
        trial.is_late = True
    reason = controller.reason
    if not running.done():
        running.cancel()
    with contextlib.suppress(CrawlError, asyncio.CancelledError):
        await running
    if not trial.status and not trial.is_late:
        raise CrawlError(reason or "the page was not fetched")
    trial.warnings = [str(each) for each in controller.statistics.warnings.values()][:20]
    trial.warnings += _errors(folder)
    return trial


def _errors(folder: Path) -> list[str]:
    """What processors raised, without the times and the tracebacks."""
    path = folder / ERROR_LOG
    lines = path.read_text("utf-8").splitlines() if path.exists() else []
    return [line.partition(" ")[2][:500] for line in lines if not line.startswith(" ")][:5]


async def _try_draft(draft: CrawlFolder, url: str) -> Trial:
    job = parse_job(draft.job_file.read_bytes(), JOB_FILE, draft.path)
    return await try_page(job, draft.path / ".trial", url)


if __name__ == "__main__":
    request, replies = sys.stdin.buffer.readline(), os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # a plugin may print
    signal.alarm(2 * TRIAL_SECONDS)  # in case the console, which would kill it, is gone
    with replies:
        replies.write(asyncio.run(answer({"try": partial(_try_draft, CrawlFolder(Path(sys.argv[1])))}, request)))
    os._exit(0)  # not sys.exit, which would wait for any thread that a plugin has left running
