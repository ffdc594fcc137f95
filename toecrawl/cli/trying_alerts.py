"""`toecrawl check --send-alert`."""

import asyncio
import sys
from pathlib import Path

from toecrawl.cli import FAILED
from toecrawl.engine.errors import JobError
from toecrawl.jobs.launch.open_crawl import check_job_file, locate
from toecrawl.processors.postprocess.alerts.destinations import destinations_of
from toecrawl.processors.postprocess.alerts.sender import send_test


def send_test_alert(path: Path) -> int:
    order = check_job_file(locate(path, None)[0]).job.order
    failures = asyncio.run(send_test(destinations_of(order.alerts), str(order.name)))
    if not failures:
        raise JobError(f"{path} has no webhook or email under `alerts`")
    for name, why in failures.items():
        if why:
            print(f"{name}: not delivered: {why}", file=sys.stderr)
        else:
            print(f"{name}: delivered")
    return FAILED if any(failures.values()) else 0
