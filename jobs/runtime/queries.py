"""The questions that a crawl folder answers, whether or not a crawl is running in it."""

from collections.abc import Container

from toecrawl.engine.context import CrawlContext
from toecrawl.engine.run.chain import Chain
from toecrawl.engine.storage.outputs import committed_lengths
from toecrawl.engine.storage.store import Store
from toecrawl.frontier.frontier import QueueFrontier
from toecrawl.jobs.rpc import Handlers
from toecrawl.jobs.runtime.queue_views import QueueViews
from toecrawl.jobs.runtime.why import Explainer


def questions(
    crawl: CrawlContext, chain: Chain, store: Store, frontier: QueueFrontier, unqueued_seeds: Container[str] = ()
) -> Handlers:
    views = QueueViews(frontier, crawl.clock)
    return {
        "queues": views.queues,
        "queued": views.queued,
        "preview_exclude": views.preview_exclude,
        "committed_lengths": lambda: committed_lengths(store),
        "why": Explainer(crawl, chain, store, frontier, unqueued_seeds).why,
    }
