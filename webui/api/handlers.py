"""What each route of the API does."""

import asyncio
import io
import os
from collections.abc import Awaitable, Callable
from pathlib import Path
from typing import Any

from aiohttp import web
from msgspec.structs import asdict

from toecrawl.engine.errors import JobError
from toecrawl.engine.storage.logs import CRAWL_LOG, SCOPE_LOG
from toecrawl.engine.util.textfile import as_text
from toecrawl.jobs.config.editing import Amendment
from toecrawl.jobs.config.editor_check import JOB_FILE
from toecrawl.jobs.effects import Effects
from toecrawl.jobs.folder import CrawlFolder
from toecrawl.jobs.heritrix.importing import import_job
from toecrawl.jobs.heritrix.uploads import FILES, import_uploads
from toecrawl.jobs.heritrix.xml_tree import is_xml
from toecrawl.jobs.manager.effects import as_warnings
from toecrawl.jobs.manager.job_store import Download, NoSuchFile
from toecrawl.jobs.manager.manager import JobManager
from toecrawl.jobs.output.items.files import item_file
from toecrawl.jobs.output.items.search import ItemPage, search_items
from toecrawl.jobs.output.log_search import WHOLE, LogPage, ScopePage, range_of_pass, search_log, search_scope_log
from toecrawl.jobs.views import ExcludePreview, Explanation, JobStatus, QueuedUrls, QueueList, Verdict
from toecrawl.webui.api import messages
from toecrawl.webui.api.downloads import all_downloads, assembled, attachment_headers
from toecrawl.webui.api.exports import export_response
from toecrawl.webui.api.messages import Saved


async def list_jobs(manager: JobManager) -> list[JobStatus]:
    """List the jobs."""
    return await manager.statuses()


async def get_job(manager: JobManager, name: str, query: messages.StatusQuery) -> JobStatus:
    """Get a job's state and totals."""
    return await manager.status(name, query.details)


def _saved(effects: Effects) -> Saved:
    return Saved(as_warnings(effects), effects)


async def put_job(
    manager: JobManager, name: str, query: messages.SaveQuery, body: bytes, files: dict[str, bytes]
) -> Saved:
    """Create or replace a job, from its YAML, a Heritrix job's XML, or a multipart form of a Heritrix job's files."""
    if files or is_xml(body):
        if query.preview:
            raise JobError("only a job's YAML can be previewed")
        return await _put_heritrix_job(manager, name, body, files)
    text = await asyncio.to_thread(lambda: as_text(io.BytesIO(body), JOB_FILE).read())
    return _saved(await (manager.preview if query.preview else manager.edit)(name, text))


async def _put_heritrix_job(manager: JobManager, name: str, body: bytes, files: dict[str, bytes]) -> Saved:
    if files:
        imported, files = await asyncio.to_thread(import_uploads, files)
    else:
        folder = CrawlFolder(manager.folder(name)).files if name in manager.names() else None
        imported = await asyncio.to_thread(import_job, body, "job.xml", folder, known_as=FILES)
    effects = await manager.edit(name, imported.text, files)
    effects.warnings[:0] = [f"not carried over: {entry}" for entry in imported.left_out]
    return _saved(effects)


async def change_job(manager: JobManager, name: str, query: messages.SaveQuery, body: messages.Change) -> Saved:
    """Change some settings, add seeds or exclude patterns, also while the job runs."""
    amendment = Amendment(body.values, body.seeds, body.exclude)
    return _saved(await (manager.preview_change if query.preview else manager.change)(name, amendment))


async def reshard(manager: JobManager, name: str) -> Saved:
    """Divide a crawl among its job's number of `processes`. A running one stops meanwhile."""
    return Saved(await manager.reshard(name))


async def delete_job(manager: JobManager, name: str) -> None:
    """Delete a job and all that it has crawled."""
    await manager.delete(name)


async def get_source(manager: JobManager, name: str) -> web.Response:
    """Get a job's YAML."""
    return web.Response(text=manager.source(name), content_type="text/plain")


def control(action: str, summary: str) -> Callable[[JobManager, str], Awaitable[JobStatus]]:
    """Make the handler that calls the manager's method `action`, and answers with the job's status."""

    async def handler(manager: JobManager, name: str) -> JobStatus:
        await getattr(manager, action)(name)
        return await manager.status(name)

    handler.__name__, handler.__doc__ = action, summary
    return handler


async def copy(manager: JobManager, name: str, body: messages.Copy) -> JobStatus:
    """Copy a job and its files, without what it has crawled."""
    await manager.copy(name, body.name)
    return await manager.status(body.name)


async def put_file(manager: JobManager, name: str, filename: str, body: bytes) -> Saved:
    """Upload a file, which the job can name as files/FILENAME."""
    return _saved(await manager.edit(name, manager.source(name), {filename: body}))


async def check(manager: JobManager, body: messages.Draft) -> Verdict:
    """Check a job's YAML without saving it or loading its plugins."""
    return await manager.check(body.name, body.text)


async def _log_options(manager: JobManager, name: str, log: str, query: messages.PageQuery) -> dict[str, Any]:
    options, within = asdict(query), WHOLE
    if number := options.pop("pass_number"):
        details = (await manager.status(name, True)).details
        within = range_of_pass(details.passes if details else [], number, log)
    return {"path": manager.folder(name) / log, "within": within, **options}


async def get_log(manager: JobManager, name: str, query: messages.LogQuery) -> LogPage:
    """Search or tail crawl.log, newest lines first."""
    types = (await manager.status(name)).totals.types if query.mime == "other" else {}
    options = await _log_options(manager, name, CRAWL_LOG, query)
    return await asyncio.to_thread(search_log, counted_types=types, **options)


async def get_rejected(manager: JobManager, name: str, query: messages.RejectedQuery) -> ScopePage:
    """Search the links that scope turned away, newest first."""
    return await asyncio.to_thread(search_scope_log, **await _log_options(manager, name, SCOPE_LOG, query))


async def get_queues(manager: JobManager, name: str, query: messages.QueuesQuery) -> QueueList:
    """List the queues, largest first."""
    return await manager.queues(name, **asdict(query))


async def get_queued(manager: JobManager, name: str, query: messages.QueuedQuery) -> QueuedUrls:
    """List queued URLs."""
    return await manager.queued(name, **asdict(query))


async def preview_exclude(manager: JobManager, name: str, query: messages.PatternQuery) -> ExcludePreview:
    """Show which queued URLs a pattern would drop."""
    return await manager.preview_exclude(name, query.pattern)


async def why(manager: JobManager, name: str, query: messages.UrlQuery) -> Explanation:
    """Explain what became of a URL."""
    return await manager.why(name, query.url)


async def get_items(manager: JobManager, name: str, kind: str, query: messages.ItemsQuery) -> ItemPage:
    """List the committed items of one name, of every pass, newest first."""
    items = await item_file(CrawlFolder(manager.folder(name)), kind)
    return await asyncio.to_thread(search_items, items, **asdict(query))


async def export_items(manager: JobManager, name: str, kind: str, query: messages.ExportQuery) -> web.StreamResponse:
    """Download the committed items of one name as CSV, JSON lines, Parquet or SQLite."""
    return await export_response(manager.folder(name), kind, query.format, query.pass_number, query.duplicates)


async def list_downloads(manager: JobManager, name: str) -> list[Download]:
    """List the WARC files, but for those being written, and the logs, reports and items."""
    return await all_downloads(manager, name)


async def download(manager: JobManager, name: str, folder: str, filename: str) -> web.StreamResponse:
    """Download one of the listed files or a range of it, or joined/all.warc.gz, crawl.log or scope.log."""
    path = f"{folder}/{filename}"
    try:
        return attachment(await asyncio.to_thread(manager.download, name, path))
    except NoSuchFile:
        return await asyncio.to_thread(assembled, CrawlFolder(manager.folder(name)), path)


def attachment(path: Path) -> web.StreamResponse:
    return _ExactFile(path, headers=attachment_headers(path.name))


class _ExactFile(web.FileResponse):
    def _get_file_path_stat_encoding(self, accept_encoding: str) -> tuple[Path | None, os.stat_result, str | None]:
        # Asked for crawl.log, aiohttp would rather send a crawl.log.gz that someone left beside it.
        return super()._get_file_path_stat_encoding("")
