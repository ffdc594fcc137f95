"""A crawl that got little of its site says so: in its warnings, its summary, `completeness` and `why`."""

import pytest

from support.crawling import toecrawl, write_job
from support.site import links, reply, text
from toecrawl.processors.postprocess.left_out.sample import MAX_URLS, UrlSample

NOFOLLOW = '<meta name="robots" content="nofollow">'
PAGES = [f"/page{n}" for n in range(20)]


def anchors(targets):
    return "".join(f'<a href="{target}">link</a>' for target in targets)


def warnings(output):
    return [each.message for each in output.controller.statistics.warnings.values()]


def test_a_wiki_whose_pages_say_nofollow(serve, tmp_path):
    site = serve({"*": NOFOLLOW + anchors(PAGES)})
    job, folder = write_job(tmp_path / "job.yaml", site.url()), tmp_path / "out"
    summary = toecrawl("crawl", job, "--dir", folder).stdout
    report, why = toecrawl("completeness", folder).stdout, toecrawl("why", folder, site.url("/page3")).stdout
    assert all("set politeness.robots to obey_robots_txt" in said for said in (summary, report, why))
    assert all("a seed gave no link to follow" in said and "20 URLs on pages" in said for said in (summary, report))
    assert "nothing missing" not in report
    assert f"left-out URL {site.url('/page3')} " in (folder / "reports/completeness-report.txt").read_text()

    write_job(job, site.url(), politeness={"robots": "obey_robots_txt"})
    assert "Warnings" not in toecrawl("crawl", job, "--dir", folder, "--again").stdout
    assert "nothing missing" in toecrawl("completeness", folder).stdout


def test_a_crawl_at_its_limit_says_what_is_queued(serve, tmp_path):
    job = write_job(tmp_path / "job.yaml", serve({"*": links(*PAGES)}).url(), limits={"max_documents": 3})
    assert "with 18 URLs still queued" in toecrawl("crawl", job, "--dir", tmp_path / "out").stdout.splitlines()[0]
    assert "nothing missing" not in toecrawl("completeness", tmp_path / "out").stdout


async def test_downloads_on_another_host_are_counted_once_and_other_sites_pages_not_at_all(serve, crawl):
    elsewhere = [f"http://files.test/{name}" for name in ("a.pdf", "b.ZIP", "c.docx?v=2", "about.html", "blog/")]
    output = await crawl(serve({"*": links(*PAGES, *elsewhere)}).url())
    (warning,) = warnings(output)
    assert "left out 3 URLs of files on other hosts" in warning and "scope.prefixes" in warning


async def test_one_cited_file_is_no_cause_for_alarm(serve, crawl):
    files = dict.fromkeys(("/1.pdf", "/2.pdf"), reply(b"%PDF-", "application/pdf"))
    assert warnings(await crawl(serve({**files, "*": links(*PAGES, *files, "http://else.test/a.pdf")}).url())) == []


async def test_a_large_site_may_cite_a_few_files(serve, crawl):
    pages, papers = [f"/page{n}" for n in range(110)], [f"http://else.test/{n}.pdf" for n in range(3)]
    assert warnings(await crawl(serve({"/": links(*pages, *papers), "*": "x"}).url())) == []


async def test_utility_pages_behind_nofollow_are_not_missed(serve, crawl):
    changes = NOFOLLOW + anchors(f"{page}?action=edit" for page in PAGES)
    assert warnings(await crawl(serve({"/": links("/changes"), "/changes": changes}).url())) == []


async def test_what_another_page_has_led_to_is_not_left_out(serve, crawl):
    site = serve({"/": links("/closed", "/open"), "/closed": NOFOLLOW + anchors(PAGES), "*": links(*PAGES)})
    assert warnings(await crawl(site.url())) == []


@pytest.mark.parametrize(
    ("scope", "is_warned"), [({}, True), ({"prefixes": ["SITE/docs/"]}, False), ({"rules": ["path_depth"]}, False)]
)
async def test_only_the_default_scope_is_doubted(serve, crawl, scope, is_warned):
    site = serve({"*": links("/docs/a", *PAGES)})
    scope = {key: [each.replace("SITE/", site.url()) for each in value] for key, value in scope.items()}
    said = warnings(await crawl(site.url("/docs/"), scope=scope))
    assert ["20 URLs outside scope.prefixes" in each for each in said] == [True] * is_warned


async def test_what_robots_txt_refuses_is_told(serve, crawl):
    site = serve({"/robots.txt": text("User-agent: *\nDisallow: /page"), "*": links(*PAGES)})
    assert "20 URLs that robots.txt refuses" in warnings(await crawl(site.url()))[0]


@pytest.mark.parametrize(
    ("home", "scope", "told"),
    [
        ("<p>Welcome", {}, "none was found"),
        (anchors(["/a"]), {"prefixes": ["http://mistyped.test/"]}, "outside scope.prefixes"),
        (anchors(["/a"]), {"exclude": ["/a"]}, "by scope.exclude"),
        (anchors(["/a"]), {"max_hops": 0}, None),
        ('<frameset><frame src="/a"></frameset>', {}, None),
    ],
)
async def test_a_seed_that_leads_nowhere(serve, crawl, home, scope, told):
    said = warnings(await crawl(serve({"/": home, "*": "leaf"}).url(), scope=scope))
    assert [told in each for each in said] == [True] * bool(told)


def test_a_sample_stays_small_and_counts_each_url_once():
    sample = UrlSample()
    for n in [*range(30_000)] * 2:
        sample.add(f"http://a.test/{n}")
    assert len(sample.urls) <= MAX_URLS and 24_000 < sample.count < 36_000
