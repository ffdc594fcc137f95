"""Other addresses appear only in calls of pure functions. Whatever is crawled is a server of the test's own."""

import socket

import pytest

from support.fetching import client_of, fetch
from support.site import links, redirect
from toecrawl.engine.web import dns
from toecrawl.processors.fetch.address_guard import AllowList, is_public
from toecrawl.processors.fetch.failure import FetchFailed

GUARDED = {"allow_private": []}
PRIVATE_V4 = [
    *("0.0.0.0", "0.1.2.3", "10.0.0.1", "100.64.0.0", "100.127.255.255", "127.0.0.1", "127.255.0.1", "169.254.7.7"),
    *("172.16.0.0", "172.31.255.255", "192.0.0.192", "192.0.2.1", "192.88.99.1", "192.168.1.1", "198.18.0.1"),
    *("203.0.113.1", "224.0.0.1", "239.1.1.1", "240.0.0.1", "255.255.255.255"),
]
PRIVATE_V6 = [
    *("::", "::1", "::10.0.0.1", "::ffff:0:10.0.0.1", "64:ff9b:1::1", "100::1", "2001::1", "2001:db8::1", "3fff::1"),
    *("fc00::1", "fd12::1", "fe80::1", "fe80::1%eth0", "fec0::1", "ff02::1", "ff0e::1"),
]
SPELLINGS = ["127.0.0.2", "2130706434", "0x7f.2", "0177.0.0.02.", "%31%32%37%E3%80%820.0.2", "[::ffff:127.0.0.2]"]
PUBLIC_V4 = ["9.255.255.255", "11.0.0.0", "100.63.255.255", "100.128.0.0", "172.32.0.0", "223.255.255.255"]


def forms(address):
    """Plain, IPv4-mapped, NAT64 and 6to4."""
    digits = bytes(map(int, address.split("."))).hex(":", 2)
    return [address, f"::ffff:{address}", f"64:ff9b::{address}", f"2002:{digits}::1"]


def test_only_the_open_internet_is_public_however_the_address_is_written():
    private = [*(form for address in PRIVATE_V4 for form in forms(address)), *PRIVATE_V6, "", "a.test", "127.1"]
    public = [*(form for address in PUBLIC_V4 for form in forms(address)), "2400::1", "2a00::1"]
    assert [address for address in private + public if is_public(address)] == public


def test_the_allow_list_holds_hosts_with_their_subdomains_addresses_and_networks():
    listed = AllowList(["corp.test", "10.1.0.0/16", "192.168.0.7", "[fd00::1]"])
    hosts = ["corp.test", "a.b.corp.test", "corp.test.", "notcorp.test", "corp.test.evil.test"]
    assert [host for host in hosts if listed.has_host(host)] == hosts[:3]
    addresses = ["10.1.2.3", "::ffff:10.1.2.3", "192.168.0.7", "fd00::1", "10.2.0.0", "64:ff9b::10.1.2.3", "x"]
    assert [address for address in addresses if listed.has_address(address)] == addresses[:4]
    assert not AllowList([]).has_host("a.test")


def resolver_of(**answers):
    async def resolve(host):
        return answers[host.removesuffix(".test")]

    return resolve


@pytest.mark.parametrize("host", [*SPELLINGS, "inner.test"])
async def test_no_link_embed_or_redirect_leads_to_a_private_address(serve, crawl, host):
    inner = serve({"*": "secret"}, address="127.0.0.2", host=host)
    page = f'<a href="{inner.url("/link")}"></a><img src="{inner.url("/embed")}"><a href=/out>'
    site = serve({"/": page, "/out": redirect(inner.url("/redirect"))})
    resolver = resolver_of(inner=["127.0.0.2"])
    output = await crawl(site.url(), fetch=GUARDED, scope={"prefixes": ["*"]}, resolver=resolver)
    refused = [line for line in output.log if f":{inner.port}/" in line[3]]
    assert sorted(line[3].rpartition("/")[2] for line in refused) == ["embed", "link", "redirect"]
    assert all(line[1] == "-5001" and line[11].endswith("_is_not_in_fetch.allow_private") for line in refused)
    assert not any("," in line[11] for line in refused), "it was tried again"
    assert inner._connections == 0


async def test_robots_txt_cannot_redirect_to_a_private_address(serve, crawl):
    inner = serve({"*": "secret"}, address="127.0.0.2")
    site = serve({"/robots.txt": redirect(inner.url("/rules")), "/": "x"})
    output = await crawl([site.url(), serve({"/": "x"}).url()], fetch=GUARDED)
    assert (output.status(inner.url("/rules")), inner._connections) == (-5001, 0)
    assert "fetch.allow_private" in output.line(site.url())[11]


@pytest.mark.parametrize("host", ["127.0.0.2", "inner.test"])
async def test_it_holds_without_the_dns_processor(serve, crawl, host):
    inner = serve({"*": "secret"}, address="127.0.0.2", host=host)
    output = await crawl(
        serve({"/": f'<img src="{inner.url()}">'}).url(),
        fetch=GUARDED,
        politeness={"robots": "ignore"},
        processors=[{"use": "dns", "enabled": False}],
        resolver=resolver_of(inner=["127.0.0.2"]),
    )
    assert (output.status(inner.url()), inner._connections) == (-5001, 0)


@pytest.mark.parametrize("entry", ["inner.test", "test", "127.0.0.2", "127.0.0.0/30"])
async def test_what_is_listed_is_fetched(serve, crawl, entry):
    inner = serve({"/": "x"}, address="127.0.0.2", host="inner.test")
    site = serve({"/": f'<img src="{inner.url()}">'})
    output = await crawl(site.url(), fetch={"allow_private": [entry]}, resolver=resolver_of(inner=["127.0.0.2"]))
    assert output.status(inner.url()) == 200


async def test_a_seed_lends_nothing_to_its_subdomains_or_to_where_it_redirects(serve, crawl):
    site = serve({"/": links("/a"), "/a": "x"}, host="a.test")
    site.routes["/moved"] = redirect(site.url(host="www.a.test"))
    output = await crawl([site.url(), site.url("/moved")], fetch=GUARDED)
    assert (output.status(site.url("/a")), output.status(site.url(host="www.a.test"))) == (200, -5001)


async def test_of_a_mixed_answer_only_the_permitted_addresses_are_tried(serve, opened):
    inner = serve({"/": "secret"}, address="127.0.0.2", host="mixed.test")
    outer = serve({"/": "x"}, address="127.0.0.3", host="mixed.test")
    resolver = resolver_of(mixed=["127.0.0.2", "127.0.0.3"])
    async with client_of(opened("a.test", fetch={"allow_private": ["127.0.0.3"]}, resolver=resolver)) as client:
        assert (await fetch(client, outer.url())).address == "127.0.0.3"
        with socket.socket() as closed, pytest.raises(FetchFailed, match="refused"):
            closed.bind(("127.0.0.3", inner.port))
            await fetch(client, inner.url())
    assert inner._connections == 0


async def test_a_name_that_is_rebound_after_the_dns_processor_saw_it(serve, crawl, monkeypatch):
    monkeypatch.setattr(dns, "ANSWER_SECONDS", 0)
    inner, answers = serve({"/": "secret"}, address="127.0.0.2", host="fickle.test"), ["127.0.0.2", "127.0.0.3"]

    async def resolver(host):
        return [answers.pop()]

    site = serve({"/": f'<img src="{inner.url()}">'})
    settings = {"fetch": {"allow_private": ["127.0.0.3"]}, "politeness": {"robots": "ignore"}}
    output = await crawl(site.url(), resolver=resolver, **settings)
    assert (output.status(inner.url()), answers, inner._connections) == (-5001, [], 0)


async def test_a_kept_connection_is_checked_again(serve, opened, monkeypatch):
    site = serve({"*": "x"}, host="a.test")
    controller = opened(site.url(), fetch=GUARDED)
    async with client_of(controller) as client:
        await fetch(client, site.url("/first"))
        monkeypatch.setattr(controller.crawl.scope, "seed_hosts", set())
        with pytest.raises(FetchFailed) as failure:
            await fetch(client, site.url("/second"))
    assert (failure.value.status, failure.value.retry, site.pages) == (-5001, False, ["/first"])
