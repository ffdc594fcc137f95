"""The scheduler: marks jobs as due when their schedules say so. Only times are stored; triggers are rebuilt."""

import asyncio
import contextlib
import os
import time
from datetime import UTC, datetime

from apscheduler.jobstores.base import JobLookupError
from apscheduler.schedulers.asyncio import AsyncIOScheduler

from toecrawl.engine.errors import JobError
from toecrawl.engine.order.order import ScheduleOrder
from toecrawl.jobs.config.editor_check import JOB_FILE
from toecrawl.jobs.config.job import load_job
from toecrawl.jobs.config.schedule import make_trigger
from toecrawl.jobs.manager.managed_job import ManagedJob


def job_file_version(job: ManagedJob) -> tuple[int, int]:
    """A value that changes whenever the job's file does. It is asked every second for every job."""
    stat = os.stat(f"{job.folder.path}/{JOB_FILE}")  # noqa: PTH116 - making a Path costs more than the call
    return stat.st_mtime_ns, stat.st_ino


class JobScheduler:
    def __init__(self) -> None:
        self._scheduler = AsyncIOScheduler(timezone=UTC, job_defaults={"misfire_grace_time": None, "coalesce": True})
        self._read_at: dict[str, tuple[int, int]] = {}

    def start(self) -> None:
        self._scheduler.start()

    def close(self) -> None:
        self._scheduler.shutdown(wait=False)

    def next_run(self, name: str) -> float | None:
        entry = self._scheduler.get_job(name)
        return entry.next_run_time.timestamp() if entry and entry.next_run_time else None

    def forget(self, name: str) -> None:
        self._read_at.pop(name, None)
        self._unschedule(name)

    def _unschedule(self, name: str) -> None:
        with contextlib.suppress(JobLookupError):
            self._scheduler.remove_job(name)

    async def read_schedule(self, job: ManagedJob) -> None:
        """Read the job's schedule again if its file has changed. While the file is broken, the old schedule holds."""
        version = job_file_version(job)
        if self._read_at.get(job.name) == version:
            return
        self._read_at[job.name] = version
        with contextlib.suppress(JobError, ValueError):
            self._schedule(job, (await asyncio.to_thread(load_job, job.folder.job_file)).order.schedule)

    def _schedule(self, job: ManagedJob, schedule: ScheduleOrder | None) -> None:
        text, now = str(schedule or ""), time.time()
        since = job.desired.schedule_since if text == job.desired.schedule else now
        trigger = schedule and make_trigger(schedule, since)
        if text != job.desired.schedule:
            job.set_desired(schedule=text, schedule_since=now, last_due=now, run_due=False)
        elif self._scheduler.get_job(job.name):
            return
        self._unschedule(job.name)
        if trigger:
            missed = trigger.get_next_fire_time(None, datetime.fromtimestamp(job.desired.last_due + 0.001, UTC))
            if missed.timestamp() <= now:
                job.set_desired(run_due=True, last_due=now)
            self._scheduler.add_job(_mark_due, trigger, [job], id=job.name)


async def _mark_due(job: ManagedJob) -> None:
    job.set_desired(run_due=True, last_due=time.time())
