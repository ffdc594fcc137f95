"""A crawl that got little of its site says so: in its warnings, its summary, `completeness` and `why`."""

import pytest

from support.crawling import toecrawl, write_job
from support.site import links, redirect, reply, text
from toecrawl.cli.targets import Flags
from toecrawl.engine.errors import JobError
from toecrawl.processors.postprocess.left_out.downloads import looks_like_a_file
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

    assert all(said.count("To get them") == 1 for said in (summary, report))
    again = f"run `toecrawl crawl {folder} --again`"
    assert all(f"{folder}/job.yaml. After a change, {again}" in said for said in (summary, report))

    write_job(job, site.url(), politeness={"robots": "obey_robots_txt"})
    rerun, patched = toecrawl("crawl", job, "--dir", folder).stdout, toecrawl("patch", folder).stdout
    assert all("now allow" in said and again in said and "set politeness" not in said for said in (rerun, patched))
    assert "takes a crawl" in patched
    assert "Warnings" not in toecrawl("crawl", job, "--dir", folder, "--again").stdout
    assert "nothing missing" in toecrawl("completeness", folder).stdout


def test_a_crawl_at_its_limit_says_what_is_queued(serve, tmp_path):
    job, folder = write_job(tmp_path / "job.yaml", serve({"*": links(*PAGES)}).url()), tmp_path / "out"
    summary = toecrawl("crawl", job, "--dir", folder, "--max-pages", "3").stdout.splitlines()[0]
    report, packing = toecrawl("completeness", folder).stdout, toecrawl("pack", folder).stderr
    for said in summary, report, packing:
        assert "with 18 URLs still queued" in said and f"`toecrawl crawl {folder} --max-pages N`" in said
    assert report.startswith("1 seed: a partial crawl")
    assert "queued" not in toecrawl("crawl", folder, "--max-pages", "30").stdout


async def test_completeness_knows_a_widened_scope_and_counts_other_sites(serve, crawl):
    output = await crawl(serve({"*": links("/a", "/b", "http://else.test/x")}).url(), scope={"max_hops": 0})
    job = output.folder / "job.yaml"
    job.write_text(job.read_text().replace("max_hops: 0", "max_hops: 3").replace('"max_hops": 0', '"max_hops": 3'))
    report = toecrawl("completeness", output.folder).stdout
    assert "now allowed: 2 URLs past scope.max_hops" in report and "raise" not in report
    assert "Not counted: 1 link to a page of another site" in report


@pytest.mark.parametrize(
    "target",
    ["/download?id=1", "/forum.php?mod=attachment&aid=2", "/getFile.do?x=3", "/f/4?dl=1", "/%E9%99%84%E4%BB%B6/5"],
)
def test_a_file_without_a_suffix(target):
    assert looks_like_a_file(f"http://a.test{target}")


@pytest.mark.parametrize(
    "target", ["/profile/7", "/firefox/download/", "/download.html", "/how-to-download-a-file", "/wiki/File:Map.png"]
)
def test_a_page_that_only_speaks_of_files(target):
    assert not looks_like_a_file(f"http://a.test{target}")


async def test_a_redirect_to_another_host_that_is_turned_away(serve, crawl):
    files = {f"/get/{n}": redirect(f"http://cdn.test/{n}") for n in range(4)}
    exits = {f"/go?to=else.test{page}": redirect(f"http://else.test{page}") for page in PAGES[:3]}
    site = serve({"/": links(*files, *exits), **files, **exits})
    output = await crawl(site.url(), scope={"prefixes": [site.url()]})
    assert ["4 files on other hosts" in each for each in warnings(output)] == [True]
    assert "Left out: 4 files on other hosts" in toecrawl("completeness", output.folder).stdout


async def test_a_seed_of_downloads_alone_gets_one_warning(serve, crawl):
    site = serve({"/": links(*(f"http://else.test/download?id={n}" for n in range(10)))})
    (warning,) = warnings(await crawl(site.url()))
    assert warning.startswith("a seed gave no link to follow: the crawl left out 10 files on other hosts")


@pytest.mark.parametrize(
    ("seeds", "job", "told"),
    [
        (["/"], {"scope": {"max_hops": 0}}, "20 URLs past scope.max_hops"),
        (["/", "/b", "/c"], {"scope": {"max_hops": 0}}, None),
        (["/"], {"limits": {"max_documents_per_host": 5}}, "over a quota"),
        (["/"], {"limits": {"max_documents_per_host": 15}}, None),
    ],
)
async def test_a_stated_limit_is_told_only_if_it_loses_most_of_a_site(serve, crawl, seeds, job, told):
    site = serve({"*": links(*PAGES)})
    said = warnings(await crawl([site.url(seed) for seed in seeds], **job))
    assert [each.startswith("as the job says") and told in each for each in said] == [True] * bool(told)


async def test_what_is_refused_as_private_is_told(serve, crawl):
    other = serve({"*": "x"}, host="files.test").url()
    site = serve({"/": links(*(f"{other}{n}.pdf" for n in range(6)))})
    output = await crawl(site.url(), scope={"prefixes": [site.url(), other]}, fetch={"allow_private": []})
    (warning,) = warnings(output)
    assert "6 URLs at private addresses" in warning and "fetch.allow_private" in warning


@pytest.mark.parametrize(("typed", "meant"), [("*.png", r"\.png$"), ("*/tag/*", "/tag/"), ("?page=", r"\?page=")])
def test_an_invalid_pattern_is_shown_as_it_was_meant(typed, meant):
    with pytest.raises(JobError) as raised:
        Flags(exclude=[typed]).check()
    assert str(raised.value).startswith("--exclude") and f"write '{meant}'" in str(raised.value)


async def test_downloads_on_another_host_are_counted_once_and_other_sites_pages_not_at_all(serve, crawl):
    elsewhere = [f"http://files.test/{name}" for name in ("a.pdf", "b.ZIP", "c.docx?v=2", "about.html", "blog/")]
    output = await crawl(serve({"*": links(*PAGES, *elsewhere)}).url())
    (warning,) = warnings(output)
    assert "left out 3 files on other hosts" in warning and "scope.prefixes" in warning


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
    ("scope", "outside", "lead"),
    [
        ({}, 3, "the crawl"),
        ({"prefixes": ["SITE/docs/"]}, 3, None),
        ({"rules": ["path_depth"]}, 3, None),
        ({"prefixes": ["SITE/docs/"]}, 20, "as the job says, the crawl"),
    ],
)
async def test_the_default_scope_is_doubted_sooner(serve, crawl, scope, outside, lead):
    site = serve({"*": links("/docs/a", "/docs/b", *PAGES[:outside])})
    scope = {key: [each.replace("SITE/", site.url()) for each in value] for key, value in scope.items()}
    said = warnings(await crawl(site.url("/docs/"), scope=scope))
    assert [each.startswith(f"{lead} left out {outside} URLs outside") for each in said] == [True] * bool(lead)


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


async def test_a_seeds_warning_goes_once_a_start_has_got_its_links(serve, crawl):
    site = serve({"/in/": anchors(PAGES), "*": "x"})
    [warning] = warnings(await crawl(site.url("/in/")))
    assert warning.startswith("a seed gave no link") and warning.endswith("then start the job again")
    assert warnings(await crawl(site.url("/in/"), scope={"prefixes": [site.url()]})) == []
    assert len(site.pages) == 21
