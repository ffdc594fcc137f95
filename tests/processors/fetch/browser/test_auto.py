"""Which pages `mode: auto` renders."""

import pytest

from support.crawling import Output, toecrawl
from support.rendering import app, archived, data, needs_chromium
from support.site import links
from toecrawl import CrawlURI, open_crawl
from toecrawl.engine.storage.staging import current_staged
from toecrawl.engine.storage.state import Overlay, ProcessorState
from toecrawl.frontier.leveldb import LevelStore
from toecrawl.processors.fetch.browser.auto import MAX_FORMS, SAMPLES, SAMPLES_AFTER_A_GAIN, AutoPolicy, forms_of
from toecrawl.processors.fetch.browser.gains import REMEMBERED, Additions
from toecrawl.processors.fetch.browser.view import PageView

SITE = "http://a.test"
BANNER = "This site uses cookies to give you the best of all possible visits, and you cannot do much about it"


def view(text="", links=(), embeds=()):
    return PageView(text, frozenset(SITE + link for link in links), frozenset(SITE + embed for embed in embeds))


def prose(number):
    return " ".join(f"w{number}x{word}" for word in range(30))


@pytest.mark.parametrize(
    ("one", "same", "other"),
    [
        ("/wiki/Tea", "/wiki/%E8%8C%B6_(1)", "/talk/Tea"),
        ("/thread-1-1.html", "/thread-22-3.html", "/forum-2-1.html"),
        ("/en/t/a-long-title/7?page=2", "/en/t/tea/81?page=3", "/en/c/tea/81?page=3"),
        ("/viewtopic.php?t=1&f=2", "/viewtopic.php?f=3&t=4", "/viewforum.php?f=2&t=1"),
        ("/forum.php?mod=viewthread&tid=1", "/forum.php?mod=viewthread&tid=2", "/forum.php?mod=list&tid=1"),
        ("/2020/05/tea/", "/2021/11/pots-of-2021/", "/"),
    ],
)
def test_urls_of_one_template_share_a_form(one, same, other):
    assert forms_of(SITE + one)[0] == forms_of(SITE + same)[0] != forms_of(SITE + other)[0]


@pytest.mark.parametrize(
    ("text", "more_links", "embeds", "gain"),
    [
        ("", [], [], ""),
        ("3 minutes ago", [], [], ""),
        ("", [], ["/pixel?page=2&at=1700000002"], ""),
        (prose(9), [], [], "text"),
        ("这是只有脚本才会加载的一条很长的回复", [], [], "text"),
        ("$12.50", [], [], "text"),
        ("In stock", [], ["/stock?item=2&at=1700000002"], "text"),
        ("", ["/next/2"], [], "links"),
        ("", [], ["/photo.php?id=2"], "embeds"),
    ],
    ids=range(9),
)
def test_only_what_is_a_pages_own_is_a_gain(text, more_links, embeds, gain):
    first = Additions()
    furniture = ["/bundle.js", "/pixel?page=1&at=1700000001"]
    assert first.gain_of(SITE + "/1", view(prose(1)), view(f"{BANNER} {prose(1)} Top", ["/menu"], furniture))
    rendered = view(f"{BANNER} {prose(2)} {text or 'Top'}", ["/menu", *more_links], ["/bundle.js", *embeds])
    assert Additions(first.packed()).gain_of(SITE + "/2", view(prose(2)), rendered) == gain


class Visitor:
    """Takes pages through a policy whose state is in a real store."""

    def __init__(self, store):
        self._overlay = Overlay(store)
        self.state = ProcessorState(self._overlay, "browser")

    def renders(self, target, gains=False, html=None, pass_number=1):
        curi, policy = CrawlURI(SITE + target), AutoPolicy(self)
        curi.respond(200, {"Content-Type": "text/html"}, (html or f"<p>{prose(0)}<script></script>").encode())
        curi.staged.pass_number = pass_number
        token = current_staged.set(curi.staged)
        if is_rendered := policy.should_render(curi):
            policy.learn(curi, view(prose(0)), view(f"{prose(0)} {prose(target) if gains else ''}"))
        current_staged.reset(token)
        self._overlay.publish(curi.staged.rows)
        return is_rendered


@pytest.fixture
def visitor(tmp_path):
    store = LevelStore(tmp_path / "store")
    yield Visitor(store)
    store.close()


def test_a_form_is_sampled_again_and_taken_up_once_it_gains(visitor):
    rendered = [visitor.renders(f"/p/{n}") for n in range(600)]
    assert all(rendered[:SAMPLES])
    assert SAMPLES < sum(rendered) < 30
    assert visitor.renders("/p/shell", html='<div id="app"></div><script></script>')
    later = [visitor.renders(f"/p/{n}", gains=True) for n in range(600, 1000)]
    assert all(later[later.index(True) :])
    assert sum(visitor.renders(f"/p/{n}") for n in range(1000, 1030)) in range(SAMPLES_AFTER_A_GAIN, 23)
    assert visitor.renders("/p/1", pass_number=2)
    assert not visitor.renders("/new/1", html="<p>No script")


def test_the_state_of_a_host_is_bounded(visitor):
    for number in range(300):
        word = "".join(chr(97 + int(digit)) for digit in str(number))
        assert visitor.renders(f"/{word}/{word}/page", gains=True)
    assert len(visitor.state["forms a.test"]) <= 2 * MAX_FORMS + 1
    assert len(visitor.state["additions a.test"][1]) == 4 * REMEMBERED


def test_the_report_has_each_form(visitor):
    for number in range(5):
        visitor.renders(f"/p/{number}")
        visitor.renders(f"/t/{number}", gains=True)
    threads, pages = AutoPolicy(visitor).report_lines()
    assert (threads.text, pages.text) == ("5 5 rendered text a.test /t/*", "3 0 plain - a.test /p/*")
    assert (threads.summary, pages.summary) == ("a.test: 5 of 8 rendered pages gained, such as /t/*", "")


@needs_chromium
async def test_what_was_learnt_holds_after_a_resume_and_a_reshard(serve, crawl):
    fetching = "get(location.pathname + '.json').then(add)"
    routes = {f"/p/{n}": app("", f"<p>{prose(n)}") for n in range(14)}
    routes |= {f"/t/{n}": app(fetching, f"<p>{prose(n)}") for n in range(6)}
    targets = sorted(routes, key=lambda target: target not in ("/t/0", "/t/1"))
    site = serve({"/": links(*targets), **routes, **{f"/t/{n}.json": data(prose(-n - 1)) for n in range(6)}})
    limits = {"max_documents": 10}
    output = await crawl(site.url(), browser={"mode": "auto", "tabs": 1}, toe_threads=1, limits=limits)

    def rendered(kind):
        return sum(kind in line[3] and "rendered" in line[11].split(",") for line in Output(output.folder).log)

    samples = rendered("/p/")
    assert samples >= SAMPLES
    job = output.folder / "job.yaml"
    job.write_text(job.read_text().replace("max_documents: 10", "max_documents: 100"))
    assert toecrawl("reshard", output.folder, 2).returncode == 0
    await open_crawl(output.folder).run()
    assert {site.url(f"/t/{n}.json") for n in range(6)} <= set(archived(output))
    assert rendered("/p/") < samples + SAMPLES  # one or two may be sampled again
