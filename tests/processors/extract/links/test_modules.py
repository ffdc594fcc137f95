import json

import pytest

from support.site import reply
from toecrawl.processors.extract.links.modules import ModuleLinks
from toecrawl.processors.extract.links.stage_links import MAX_CHAIN
from toecrawl.testing import run_processor


def script(code):
    return reply(code, "text/javascript")


def loaded(code):
    options = {"headers": {"Content-Type": "text/javascript"}, "data": {"document": "http://h.test/page/"}}
    result = run_processor(ModuleLinks(), code, url="http://h.test/js/a.js", **options)
    return " ".join(link.url.removeprefix("http://h.test") for link in result.links)


@pytest.mark.parametrize("padding", ["", "x;" * 60_000], ids=["short", "long"])
@pytest.mark.parametrize(
    ("code", "expected"),
    [
        ('import{a}from"./b.js";import"/c";export * from\n"../d.mjs";import x from "bare"', "/js/b.js /c /d.mjs"),
        ("import(/* lazy */ `./b.js`); import('./' + n); import(`./${n}.js`); a.import('./no.js')", "/js/b.js"),
        ("new Worker('w.js', {}); navigator.serviceWorker.register('/sw.js')", "/page/w.js /sw.js"),
        ("new Worker(new URL('w.js', import.meta.url)); new URL('./', import.meta.url)", "/js/w.js"),
        ("importScripts('a.js', \"b.js\")", "/page/a.js /page/b.js"),
        ("hls.loadSource('v/all.m3u8?t=1'); is('.m3u8'); go(id + '/x.mpd')", "/page/v/all.m3u8?t=1"),
        ("""a = {"hd": "no.m3u8", "all": ["no.mpd", "no.m3u8"], "file": "yes.mpd"}""", "/page/yes.mpd"),
        ("\n// import './no.js'\n/*\n * import './no.js'\n */ Array.from('./no')", ""),
    ],
)
def test_what_a_script_loads(padding, code, expected):
    assert loaded(padding + code) == expected


def test_an_import_within_a_string_is_none():
    assert loaded("""help = "write import x from './no.js' there"; import './yes.js'""") == "/js/yes.js"


async def test_an_import_map_holds_for_the_modules_of_its_page(serve, crawl):
    cdn = serve({"/lib.js": script("import 'kit/a.js'"), "/kit/a.js": script("import 'kit/b.js'")}, host="cdn.test")
    imports = json.dumps({"imports": {"lib": cdn.url("/lib.js"), "kit/": cdn.url("/kit/")}})
    site = serve({"/": f"<script type=importmap>{imports}</script><script type=module>import 'kit/c.js'</script>"})
    await crawl(site.url())
    assert sorted(cdn.pages) == ["/kit/a.js", "/kit/b.js", "/kit/c.js", "/lib.js"]


@pytest.mark.parametrize(("scope", "length"), [({}, 3 + MAX_CHAIN), ({"max_embed_hops": 3}, 3)])
@pytest.mark.parametrize(
    ("tag", "code", "kind"),
    [
        ("<script src={}></script>", "import './{}'", "text/javascript"),
        ("<link rel=stylesheet href={}>", "@import '{}';", "text/css"),
    ],
)
async def test_a_chain_of_imports_ends_only_if_it_is_endless_or_the_job_limits_it(
    serve, crawl, tag, code, kind, scope, length
):
    cdn = serve({"*": lambda request: reply(code.format(int(request.target[1:]) + 1), kind)}, host="cdn.test")
    site = serve({"/": tag.format(cdn.url("/1"))})
    await crawl(site.url(), scope=scope)
    assert len(cdn.pages) == length


@pytest.mark.parametrize("piece", ["import ", "import(/*", 'from"', "importScripts('a',", ".m3u8'", "URL('"])
def test_long_runs_do_not_hang(piece):
    assert loaded("import './first.js';" + piece * 20_000).startswith("/js/first.js")


async def test_a_chain_of_imports_that_branches_ends_too(serve, crawl, monkeypatch):
    def sheet(request):
        return reply(f"@import '{request.target}a'; @import '{request.target}b';", "text/css")

    monkeypatch.setattr("toecrawl.processors.extract.links.stage_links.MAX_IMPORTERS", 5)
    cdn = serve({"/robots.txt": "", "*": sheet}, host="cdn.test")
    await crawl(serve({"/": f"<link rel=stylesheet href={cdn.url('/s')}>"}).url(), limits={"max_documents": 200})
    assert len(cdn.pages) == 7 + 4 * 5 * 2
