"""The names with which users write processors. Built-ins import them here, since they lie below `toecrawl` itself."""

from toecrawl.engine.context import CrawlContext
from toecrawl.engine.errors import CrawlError, JobError
from toecrawl.engine.link import Hop, Link
from toecrawl.engine.order.order import CrawlOrder
from toecrawl.engine.order.secrets import Secret
from toecrawl.engine.processor import Batch, Processor, ReportLine, Stage
from toecrawl.engine.status import Status
from toecrawl.engine.uri import CrawlURI

__all__ = [
    "Batch",
    "CrawlContext",
    "CrawlError",
    "CrawlOrder",
    "CrawlURI",
    "Hop",
    "JobError",
    "Link",
    "Processor",
    "ReportLine",
    "Secret",
    "Stage",
    "Status",
]
