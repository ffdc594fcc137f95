from support.crawling import toecrawl
from support.site import links, redirect

ON = {"skip_utility_pages": True}
NOINDEX = '<meta name="robots" content="noindex">'
NAMES = [f"p{letter}" for letter in "abcdefghijkl"]


def page(subject, *targets, nofollow=(), head=""):
    marked = "".join(f'<a rel="nofollow" href="{target}">x</a>' for target in nofollow)
    plain = "".join(f'<a href="{target}">x</a>' for target in ("/", *targets))
    return f"{head}<p>All that is known of {subject} is told here, at a length that makes it prose.</p>{plain}{marked}"


def wiki(*suffixes, nofollow=()):
    pages = {
        f"/w/{name}": page(name, *(name + each for each in suffixes), nofollow=[name + each for each in nofollow])
        for name in NAMES
    }
    return {"/": links(*pages), **pages}


def count(site, part):
    return sum(part in target for target in site.pages)


async def test_actions_and_repeats_are_left_out_and_explained(serve, crawl):
    suffixes = "?action=edit", "?action=history", "?sort=date", "?utm_source=x", "?print=1", "?replytocom=4"
    routes = wiki(*suffixes, nofollow=["/history", "?rev=3"])
    site = serve(routes)
    output = await crawl(site.url(), scope=ON)
    assert sorted(site.pages) == sorted(routes)
    assert f"utility_pages {site.url('/w/pa?sort=date')} LL" in (output.folder / "logs/scope.log").read_text()
    why = toecrawl("why", output.folder, site.url("/w/pa?sort=date")).stdout
    assert f"another sort order, by `sort=date`; the page is crawled as {site.url('/w/pa')}" in why


async def test_it_is_off_unless_the_job_says_so(serve, crawl):
    site = serve({"/": links("/a?action=edit"), "*": "x"})
    await crawl(site.url())
    assert site.pages == ["/", "/a?action=edit"]


async def test_a_pages_only_address_is_fetched(serve, crawl):
    only = ["/w/Print", "/history", "/w/edit", "/?action=view&id=7", "/?action=history", "/s?action=print&id=1"]
    only += ["/a?utm_source=x", "/list?sort=date", "/list?sort=date&page=2", "/b?print=1"]
    marked = ["/w/Edit", "/upload/plan.pdf", "/register/acme", "/c?action=print&id=2"]
    home = page("home", *only, "/a?fbclid=1", "/list?sort=name", nofollow=marked)
    site = serve({"/": home, **{target: page(target) for target in only + marked}})
    await crawl(site.url(), scope=ON)
    assert sorted(site.pages) == sorted(["/", *only, *marked])


async def test_a_variant_is_kept_if_the_plain_page_is_out_of_scope(serve, crawl):
    site = serve({"/": links("/a", "/a?print=1"), "*": "x"})
    await crawl(site.url(), scope=ON | {"exclude": ["/a$"]})
    assert site.pages == ["/", "/a?print=1"]


async def test_a_doubtful_form_is_judged_by_its_first_pages_even_across_a_resume(serve, crawl):
    routes = wiki("/edit", "/print", "/history", "?beitrag=7", nofollow=["?akce=rejstrik", "?reiter=kritik"])
    for name in NAMES:
        routes |= {
            f"/w/{name}/edit": redirect("/login"),
            f"/w/{name}/print": page(name),
            f"/w/{name}/history": page(f"the past of {name}"),
            f"/w/{name}?beitrag=7": routes[f"/w/{name}"].replace(f'"{name}', f'"/w/{name}'),
            f"/w/{name}?akce=rejstrik": page("the index", head=NOINDEX),
            f"/w/{name}?reiter=kritik": page(f"what readers say of {name}", head=NOINDEX),
        }
    site = serve(routes)
    await crawl(site.url(), scope=ON, toe_threads=1, limits={"max_documents": 22})
    await crawl(site.url(), scope=ON, toe_threads=1)
    counts = [count(site, part) for part in ("/edit", "/print", "akce", "beitrag", "/history", "reiter")]
    assert counts == [3, 3, 3, 8, 12, 12]


async def test_noindex_on_every_page_is_no_sign(serve, crawl):
    routes = {target: NOINDEX + body for target, body in wiki("/history").items() if target != "/"}
    routes |= {f"{target}/history": page(f"the past of {target}", head=NOINDEX) for target in routes}
    site = serve({"/": wiki()["/"], **routes})
    await crawl(site.url(), scope=ON)
    assert count(site, "/history") == len(NAMES)


async def test_a_list_applies_only_on_the_pages_that_it_names(serve, crawl):
    routes = {
        "/": links("/viewtopic.php?t=1", "/viewtopic.php?p=9"),
        "/viewtopic.php?t=1": links("?p=5", "?t=1&start=10"),
    }
    site = serve({**routes, "*": "x"})
    await crawl(site.url(), scope=ON)
    assert site.pages == [*routes, "/viewtopic.php?p=9", "/viewtopic.php?t=1&start=10"]


async def test_a_seed_brings_in_pages_of_its_own_sort(serve, crawl):
    site = serve({"/a?action=history": links("?action=history&offset=50", "?action=edit"), "*": "x"})
    await crawl(site.url("/a?action=history"), scope=ON)
    assert site.pages == ["/a?action=history", "/a?action=history&offset=50"]


async def test_turning_it_on_leaves_out_what_is_queued(serve, crawl):
    site = serve({"/": links("/a?action=edit", "/b"), "*": "x"})
    await crawl(site.url(), limits={"max_documents": 1})
    await crawl(site.url(), scope=ON)
    assert site.pages == ["/", "/b"]


async def test_a_language_a_category_or_a_commands_name_is_no_sign(serve, crawl):
    only = ["/history.php?lang=en", "/index.php?action=history&lang=en", "/help?cmd=diff", "/help?cmd=undo"]
    only += ["/list.asp?sort=1", "/list.asp?sort=2", "/list.asp?sort=%E8%8C%B6", f"/blob/{'a' * 40}/plan"]
    site = serve({"/index.php?lang=en": page("home", *only), "*": lambda request: page(request.target)})
    await crawl(site.url("/index.php?lang=en"), scope=ON)
    assert set(only) <= set(site.pages)


async def test_a_tool_that_takes_a_pages_name_is_judged_by_its_first_pages(serve, crawl):
    names = [f"Tea_{letter}" for letter in "abcdefghijkl"]
    routes = {"/": links(*(f"/w/{name}" for name in names))}
    for name in names:
        tools = f"/w/Verweise/{name}", f"/anmelden?von={name}", f"/wdiff?name={name}"
        routes[f"/w/{name}"] = page(name, *tools, f"/w/Kritik/{name}", f"/w/Bilder/{name}")
        echo = f"<h1>{name * 20}</h1><p>http://site.test/{name * 20}</p>"
        routes |= dict.fromkeys(tools, page("a tool", head=NOINDEX + echo))
        routes[f"/w/Kritik/{name}"] = page(f"what readers say of {name}", head=NOINDEX)
        routes[f"/w/Bilder/{name}"] = f"{NOINDEX}<img src=/{name}.png>"
    site = serve(routes)
    await crawl(site.url(), scope=ON, toe_threads=1)
    assert [count(site, part) for part in ("Verweise", "anmelden", "wdiff", "Kritik", "Bilder")] == [8, 8, 0, 12, 12]


async def test_the_ids_of_one_script_say_nothing_of_anothers(serve, crawl):
    copies, articles = ([f"/{name}?id={number}" for number in range(80)] for name in ("shop", "news"))
    routes = {"/": links("/shop"), "/news": page("news", *articles), **{each: page(each) for each in articles}}
    routes |= dict.fromkeys(["/shop", *copies], page("the shop", *copies, "/more"))
    site = serve({**routes, "/more": links("/news")})
    await crawl(site.url(), scope=ON, toe_threads=1)
    assert (count(site, "/shop?"), count(site, "/news?")) == (8, 80)
