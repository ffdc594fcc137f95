"""`toecrawl collect`."""

import asyncio
from pathlib import Path

from toecrawl.cli import FAILED
from toecrawl.cli.messages import note
from toecrawl.engine.errors import JobError
from toecrawl.engine.order.units import format_size
from toecrawl.engine.util.text import printable
from toecrawl.jobs.config.problems import counted
from toecrawl.jobs.distributed.ray.connect import join_cluster_of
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
    join_cluster_of(folder)
    from toecrawl.jobs.distributed.ray.collecting import collect

    collected = asyncio.run(collect(folder))
    for fault in collected.faults:
        note(f"error: {fault}")
    amount = (
        f"{format_size(collected.size)} of {counted(collected.files, 'file')}" if collected.files else "nothing new"
    )
    missing = f"; run it again for {counted(len(collected.faults), 'shard')} more" if collected.faults else ""
    print(printable(f"Collected {amount} into {path}{missing}."))
    return FAILED if collected.faults else 0
