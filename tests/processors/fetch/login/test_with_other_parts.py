"""Logins together with redirects, retries, proxies, sitemaps and quotas."""

import contextlib

import pytest

from support.fetching import Proxy
from support.logging_in import PASSWORD, Forum, assert_kept_secret
from support.site import in_turn, redirect, reply, text


@pytest.mark.parametrize(
    "welcome",
    [
        reply("<meta http-equiv=Refresh content='1; url=finish'>Please wait"),
        reply("Please wait", headers={"Refresh": "0;url=/finish"}),
        redirect("/finish", 303),
    ],
    ids=["meta", "header", "303"],
)
async def test_the_cookie_may_come_a_step_after_the_form(serve, crawl, welcome):
    forum = Forum()

    def finish(_):
        return redirect("/", headers={"Set-Cookie": f"member={forum.admit()}"})

    site = serve(forum.routes | {"/enter": welcome, "/finish": finish})
    forum.assert_all_archived(site, await crawl(site.url(), credentials=forum.credentials(site)))
    assert len(forum.issued) == 1


async def test_a_busy_page_is_tried_again_within_one_login(serve, crawl):
    forum = Forum()
    busy = in_turn(reply('<a href="/login">Log in</a>', status=503), None)
    site = serve(forum.routes | {"/t2": lambda request: busy(request) or forum.answer(request)})
    output = await crawl(site.url(), credentials=forum.credentials(site))
    forum.assert_all_archived(site, output)
    assert len(forum.tries) == 1 and output.line(site.url("/t2"))[11] == "2t"


async def test_a_login_is_made_and_got_back_through_its_sites_proxy(serve, crawl):
    forum = Forum(pages=6, lifetime=4)
    site = serve(forum.routes, host="a.test")
    with contextlib.closing(Proxy(site)) as proxy:
        overrides = [{"site": "a.test", "fetch": {"proxy": proxy.url("")}}]
        output = await crawl(site.url(), credentials=forum.credentials(site), overrides=overrides)
    forum.assert_all_archived(site, output)
    assert len(forum.tries) > 1 and len(proxy.requests) == len(site.requests)
    assert_kept_secret(output.folder, PASSWORD, *forum.issued)


async def test_a_members_sitemap_cannot_log_out_and_the_login_costs_no_quota(serve, crawl):
    forum = Forum(pages=0)
    listed = "".join(f"<url><loc>{target}</loc></url>" for target in ("/logout", "/t0", "/t1", "/t2"))

    def sitemap(request):
        return reply(f"<urlset>{listed}</urlset>", "text/xml") if "member=" in request.headers["cookie"] else forum.wall

    site = serve(forum.routes | {"/robots.txt": text("Sitemap: /map"), "/map": sitemap})
    output = await crawl(site.url(), credentials=forum.credentials(site), limits={"max_documents_per_host": 4})
    assert [output.status(site.url(f"/t{number}")) for number in range(3)] == [200, 200, -5003]
    assert len(forum.tries) == 1 and not site.asked("/logout")
