from support.plugins import add_service
from support.site import links, redirect
from toecrawl.engine.storage.store import Table


async def test_each_rule_turns_links_away_and_is_counted(serve, crawl):
    site = serve(
        {
            "/d/": links("1", "/other", "a.ZIP?v=1", "edit?action=reply", "x/x/x/y", "1;jsessionid=AB12"),
            "/d/1": links("2"),
            "/d/2": '<a href="3"></a><img src="/img/i.png">',
            "*": "leaf",
        }
    )
    output = await crawl(site.url("/d/"), scope={"skip_suffixes": [".zip"], "exclude": ["action="], "max_hops": 2})
    assert site.pages == ["/d/", "/d/1", "/d/2", "/img/i.png"]
    rules = ["prefixes", "skip_suffixes", "exclude", "repeated_segments", "max_hops"]
    assert output.controller.statistics.rejected == dict.fromkeys(rules, 1)


async def test_the_target_of_a_seeds_redirect_is_crawled_even_after_a_resume(serve, crawl):
    home = serve({"/": links("/a"), "/a": links("/b"), "/b": "x"}, host="www.h.test")
    old = serve({"/": redirect(home.url())}, host="h.test")
    await crawl(old.url(), limits={"max_documents": 2})
    await crawl(old.url())
    assert home.pages == ["/", "/a", "/b"]


async def test_a_seed_that_redirects_within_its_prefix_leaves_no_state(serve, opened):
    moved = serve({"/": redirect(serve({"/": "x"}, host="www.h.test").url())}, host="h.test")
    stayed = serve({"/": redirect("/index.html"), "/index.html": "x"}, host="s.test")
    controller, rows = opened([moved.url(), stayed.url()]), []
    add_service(controller, ended=lambda: rows.extend(controller.store.scan(Table.PROCESSOR_STATE.key("scope_links"))))
    await controller.run()
    assert {b"www.h.test" in key for key, _ in rows} == {True}


async def test_a_seed_that_redirects_to_one_page_does_not_bring_in_that_whole_site(serve, crawl):
    big = serve({"/me": links("/me/posts", "/you", "/meet"), "*": "x"}, host="big.test")
    await crawl(serve({"/": redirect(big.url("/me"))}, host="h.test").url())
    assert big.pages == ["/me", "/me/posts"]


async def test_a_links_redirect_stays_under_stated_prefixes_and_an_embeds_may_leave(serve, crawl):
    other = serve({"*": "x"}, address="127.0.0.2")
    site = serve({"/": "<a href=/l></a><img src=/e>", "/l": redirect(other.url("/l")), "/e": redirect(other.url("/e"))})
    await crawl(site.url(), scope={"prefixes": [site.url()]})
    assert other.pages == ["/e"]


async def test_a_narrowed_scope_applies_to_what_is_already_queued(serve, crawl):
    site = serve({"/": links("/keep", "/drop"), "*": "x"})
    await crawl(site.url(), limits={"max_documents": 1})
    output = await crawl(site.url(), scope={"exclude": ["drop"]})
    assert site.pages == ["/", "/keep"]
    assert output.line(site.url("/drop"))[1::10] == ["-5000", "exclude"]
