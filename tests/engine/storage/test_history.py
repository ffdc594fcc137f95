"""Conditional requests and revisit records."""

import pytest

from support.passes import next_pass, tagged
from support.site import links, reply
from toecrawl import Processor

DATE = "Tue, 03 Mar 2026 10:00:00 GMT"


class Sizes(Processor):
    async def process(self, curi):
        curi.emit("sizes", {"url": curi.url, "status": curi.status, "size": len(curi.body)})


def assert_refers_to(revisit, response, profile):
    assert revisit.headers["WARC-Profile"] == f"http://netpreserve.org/warc/1.1/revisit/{profile}"
    for ours, theirs in ("Refers-To", "Record-ID"), ("Refers-To-Date", "Date"), ("Refers-To-Target-URI", "Target-URI"):
        assert revisit.headers[f"WARC-{ours}"] == response.headers[f"WARC-{theirs}"]
    assert revisit.headers["WARC-Payload-Digest"] == response.headers["WARC-Payload-Digest"]


async def test_unchanged_pages_become_revisits_of_the_full_capture(serve, tmp_path):
    site = serve({"/": tagged('<a href="/same"></a><a href="/other"></a>'), "/same": "same", "/other": "one"})
    for text in ("one", "two", "two"):
        site.routes["/other"] = text
        output = await next_pass(tmp_path, site.url())
    for target, profile, count in ("/", "server-not-modified", 2), ("/same", "identical-payload-digest", 2):
        revisits = [record for record in output.records("revisit") if record.url == site.url(target)]
        assert len(revisits) == count
        for revisit in revisits:
            assert_refers_to(revisit, output.record(site.url(target)), profile)
    changed = [record for record in output.records() if record.url == site.url("/other")]
    assert_refers_to(output.record(site.url("/other"), "revisit"), changed[1], "identical-payload-digest")
    assert output.record(site.url("/other"), "revisit").block.endswith(b"\r\n\r\n")
    assert b"If-None-Match" in [record for record in output.records("request") if record.url == site.url()][-1].block
    assert [(line[1], line[11]) for line in output.log[-3:]] == [
        ("304", "warcRevisit:notModified"),
        *[("200", "warcRevisit:digest")] * 2,
    ]
    assert output.controller.statistics.revisits == 3 and output.report("hosts")[1].endswith(" 2 7 1 0")


async def test_after_a_304_processors_and_a_wider_scope_get_the_archived_page(serve, tmp_path):
    site = serve({"/": tagged(page := '<a href="/a"></a>'), "/a": "a"})
    await next_pass(tmp_path, site.url(), scope={"max_hops": 0})
    output = await next_pass(tmp_path, site.url(), processors=[Sizes])
    assert site.pages == ["/", "/", "/a"] and output.log[-2][1] == "304"
    assert output.items("sizes")[0] == {"url": site.url(), "status": 200, "size": len(page), "pass": 2}


@pytest.mark.parametrize("harm", ["moved", "damaged"])
async def test_without_its_capture_a_page_is_fetched_outright(serve, tmp_path, harm):
    site = serve({"/": tagged('<img src="/i">'), "/i": tagged(b"GIF89a", "image/gif")})
    (warc,) = (await next_pass(tmp_path, site.url())).warcs
    warc.unlink() if harm == "moved" else warc.write_bytes(bytes(warc.stat().st_size))
    output = await next_pass(tmp_path, site.url())
    assert [(line[1], line[11]) for line in output.log[-2:]] == [
        ("200", "warcRevisit:digest"),
        ("304", "warcRevisit:notModified"),
    ]


@pytest.mark.parametrize(
    ("headers", "settings", "sent"),
    [
        ({"Last-Modified": DATE}, {}, {"if-modified-since": DATE}),
        ({"Last-Modified": DATE, "Date": DATE}, {}, {}),
        ({"ETag": 'W/"\xb2"'}, {}, {"if-none-match": 'W/"\xb2"'}),
        ({"ETag": '"a\rX: b"'}, {}, {}),
        ({"ETag": '"a"'}, {"recrawl": {"deduplicate": "never"}}, {}),
        ({"ETag": '"a"'}, {"frontier": {"seen": "memory"}}, {}),
        ({"ETag": '"a"'}, {"frontier": {"seen": "memory"}, "recrawl": {"mode": "full"}}, {"if-none-match": '"a"'}),
    ],
)
async def test_which_conditions_are_sent(serve, tmp_path, headers, settings, sent):
    site = serve({"/": reply("x", headers=headers)})
    for _ in range(2):
        await next_pass(tmp_path, site.url(), **settings)
    assert {name: value for name, value in site.asked("/")[-1].headers.items() if name.startswith("if-")} == sent


@pytest.mark.parametrize(("mode", "stored"), [("same_url", 30), ("any_url", 1)])
async def test_one_payload_at_many_urls(serve, tmp_path, mode, stored):
    site = serve({"/": links(*(f"/{n}" for n in range(30))), "*": tagged(b"GIF89a", "image/gif")})
    settings = {"recrawl": {"deduplicate": mode}, "frontier": {"queue_policy": "elfhash"}}
    await next_pass(tmp_path, site.url(), **settings)
    output = await next_pass(tmp_path, site.url(), **settings)
    full = {record.headers["WARC-Record-ID"]: record for record in output.records()}
    assert sum(record.block.endswith(b"GIF89a") and "robots" not in record.url for record in full.values()) == stored
    assert len(output.records("revisit")) == 61 - stored
    for revisit in output.records("revisit"):
        assert_refers_to(revisit, full[revisit.headers["WARC-Refers-To"]], revisit.headers["WARC-Profile"][40:])
