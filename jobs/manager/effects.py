"""Works out the effects of a change to a job: when each setting takes effect, and which action brings that about."""

import contextlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from toecrawl.engine.errors import JobError
from toecrawl.engine.order.order import CrawlOrder
from toecrawl.jobs.config.changes import PACE_SECTIONS, SCOPE_SECTIONS, any_within, changed_keys, section_of, soonest
from toecrawl.jobs.config.editor_check import JOB_FILE
from toecrawl.jobs.config.job import parse_job
from toecrawl.jobs.config.seed_files import seed_url
from toecrawl.jobs.distributed.termination import reached_limit
from toecrawl.jobs.effects import Effects, FrontierEffects, Remedy, SettingChange, When
from toecrawl.jobs.folder import CrawlFolder
from toecrawl.jobs.views import Snapshot

_READING_SECTIONS = ("processors", "browser", "topic", "credentials", "files")
PAUSED = ("pausing", "paused")
_UNTIL = {
    "start": "takes effect at the next start",
    "pass": "takes effect at the next pass",
    "reshard": "takes effect only by a reshard",
    "never": "does not apply to a crawl that has begun",
}


@dataclass(frozen=True)
class JobChange:
    """How a new version of a job differs from the one in its folder."""

    text: str
    order: CrawlOrder
    keys: list[str]
    seeds: list[str]
    """The seeds that are added, or asked for again."""

    @classmethod
    def of(
        cls, folder: CrawlFolder, text: str, uploads: Mapping[str, bytes | None], seeds: Sequence[str] = ()
    ) -> "JobChange":
        """Raises JobError if the text is not a job. An upload may be None, if only its name is known."""
        new = parse_job(text, JOB_FILE, folder.path).order
        try:
            old = parse_job(folder.job_file.read_bytes(), JOB_FILE, folder.path).order
        except JobError:  # the old file is broken, so whatever the new one says may be a change
            old = CrawlOrder.model_construct(seeds=new.seeds, seeds_file="")  # type: ignore[arg-type]
        keys = changed_keys(old, new)
        for name, content in uploads.items():
            path = folder.files / name
            if content is None or not path.is_file() or path.read_bytes() != content:
                is_seeds_file = new.seeds_file is not None and Path(new.seeds_file).name == name
                keys.append("seeds_file" if is_seeds_file else folder.name_of(path))
        if not new.cluster and new.processes == len(folder.shards()) and folder.has_crawl:
            keys = [key for key in keys if key != "processes"]  # it is set back to what the crawl has
        added, known = list(seeds), set(old.seeds)
        for seed in new.seeds:
            with contextlib.suppress(ValueError):  # the job's check warns of it
                added += [] if seed in known else [seed_url(seed)]
        return cls(text, new, list(dict.fromkeys(keys)), list(dict.fromkeys(added)))

    @property
    def concerns_queues(self) -> bool:
        return bool(self.seeds) or any_within(self.keys, SCOPE_SECTIONS)

    @property
    def concerns_pace(self) -> bool:
        return any_within(self.keys, PACE_SECTIONS)


def gives_work(change: JobChange, snapshot: Snapshot, frontier: FrontierEffects | None) -> bool:
    """Whether the change may give a finished pass more to fetch."""
    if snapshot.totals.queued and any_within(change.keys, ["limits"]):
        return True
    if "seeds_file" in change.keys or frontier is None:
        return change.concerns_queues
    return frontier.added > 0 or not frontier.is_whole


def _when(key: str, change: JobChange, snapshot: Snapshot, is_live: bool, has_work: bool) -> When:
    if section_of(key) == "schedule":
        return "now"
    if snapshot.state == "new" or not (is_live or snapshot.totals.commits):
        return "start"
    when = soonest(key, change.order)
    if is_live or when not in ("now", "start"):
        return when
    if snapshot.state == "finished":
        return "start" if has_work or snapshot.totals.queued else "pass"
    return when if section_of(key) in ("scope", "seeds") else "start"


def _way_to_go_on(effects: Effects, state: str, is_live: bool, has_work: bool) -> Remedy | None:
    """The action that lets the present pass take up the change, if it needs one."""
    waits_for_start = bool(effects.keys("start"))
    if effects.reached_limit:
        return None
    if is_live and waits_for_start:
        return "restart"
    if state == "finished":
        return "start" if has_work else None
    if not (waits_for_start or (effects.frontier and effects.frontier.added)):
        return None
    if state in PAUSED:
        return "resume"
    return "start" if state in ("new", "stopped", "failed") else None


def _actions(effects: Effects, state: str, is_live: bool, has_work: bool) -> list[Remedy]:
    actions: list[Remedy | None] = [
        "reshard" if effects.keys("reshard") else None,
        _way_to_go_on(effects, state, is_live, has_work),
        "again" if effects.keys("pass") or effects.skips_fetched_pages else None,
    ]
    return [action for action in actions if action and state != "stopping"]


def work_out(
    change: JobChange, snapshot: Snapshot, is_live: bool, frontier: FrontierEffects | None, could_start: bool
) -> Effects:
    """`snapshot` is the job's before the change, and `could_start` whether an earlier one waits for a start."""
    has_work = could_start or gives_work(change, snapshot, frontier)
    effects = Effects([SettingChange(key, _when(key, change, snapshot, is_live, has_work)) for key in change.keys])
    if frontier and (change.concerns_queues or change.concerns_pace):
        effects.frontier, effects.warnings = frontier, frontier.warnings
        frontier.warnings = []
        frontier.brakes = frontier.brakes if change.concerns_pace else []
    effects.skips_fetched_pages = snapshot.totals.documents > 0 and any_within(change.keys, _READING_SECTIONS)
    has_urls_left = snapshot.totals.queued or (frontier and frontier.added)
    if has_urls_left and (limit := reached_limit(snapshot.totals, change.order.limits)):
        effects.reached_limit = f"limits.{limit}"
    effects.actions = _actions(effects, snapshot.state, is_live, has_work)
    return effects


def as_warnings(effects: Effects) -> list[str]:
    """The warnings, and a line for each setting that has yet to take effect, for callers that show only text."""
    if effects.actions == ["start"]:  # no news about a job that is not running
        return effects.warnings
    waiting = [change for change in effects.settings if change.when != "now"]
    return effects.warnings + [f"the change to {change.key} {_UNTIL[change.when]}" for change in waiting]
