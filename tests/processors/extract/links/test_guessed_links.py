import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from support.site import reply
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
    [([], []), (["script_links", "json_links"], ["/api/list", "/js/m.js", "/page/2", "/pic.png"])],
)
async def test_guesses_are_followed_only_on_request_and_within_the_scope(serve, crawl, processors, more):
    other = serve({"*": "x"}, host="other.test")
    script = f'import "./m.js"; show("pic.png"); get("/api/list"); get("{other.url()}")'
    routes = {"/js/s.js": reply(script, "text/javascript"), "/api/list": reply('["/page/2"]', "application/json")}
    site = serve({"/": "<script src=/js/s.js></script>", "*": "x", **routes})
    await crawl(site.url(), processors=processors)
    assert (sorted(site.pages), other.requests) == (sorted(["/", "/js/s.js", *more]), [])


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
