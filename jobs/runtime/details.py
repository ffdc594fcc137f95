"""The details in a shard's snapshot, beyond its totals: its toes, hosts, seeds and passes."""

from toecrawl.engine.run.controller import ENDED
from toecrawl.engine.run.local_controller import LocalController
from toecrawl.frontier.frontier import QueueFrontier
from toecrawl.jobs.folder import CrawlFolder
from toecrawl.jobs.runtime.idleness import why_toes_are_idle
from toecrawl.jobs.runtime.top_lists import TopLists
from toecrawl.jobs.state.passes import earlier_passes, present_pass
from toecrawl.jobs.state.snapshots import read_snapshot
from toecrawl.jobs.views import Details, ToeView

SHOWN_PASSES = 100
_SCAN_SECONDS, _LAST_SCAN_SECONDS = 0.03, 3.0


class OwnDetails:
    def __init__(self, controller: LocalController, frontier: QueueFrontier) -> None:
        self._controller, self._frontier = controller, frontier
        crawl, number = controller.crawl, controller.statistics.pass_number
        before = read_snapshot(CrawlFolder(crawl.folder, crawl.shard))
        self._passes = earlier_passes(controller.store, number, SHOWN_PASSES)
        self._lists = TopLists(controller.store, crawl, before.details if before.totals.pass_number == number else None)

    def _hosts_and_seeds(self) -> Details:
        if self._controller.state not in ENDED:
            return self._lists.latest(_SCAN_SECONDS)
        self._lists.reset()
        try:
            return self._lists.latest(_LAST_SCAN_SECONDS)
        finally:
            self._lists.reset()

    def __call__(self) -> Details:
        controller, details = self._controller, self._hosts_and_seeds()
        now = controller.crawl.clock()
        details.toes = [
            ToeView(toe.number, toe.stage.name.lower(), toe.curi.url, round(now - toe.busy_since, 1))
            if toe.curi and toe.stage
            else ToeView(toe.number)
            for toe in controller.toes
        ]
        details.idle = why_toes_are_idle(controller, self._frontier)
        details.passes = [*self._passes, present_pass(controller.statistics)]
        return details
