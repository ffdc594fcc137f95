"""`state/intent.json`: what the operator and the schedule want of a job. It outlives the manager."""

from typing import Literal

import msgspec

from toecrawl.engine.storage.disk import Disk
from toecrawl.jobs.folder import CrawlFolder


class Intent(msgspec.Struct):
    wanted: Literal["running", "paused", "idle"] = "idle"
    pass_number: int = 0
    """The pass to run. A number rather than "a new one", so that starting twice cannot begin two."""
    starts_paused: bool = False
    """Its process queues the seeds, and fetches nothing until it is resumed."""
    waiting_since: float = 0.0
    failure: str = ""
    """Why its last process ended, if it could not say so itself."""
    failed_after: float = 0.0
    """When status.json had last been written then. A later run makes the failure old news."""
    schedule: str = ""
    schedule_since: float = 0.0
    last_due: float = 0.0
    """Scheduled runs up to this time are accounted for."""
    run_due: bool = False

    @classmethod
    def load(cls, folder: CrawlFolder) -> "Intent":
        try:
            return msgspec.json.decode((folder.state / "intent.json").read_bytes(), type=cls)
        except (OSError, msgspec.DecodeError):
            return cls()

    def save(self, folder: CrawlFolder) -> None:
        Disk().replace(folder.state / "intent.json", [msgspec.json.encode(self)])
