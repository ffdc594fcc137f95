import asyncio
import os
import shlex
import shutil
import subprocess

import pytest

from support.crawling import COMMAND, Output, until, write_job
from support.site import links, reply
from toecrawl.engine.run.controller import CrawlState

PRIVATE = ["unshare", "--map-root-user", "--mount", "sh", "-c"]


async def test_the_pause_has_a_reason_and_lifts_itself(serve, opened):
    site = serve({"/": "x"})
    controller = opened(site.url(), limits={"min_free_disk": "1000TB"})
    running = asyncio.create_task(controller.run())
    await until(lambda: controller.state is CrawlState.PAUSED)
    assert "low disk space" in controller.reason and not site.requests
    controller.crawl.order.limits.min_free_disk = 1
    await running
    assert site.pages == ["/"] and (controller.state, controller.reason) == (CrawlState.FINISHED, "")

    finished = opened(site.url(), limits={"min_free_disk": "1000TB"})
    await asyncio.wait_for(finished.run(), 20)
    assert finished.nothing_to_do


@pytest.mark.parametrize("count, size", [(60, 200_000), (1, 20_000_000)], ids=["many pages", "one download"])
def test_a_real_disk_never_fills(serve, tmp_path, count, size):
    (tmp_path / "small").mkdir()
    mount = "mount -t tmpfs -o size=100m tmpfs small"
    if not shutil.which("unshare") or subprocess.run([*PRIVATE, mount], cwd=tmp_path, capture_output=True).returncode:
        pytest.skip("a tmpfs cannot be mounted in a private namespace here")
    targets, body = [f"/{number}" for number in range(count)], os.urandom(size)
    site = serve({"/": links(*targets), "*": reply(body, "image/png")})
    write_job(tmp_path / "job.yaml", site.url())
    script = f"""{mount}; head -c 90M /dev/zero > small/ballast
        timeout 60 {shlex.join(COMMAND)} crawl job.yaml --dir small/out 2> messages &
        until grep -qs paused messages || ! kill -0 $!; do sleep 0.05; done
        sleep 1; rm small/ballast; wait $! && cp -r small/out out"""
    result = subprocess.run([*PRIVATE, script], cwd=tmp_path, capture_output=True, text=True)
    messages = (tmp_path / "messages").read_text()
    assert result.returncode == 0, messages
    assert messages.count("paused: low disk space in small/out") == 1 and "going on" in messages
    output = Output(tmp_path / "out")
    whole = [record.url for record in output.records() if record.block.endswith(body)]
    assert sorted(whole) == sorted(map(site.url, targets))
    assert len(site.pages) <= count + 2
