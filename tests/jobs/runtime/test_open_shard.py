"""A shard that is opened by itself."""

import contextlib
import random
import shutil

from support.crawling import Output, loopback_resolver, toecrawl, write_job
from support.passes import tagged
from support.sharded import hosts_of
from support.site import in_turn, reply
from toecrawl.frontier.leveldb import LevelStore
from toecrawl.jobs.folder import CrawlFolder
from toecrawl.jobs.launch.open_crawl import check_job_file
from toecrawl.jobs.runtime.open_shard import Environment, Mode, open_shard


async def test_a_large_body_is_read_back_after_a_304_where_only_the_shards_own_state_exists(serve, crawl):
    page = '<a href="/next"></a>' + random.Random(1).randbytes(1 << 20).hex()
    site = serve({"/": tagged(page), "/next": "x"}, host=hosts_of(0)[0])
    shard = CrawlFolder((await crawl(site.url(), processes=2)).folder).shards()[0]
    shutil.rmtree(shard.path / "state/scratch")  # as on a cluster's node
    with contextlib.ExitStack() as resources:
        environment = Environment(loopback_resolver)
        shard.lock_and_prepare(resources, environment.disk)
        store = resources.enter_context(contextlib.closing(LevelStore(shard.database)))
        checked = check_job_file(shard.job_file)
        await open_shard(Mode.ALONE, checked, shard, store, environment, resources, pass_number=2).run()
    assert [line[1] for line in Output(shard.path).log if line[3] == site.url()] == ["200", "304"]
    assert site.pages == ["/", "/next"] * 2


def test_verbose_shows_the_debug_lines_of_every_shard(serve, tmp_path):
    site = serve({"/": in_turn(reply(status=503), "x")})
    job = write_job(tmp_path / "job.yaml", site.url(), processes=2)
    verbose = toecrawl("crawl", job, "--verbose", cwd=tmp_path).stderr
    assert all(f"jobs.runtime.open_shard: shard {number}: opening" in verbose for number in range(2))
    assert f"try 1 of {site.url()} ended with 503" in verbose
    assert "debug: " in toecrawl("--verbose", "crawl", job, cwd=tmp_path).stderr
    assert "debug: " not in toecrawl("crawl", job, "--again", cwd=tmp_path).stderr
