"""A job's state in Heritrix's words."""

from dataclasses import dataclass

from toecrawl.jobs.folder import CrawlFolder
from toecrawl.jobs.views import JobState, JobStatus
from toecrawl.webui.heritrix.metadata import mark_of

_ACTIVE: dict[JobState, tuple[str, list[str]]] = {
    "waiting": ("PREPARING", ["terminate", "teardown"]),
    "running": ("RUNNING", ["pause", "checkpoint", "terminate", "teardown"]),
    "pausing": ("PAUSING", ["unpause", "checkpoint", "terminate", "teardown"]),
    "paused": ("PAUSED", ["unpause", "checkpoint", "terminate", "teardown"]),
    "stopping": ("STOPPING", ["teardown"]),
}
_LIMITS = {
    "reached limits.max_time": "FINISHED_TIME_LIMIT",
    "reached limits.max_bytes": "FINISHED_DATA_LIMIT",
    "reached limits.max_documents": "FINISHED_DOCUMENT_LIMIT",
}


@dataclass(frozen=True)
class HeritrixState:
    description: str
    actions: list[str]
    state: str | None = None
    """Heritrix's `crawlControllerState`. None until the job is built."""
    exit_status: str | None = None

    @property
    def is_active(self) -> bool:
        return self.state not in (None, "NASCENT", "FINISHED")


def heritrix_state(status: JobStatus, folder: CrawlFolder) -> HeritrixState:
    if status.state in _ACTIVE:
        state, actions = _ACTIVE[status.state]
        return HeritrixState(f"Active: {state}", actions, state)
    mark = mark_of(folder)
    if mark == "built":
        return HeritrixState("Ready", ["launch", "teardown"], "NASCENT")
    if mark == "torn down" or (status.state == "new" and not mark):
        return HeritrixState("Unbuilt", ["build", "launch"])
    if status.state == "failed":
        ending = "FINISHED_ABNORMAL"
    elif status.state == "stopped" or mark == "launched":  # the latter was terminated before it could begin
        ending = "ABORTED"
    else:
        ending = _LIMITS.get(status.reason, "FINISHED")
    return HeritrixState(f"Finished: {ending}", ["build", "teardown"], "FINISHED", ending)
