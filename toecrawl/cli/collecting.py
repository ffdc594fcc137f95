"""`toecrawl collect`."""

import asyncio
import sys
from pathlib import Path

from toecrawl.cli import FAILED
from toecrawl.engine.errors import JobError
from toecrawl.engine.order.units import format_size
from toecrawl.engine.util.text import printable
from toecrawl.jobs.config.problems import counted
from toecrawl.jobs.distributed.ray.connect import join_that_of
from toecrawl.jobs.folder import CrawlFolder
from toecrawl.jobs.state.placement import is_on_a_cluster


def run_collect(path: Path) -> int:
    folder = CrawlFolder(path)
    if not folder.has_crawl:
        raise JobError(f"{path} is not a crawl folder")
    folder.check_format()
    if not is_on_a_cluster(folder):
        print(printable(f"Nothing to collect: the crawl in {path} has not run on a cluster."))
        return 0
    join_that_of(folder)
    from toecrawl.jobs.distributed.ray.collecting import collect

    haul = asyncio.run(collect(folder))
    for fault in haul.faults:
        print(printable(f"error: {fault}"), file=sys.stderr)
    amount = f"{format_size(haul.size)} of {counted(haul.files, 'file')}" if haul.files else "nothing new"
    missing = f"; run it again for {counted(len(haul.faults), 'shard')} more" if haul.faults else ""
    print(printable(f"Collected {amount} into {path}{missing}."))
    return FAILED if haul.faults else 0
