"""A crawl of several sites that a test can stop, harm, repair and finish."""

import asyncio
import shutil
from collections import Counter

import pytest

from support.crawling import Output, loopback_resolver, order
from support.passes import tagged
from support.sharded import hosts_of
from toecrawl import CrawlError, Processor, open_crawl
from toecrawl.jobs.folder import CrawlFolder
from toecrawl.jobs.launch.repair.repair import repair
from toecrawl.jobs.output.archive.extent import measure
from toecrawl.jobs.output.archive.verify import verify


class Numbered(Processor):
    """Numbers each site's pages with a counter in its state."""

    async def process(self, curi):
        self.state[curi.host] = number = self.state.get(curi.host, 0) + 1
        curi.emit("pages", {"url": curi.url, "number": number})


class Patient:
    """Page N of each of two sites links to its pages 2N+1 and 2N+2, and to the other's page N. One is the seed."""

    def __init__(self, serve, folder, pages=12):
        self.site, self.folder, self.settings = serve(), folder, {}
        hosts = [hosts_of(number)[0] for number in range(2)]
        self.pages = sorted(self.site.url(f"/{n}", host) for host in hosts for n in range(pages))
        self.seed = self.site.url("/0", hosts[0])
        for n in range(pages):
            targets = [f"/{m}" for m in (2 * n + 1, 2 * n + 2) if m < pages]
            targets += [self.site.url(f"/{n}", host) for host in hosts]
            self.site.routes[f"/{n}"] = tagged("".join(f'<a href="{target}">x</a>' for target in targets))

    def open(self, limit=None, again=False):
        settings = {"processors": [{"use": Numbered}], "scope": {"prefixes": ["*"]}} | self.settings
        job = order(self.seed, limits={"max_documents": limit}, **settings)
        return open_crawl(job, self.folder, resolver=loopback_resolver, again=again)

    async def crawl(self, limit=None, again=False):
        controller = self.open(limit, again)
        await controller.run()
        return Output(self.folder, controller)

    def files(self, *patterns):
        paths = (path for pattern in patterns or ["[wli]*/*"] for path in self.folder.glob(pattern))
        return {path.relative_to(self.folder): path.read_bytes() for path in paths if path.is_file()}

    def save(self, *names):
        """Returns a function that puts these parts of the folder back as they are now."""
        saved = self.folder.with_name("saved")
        for name in names:
            shutil.copytree(self.folder / name, saved / name, ignore=shutil.ignore_patterns("*.tmp"))

        def put_back():
            for name in names:
                shutil.rmtree(self.folder / name)
                shutil.copytree(saved / name, self.folder / name)

        return put_back

    async def is_refused(self, again=False):
        before = self.files()
        with pytest.raises(CrawlError, match="toecrawl repair"):
            await self.crawl(again=again)
        assert self.files() == before

    async def repair(self, **options):
        closed, asked = self.files("warcs/*.gz"), len(self.site.requests)
        result = await asyncio.to_thread(repair, self.folder, **options)
        assert result.faults
        assert closed.items() <= self.files("warcs/*.gz").items()
        assert len(self.site.requests) == asked
        assert not (await asyncio.to_thread(repair, self.folder, **options)).faults
        return result

    def faults(self):
        found = []
        result = verify(measure(CrawlFolder(self.folder)), lambda *fault: found.append(fault[2]))
        return found + ["incomplete"] * bool(result.lines_elsewhere)

    async def ends_whole(self, passes=1, has_whole_log=True):
        """Crawls to the end, and checks that each pass has each page once."""
        output = await self.crawl()
        once, totals = Counter(self.pages * passes), output.controller.statistics
        assert Counter(each.url for each in output.records("metadata") if each.url in once) == once
        assert sorted(each.url for each in output.records() if each.url in once) == self.pages
        items = output.items("pages")
        assert Counter((item["url"], item["pass"]) for item in items) == Counter(
            (url, number + 1) for url in self.pages for number in range(passes)
        )
        if has_whole_log:
            assert Counter(line[3] for line in output.log if line[3] in once) == once
        assert (totals.pass_number, totals.documents, totals.queued) == (passes, len(self.pages), 0)
        assert await asyncio.to_thread(self.faults) == []
        return output


def flip(path, share=0.5):
    data = bytearray(path.read_bytes())
    data[int(len(data) * share)] ^= 0xFF
    path.write_bytes(data)


def cut(path, share=0.5):
    path.write_bytes(path.read_bytes()[: int(path.stat().st_size * share)])
