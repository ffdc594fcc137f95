"""A web of several sites that link to each other, for crawls of several shards."""

from pathlib import Path

from support.site import links
from toecrawl.engine.shard.partition import Shard


def hosts_of(number, count=2):
    """Names of sites that this shard owns."""
    return [host for host in (f"site{n}.test" for n in range(200)) if Shard(number, count).owns(f"http://{host}/")]


class Web:
    """Page N of a site links to its pages 2N+1 and 2N+2, and to page N of the next site. Only the first is a seed."""

    def __init__(self, serve, pages=20, delay=0.0):
        self.hosts = [hosts_of(n % 2)[n // 2] for n in range(6)]
        self.site = serve({"*": self._page})
        self.pages, self.delay = pages, delay
        self.seed = self.url(0, 0)
        self.urls = sorted(self.url(host, n) for host in range(len(self.hosts)) for n in range(pages))
        self.settings = {"scope": {"prefixes": ["*"], "max_hops": 100}}

    def url(self, host, number):
        return self.site.url(f"/{number}", self.hosts[host % len(self.hosts)])

    def _page(self, request):
        host, number = self.hosts.index(request.headers["host"].partition(":")[0]), int(request.target[1:])
        below = [self.url(host, n) for n in (2 * number + 1, 2 * number + 2) if n < self.pages]
        return links(*below, self.url(host + 1, number), f"/{number}#{request.headers['host']}", delay=self.delay)


def pages_in(output):
    """The archived URLs and the logged ones, without robots.txt."""
    archived = sorted(record.url for record in output.records() if not record.url.endswith("/robots.txt"))
    return archived, sorted(line[3] for line in output.log if not line[3].endswith("/robots.txt"))


def shard_process(folder, number, count=2):
    return int(Path(folder, f"state/shard-{number}-of-{count}/lock").read_text())
