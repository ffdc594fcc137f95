"""toecrawl, a Heritrix-style crawl engine. The names here and in `toecrawl.testing` are the public ones."""

import importlib
from typing import TYPE_CHECKING

from toecrawl.engine.version import VERSION as __version__

if TYPE_CHECKING:
    from toecrawl.engine.context import CrawlContext as CrawlContext
    from toecrawl.engine.errors import CrawlError as CrawlError
    from toecrawl.engine.errors import JobError as JobError
    from toecrawl.engine.errors import Unavailable as Unavailable
    from toecrawl.engine.errors import WrongState as WrongState
    from toecrawl.engine.link import Hop as Hop
    from toecrawl.engine.link import Link as Link
    from toecrawl.engine.order.order import CrawlOrder as CrawlOrder
    from toecrawl.engine.order.secrets import Secret as Secret
    from toecrawl.engine.processor import Batch as Batch
    from toecrawl.engine.processor import Processor as Processor
    from toecrawl.engine.processor import ReportLine as ReportLine
    from toecrawl.engine.processor import Stage as Stage
    from toecrawl.engine.run.controller import CrawlController as CrawlController
    from toecrawl.engine.run.controller import CrawlState as CrawlState
    from toecrawl.engine.scope.rules.base import ScopeRule as ScopeRule
    from toecrawl.engine.scope.scope import Scope as Scope
    from toecrawl.engine.statistics import Statistics as Statistics
    from toecrawl.engine.status import Status as Status
    from toecrawl.engine.uri import CrawlURI as CrawlURI
    from toecrawl.frontier.policies import QueueAssignmentPolicy as QueueAssignmentPolicy
    from toecrawl.frontier.seen.filter import SeenFilter as SeenFilter
    from toecrawl.jobs.launch.open_crawl import open_crawl as open_crawl

# Each is imported on first use, so that the command line starts quickly.
_MODULES = {
    "Batch": "engine.processor",
    "CrawlContext": "engine.context",
    "CrawlController": "engine.run.controller",
    "CrawlError": "engine.errors",
    "CrawlOrder": "engine.order.order",
    "CrawlState": "engine.run.controller",
    "CrawlURI": "engine.uri",
    "Hop": "engine.link",
    "JobError": "engine.errors",
    "Link": "engine.link",
    "Processor": "engine.processor",
    "QueueAssignmentPolicy": "frontier.policies",
    "ReportLine": "engine.processor",
    "Scope": "engine.scope.scope",
    "ScopeRule": "engine.scope.rules.base",
    "Secret": "engine.order.secrets",
    "SeenFilter": "frontier.seen.filter",
    "Stage": "engine.processor",
    "Statistics": "engine.statistics",
    "Status": "engine.status",
    "Unavailable": "engine.errors",
    "WrongState": "engine.errors",
    "open_crawl": "jobs.launch.open_crawl",
}

if not TYPE_CHECKING:
    __all__ = ["__version__", *_MODULES]

    def __getattr__(name: str) -> object:
        if name not in _MODULES:
            raise AttributeError(f"module 'toecrawl' has no attribute {name!r}")
        return getattr(importlib.import_module(f"toecrawl.{_MODULES[name]}"), name)

    def __dir__() -> list[str]:
        return __all__
