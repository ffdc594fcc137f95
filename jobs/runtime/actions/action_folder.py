"""Takes the files of `action/` into a crawl: before its seeds, and then whenever one comes."""

import asyncio
import contextlib
import itertools
import logging
import time
from collections import Counter
from pathlib import Path

from toecrawl.engine.errors import CrawlError, JobError, Unavailable, WrongState
from toecrawl.engine.outcome import Outcome
from toecrawl.engine.run.controller import CrawlState
from toecrawl.engine.run.local_controller import LocalController
from toecrawl.engine.run.service import Handlers, Service, in_background
from toecrawl.engine.storage.staging import KnownUrl, Staged
from toecrawl.engine.storage.store import Changes, Store, Table
from toecrawl.engine.util.pacing import paced
from toecrawl.engine.util.text import printable
from toecrawl.jobs.config.job import Job
from toecrawl.jobs.config.problems import counted
from toecrawl.jobs.folder import CrawlFolder
from toecrawl.jobs.runtime.actions.reader import ActionFile, Steps
from toecrawl.jobs.runtime.actions.scope_sync import ScopeSync
from toecrawl.jobs.state.action_inbox import Action, Inbox, action_of

AT_ONCE = 5000
WAIT_SECONDS = 10.0
"""How long a file that is being written keeps the crawl from beginning or finishing."""
_EVERY = 0.5
_SHOWN_PROBLEMS = 5
_COUNTED_AS = {"seed": "added as seeds", "include": "marked as done", "queue": "queued unless known", "force": "queued"}
log = logging.getLogger(__name__)


class _Stopping(Exception):
    pass


class _Cursor:
    """An action file's committed steps. The count is in the key and the highest wins: a reshard may revive old rows."""

    def __init__(self, store: Store, pass_number: int, name: str) -> None:
        self._store, self._prefix = store, Table.META.key(f"action {pass_number} {name!a} ")

    @property
    def position(self) -> int:
        return max((int(key[len(self._prefix) :]) for key, _ in self._store.scan(self._prefix)), default=0)

    def removed(self) -> Changes:
        return {key: None for key, _ in self._store.scan(self._prefix)}

    def moved_to(self, position: int) -> Changes:
        return self.removed() | {self._prefix + b"%d" % position: b"1"}


class ActionFolder(Service):
    """Updates each shard's scope with added seeds. Only the first shard reads the files; on a cluster none does."""

    def __init__(self, controller: LocalController, job: Job, folder: CrawlFolder) -> None:
        self._controller, self._crawl, self._folder = controller, controller.crawl, folder
        self._inbox = Inbox(folder.actions, self._crawl.disk)
        self._scopes = ScopeSync(self._crawl, job, folder)
        self._pass = controller.statistics.pass_number
        self._waited_for: set[Path] = set()
        self._last_errors: dict[Path, str] = {}
        self._has_included = Table.META.key(f"included in pass {self._pass}")
        controller.has_done_urls = bool(controller.store.get(self._has_included))
        self._reads_files = folder.shard.number == 0 and not self._crawl.order.cluster
        if self._reads_files:
            with contextlib.suppress(OSError):
                folder.actions.mkdir(exist_ok=True)

    @property
    def handlers(self) -> Handlers:
        return {"update_scope": self._scopes.update_own}

    def running(self) -> contextlib.AbstractAsyncContextManager[None]:
        return in_background(self._watch()) if self._reads_files else super().running()

    async def before_seeds(self) -> None:
        if self._reads_files:
            await self._take_all()

    async def _watch(self) -> None:
        with contextlib.suppress(WrongState, CrawlError, Unavailable):  # the crawl is ending, and will say why
            while True:
                await asyncio.sleep(_EVERY)
                if any(self._inbox.scan()):
                    async with self._controller.being_changed():
                        await self._take_all()

    async def _take_all(self) -> None:
        deadline = time.monotonic() + WAIT_SECONDS
        with contextlib.suppress(_Stopping):
            while True:
                is_last_scan = time.monotonic() > deadline
                ready, unfinished = self._inbox.scan()
                for path in ready:
                    await self._try(path)
                unfinished = [path for path in unfinished if path not in self._waited_for]
                if not unfinished:
                    return
                if is_last_scan:
                    break
                self._check_running()
                await asyncio.sleep(0.1)
            self._waited_for.update(unfinished)
            for path in unfinished:
                log.warning("%s", printable(f"{path} is still being written; it is taken when it is whole"))

    def _check_running(self) -> None:
        if self._controller.state is CrawlState.STOPPING:
            raise _Stopping

    async def _try(self, path: Path) -> None:
        """Take the file. An error of the disk or of the job is no fault of the file's, so it is tried again."""
        self._check_running()
        self._waited_for.discard(path)
        try:
            path = await asyncio.to_thread(self._inbox.take, path)
            log.debug("took the action file %r", path.name)
            await self._take(path)
        except (OSError, JobError) as error:
            cause = str(getattr(error, "strerror", None) or error)
            if self._last_errors.get(path) != cause:
                self._last_errors[path] = cause
                log.warning("%s", printable(f"cannot take {path} yet: {cause}"))

    async def _take(self, path: Path) -> None:
        action, name = action_of(path), path.name.partition(".")[2]
        assert action
        file, counts = ActionFile(path, name), Counter[str]()
        kept = self._folder.added_seeds / f"{path.name}.txt"
        cursor = _Cursor(self._controller.store, self._pass, path.name)
        try:
            if action.kind == "seeds":
                await asyncio.to_thread(file.save_seeds, kept, self._crawl.scratch, self._crawl.disk)
            else:
                await self._commit_steps(file.urls(action.kind), action, cursor, counts)
            if (file.skipped or file.damage) and not counts and not kept.exists():
                raise JobError("it holds no URL that can be read")
        except JobError as error:
            await self._finish(path, "failed", f"{name} is refused: {error}", file)
        else:
            if action.kind == "seeds" and kept.exists():
                await self._scopes.update_all()
                await self._commit_steps(file.seeds(kept), action, cursor, counts)
            await self._finish(path, "done", f"{name}: {_summary(counts, file)}", file)
        await self._controller.commit([Outcome(Staged(rows=cursor.removed()))])

    async def _commit_steps(self, steps: Steps, action: Action, cursor: _Cursor, counts: Counter[str]) -> None:
        """Commit the steps that lie past the cursor, in batches. The cursor moves in the same commits."""
        done, position = cursor.position, 0
        log.debug("applying a .%s file from step %d", action.kind, done)
        while some := await asyncio.to_thread(list, itertools.islice(steps, AT_ONCE)):
            self._check_running()
            checked = [step and self._apply_scope(step, action, counts) async for step in paced(some)]
            known = [step for step in checked[max(0, done - position) :] if step]
            position += len(some)
            if known:
                await self._commit(known, cursor, position)

    def _apply_scope(self, known: KnownUrl, action: Action, counts: Counter[str]) -> KnownUrl | None:
        needs_scope = known.how != "seed" and (action.in_scope_only or known.how != "include")
        hops = known.hops or ("L" if action.in_scope_only else "")
        if needs_scope and not self._crawl.scope.decide(known.url, hops)[0]:
            if action.in_scope_only:
                counts["left out as out of scope"] += 1
                return None
            known = known._replace(hops="")  # or `preselect` would drop it
            counts["queued although out of scope"] += 1
        else:
            counts[_COUNTED_AS[known.how]] += 1
        return known

    async def _commit(self, known: list[KnownUrl], cursor: _Cursor, position: int) -> None:
        controller = self._controller
        rows = cursor.moved_to(position)
        if any(each.how == "include" for each in known):
            controller.has_done_urls = True
            rows[self._has_included] = b"1"
        await controller.commit([Outcome(Staged(known=known, rows=rows))])
        while cursor.position != position:  # rows wait their turn behind those of unfinished URIs
            self._check_running()
            await asyncio.sleep(0.02)

    async def _finish(self, path: Path, place: str, result: str, file: ActionFile) -> None:
        target = await asyncio.to_thread(self._inbox.finish, path, place, [result, *file.problems])
        for problem in file.problems[:_SHOWN_PROBLEMS]:
            log.warning("%s", problem)
        is_clean = place == "done" and not file.skipped and not file.damage
        log.log(logging.INFO if is_clean else logging.WARNING, "%s", printable(f"{result}; it is now {target}"))


def _summary(counts: Counter[str], file: ActionFile) -> str:
    parts = [f"{counted(count, 'URL')} {what}" for what, count in counts.items()] or ["no URLs"]
    if file.skipped:
        parts.append(f"{counted(file.skipped, 'line')} skipped")
    return ", ".join(parts) + (f"; {file.damage}, and was read up to there" if file.damage else "")
