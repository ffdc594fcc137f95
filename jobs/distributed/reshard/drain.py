"""Drains the source shards. Each step is one that the next run would take, so a kill leaves them whole."""

import time
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from toecrawl.engine.errors import Damaged
from toecrawl.engine.outcome import Outcome
from toecrawl.engine.shard.outbox import LinkOutbox
from toecrawl.engine.statistics import Statistics, host_tallies, tally_hosts
from toecrawl.engine.storage.disk import Disk
from toecrawl.engine.storage.outputs import Outputs
from toecrawl.engine.storage.store import Store, Table
from toecrawl.engine.util.pacing import at_once
from toecrawl.engine.web.urls import partition_of
from toecrawl.frontier.frontier import QueueFrontier
from toecrawl.frontier.seen.journal import is_filtered
from toecrawl.jobs.config.plugins import PluginLoader
from toecrawl.jobs.config.validate import CheckedJob, build_policy, build_seen
from toecrawl.jobs.distributed.reshard.stores import opened, site_partitions
from toecrawl.jobs.folder import CrawlFolder
from toecrawl.jobs.state.passes import reach_pass
from toecrawl.jobs.state.reconcile import frozen_frontier
from toecrawl.jobs.state.seen import build_included
from toecrawl.jobs.state.totals import merge_totals

_SETTINGS = Table.META.key("settings")


@dataclass
class SourceShard:
    folder: CrawlFolder
    totals: Statistics
    shares: Counter[int]
    """Roughly how much of its work goes to each target shard."""
    is_filtered: bool
    has_whole_seen_journal: bool
    """Whether its seen journal still has every key that its seen filter was given."""

    @property
    def number(self) -> int:
        return self.folder.shard.number


def drain(folders: Sequence[CrawlFolder], checked: CheckedJob, new_count: int) -> list[SourceShard]:
    """Cut the files back to their commits, bring all shards to one pass, and deliver the links that are in transit.

    `checked` is given the `frontier` section that this pass was begun with.
    """
    _recover(folders)
    _agree_on_the_frontier(folders, checked)
    _deliver_outboxes(folders, checked)
    return [_survey(folder, new_count) for folder in folders]


def _recover(folders: Sequence[CrawlFolder]) -> None:
    missing = [folder for folder in folders if not folder.has_database]
    latest = 1
    for folder in [folder for folder in folders if folder not in missing]:
        with opened(folder) as store:
            if missing and Statistics.load(store).commits:  # none commits until all have their databases
                raise Damaged.at(folder.path, f"{missing[0].database} is missing")
            Outputs(folder.path, store, Disk(), folder.shard).recover()
            reach_pass(store, 1)
            latest = max(latest, Statistics.load(store).pass_number)
    for folder in folders:
        with opened(folder) as store:
            reach_pass(store, latest)


def _agree_on_the_frontier(folders: Sequence[CrawlFolder], checked: CheckedJob) -> None:
    """Give the shards that have yet to run in this pass the frontier settings of one that has."""
    settings, without = None, []
    for folder in folders:
        with opened(folder) as store:
            if frozen := frozen_frontier(store):
                settings = store.get(_SETTINGS)
                checked.job.order.frontier = frozen
            else:
                without.append(folder)
    if settings:
        loader, frontier = PluginLoader(checked.job), checked.job.order.frontier
        checked.policy, checked.seen = build_policy(loader, frontier), build_seen(loader, frontier)
        for folder in without:
            with opened(folder) as store:
                store.write({_SETTINGS: settings})


def _deliver_outboxes(folders: Sequence[CrawlFolder], checked: CheckedJob) -> None:
    sent, totals = [], []
    for folder in folders:
        with opened(folder) as store:
            sent.append(LinkOutbox(store, folder.shard).sent)
            totals.append(Statistics.load(store))
    for number, folder in enumerate(folders):
        with opened(folder) as store:
            received = LinkOutbox(store, folder.shard).received
            if senders := [each for source, each in enumerate(folders) if sent[source][number] > received[source]]:
                _receive(folder, store, senders, checked, merge_totals(totals))


def _receive(
    folder: CrawlFolder, store: Store, senders: Sequence[CrawlFolder], checked: CheckedJob, of_all: Statistics
) -> None:
    """Commit to one shard the link batches that `senders` still hold for it."""
    order, number = checked.job.order, folder.shard.number
    receiver = LinkOutbox(store, folder.shard)
    included = build_included(checked.seen, order, store, folder, Disk())
    frontier = QueueFrontier(store, order, checked.policy, lambda host: None, included, folder.shard)
    frontier.set_prior_counts(of_all.good_documents, of_all.queued)
    try:
        for sender in senders:
            with opened(sender) as theirs:
                source, outbox = sender.shard.number, LinkOutbox(theirs, sender.shard)
                outbox.acknowledged[number] = receiver.received[source]
                first, batches = outbox.next_batches(number)
                while staged := receiver.receive(source, first, batches):
                    commit_offline(Outcome(staged), frontier, store)
                    outbox.acknowledged[number] += len(batches)
                    first, batches = outbox.next_batches(number)
    finally:
        if work := frontier.at_end():
            work()


def commit_offline(outcome: Outcome, frontier: QueueFrontier, store: Store) -> None:
    """Commit URLs and rows to a shard that is not running."""
    if look_up := at_once(frontier.before_plan([outcome])):
        look_up()
    changes, now = outcome.staged.rows, time.time()
    totals = Statistics.load(store)
    queued = at_once(frontier.plan([outcome], changes, now))
    frontier.report(totals)
    at_once(tally_hosts(store, [], queued, changes))
    totals.queued += queued.total()
    totals.save(changes)
    store.write(changes)
    if learn := at_once(frontier.committed(now)):
        learn()


def _survey(folder: CrawlFolder, new_count: int) -> SourceShard:
    with opened(folder) as store:
        shares = Counter(partition % new_count for partition in site_partitions(store))
        for host, tally in host_tallies(store):
            shares[partition_of(host) % new_count] += tally.fetched
        is_trimmed = int(store.get(Table.SEEN_JOURNAL.key("trimmed")) or 0) > 0
        return SourceShard(folder, Statistics.load(store), shares, is_filtered(store), not is_trimmed)
