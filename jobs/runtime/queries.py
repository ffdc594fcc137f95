"""The queries that a shard answers, whether or not it is running."""

from collections.abc import Container

from toecrawl.engine.run.controller import CrawlController
from toecrawl.engine.run.service import Handlers, Service
from toecrawl.engine.storage.outputs import committed_lengths
from toecrawl.frontier.frontier import QueueFrontier
from toecrawl.jobs.runtime.queue_views import QueueViews
from toecrawl.jobs.runtime.why import Explainer


class Queries(Service):
    def __init__(self, controller: CrawlController, queues: QueueFrontier, unqueued_seeds: Container[str]) -> None:
        self._store = controller.store
        self._views = QueueViews(queues, controller.crawl.clock)
        self._explainer = Explainer(controller, queues, unqueued_seeds)

    @property
    def handlers(self) -> Handlers:
        return {
            "queues": self._views.queues,
            "queued": self._views.queued,
            "preview_exclude": self._views.preview_exclude,
            "committed_lengths": lambda: committed_lengths(self._store),
            "why": self._explainer.why,
        }
