"""Heritrix's actions on a job, carried out with the console's."""

import asyncio
import contextlib
import time

from toecrawl.engine.errors import CrawlError, JobError, WrongState
from toecrawl.jobs.config.problems import shown
from toecrawl.jobs.folder import CrawlFolder
from toecrawl.jobs.manager.managed_job import KILL_SECONDS
from toecrawl.jobs.manager.manager import JobManager
from toecrawl.jobs.state.checkpoints.create import make_checkpoint
from toecrawl.jobs.state.checkpoints.store import list_checkpoints
from toecrawl.webui.heritrix.configuration import Configuration
from toecrawl.webui.heritrix.job_state import HeritrixState, heritrix_state
from toecrawl.webui.heritrix.metadata import HeritrixMetadata, log_to_job, now, set_mark, update_metadata

ACTIONS = ("build", "launch", "pause", "unpause", "checkpoint", "terminate", "teardown")


class JobActions:
    def __init__(self, manager: JobManager, name: str) -> None:
        self._manager, self._name = manager, name
        self._folder, self._configuration = CrawlFolder(manager.folder(name)), Configuration(manager, name)

    async def carry_out(self, action: str, checkpoint: str = "") -> None:
        """Run an action. Raises WrongState if it is impossible now, and JobError if the job or request is wrong."""
        if action not in ACTIONS:
            raise JobError(f"action must be one of {', '.join(ACTIONS)}, delete (found {shown(action)})")
        try:
            current = await self._heritrix_state()
            if action not in current.actions and (action, current.state) != ("build", "NASCENT"):
                raise WrongState(f"cannot {action} {self._name}: it is {current.description}")
            outcome = await (self._launch(checkpoint) if action == "launch" else self._do(action))
            log_to_job(self._folder, "INFO", outcome)
        except (WrongState, JobError, CrawlError) as error:
            log_to_job(self._folder, "WARNING" if isinstance(error, WrongState) else "SEVERE", str(error))
            raise

    async def _heritrix_state(self) -> HeritrixState:
        return heritrix_state(await self._manager.status(self._name), self._folder)

    async def _do(self, action: str) -> str:
        manager, name = self._manager, self._name
        match action:
            case "build":
                await self._configuration.build()
                set_mark(self._folder, "built")
                return "Job built"
            case "pause":
                await manager.pause(name)
                return "Job paused"
            case "unpause":
                await manager.resume(name)
                return "Job unpaused"
            case "checkpoint":
                return f"CHECKPOINTED {(await make_checkpoint(self._folder)).name}"
            case "terminate":
                await manager.stop(name)
                return "Job terminated"
        await self._end()
        set_mark(self._folder, "torn down")
        return "Job torn down"

    async def _launch(self, checkpoint: str) -> str:
        """Launch from the seeds, as Heritrix does, or from a named checkpoint. Only a failed crawl goes on instead."""
        manager, name = self._manager, self._name
        await self._configuration.build()
        paused = await self._configuration.pauses_at_start()
        status = await manager.status(name)
        if checkpoint:
            checkpoint = self._checkpoint_name(checkpoint)
            log_to_job(self._folder, "INFO", "\n".join(await manager.start_from(name, checkpoint, paused=paused)))
        elif status.state == "failed" and status.queued:
            await manager.start(name, paused=paused)
        else:
            await manager.again(name, paused=paused)
        set_mark(self._folder, "launched")
        launches = HeritrixMetadata.load(self._folder).launch_count
        update_metadata(self._folder, launch_count=launches + 1, last_launch=now())
        return f"Job launched from {checkpoint}" if checkpoint else "Job launched"

    def _checkpoint_name(self, checkpoint: str) -> str:
        names = [each.name for each in list_checkpoints(self._folder)]
        return names[-1] if checkpoint == "latest" and names and checkpoint not in names else checkpoint

    async def _end(self) -> None:
        """Stop the job and wait for its end, since clients take the WARC files as soon as a teardown is answered."""
        deadline = time.monotonic() + KILL_SECONDS + 5
        if "terminate" in (await self._heritrix_state()).actions:
            with contextlib.suppress(WrongState):  # it has just ended by itself
                await self._manager.stop(self._name)
        while (await self._heritrix_state()).is_active:
            if time.monotonic() > deadline:
                raise WrongState(f"{self._name} has not ended yet; tear it down again later")
            await asyncio.sleep(0.05)
