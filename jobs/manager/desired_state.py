"""A job's desired state, as the operator and the schedule set it. It is in `state/intent.json`, to survive restarts."""

from typing import Literal

import msgspec

from toecrawl.engine.storage.disk import Disk
from toecrawl.jobs.folder import CrawlFolder


class DesiredState(msgspec.Struct):
    wanted: Literal["running", "paused", "idle"] = "idle"
    pass_number: int = 0
    """The pass to run. A number rather than "a new one", so that starting twice cannot begin two."""
    is_full: bool = False
    """Whether that pass is to be a full one, if it has yet to begin."""
    starts_paused: bool = False
    """Whether the worker queues the seeds, and then fetches nothing until it is resumed."""
    waiting_since: float = 0.0
    failure: str = ""
    """Why the last worker ended, if it could not say so itself."""
    failed_after: float = 0.0
    """The modification time of status.json at that failure. After a later run, the failure no longer counts."""
    schedule: str = ""
    schedule_since: float = 0.0
    last_due: float = 0.0
    """Scheduled runs up to this time are accounted for."""
    run_due: bool = False

    @classmethod
    def load(cls, folder: CrawlFolder) -> "DesiredState":
        try:
            return msgspec.json.decode((folder.state / "intent.json").read_bytes(), type=cls)
        except (OSError, msgspec.DecodeError):
            return cls()

    def save(self, folder: CrawlFolder) -> None:
        Disk().replace(folder.state / "intent.json", [msgspec.json.encode(self)])
