"""The JobManager: runs the jobs in a folder, each in a process of its own."""

import asyncio
import contextlib
import logging
import shutil
from collections.abc import AsyncIterator, Sequence
from functools import partial
from pathlib import Path
from typing import Any, Self, TypeVar

from toecrawl.engine.errors import CrawlError, JobError, WrongState
from toecrawl.engine.order.order import CrawlOrder
from toecrawl.engine.util.textfile import open_text
from toecrawl.jobs import views
from toecrawl.jobs.config.editing import Amendment, with_values
from toecrawl.jobs.config.editor_check import JOB_FILE, JobRefused
from toecrawl.jobs.config.job import parse_job
from toecrawl.jobs.effects import Effects
from toecrawl.jobs.folder import FolderInUse, hold_lock
from toecrawl.jobs.manager.alert_dispatcher import AlertDispatcher
from toecrawl.jobs.manager.applying import apply_change, preview_change
from toecrawl.jobs.manager.drafts import check_draft
from toecrawl.jobs.manager.effects import PAUSED, JobChange, as_warnings
from toecrawl.jobs.manager.job_store import Download, JobStore, NoSuchJob, Uploads, check_name
from toecrawl.jobs.manager.managed_job import ManagedJob
from toecrawl.jobs.manager.scheduler import JobScheduler
from toecrawl.jobs.manager.workers import ask_worker
from toecrawl.jobs.state.checkpoints.restore import restore_checkpoint

T = TypeVar("T")
_TICK = 1.0
log = logging.getLogger(__name__)


class JobManager:
    """Use it with `async with`. Leaving stops the running jobs; the next manager of the folder starts them again.

    Its methods raise NoSuchJob, NoSuchFile, WrongState (impossible now), JobError (bad input) and CrawlError.
    """

    def __init__(self, root: str | Path, max_running: int = 4) -> None:
        self.root, self.max_running = Path(root), max_running
        self._store, self._scheduler = JobStore(self.root), JobScheduler()
        self._jobs: dict[str, ManagedJob] = {}
        self._alerts = AlertDispatcher(self._jobs.values)
        self._changed = asyncio.Event()
        self._editing, self._launching = asyncio.Lock(), asyncio.Lock()
        self._query_slots = asyncio.Semaphore(2)
        self._resources = contextlib.ExitStack()

    async def __aenter__(self) -> Self:
        try:
            self.root.mkdir(parents=True, exist_ok=True)
            self._resources.enter_context(hold_lock(self.root / ".lock", f"{self.root} is in use by another console"))
        except OSError as error:
            raise CrawlError(f"cannot use {self.root}: {error.strerror}") from error
        self._store.sweep()
        self._scheduler.start()
        await self._reconcile()
        self._task = asyncio.create_task(self._keep_reconciling())
        self._alerts.start()
        return self

    async def __aexit__(self, *_: object) -> None:
        async with self._launching:
            self._task.cancel()
        self._scheduler.close()
        await self._alerts.close()
        await asyncio.gather(*(job.suspend() for job in self._jobs.values()))
        self._resources.close()

    def names(self) -> list[str]:
        return self._store.names()

    def folder(self, name: str) -> Path:
        return self._store.folder(name).path

    def source(self, name: str) -> str:
        """The text of the job's job.yaml."""
        with open_text(self._store.folder(name).job_file) as file:
            return file.read()

    def order(self, name: str) -> CrawlOrder:
        return parse_job(self.source(name), JOB_FILE, self.folder(name)).order

    def downloads(self, name: str) -> list[Download]:
        return self._store.downloads(name)

    def download(self, name: str, path: str) -> Path:
        return self._store.download(name, path)

    async def status(self, name: str, details: bool = False) -> views.JobStatus:
        job = self._job(name)
        snapshot = await job.snapshot(details)
        actions = job.actions(snapshot)
        return views.JobStatus(
            name=name,
            state=snapshot.state,
            reason=snapshot.reason,
            fetched=snapshot.totals.fetched,
            queued=snapshot.totals.queued,
            rate=snapshot.rate,
            schedule=job.desired.schedule,
            next_run=self._scheduler.next_run(name),
            actions=actions,
            totals=snapshot.totals,
            details=(snapshot.details or views.Details()) if details else None,
            had_nothing_to_do=snapshot.had_nothing_to_do and snapshot.state == "finished" and "start" not in actions,
            undelivered_alerts=self._alerts.undelivered(name),
        )

    async def statuses(self) -> list[views.JobStatus]:
        found = await asyncio.gather(*map(self.status, self.names()), return_exceptions=True)
        return [status for status in found if isinstance(status, views.JobStatus)]  # one may be deleted meanwhile

    async def start(self, name: str, *, paused: bool = False) -> None:
        """Start the job, or go on where it stopped. It waits for its turn if `max_running` jobs are running."""
        async with self._acting(name, "start") as (job, snapshot):
            job.enqueue(snapshot, paused=paused)

    async def again(self, name: str, *, paused: bool = False) -> None:
        """Begin a new pass."""
        async with self._acting(name, "again") as (job, snapshot):
            job.enqueue(snapshot, new_pass=True, paused=paused)

    async def full_pass(self, name: str) -> None:
        """Begin a new pass that asks for every known URL, even in adaptive mode."""
        async with self._acting(name, "again") as (job, snapshot):
            job.enqueue(snapshot, new_pass=True, is_full=True)

    async def start_from(self, name: str, checkpoint: str, *, paused: bool = False) -> list[str]:
        """Restore a checkpoint, and start from it. Returns notes on what was set aside."""
        async with self._acting(name, "again") as (job, _):
            notes = (await asyncio.to_thread(restore_checkpoint, job.folder, checkpoint)).notes
            job.enqueue(await job.snapshot(), paused=paused)
        return notes

    async def pause(self, name: str) -> None:
        async with self._acting(name, "pause") as (job, _):
            await job.pause()

    async def resume(self, name: str) -> None:
        async with self._acting(name, "resume") as (job, snapshot):
            await job.resume(snapshot)

    async def stop(self, name: str) -> None:
        async with self._acting(name, "stop") as (job, _):
            await job.stop()

    async def restart(self, name: str, *, new_pass: bool = False) -> None:
        """Stop the job and start it again, so that it takes up all its settings. A paused one stays paused."""
        async with self._acting(name, "stop") as (job, snapshot):
            await job.stop()
            await job.wait_for_end()
            job.enqueue(await job.snapshot(), new_pass=new_pass, paused=snapshot.state in PAUSED and not new_pass)

    async def reshard(self, name: str) -> list[str]:
        """Divide the crawl among the job's number of `processes`. A running one stops meanwhile. Returns notes."""
        count = self.order(name).processes
        if count == "auto":
            raise JobError("to reshard a crawl, set `processes` to a number")
        async with (job := self._job(name)).lock:
            state = (await job.snapshot()).state
            goes_on = state in ("running", "waiting", *PAUSED)
            if goes_on:
                await job.stop()
            await job.wait_for_end()
            try:
                return await ask_worker(job.folder.path, "reshard", list[str], count=count)
            finally:
                if goes_on:
                    job.enqueue(await job.snapshot(), paused=state in PAUSED)

    async def delete(self, name: str) -> None:
        """Delete the job and all that it has crawled."""
        async with self._editing, self._acting(name, "delete") as (job, _):
            with job.folder.locked():
                remains = self._store.set_aside(job.folder)
            self._forget(name)
        await asyncio.to_thread(shutil.rmtree, remains, ignore_errors=True)

    async def create_blank(self, name: str, text: str) -> Path:
        """Like `save`, but the text is not checked: the job cannot run until it is filled in. Returns its folder."""
        async with self._editing:
            self.require_free(name)
            with self._store.draft(name, text, {}) as draft:
                self._store.adopt(name, draft, {})
        return self.folder(name)

    async def copy(self, name: str, new_name: str) -> None:
        async with self._editing:
            self.require_free(new_name)
            text = self.source(name)
            with contextlib.suppress(JobError):
                text = with_values(text, {"name": new_name}) if self.order(name).name else text
            await asyncio.to_thread(self._store.copy, self._store.folder(name), new_name, text)
        await self._reconcile()

    async def check(
        self, name: str, text: str, uploads: Uploads | None = None, *, with_plugins: bool = False
    ) -> views.Verdict:
        """Check a job's text. `with_plugins`, it is the check of `save`. `name` may be a future job's, or empty."""
        async with self._query_slots if with_plugins else contextlib.nullcontext():
            with self._store.draft(name, text, uploads or {}) as draft:
                return await check_draft(draft, self._store.find(name), with_plugins)

    async def save(self, name: str, text: str, uploads: Uploads | None = None, *, new: bool = False) -> list[str]:
        """Like `edit`, and it may create the job. Returns warnings, and what has yet to take effect."""
        return as_warnings(await self.edit(name, text, uploads, new=new))

    async def edit(self, name: str, text: str, uploads: Uploads | None = None, *, new: bool = False) -> Effects:
        """Save a job, with files for its `files/`, and apply what can be applied. Raises JobRefused if it is wrong."""
        async with self._editing:
            if new:
                self.require_free(name)
            return await self._save(name, text, uploads or {})

    async def change(self, name: str, amendment: Amendment) -> Effects:
        """Like `edit`, for a few settings, more seeds and more excluded patterns."""
        async with self._editing:
            text, seeds = await asyncio.to_thread(amendment.applied_to, self.source(name), self.folder(name))
            return await self._save(name, text, {}, seeds)

    async def preview(self, name: str, text: str, uploads: Sequence[str] = (), seeds: Sequence[str] = ()) -> Effects:
        """Work out what `edit` would do, with uploads of these names. Raises JobError if the text is not a job."""
        job = self._job(name)
        change = await asyncio.to_thread(JobChange.of, job.folder, text, dict.fromkeys(uploads), seeds)
        return await preview_change(job, change, partial(self._ask, name))

    async def preview_change(self, name: str, amendment: Amendment) -> Effects:
        """Work out what `change` would do."""
        text, seeds = await asyncio.to_thread(amendment.applied_to, self.source(name), self.folder(name))
        return await self.preview(name, text, seeds=seeds)

    async def queues(self, name: str, search: str = "", offset: int = 0, limit: int = 50) -> views.QueueList:
        """The queues whose names hold `search`, largest first."""
        return await self._ask(name, "queues", views.QueueList, search=search, offset=offset, limit=limit)

    async def queued(
        self, name: str, queue: str = "", host: str = "", after: str = "", limit: int = 100
    ) -> views.QueuedUrls:
        return await self._ask(name, "queued", views.QueuedUrls, queue=queue, host=host, after=after, limit=limit)

    async def preview_exclude(self, name: str, pattern: str) -> views.ExcludePreview:
        return await self._ask(name, "preview_exclude", views.ExcludePreview, pattern=pattern)

    async def why(self, name: str, url: str) -> views.Explanation:
        return await self._ask(name, "why", views.Explanation, url=url)

    async def refresh_reports(self, name: str) -> None:
        """Have a running crawl write its reports. If it cannot do so now, those of its last run stay."""
        if (job := self._job(name)).is_live:
            with contextlib.suppress(WrongState, CrawlError):
                await job.call("write_reports", type(None))

    async def _ask(self, name: str, query: str, kind: type[T], **arguments: Any) -> T:
        job = self._job(name)
        try:
            if job.is_live:
                return await job.call(query, kind, **arguments)
        except WrongState:
            if job.is_live:
                raise
        async with self._query_slots:
            return await ask_worker(job.folder.path, query, kind, **arguments)

    async def _save(self, name: str, text: str, uploads: Uploads, seeds: Sequence[str] = ()) -> Effects:
        check_name(name)
        with self._store.draft(name, text, uploads) as draft:
            verdict = await check_draft(draft, self._store.find(name), with_plugins=True)
            if verdict.problems:
                raise JobRefused(verdict)
            if self._store.has(name):
                job = self._job(name)
                change = await asyncio.to_thread(JobChange.of, job.folder, text, uploads, seeds)
                save = partial(self._store.adopt, name, draft, uploads)
                effects = await apply_change(job, change, save, partial(self._ask, name))
            else:
                self._store.adopt(name, draft, uploads)
                effects = Effects()
        await self._scheduler.read_schedule(self._job(name))
        effects.warnings[:0] = verdict.warnings
        return effects

    def require_free(self, name: str) -> None:
        check_name(name)
        if self._store.has(name):
            raise WrongState(f"there is already a job called {name}")

    def _job(self, name: str) -> ManagedJob:
        folder = self._store.folder(name)
        if name not in self._jobs:
            self._jobs[name] = ManagedJob(folder, self._changed.set)
        return self._jobs[name]

    def _forget(self, name: str) -> None:
        self._jobs.pop(name, None)
        self._scheduler.forget(name)
        self._alerts.forget(name)

    @contextlib.asynccontextmanager
    async def _acting(self, name: str, action: views.Action) -> AsyncIterator[tuple[ManagedJob, views.Snapshot]]:
        async with (job := self._job(name)).lock:
            self._store.folder(name)
            try:
                yield job, await job.require(action)
            except FolderInUse as error:
                raise WrongState(str(error)) from None
        await self._launch_waiting()

    async def _keep_reconciling(self) -> None:
        while True:
            with contextlib.suppress(TimeoutError):
                async with asyncio.timeout(_TICK):
                    await self._changed.wait()
            self._changed.clear()
            try:
                await self._reconcile()
            except OSError as error:
                log.error("cannot manage the jobs in %s: %s", self.root, error)

    async def _reconcile(self) -> None:
        """Find new folders and changed schedules, and start what is due or waiting."""
        names = dict.fromkeys(self.names())
        for name in [name for name, job in self._jobs.items() if name not in names and not job.has_worker]:
            self._forget(name)
        for name in names:
            with contextlib.suppress(NoSuchJob, FileNotFoundError):
                job = self._jobs.get(name) or self._job(name)
                await self._scheduler.read_schedule(job)
                if job.desired.run_due and job.desired.wanted == "idle" and not job.lock.locked() and not job.is_live:
                    job.enqueue(await job.snapshot(), new_pass=True)
        await self._launch_waiting()

    async def _launch_waiting(self) -> None:
        async with self._launching:
            jobs = sorted(self._jobs.values(), key=lambda job: job.desired.waiting_since)
            # A process that a killed manager left behind is still winding down, and keeps its job's place meanwhile.
            running = sum(job.has_worker or (job.desired.wanted == "running" and job.is_live) for job in jobs)
            for job in jobs:
                if job.desired.wanted == "paused" and not job.has_worker:  # it keeps its place across a restart
                    running += 1
                if running < self.max_running and job.desired.wanted == "running" and not job.is_live:
                    async with job.lock:
                        if job.desired.wanted == "running":
                            await job.launch()
                            running += 1
