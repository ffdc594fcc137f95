""" "Try it", for the forms and the editor."""

from typing import Any

from aiohttp import web

from toecrawl.engine.errors import CrawlError, JobError, WrongState
from toecrawl.jobs.config.editor_check import JobRefused
from toecrawl.jobs.manager.trials import try_job
from toecrawl.processors.postprocess.left_out.causes import cause_named
from toecrawl.webui.keys import MANAGER


async def tried(request: web.Request, text: str, uploads: dict[str, bytes], url: str) -> dict[str, Any]:
    """The values that trial.html shows. Raises JobRefused if the job's check finds problems."""
    manager, name = request.app[MANAGER], request.match_info.get("name", "")
    verdict = await manager.check(name, text, uploads)
    if verdict.problems:
        raise JobRefused(verdict)
    try:
        trial = await try_job(manager.root, name, text, uploads, url.strip())
    except (JobError, WrongState, CrawlError, OSError) as error:
        return {"trial": None, "trial_error": str(error)}
    return {"trial": trial, "causes": {rule: cause_named(rule) for rule in trial.links}}
