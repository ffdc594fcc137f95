"""From a page's bytes to the request that a server sees."""

import gzip
import itertools

import pytest

from support.site import links, raw, redirect, reply

UNTOUCHED = "/m%252Fn%2Fo?/t/7/&z&u=a%3A//b&k=%B2%E8&%7e"


@pytest.mark.parametrize(
    ("body", "charset", "targets"),
    [
        ('\ufeff<a href="/茶">'.encode(), "gbk", ["/%E8%8C%B6"]),
        (b'<a href="/\xe9\x46\x80\x95\x32\x82\x36">', "gb2312", ["/%E9%95%95%E2%82%AC%F0%A0%80%80"]),
        ('<a href="/①"><a href=/after>'.encode("cp932"), "shift_jis", ["/%E2%91%A0", "/after"]),
        (b"\x81<a href=/\xe9?\xe9>", "iso-8859-1", ["/%C3%A9?%E9"]),
        ("<a href=/茶?茶>".encode("utf-16"), "", ["/%E8%8C%B6?%E8%8C%B6"]),
        ("<a href=/茶>".encode(), "", ["/%E8%8C%B6"]),
        (b'<a href="../../../x"><a href=" \n/p/./q/%2e%2e/\tr "><a href="\\y\\z">', "utf-8", ["/x", "/p/r", "/y/z"]),
        (b'<a href="/x?"><a href="/x"><a href="/X"><a href="/x#y">', "utf-8", ["/x?", "/x", "/X"]),
    ],
    ids=["bom", "gb18030", "cp932", "windows-1252", "utf-16", "unlabelled", "dots", "near twins"],
)
async def test_the_targets_of_a_page(serve, crawl, body, charset, targets):
    site = serve({"/": reply(body, f"text/html; charset={charset}"), "*": "x"})
    await crawl(site.url())
    assert site.pages == ["/", *targets]


async def test_a_target_is_sent_as_written_in_a_link_and_in_a_redirect(serve, crawl):
    site = serve({"/": links(UNTOUCHED), UNTOUCHED: redirect("/r" + UNTOUCHED), "*": "x"})
    await crawl(site.url())
    assert site.pages == ["/", UNTOUCHED, "/r" + UNTOUCHED]


async def test_odd_hosts_are_fetched_and_a_bad_one_costs_only_itself(serve, crawl):
    hosts = {"论坛.test": "xn--kfsr23j.test", "faß.test": "xn--fa-hia.test"}
    hosts |= {"my_bbs.h.test": "my_bbs.h.test", "ab--1.h.test": "ab--1.h.test"}
    site = serve({"*": "x"})
    site.routes["/"] = links("http://[url]x/", "http://a..invalid/", *(site.url("/p", host) for host in hosts))
    output = await crawl(site.url(), scope={"prefixes": ["*"]}, fetch={"max_retries": 0})
    assert {request.headers["host"] for request in site.asked("/p")} == {f"{h}:{site.port}" for h in hosts.values()}
    assert output.status("http://a..invalid/") < 0


async def test_a_session_id_that_changes_on_every_page_is_one_url(serve, crawl):
    ids = itertools.count()
    site = serve({"*": lambda _: links(f"/v.php?t=5&sid={next(ids):032x}", "/v.php?sid=7", "/v.php?sid=8")})
    await crawl(site.url())
    assert site.pages == ["/", f"/v.php?t=5&sid={0:032x}", "/v.php?sid=7", "/v.php?sid=8"]


@pytest.mark.parametrize("encoding", ["big5", "utf-8"])
async def test_a_style_sheet_without_a_charset_has_its_pages(serve, crawl, encoding):
    page = reply("<link rel=stylesheet href=a.css>", "text/html; charset=big5")
    site = serve({"/": page, "/a.css": reply("a{b:url(茶.png)}".encode(encoding), "text/css"), "*": "x"})
    await crawl(site.url())
    assert site.pages == ["/", "/a.css", "/%E8%8C%B6.png"]


async def test_a_page_with_gzip_as_a_transfer_coding_is_read(serve, crawl):
    head, body = b"HTTP/1.1 200 OK\r\nTransfer-Encoding: gzip, chunked\r\n\r\n", gzip.compress(b"<a href=/n>")
    site = serve({"/": raw(b"%s%x\r\n%s\r\n0\r\n\r\n" % (head, len(body), body)), "*": "x"})
    await crawl(site.url())
    assert site.pages == ["/", "/n"]


async def test_a_password_in_a_link_is_not_sent_or_logged(serve, crawl):
    site = serve({"*": "x"})
    secret = site.url("").replace("//", "//ann:hunter2@")
    others = ["http://ann:hunter2@out.test/", "ftp://ann:hunter2@out.test/", "http://ann:hunter2@[bad/"]
    site.routes |= {"/": links(secret + "/a@b", "/go", *others), "/go": redirect(secret + "/c")}
    output = await crawl(site.url())
    assert sorted(site.pages) == ["/", "/a@b", "/c", "/go"]
    assert not any(b"hunter2" in request.raw or "authorization" in request.headers for request in site.requests)
    written = [path.read_text() for path in (*output.folder.glob("logs/*"), *output.folder.glob("reports/*"))]
    written += [f"{record.headers} {record.block}" for record in output.records(None) if record.kind != "response"]
    assert not [text for text in written if "hunter2" in text] and output.record(site.url("/c"))


async def test_a_page_that_only_sets_a_cookie_and_reloads_is_fetched_once_more(serve, crawl):
    def reloading(target, more=""):
        return reply(f"<meta http-equiv=refresh content='0;url={target}'>{more}", headers={"Set-Cookie": "k=1"})

    site = serve({"/endless": reloading("/endless"), "/live": reloading("/live", "<a href=/>")})
    site.routes["/"] = lambda request: links("/endless", "/live") if "cookie" in request.headers else reloading("/")
    await crawl(site.url())
    assert sorted(site.pages) == ["/", "/", "/endless", "/endless", "/live"]
