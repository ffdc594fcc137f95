import asyncio
import shutil

import pytest

from support.sharded import hosts_of
from support.site import links
from toecrawl import CrawlError
from toecrawl.jobs.distributed.reshard.reshard import reshard


async def test_a_seeds_quota_holds_across_shards_and_a_reshard(serve, crawl, opened):
    """One chain of pages goes to and fro between two shards, so none is fetched before the last is heard of."""
    hosts = [hosts_of(number, 6)[0] for number in range(2)]

    def page(request):
        number = int(request.target[1:]) + 1
        return links(site.url(f"/{number}", hosts[number % 2]))

    site = serve({"*": page})
    seed, scope = site.url("/0", hosts[0]), {"prefixes": ["*"]}
    output = await crawl(seed, processes=2, scope=scope, limits={"max_documents_per_seed": 5, "max_documents": 3})
    await asyncio.to_thread(reshard, output.folder, 3)
    await crawl(seed, processes=3, scope=scope, limits={"max_documents_per_seed": 5})
    assert site.pages == [f"/{number}" for number in range(5)]

    shutil.rmtree(output.folder / "state/shard-1-of-3")
    with pytest.raises(CrawlError, match="shard-1-of-3/leveldb is missing"):
        opened(seed, processes=3)
