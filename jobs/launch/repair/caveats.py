"""Says what a repair could not rebuild, and what to do about it."""

from collections.abc import Iterator, Mapping, Sequence

from toecrawl.engine.run.chain import Step
from toecrawl.frontier.seen.catalogue import IN_SERVERS
from toecrawl.jobs.config.problems import counted
from toecrawl.jobs.config.validate import CheckedJob
from toecrawl.jobs.folder import CrawlFolder
from toecrawl.jobs.launch.repair.diagnosis import OldShard
from toecrawl.jobs.launch.repair.inventory import Inventory
from toecrawl.jobs.launch.repair.replay import is_replayed
from toecrawl.jobs.output.archive.verify import archives_everything
from toecrawl.jobs.state.action_inbox import action_of
from toecrawl.processors.catalogue import DEFAULT_CHAIN


def caveats(
    folder: CrawlFolder,
    checked: CheckedJob,
    shards: Sequence[OldShard],
    inventory: Inventory,
    failures: Mapping[str, str],
    warcs_moved: bool,
) -> Iterator[str]:
    for name, failure in failures.items():
        yield f"the state and items of {name} may be incomplete: {failure}"
    for name in (name for old in shards for name in old.short):
        if name.startswith("items/"):
            yield f"{name} gets back what archived pages give, but not what hooks or the write stage had emitted"
        else:
            yield f"{name} is a processor's own file, which is not rebuilt; --again writes a whole pass to it"
    is_exact = all(old.is_exact for old in shards)
    if not is_exact:
        yield from _of_missing_records(folder, inventory, warcs_moved)
        yield from _of_processors(checked, is_state_lost=not all(old.is_readable for old in shards))
    if not all(old.is_readable for old in shards) and _has_lost_actions(folder):
        yield (
            "URLs that action files had added or ruled out are forgotten; "
            f"copy the files that still matter from {folder.actions / 'done'} to {folder.actions}"
        )
    if checked.job.order.frontier.seen.use in IN_SERVERS and not (
        is_exact and all(old.has_sound_filter for old in shards)
    ):
        yield (
            "the next run fills the seen filter's server anew, and the old keys stay there. "
            "In a shared namespace they still count as seen, so lost pages' links may be skipped"
        )


def _of_missing_records(folder: CrawlFolder, inventory: Inventory, warcs_moved: bool) -> Iterator[str]:
    missing = "unarchived JOIN lines USING (file, offset) WHERE lacks_record AND pass"
    present = inventory.count(f"{missing} = ?", inventory.pass_number)
    earlier = inventory.count(f"{missing} < ?", inventory.pass_number)
    if present and warcs_moved:
        yield f"the links of {counted(present, 'URL')} in moved WARC files were not read; --again follows them"
    elif present and not archives_everything(folder):
        yield f"the job does not archive every page, so {counted(present, 'URL')} will be fetched again"
    elif present:
        yield (
            f"{counted(present, 'URL')} without a record will be fetched again. "
            "If you have only moved WARC files away, put them back and repair again before you crawl"
        )
    if earlier:
        yield f"{counted(earlier, 'URL')} of earlier passes cannot be read back, and may be reported as new"


def _names(steps: Sequence[Step]) -> str:
    return ", ".join(step.name for step in steps)


def _of_processors(checked: CheckedJob, is_state_lost: bool) -> Iterator[str]:
    steps = [step for step in checked.chain.steps if step.name not in DEFAULT_CHAIN]
    plugins = [step for step in steps if not type(step.processor).__module__.startswith("toecrawl.processors.")]
    if replayed := [step for step in plugins if is_replayed(step)]:
        yield (
            f"the state of {_names(replayed)} is made anew from the archived pages. What a plugin had learnt "
            "elsewhere, or in a hook, may be missing from it: check any that keeps such state"
        )
    if any(step.name == "link_graph" for step in steps):
        yield "the link graph is not rebuilt, so it may lack or repeat pages until the next pass"
    if not is_state_lost:
        return
    yield "cookies and logins are lost, so sites will see a new visitor"
    if others := [step for step in steps if not is_replayed(step)]:
        yield f"the state of {_names(others)} cannot be rebuilt, and begins empty"
    if hooked := checked.chain.with_hook("committed"):
        yield f"what {_names(hooked)} had yet to send on will not be sent; it is in the log and the items"


def _has_lost_actions(folder: CrawlFolder) -> bool:
    kinds = {action.kind for action in map(action_of, folder.actions.glob("done/*")) if action}
    return bool(kinds - {"seeds"} if folder.added_seeds.exists() else kinds)
