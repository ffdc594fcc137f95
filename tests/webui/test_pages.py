"""The pages without a browser: their forms work as plain POSTs, and their counts lead to the URLs counted."""

from urllib.parse import quote, urlencode

import lxml.html
import pytest

from support.console import Console, job_text
from support.site import Site, links, redirect, reply, text

CHINESE = "/" + quote("电池")


@pytest.fixture(scope="module")
def site():
    site = Site(
        {
            "/robots.txt": text("User-agent: *\nDisallow: /private"),
            "/": links("/gone", "/private", "/moved", "/a.zip", "/b.zip", CHINESE, *(f"/p{n}" for n in range(110))),
            "/gone": text("gone", status=404),
            "/moved": redirect("/style"),
            "/style": reply("a {}", "text/css"),
            "*": "a page",
        }
    )
    yield site
    site.close()


@pytest.fixture(scope="module")
def console(tmp_path_factory, site):
    """`论坛` has made two whole passes, and `cut` ended at a limit with URLs still queued."""
    with Console(tmp_path_factory.mktemp("jobs")) as console:
        console.create("论坛", [site.url()], scope={"skip_suffixes": [".zip"]})
        console.create("cut", [site.url()], limits={"max_documents": 1})
        for name in ("论坛", "cut"):
            console.act(name, "start")
        console.wait("论坛", "finished")
        console.act("论坛", "again")
        console.wait("论坛", lambda job: job["state"] == "finished" and job["totals"]["pass_number"] == 2)
        console.wait("cut", "finished")
        yield console


def parsed(answer, status=200):
    assert answer.status == status, answer.text
    return lxml.html.fromstring(answer.text)


def get(console, path, status=200):
    return parsed(console.get(quote(path, "/?=&%+:")), status)


def post(console, path, fields=(), files=()):
    """Follows the redirect of a form that is accepted."""
    parts = [(f'name="{name}"', value.replace("\n", "\r\n").encode()) for name, value in dict(fields).items()]
    parts += [(f'name="files"; filename="{name}"', content) for name, content in dict(files).items()]
    body = b"".join(f"--edge\r\nContent-Disposition: form-data; {h}\r\n\r\n".encode() + v + b"\r\n" for h, v in parts)
    answer = console.request(
        "POST", path, body + b"--edge--\r\n", {"Content-Type": "multipart/form-data; boundary=edge"}
    )
    if answer.status == 303:
        return get(console, answer.headers["Location"])
    assert answer.status in (200, 409, 422), answer.text
    return lxml.html.fromstring(answer.text)


def values(page):
    """What a browser would send back from the page's first form of its own."""
    form = page.xpath("//main//form[@data-unsaved]")[0]
    return {name: value.removeprefix("\n") for name, value in form.form_values()}


def listed(console, path):
    """The URLs of a list, over all its pages."""
    page = get(console, path)
    onward = page.xpath("//footer/a[contains(., '→')]/@href")
    return page.xpath("//td[@class='lead']/a/text()") + (listed(console, onward[0]) if onward else [])


def words(page):
    return " ".join(page.xpath("//main")[0].text_content().split())


def test_every_count_opens_as_that_many_urls(console):
    page = get(console, "/jobs/论坛")
    tiles = page.xpath("//a[b[@id='fetched' or @id='errors' or @id='disregarded']]")
    bars = page.xpath("//ul[@class='bars']//a")
    counts = [(a.get("href"), a.xpath("b/text()")[-1]) for a in tiles + bars]
    counts += [(a.get("href"), a.text) for a in page.xpath("//td/a[@class='quiet'][contains(@href, '/log')]")]
    assert len(counts) > 15
    assert [len(listed(console, path)) for path, _ in counts] == [int(count) for _, count in counts]


def test_the_queued_count_opens_as_that_many_urls(console):
    (tile,) = get(console, "/jobs/cut").xpath("//a[b[@id='queued']]")
    assert len(set(listed(console, tile.get("href")))) == int(tile.findtext("b")) > 100


def test_the_log_is_searched_within_a_pass_or_in_all(console, site):
    assert listed(console, "/jobs/论坛/log?text=电池") == [site.url("/电池")]
    assert listed(console, "/jobs/论坛/log?status=4xx&pass=all") == [site.url("/gone")] * 2
    assert listed(console, "/jobs/论坛/log?host=elsewhere.example") == []


@pytest.mark.parametrize(
    ("query", "cause"), [("status=teapot", "teapot"), ("pass=9", "no pass"), ("before=x", "before")]
)
def test_a_bad_filter_is_explained(console, query, cause):
    assert cause in words(get(console, f"/jobs/cut/log?{query}", 422))


@pytest.mark.parametrize(("path", "part"), [("/jobs/cut/log", "lines"), ("/jobs/cut/frontier", "queues")])
def test_a_poll_leaves_out_a_costly_part_that_has_not_changed(console, path, part):
    page = get(console, path)
    polled = get(console, page.get_element_by_id("poll").get("data-address"))
    assert page.xpath(f"//*[@id='{part}']")
    assert polled.xpath("//*[@id='state']")
    assert not polled.xpath(f"//*[@id='{part}']")


def test_why_shows_the_way_to_a_url(console, site):
    page = get(console, "/jobs/论坛/why?" + urlencode({"url": site.url("/style")}))
    assert page.xpath("//ol//a/text()") == [site.url(target) for target in ("/", "/moved", "/style")]


def test_a_download_is_linked(console):
    (link,) = get(console, "/jobs/论坛/downloads").xpath("//a[@download][contains(., 'crawl.log')]/@href")
    assert console.get(link).body == (console.root / "论坛/logs/crawl.log").read_bytes()


def test_a_refused_form_keeps_what_was_typed_and_uploaded(console, site):
    typed = {"name": "kept", "seeds": f"\n{site.url()}", "toe_threads": "many", "scope.exclude": "(", "contact": '"<'}
    page = post(console, "/new", typed, {"my list (1).csv": f"网址\r\n{site.url('/p1')}\r\n".encode("gbk")})
    assert set(page.xpath("//*[@aria-invalid]/@name")) == {"toe_threads", "scope.exclude"}
    assert values(page).items() >= {"name": "kept", "toe_threads": "many", "contact": '"<'}.items()
    assert values(page)["seeds"] == typed["seeds"]

    page = post(console, "/new", values(page) | {"toe_threads": "3", "scope.exclude": ""})
    assert page.findtext(".//h1") == "kept"
    assert "网址" in (console.root / "kept" / console.manager.order("kept").seeds_file).read_text("gbk")


@pytest.mark.parametrize(
    ("typed", "field"),
    [
        ({"seeds": ""}, "seeds"),
        ({"seeds": "what"}, "seeds"),
        ({"name": "cut"}, "name"),
        ({"name": "../up"}, "name"),
        ({"schedule": "every day"}, "schedule"),
        ({"scope": "prefixes"}, "scope.prefixes"),
    ],
)
def test_a_form_says_which_field_is_wrong(console, site, typed, field):
    before = console.manager.names()
    assert post(console, "/new", {"seeds": site.url()} | typed).xpath("//*[@aria-invalid]/@name") == [field]
    assert console.manager.names() == before


def test_the_form_continues_in_the_editor_which_keeps_comments(console, site):
    draft = values(post(console, "/new", {"name": "drafted", "seeds": site.url(), "toe_threads": "4", "then": "yaml"}))
    assert "toe_threads: 4" in draft["text"]
    assert "drafted" not in console.manager.names()

    job = f"# 备注\n{draft['text']}seeds_file: files/more.txt  # uploaded\n"
    page = post(console, "/new/yaml", draft | {"text": "toe_thread: 1\n" + job}, {"more.txt": site.url("/p1").encode()})
    assert page.xpath("//*[@data-line]/@data-line") == ["1"]
    post(console, "/new/yaml", values(page) | {"text": job})
    assert console.manager.source("drafted") == job


def test_an_edit_does_not_undo_a_change_made_meanwhile_unasked(console, site):
    console.create("shared", [site.url()])
    mine = values(get(console, "/jobs/shared/edit")) | {"text": job_text([site.url("/mine")])}
    post(console, "/jobs/shared/frontier", {"seeds": site.url("/theirs")})

    page = post(console, "/jobs/shared/edit", mine)
    assert "has changed since" in words(page)
    assert site.url("/theirs") in console.manager.order("shared").seeds
    assert "Saved." in words(post(console, "/jobs/shared/edit", values(page)))
    assert console.manager.order("shared").seeds == [site.url("/mine")]


def test_the_pace_is_changed_or_the_field_is_marked(console, site):
    console.create("paced", [site.url()])
    page = post(console, "/jobs/paced/frontier", {"toe_threads": "0", "politeness.min_delay": "1.5"})
    assert page.xpath("//*[@aria-invalid]/@name") == ["toe_threads"]
    post(console, "/jobs/paced/frontier", {"toe_threads": "9", "politeness.min_delay": "1.5"})
    order = console.manager.order("paced")
    assert (order.toe_threads, order.politeness.min_delay) == (9, 1.5)


def test_a_pattern_is_previewed_and_then_excluded(console, site):
    page = get(console, "/jobs/cut/exclude?pattern=zip")
    assert sorted(page.xpath("//ul[@class='urls']//a/text()")) == [site.url("/a.zip"), site.url("/b.zip")]
    assert console.manager.order("cut").scope.exclude == []
    post(console, "/jobs/cut/exclude", page.xpath("//form[button[@class='danger']]")[0].form_values())
    assert console.manager.order("cut").scope.exclude == ["zip"]


def test_a_job_is_copied_and_deleted_after_confirmation(console):
    assert "already a job" in words(post(console, "/jobs/cut/copy", {"name": "论坛"}))
    post(console, "/jobs/cut/copy", {"name": "twin"})
    assert "cannot be undone" in words(get(console, "/jobs/twin/delete"))
    assert "twin" in console.manager.names()
    assert "Deleted twin." in words(post(console, "/jobs/twin/delete", {"csrf": ""}))
    assert not (console.root / "twin").exists()


def test_an_impossible_action_is_explained(console):
    page = parsed(console.request("POST", "/jobs/cut/pause"), 409)
    assert "it is finished" in words(page)
    assert page.xpath("//a[@href='/jobs/cut']")


def test_a_broken_job_file_can_still_be_seen_and_fixed(console, site):
    console.create("broken", [site.url()])
    (console.root / "broken/job.yaml").write_text("seeds: [\n")
    assert "job.yaml" in words(get(console, "/jobs/broken/frontier"))
    typed = values(get(console, "/jobs/broken/edit")) | {"text": job_text([site.url()])}
    assert "Saved." in words(post(console, "/jobs/broken/edit", typed))


@pytest.mark.parametrize("path", ["/jobs/nobody", "/jobs/cut/items?kind=../job", "/static/nothing.js"])
def test_what_is_not_there_is_not_found(console, path):
    assert "Not found" in words(get(console, path, 404))
