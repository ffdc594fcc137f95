import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from support.site import links, reply, text
from toecrawl.processors.extract.links import scripts
from toecrawl.processors.extract.links.scripts import JsonLinks, ScriptLinks
from toecrawl.processors.extract.parsers import javascript
from toecrawl.processors.extract.parsers.javascript import guesses
from toecrawl.testing import run_processor


def guessed(code):
    return [guess.reference for guess in guesses(code)]


def found(processor, body, content_type):
    result = run_processor(processor, body, url="http://h.test/a/", headers={"Content-Type": content_type})
    return " ".join(link.hop + link.url.removeprefix("http://h.test") for link in result.links)


@pytest.mark.parametrize(
    ("code", "references"),
    [
        ("""a = "/one"; b('two.png'); c = `https://c.test/3`""", ["/one", "two.png", "https://c.test/3"]),
        (r'"http:\/\/c.test\/\u8336?a\x3d1"', ["http://c.test/茶?a=1"]),
        ("""w('<a href="/u?x=1&amp;y=2">')""", ["/u?x=1&y=2"]),
        ("""import a from "./a.js"; import "lodash"; require("./inner.js")""", ["./a.js"]),
        ("""s.replace(/"/g, ""); go("/after")""", ["/after"]),
        ("""// "/no"\n/* '/no' */ "/yes" """, ["/yes"]),
        ("""["Tea.com", "Node.js", "text/html", "1.5", "a/b", "/", "and/or", "/user/:id", "/a b"]""", []),
        ("""get("/item/" + id + "/edit.php"); `/item/${id}`; "/list?page=" """, []),
    ],
)
def test_what_is_taken_for_a_url(code, references):
    assert guessed(code) == references


def test_inline_scripts_handlers_and_javascript_urls_use_the_pages_base():
    page = """<base href=/f/><a href=/known onclick="go('1.html')"></a><a href="javascript:open('/two')"></a>
        <script>a = ["/known", "/three"]</script><script type=text/template>"/no"</script>"""
    assert found(ScriptLinks(), page, "text/html") == "L/known X/f/1.html X/two X/three"


def test_json_gives_only_urls_that_need_no_base():
    body = json.dumps({"next": "/page/2", "name": "a.png", "html": "<img src='http://h.test/i'>"})
    assert found(JsonLinks(), body, "application/json") == "X/page/2 X/i"


def test_oversized_json_is_cut(monkeypatch):
    monkeypatch.setattr(javascript, "MAX_CODE", 12)
    monkeypatch.setattr(scripts, "MAX_CODE", 12)
    result = run_processor(JsonLinks(), '["/one", "/two"]', headers={"Content-Type": "application/json"})
    assert (len(result.links), result.curi.annotations) == (1, ["linksTrunc:size"])


@pytest.mark.parametrize(
    ("processors", "more"),
    [([], ["/js/m.js"]), (["script_links", "json_links"], ["/api/list", "/js/m.js", "/page/2", "/pic.png"])],
)
async def test_guesses_are_followed_only_on_request_and_within_the_scope(serve, crawl, processors, more):
    other = serve({"*": "x"}, host="other.test")
    script = f'import "./m.js"; show("pic.png"); get("/api/list"); get("{other.url()}")'
    routes = {"/js/s.js": reply(script, "text/javascript"), "/api/list": reply('["/page/2"]', "application/json")}
    site = serve({"/": "<script src=/js/s.js></script>", "*": "x", **routes})
    await crawl(site.url(), processors=processors)
    assert (sorted(site.pages), other.requests) == (sorted(["/", "/js/s.js", *more]), [])


@pytest.mark.parametrize(
    ("markup", "expected"),
    [
        (
            "<select><option value=''>Go<option value=/b>B<option value='?p=2'><option value='c/'></select>",
            "/b /a/?p=2 /a/c/",
        ),
        ("<select><option value=Europe/London><option value=12><option value=red></select>", ""),
        ("<select onchange='location=this.value'><option value=0><option value=news></select>", "/a/news"),
        ("""<select onchange="location.href='/c/'+this.value+'.html'"><option value=7></select>""", "/c/7.html"),
        (
            """<tr data-href=/row><td onclick="location.href='more'"><b onclick="window.open('?x=1')">""",
            "/row /a/more /a/?x=1",
        ),
    ],
)
def test_menus(markup, expected):
    assert found(ScriptLinks(), markup, "text/html").split() == ["X" + each for each in expected.split()]


async def test_a_file_that_a_script_names_is_an_embed_on_any_host(serve, crawl):
    other = serve({"*": text("x")}, host="other.test")
    site = serve({"/": f"<script>s.src = '{other.url('/lib.js')}'; go('{other.url('/page.html')}')</script>"})
    await crawl(site.url(), processors=["script_links"])
    assert other.pages == ["/lib.js"]


async def test_a_script_whose_guesses_keep_failing_is_given_up_and_no_other(serve, crawl):
    def script(folder, count):
        return reply(json.dumps([f"/{folder}/{number}" for number in range(count)]), "text/javascript")

    routes = {
        "/bad.js": script("bad", 300),
        "/good.js": script("good", 30),
        "/more": links("/bad/299"),
        "/bad/299": "x",
    }
    page = "<script src=/bad.js></script><script src=/good.js></script><a href=/more>m</a>"
    site = serve({"/": page, **routes, **{f"/good/{number}": "x" for number in range(30)}})
    output = await crawl(site.url(), processors=["script_links"])
    assert sum(target.startswith("/good/") for target in site.pages) == 30
    assert 20 < sum(target.startswith("/bad/") for target in site.pages) < 35
    assert "/bad/299" in site.pages  # a page links to it
    assert output.line(site.url("/bad/202"))[1::10] == ["-5002", "failing_guesses"]
    assert site.url("/bad.js") in (output.folder / "reports/script_links-report.txt").read_text()


async def test_a_skipped_guess_is_fetched_once_if_a_link_to_it_turns_up_later(serve, crawl):
    guessed = [*(f"/bad/{number}" for number in range(100)), *(f"/good/{number}" for number in range(9)), "/good/last"]
    routes = {"/good/last": links("/bad/99", "/good/other"), "/good/other": links("/bad/99"), "/bad/99": "x"}
    routes |= {"/": "<script src=/a.js></script>", "/a.js": reply(json.dumps(guessed), "text/javascript")}
    site = serve(dict.fromkeys(guessed[100:], "x") | routes)
    await crawl(site.url(), processors=["script_links"], toe_threads=1)
    assert "/bad/97" not in site.pages and site.pages.count("/bad/99") == 1


async def test_a_folder_in_which_a_failing_script_is_right_is_spared(serve, crawl):
    good = [f"/good/{number}" for number in range(20)]
    code = json.dumps([f"/bad/{number}" for number in range(200)] + good)
    site = serve(
        {"/": "<script src=/a.js></script>", "/a.js": reply(code, "text/javascript"), **dict.fromkeys(good, "x")}
    )
    await crawl(site.url(), processors=["script_links"])
    assert set(site.pages) >= set(good)
    assert len(site.pages) < 80


async def test_a_name_that_fails_beside_every_page_is_given_up(serve, crawl):
    pages = {f"/{n}/": f"<a href=/{n + 1}/>x</a><script>load('skin.png')</script>" for n in range(1, 60)}
    site = serve({"/": links(*pages), **pages})
    await crawl(site.url(), processors=["script_links"])
    assert 20 <= sum(target.endswith("skin.png") for target in site.pages) < 45


@pytest.mark.parametrize("piece", ['"', "'\\", "/*", "=/", "=/[", "`${", '"<a ', '"../'])
def test_long_runs_do_not_hang(piece):
    assert guessed('"/first";' + piece * 20_000)[0] == "/first"


@settings(max_examples=200)
@given(st.lists(st.sampled_from([*"\"'`/\\*[]=+\n x茶", "\\ud800", "\\u{", "<a href=", "import "])).map("".join))
def test_junk_cannot_spoil_what_precedes_it(junk):
    references = guessed('"/first";' + junk)
    assert references[0] == "/first"
    assert all(reference.encode().decode() == reference for reference in references)


@pytest.mark.parametrize("form", ["\"{} '/no'\"", "/*{} '/no'*/", "`{}\n'/no'`"])
def test_a_token_that_takes_several_matches_is_still_one(form):
    assert [guess.reference for guess in guesses(form.format("\\**" * 120_000) + ";'/yes'")] == ["/yes"]


def test_markup_is_found_late_in_a_long_string():
    assert [guess.reference for guess in guesses(f"'{'x ' * 300_000}<a href=/yes>'")] == ["/yes"]
