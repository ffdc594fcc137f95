"""How many shards a crawl has."""

import logging
import os

from toecrawl.engine.order.order import CrawlOrder
from toecrawl.jobs.folder import CrawlFolder
from toecrawl.jobs.state.placement import check_placement

log = logging.getLogger(__name__)


def _cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def count_shards(order: CrawlOrder, folder: CrawlFolder) -> int:
    """A crawl that has begun keeps its number, since that decided where each site's URLs lie."""
    wanted = order.cluster.shards if order.cluster else order.processes
    has_begun = folder.shards_file.exists() or (folder.database / "CURRENT").exists()
    check_placement(folder, order.cluster is not None, has_begun)
    if not has_begun:
        return _cores() if wanted == "auto" else wanted
    count = len(folder.shards())
    if order.cluster and wanted != count:
        log.warning("not applied: cluster.shards stays %d, not %d, as long as the crawl folder lasts", count, wanted)
    elif wanted not in ("auto", count):
        log.warning(
            "not applied: processes stays %d, not %d; to change it, stop the crawl and run: toecrawl reshard %s %d",
            *(count, wanted, folder.path, wanted),
        )
    return count
