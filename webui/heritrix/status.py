"""The `engine` and `job` documents. What toecrawl does not count is left out or null."""

import contextlib
from collections import Counter
from urllib.parse import quote

from toecrawl.engine.order.units import format_duration
from toecrawl.engine.statistics import Statistics
from toecrawl.engine.storage.logs import CRAWL_LOG
from toecrawl.engine.version import VERSION
from toecrawl.jobs.folder import CrawlFolder
from toecrawl.jobs.manager.job_store import NoSuchJob
from toecrawl.jobs.manager.manager import JobManager
from toecrawl.jobs.state.checkpoints.store import list_checkpoints
from toecrawl.jobs.views import Details, JobStatus
from toecrawl.webui.heritrix.configuration import Configuration
from toecrawl.webui.heritrix.job_files import inputs
from toecrawl.webui.heritrix.job_state import HeritrixState, heritrix_state
from toecrawl.webui.heritrix.logs import tail
from toecrawl.webui.heritrix.metadata import JOB_LOG, HeritrixMetadata

Document = dict[str, object]
REPORTS = {
    "CrawlSummaryReport": "crawl",
    "SeedsReport": "seeds",
    "HostsReport": "hosts",
    "MimetypesReport": "mimetype",
    "ResponseCodeReport": "responsecode",
}
_FOLDERS = (
    ("warcWriter.directory", "writer base path", ""),
    ("loggerModule.path", "logs subdirectory", "logs"),
    ("statisticsTracker.reportsDir", "reports subdirectory", "reports"),
)
"""Clients on the same machine, such as Web Curator Tool, find a job's output by these keys."""


def job_url(engine_url: str, name: str) -> str:
    return f"{engine_url}/job/{quote(name, safe='')}"


def file_url(engine_url: str, name: str, path: str) -> str:
    return f"{job_url(engine_url, name)}/jobdir/{quote(path, errors='surrogateescape')}"


def _summary(manager: JobManager, name: str, current: HeritrixState, engine_url: str) -> Document:
    folder = CrawlFolder(manager.folder(name))
    metadata, primary = HeritrixMetadata.load(folder), Configuration(manager, name).primary
    states = {"crawlControllerState": current.state, "crawlExitStatus": current.exit_status}
    return {
        "shortName": name,
        "url": job_url(engine_url, name),
        **{key: value for key, value in states.items() if value},
        "statusDescription": current.description,
        "isProfile": False,
        "launchCount": metadata.launch_count,
        "lastLaunch": metadata.last_launch,
        "hasApplicationContext": current.state is not None,
        "primaryConfig": str(folder.path.absolute() / primary),
        "primaryConfigUrl": file_url(engine_url, name, primary),
    }


async def engine_document(manager: JobManager, engine_url: str) -> Document:
    jobs = []
    for status in await manager.statuses():
        with contextlib.suppress(NoSuchJob):
            current = heritrix_state(status, CrawlFolder(manager.folder(status.name)))
            jobs.append(_summary(manager, status.name, current, engine_url) | {"key": status.name})
    return {
        "heritrixVersion": f"toecrawl-{VERSION}",
        "jobsDir": str(manager.root.absolute()),
        "availableActions": ["rescan", "add", "create"],
        "jobs": jobs,
    }


def _sizes(totals: Statistics) -> Document:
    not_modified = min(totals.statuses.get(304, 0), totals.revisits)
    duplicates = totals.revisits - not_modified
    return {
        "total": totals.bytes,
        "totalCount": totals.fetched,
        "novel": None if duplicates else totals.bytes,
        "novelCount": totals.fetched - totals.revisits,
        "dupByHash": None if duplicates else 0,
        "dupByHashCount": duplicates,
        "notModified": 0,
        "notModifiedCount": not_modified,
    }


def _figures(status: JobStatus, size_on_disk: int) -> Document:
    totals, toes = status.totals, (status.details or Details()).toes
    seconds, stages = max(totals.seconds, 0.001), Counter(toe.stage for toe in toes if toe.stage)
    return {
        "uriTotalsReport": {
            "downloadedUriCount": totals.fetched,
            "queuedUriCount": totals.queued,
            "totalUriCount": totals.fetched + totals.queued,
            "futureUriCount": 0,
        },
        "sizeTotalsReport": _sizes(totals) | {"sizeOnDisk": size_on_disk},
        "rateReport": {
            "currentDocsPerSecond": status.rate,
            "averageDocsPerSecond": round(totals.fetched / seconds, 2),
            "currentKiBPerSec": round(status.rate * totals.bytes / max(totals.fetched, 1) / 1024),
            "averageKiBPerSec": round(totals.bytes / seconds / 1024),
        },
        "loadReport": {"busyThreads": stages.total(), "totalThreads": len(toes)},
        "elapsedReport": {
            "elapsedMilliseconds": round(totals.seconds * 1000),
            "elapsedPretty": format_duration(totals.seconds),
        },
        "threadReport": {"toeCount": len(toes), "steps": [f"{count} {stage}" for stage, count in stages.most_common()]},
    }


def _size_of_warcs(folder: CrawlFolder) -> int:
    size = 0
    for path in folder.path.glob("warcs/*"):
        with contextlib.suppress(FileNotFoundError):  # it has just been closed
            size += path.stat().st_size
    return size


async def job_document(manager: JobManager, name: str, engine_url: str) -> Document:
    status, folder = await manager.status(name, details=True), CrawlFolder(manager.folder(name))
    current, home = heritrix_state(status, folder), folder.path.absolute()
    return {
        **_summary(manager, name, current, engine_url),
        "reason": status.reason or None,
        "availableActions": current.actions,
        "isRunning": current.is_active,
        "isLaunchable": "launch" in current.actions,
        "alertCount": len(status.totals.warnings) + sum(status.totals.processor_errors.values()),
        **_figures(status, _size_of_warcs(folder)),
        "jobLogTail": tail([folder.path / JOB_LOG], 5),
        "crawlLogTail": tail(folder.parts_of(CRAWL_LOG), 10),
        "configFiles": [
            {"key": key, "name": title, "path": str(home / path), "url": file_url(engine_url, name, path)}
            for key, title, path in [*((path, path, path) for path in inputs(folder)), *_FOLDERS]
        ],
        "checkpointFiles": [checkpoint.name for checkpoint in reversed(list_checkpoints(folder))],
        "reports": [{"className": each, "shortName": each.removesuffix("Report")} for each in REPORTS],
    }
