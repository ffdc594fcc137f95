"""Checks the draft of a job. An editor's live check and saving both come here, so they cannot disagree."""

import asyncio

import msgspec

from toecrawl.engine.errors import CrawlError
from toecrawl.jobs.config.editor_check import check_without_plugins
from toecrawl.jobs.folder import CrawlFolder
from toecrawl.jobs.manager.workers import ask_worker
from toecrawl.jobs.views import LineProblem, Verdict


async def check_draft(draft: CrawlFolder, saved: CrawlFolder | None, with_plugins: bool) -> Verdict:
    """The verdict on a draft that would replace `saved`. Plugins are loaded in a worker, once all else is right."""
    verdict, is_whole = await asyncio.to_thread(check_without_plugins, draft, saved)
    if with_plugins and not is_whole:
        try:
            verdict = await ask_worker(draft.path, "check", Verdict)
        except CrawlError as error:
            verdict = Verdict([LineProblem(None, "", str(error))])
    return _with_job_paths(draft, verdict)


def _with_job_paths(draft: CrawlFolder, verdict: Verdict) -> Verdict:
    """The verdict on a draft, with its paths as they are within the job's folder."""
    text = msgspec.json.encode(verdict)
    for path in (draft.path.absolute(), draft.path):
        text = text.replace(msgspec.json.encode(f"{path}/")[1:-1], b"")
    return msgspec.json.decode(text, type=Verdict)
