import asyncio
import errno
import socket

import pytest

from support.crawling import until
from support.retention import retaining_under
from toecrawl.engine.web import dns


class NameServer:
    def __init__(self, *answers, timeout=30):
        self.answers, self.asked, self.now = list(answers), [], 0
        self.cache = dns.DnsCache(self.resolve, lambda: self.now, timeout)

    async def resolve(self, host):
        self.asked.append(host)
        answer = self.answers.pop(0)
        await asyncio.sleep(1000 if answer is None else 0)
        if isinstance(answer, Exception):
            raise answer
        return answer


async def test_concurrent_callers_share_one_lookup_even_if_one_is_cancelled():
    server = NameServer(["192.0.2.2", "192.0.2.1"])
    first, *others = [asyncio.create_task(server.cache.look_up("a.test")) for _ in range(5)]
    await asyncio.sleep(0)
    first.cancel()
    assert [answer.addresses for answer in await asyncio.gather(*others)] == [["192.0.2.2", "192.0.2.1"]] * 4
    assert (server.asked, server.cache.known_address("a.test")) == (["a.test"], "192.0.2.1")


@pytest.mark.parametrize(
    "failure, reason, final",
    [
        (socket.gaierror(socket.EAI_NONAME, "Name not known"), "a.test: Name not known", True),
        (socket.gaierror(socket.EAI_AGAIN, "Try again"), "a.test: Try again", False),
        ([], "a.test has no address", False),
        (None, "no answer from DNS about a.test", False),
    ],
)
async def test_a_failure_is_remembered_for_a_while(failure, reason, final):
    server = NameServer(failure, ["192.0.2.1"], timeout=0.05)
    for server.now in (0, dns.FAILURE_SECONDS - 1):
        answer = await server.cache.look_up("a.test")
        assert (list(answer.addresses), answer.reason, answer.final) == ([], reason, final)
    server.now = dns.FAILURE_SECONDS
    assert (await server.cache.look_up("a.test")).addresses == ["192.0.2.1"]


async def test_an_answer_expires_but_outlasts_an_outage():
    server, found = NameServer(["192.0.2.1"], OSError("down"), ["192.0.2.2"]), []
    for server.now in (0, dns.ANSWER_SECONDS - 1, dns.ANSWER_SECONDS, 2 * dns.ANSWER_SECONDS):
        found += (await server.cache.look_up("a.test")).addresses
    assert found == ["192.0.2.1"] * 3 + ["192.0.2.2"]


async def test_the_least_recently_used_host_is_forgotten(monkeypatch):
    monkeypatch.setattr(dns, "CACHE_BYTES", 1500)
    server = NameServer(*[["192.0.2.1"]] * 4)
    for host in "abacab":
        await server.cache.look_up(host)
    assert server.asked == list("abcb")


@pytest.mark.parametrize(("hosts", "addresses"), [(2000, 0), (2000, 1), (100, 200)])
async def test_memory_grows_neither_with_the_hosts_nor_with_their_answers(monkeypatch, hosts, addresses):
    async def resolve(host):
        return [f"2001:db8:1:2:3:4:5:{number}" for number in range(addresses)]

    monkeypatch.setattr(dns, "CACHE_BYTES", 200_000)
    cache = dns.DnsCache(resolve, lambda: 0, 30)
    with retaining_under(250_000):
        for number in range(hosts):
            assert len((await cache.look_up(f"h{number}.test")).addresses) == addresses


async def test_an_address_is_not_looked_up():
    assert (await NameServer().cache.look_up("[2001:db8::1]")).addresses == ["2001:db8::1"]


async def test_a_lack_of_descriptors_says_nothing_about_the_host():
    server = NameServer(OSError(errno.EMFILE, "Too many open files"), ["192.0.2.1"])
    answer = await server.cache.look_up("a.test")
    assert (answer.out_of_descriptors, answer.final) == (True, False)
    assert (await server.cache.look_up("a.test")).addresses == ["192.0.2.1"]


async def test_a_brief_look_up_gives_up_early_and_learns_the_late_answer(monkeypatch):
    monkeypatch.setattr(dns, "BRIEF_SECONDS", 0)
    server = NameServer(["192.0.2.1"])
    assert not (await server.cache.look_up_briefly("a.test")).addresses
    await until(lambda: server.cache.known_address("a.test"))
    assert (await server.cache.look_up_briefly("a.test")).addresses == ["192.0.2.1"]
