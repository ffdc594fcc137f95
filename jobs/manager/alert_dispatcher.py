"""Looks after the jobs' alerts while no pass runs: it retries what is undelivered, and makes the daily reports."""

import asyncio
import logging
import sqlite3
import time
from collections.abc import Callable, Iterable
from dataclasses import dataclass

from toecrawl.engine.errors import JobError
from toecrawl.jobs.config.job import load_job
from toecrawl.jobs.manager.managed_job import ManagedJob
from toecrawl.jobs.manager.scheduler import job_file_version
from toecrawl.jobs.state.placement import is_on_a_cluster
from toecrawl.processors.postprocess.alerts.destinations import Destination, destinations_of
from toecrawl.processors.postprocess.alerts.outbox import AlertOutbox
from toecrawl.processors.postprocess.alerts.report import add_reports
from toecrawl.processors.postprocess.alerts.sender import AlertSender, note_failure

_TICK = 3.0
log = logging.getLogger(__name__)


@dataclass
class _JobAlerts:
    version: tuple[int, int]
    """Of the job file that the destinations were read from."""
    destinations: list[Destination]
    is_prepared: bool = False
    undelivered: int = 0
    error: str = ""


class AlertDispatcher:
    """A running crawl sends its own alerts. If one starts during a delivery, the outbox's lock keeps them apart."""

    def __init__(self, jobs: Callable[[], Iterable[ManagedJob]]) -> None:
        self._jobs = jobs
        self._known: dict[str, _JobAlerts] = {}
        self._deliveries: dict[tuple[str, str], asyncio.Task[None]] = {}

    def start(self) -> None:
        self._task = asyncio.create_task(self._run())

    async def close(self) -> None:
        tasks = [self._task, *self._deliveries.values()]
        for task in tasks:
            task.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)

    def forget(self, name: str) -> None:
        self._known.pop(name, None)

    def undelivered(self, name: str) -> int:
        """How many alerts waited for a destination that fails, at the last look."""
        return self._known[name].undelivered if name in self._known else 0

    async def _run(self) -> None:
        while True:
            for job in list(self._jobs()):
                await self._attend_to(job)
            await asyncio.sleep(_TICK)

    async def _attend_to(self, job: ManagedJob) -> None:
        try:
            version, alerts = job_file_version(job), self._known.get(job.name)
            if alerts is None or alerts.version != version:
                alerts = self._known[job.name] = await asyncio.to_thread(self._read, job, version)
        except OSError:  # it has just been deleted
            return
        if not alerts.destinations:
            return
        outbox = AlertOutbox(job.folder.path)
        try:
            for destination in await asyncio.to_thread(_due, job, alerts, outbox):
                key = job.name, destination.key
                if key not in self._deliveries:
                    self._deliveries[key] = asyncio.create_task(self._deliver(key, destination, outbox))
        except (sqlite3.Error, OSError, ValueError) as error:  # one damaged outbox must not silence the other jobs
            if str(error) != alerts.error:
                log.error("cannot use %s: %s", outbox.path, error)
            alerts.error = str(error)

    def _read(self, job: ManagedJob, version: tuple[int, int]) -> _JobAlerts:
        """The job's destinations. While its file is broken, the old ones hold."""
        known = self._known.get(job.name)
        try:
            return _JobAlerts(version, destinations_of(load_job(job.folder.job_file).order.alerts))
        except JobError:
            return _JobAlerts(version, known.destinations if known else [])

    async def _deliver(self, key: tuple[str, str], destination: Destination, outbox: AlertOutbox) -> None:
        try:
            try:
                sender = AlertSender(destination, outbox, await asyncio.to_thread(outbox.job_name))
            except JobError as error:  # the console was started without the secret
                await asyncio.to_thread(note_failure, outbox, destination.key, str(error))
            else:
                last = await asyncio.to_thread(outbox.failure, destination.key)
                sender.failure = last.reason if last else ""  # so that the same one is not logged again
                sender.end()
                await sender.run(last_tries=1)
        except sqlite3.Error as error:
            log.debug("cannot use %s: %s", outbox.path, error)
        finally:
            del self._deliveries[key]


def _due(job: ManagedJob, alerts: _JobAlerts, outbox: AlertOutbox) -> list[Destination]:
    """Make the reports that are due, count what is undelivered, and return the destinations to send to now."""
    if not job.folder.has_crawl or is_on_a_cluster(job.folder):
        return []  # a cluster's outboxes are on its nodes
    is_idle = not job.is_live
    if is_idle:
        if not alerts.is_prepared:
            outbox.prepare(alerts.destinations)
            alerts.is_prepared = True
        add_reports(outbox, alerts.destinations, time.time())
    elif not outbox.path.exists():
        return []
    due, undelivered = [], 0
    for destination in {each.key: each for each in alerts.destinations}.values():
        if count := outbox.backlog(destination.key).count:
            failure = outbox.failure(destination.key)
            undelivered += count if failure else 0
            if is_idle and (failure is None or failure.retry_at <= time.time()):
                due.append(destination)
    alerts.undelivered = undelivered
    return due
