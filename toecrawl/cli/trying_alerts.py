"""`toecrawl check --send-alert`."""

import asyncio
import sys
import time
from pathlib import Path

from toecrawl.cli import FAILED
from toecrawl.engine.errors import JobError
from toecrawl.jobs.launch.open_crawl import check_job_file, locate
from toecrawl.processors.postprocess.alerts.alert import Alert, stable_id, timestamp
from toecrawl.processors.postprocess.alerts.channel import Channel, NotDelivered
from toecrawl.processors.postprocess.alerts.format import Digest
from toecrawl.processors.postprocess.alerts.sender import channels


def _try(name: str, channel: Channel, digest: Digest) -> bool:
    try:
        asyncio.run(channel.send(digest))
    except NotDelivered as error:
        print(f"{name}: not delivered: {error}", file=sys.stderr)
        return False
    print(f"{name}: delivered")
    return True


def send_test_alert(path: Path) -> int:
    order = check_job_file(locate(path, None)[0]).job.order
    alert = Alert(stable_id(time.time()), "test", 0, timestamp(), "Test", "This job's alerts will arrive here.")
    results = [_try(name, channel, Digest(str(order.name), [alert])) for name, channel in channels(order.alerts)]
    if not results:
        raise JobError(f"{path} has no webhook or email under `alerts`")
    return 0 if all(results) else FAILED
