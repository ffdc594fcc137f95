"""One job under the manager: its worker process, its state, and the actions that this state allows."""

import asyncio
import contextlib
import logging
import signal
import time
from collections.abc import Callable
from typing import Any, TypeVar

from toecrawl.engine.errors import WrongState
from toecrawl.engine.run.controller import GRACE_SECONDS
from toecrawl.jobs.folder import CrawlFolder
from toecrawl.jobs.manager.desired_state import DesiredState
from toecrawl.jobs.manager.workers import RUN_LOG, start_crawl
from toecrawl.jobs.process import describe_exit
from toecrawl.jobs.rpc import NotListening, ask
from toecrawl.jobs.state.action_inbox import has_actions
from toecrawl.jobs.state.snapshots import job_digest, read_snapshot, snapshot_time, write_snapshot
from toecrawl.jobs.views import Action, JobState, Snapshot

T = TypeVar("T")
log = logging.getLogger(__name__)
KILL_SECONDS = GRACE_SECONDS + 20
_STATUS_SECONDS = 2
_STARTUP_SECONDS = 20
_ENDED = ("stopped", "finished", "failed")
_ACTIONS: dict[JobState, list[Action]] = {
    "new": ["start", "delete"],
    "waiting": ["stop"],
    "running": ["pause", "stop"],
    "pausing": ["resume", "stop"],
    "paused": ["resume", "stop"],
    "stopping": [],
    "stopped": ["start", "again", "delete"],
    "finished": ["start", "again", "delete"],
    "failed": ["start", "again", "delete"],
}


class ManagedJob:
    """A job and its worker. If someone else's `toecrawl crawl` runs it, that is controlled but never restarted."""

    def __init__(self, folder: CrawlFolder, on_change: Callable[[], None]) -> None:
        self.folder = folder
        self.name = folder.path.name
        self.desired = DesiredState.load(folder)
        self.lock = asyncio.Lock()
        """Held for each action, so that the action's check of the state stays true."""
        self._on_change = on_change
        self._process: asyncio.subprocess.Process | None = None
        self._watching: asyncio.Task[None] | None = None
        self._stopping = self._suspending = False

    @property
    def has_worker(self) -> bool:
        return self._process is not None

    @property
    def is_live(self) -> bool:
        return self.has_worker or self.folder.is_locked()

    async def snapshot(self, details: bool = False) -> Snapshot:
        if not self.is_live:
            return self._offline_snapshot()
        try:
            snapshot = await ask(self.folder, "snapshot", Snapshot, _STATUS_SECONDS, details=details)
        except (NotListening, TimeoutError) as error:
            if not self.is_live:
                return self._offline_snapshot()
            snapshot = read_snapshot(self.folder)
            snapshot.state = "pausing" if self.desired.starts_paused else "running"
            snapshot.rate = 0
            snapshot.reason = "its process does not answer" if isinstance(error, TimeoutError) else ""
        if self._stopping:
            snapshot.state = "stopping"
        elif snapshot.state in (*_ENDED, "new"):  # it has ended only when its process has let go of the folder
            snapshot.state = "pausing" if self.desired.starts_paused else "running"
            snapshot.reason = ""
        return snapshot

    def _offline_snapshot(self) -> Snapshot:
        snapshot, desired = read_snapshot(self.folder), self.desired
        snapshot.rate = 0
        if snapshot.details:
            snapshot.details.toes, snapshot.details.idle = [], ""
        if desired.wanted == "running":
            snapshot.state, snapshot.reason = "waiting", "waiting for its turn"
        elif desired.wanted == "paused":
            snapshot.state, snapshot.reason = "paused", ""
        elif desired.failure and desired.failed_after == snapshot_time(self.folder):
            snapshot.state, snapshot.reason = "failed", desired.failure
        elif snapshot.state not in (*_ENDED, "new"):
            snapshot.state, snapshot.reason = "stopped", "its process was killed"
        return snapshot

    def actions(self, snapshot: Snapshot) -> list[Action]:
        nothing_new = snapshot.state == "finished" and snapshot.job_digest == job_digest(self.folder)
        nothing_new = nothing_new and not has_actions(self.folder.actions)
        return [action for action in _ACTIONS[snapshot.state] if not (action == "start" and nothing_new)]

    async def require(self, action: Action) -> Snapshot:
        snapshot = await self.snapshot()
        if action in self.actions(snapshot) or (action, snapshot.state) == ("again", "new"):
            return snapshot
        verb = "begin a new pass of" if action == "again" else action
        hint = {
            ("start", "finished"): "; change the job, such as by raising a limit or `max_hops`, or begin a new pass",
            ("start", "paused"): "; resume it",
            ("resume", "stopped"): "; start it, and it goes on where it was",
        }.get((action, snapshot.state), "; stop it first" if action in ("delete", "again") else "")
        raise WrongState(f"cannot {verb} {self.name}: it is {snapshot.state}{hint}")

    def set_desired(self, **changes: Any) -> None:
        if "wanted" in changes:  # a later command overrides a paused start
            self.desired.starts_paused = False
        for name, value in changes.items():
            setattr(self.desired, name, value)
        log.debug("%s: desired state changes: %s", self.name, changes)
        self.desired.save(self.folder)
        self._on_change()

    def enqueue(self, snapshot: Snapshot, new_pass: bool = False, paused: bool = False, is_full: bool = False) -> None:
        """Make the job wait for a free worker. A new pass also stands for a scheduled run that is due."""
        number = snapshot.totals.pass_number + (1 if new_pass and snapshot.state != "new" else 0)
        run_due = self.desired.run_due and not new_pass
        start = {"pass_number": number, "starts_paused": paused, "is_full": is_full}
        self.set_desired(wanted="running", waiting_since=time.time(), failure="", run_due=run_due, **start)

    async def pause(self) -> None:
        await self.call("pause", type(None))
        if self.has_worker:
            self.set_desired(wanted="paused")

    async def resume(self, snapshot: Snapshot) -> None:
        if not self.is_live:
            self.set_desired(wanted="running", pass_number=snapshot.totals.pass_number)  # it keeps its place in line
            return
        await self.call("resume", type(None))
        if self.has_worker:
            self.set_desired(wanted="running")

    async def stop(self) -> None:
        self.set_desired(wanted="idle", run_due=False)
        if self.has_worker:
            self._terminate()
        elif self.is_live:
            await self.call("stop", type(None))

    async def wait_for_end(self) -> None:
        """Wait until the crawl that was told to stop has let go of the folder."""
        deadline = time.monotonic() + KILL_SECONDS + _STATUS_SECONDS
        while self.is_live:
            if time.monotonic() > deadline:
                raise WrongState(f"{self.name} has not stopped yet")
            await asyncio.sleep(0.05)

    def note_nothing_to_start(self) -> None:
        """Record that the job as it is now gives its finished pass nothing to do, so that Start is not offered."""
        snapshot = read_snapshot(self.folder)
        snapshot.job_digest, snapshot.had_nothing_to_do = job_digest(self.folder), False
        write_snapshot(self.folder, snapshot)

    async def call(self, name: str, kind: type[T], /, **arguments: Any) -> T:
        """Send a command or query to the running crawl, waiting for it to listen if it has only just begun."""
        deadline = time.monotonic() + _STARTUP_SECONDS
        while self.is_live and time.monotonic() < deadline:
            try:
                return await ask(self.folder, name, kind, **arguments)
            except NotListening:
                await asyncio.sleep(0.05)
            except TimeoutError:
                break
        raise WrongState(f"{self.name} " + ("does not answer yet" if self.is_live else "has just ended"))

    async def launch(self) -> None:
        written, desired = snapshot_time(self.folder), self.desired
        try:
            self._process = await start_crawl(self.folder, desired.pass_number, desired.starts_paused, desired.is_full)
        except OSError as error:
            self.set_desired(wanted="idle", failure=f"its process could not start: {error}", failed_after=written)
        else:
            log.debug("%s: started worker %d for pass %d", self.name, self._process.pid, self.desired.pass_number)
            self._watching = asyncio.create_task(self._watch(self._process, written))

    async def _watch(self, process: asyncio.subprocess.Process, written: float) -> None:
        status = await process.wait()
        log.debug("%s: worker %d exited with status %d", self.name, process.pid, status)
        if process.stdin:
            process.stdin.close()
        snapshot, now_written = read_snapshot(self.folder), snapshot_time(self.folder)
        told = now_written != written and snapshot.state in _ENDED
        asked = self._stopping
        self._process, self._stopping = None, False
        if self._suspending and not (told and snapshot.state != "stopped"):
            return
        failure = "" if told or asked else f"its process {describe_exit(status)}; see {RUN_LOG}"
        with contextlib.suppress(OSError):  # the disk may be what failed
            self.set_desired(wanted="idle", failure=failure, failed_after=now_written)

    def _terminate(self) -> None:
        def send(number: int) -> None:
            if process and process.returncode is None:
                with contextlib.suppress(ProcessLookupError):
                    process.send_signal(number)

        process = self._process
        if not self._stopping:
            self._stopping = True
            send(signal.SIGTERM)
            # A plugin may be stuck. The commit makes a kill safe.
            asyncio.get_running_loop().call_later(KILL_SECONDS, send, signal.SIGKILL)

    async def suspend(self) -> None:
        """Stop the worker, but keep the job's desired state for the next manager."""
        if self._watching and self.has_worker:
            self._suspending = True
            self._terminate()
            await self._watching
