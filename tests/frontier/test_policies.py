import itertools

import pytest

from support.site import links, reply
from toecrawl import CrawlError, QueueAssignmentPolicy
from toecrawl.frontier import policies
from toecrawl.frontier.policies import elf_hash

TARGETS = [f"/{number}" for number in range(12)]


@pytest.mark.parametrize(
    "text, expected",
    [
        ("a", 97),
        ("http://example.com/", 135388175),
        ("http://www.example.org/news/2024/index.html?id=42", 251917778),
        ("dns:example.com", 36488525),
        ("http://example.cn/新闻", 19171963),
        ("http://example.com/😀", 32143552),
    ],
)
def test_elf_hash_agrees_with_java(text, expected):
    assert elf_hash(text) == expected


def test_elfhash_fills_all_its_queues_though_urls_end_alike():
    policy = policies.ElfHashPolicy()
    queues = {policy.queue_for(f"http://a.org/page{number}.html", None) for number in range(3000)}
    assert queues == {f"a.org+{number}" for number in range(101)}


@pytest.mark.parametrize(
    "url, hostname, surt_authority, domain",
    [
        ("http://www.a.org/x", "www.a.org", "org,a,www,", "org,a,"),
        ("https://www.a.org/", "www.a.org#443", "org,a,www,", "org,a,"),
        ("http://user:word@www.a.org:81/", "www.a.org#81", "org,a,www,#81", "org,a,"),
        ("http://bbs.a.com.cn/", "bbs.a.com.cn", "cn,com,a,bbs,", "cn,com,a,"),
        ("http://192.0.2.7:81/", "192.0.2.7#81", "192.0.2.7#81", "192.0.2.7"),
        ("http://[2001:db8::1]/", "[2001:db8::1]", "[2001:db8::1]", "[2001:db8::1]"),
    ],
)
def test_queue_names(url, hostname, surt_authority, domain):
    assert policies.HostnamePolicy().queue_for(url, None) == hostname
    assert policies.SurtAuthorityPolicy().queue_for(url, None) == surt_authority
    assert policies.DomainPolicy().queue_for(url, None) == domain
    assert policies.IpPolicy().queue_for(url, None) == hostname
    assert policies.IpPolicy().queue_for(url, "192.0.2.9") == "192.0.2.9"


def most_at_once(site):
    changes = sorted(change for r in site.requests for change in ((r.started, 1), (r.answered, -1)))
    return max(itertools.accumulate(step for _, step in changes))


@pytest.mark.parametrize("robots", ["obey", "ignore"])
async def test_names_on_one_address_share_a_queue_under_ip(serve, crawl, robots):
    site = serve({"*": reply("x", delay=0.01)})
    seeds = [site.url(target, host) for target in TARGETS[:3] for host in ("a.test", "b.test", "c.test")]
    output = await crawl(seeds, frontier={"queue_policy": "ip"}, politeness={"robots": robots})
    assert most_at_once(site) == 1
    assert [(output.line(seed)[1], output.line(seed)[11]) for seed in seeds] == [("200", "-")] * 9
    assert (len(site.pages), output.controller.statistics.queued) == (9, 0)


@pytest.mark.parametrize("policy, expected", [("hostname", 1), ("elfhash", 3)])
async def test_the_connection_cap_binds_all_of_a_hosts_queues(serve, crawl, policy, expected):
    site = serve({"/": links(*TARGETS), "*": reply("x", delay=0.01 if expected == 1 else 0.08)})
    await crawl(site.url(), frontier={"queue_policy": policy}, politeness={"max_connections_per_host": 3})
    assert (most_at_once(site), len(site.pages)) == (expected, 13)


class ByFolder(QueueAssignmentPolicy):
    class Settings(QueueAssignmentPolicy.Settings):
        depth: int

    def queue_for(self, url, address):
        return url.split("/")[2 + self.settings.depth]


async def test_a_users_policy(serve, crawl):
    site = serve({"*": "x"})
    seeds = [site.url(f"/{folder}/{number}") for folder in "aab" for number in range(2)]
    frontier = {"queue_policy": {"use": ByFolder, "depth": 1}}
    await crawl(seeds, frontier=frontier, toe_threads=1, politeness={"robots": "ignore"})
    assert site.pages == ["/a/0", "/b/0", "/a/1", "/b/1"]


async def test_a_policy_that_raises_fails_the_crawl_with_the_url(serve, crawl):
    site = serve()
    with pytest.raises(CrawlError, match=f"the queue policy failed on {site.url()}: IndexError"):
        await crawl(site.url(), frontier={"queue_policy": {"use": ByFolder, "depth": 9}})
