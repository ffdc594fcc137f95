"""A watch over several passes of a real crawl: what is found, and what becomes of it."""

import json
import subprocess
import threading
import time
from functools import partial

import pytest

from support.alerting import alerts_of
from support.crawling import COMMAND, Output, toecrawl, write_job
from support.passes import next_pass
from support.site import links, reply

PROSE = "The harbour was quiet this morning, and the boats went out with the tide as they always do."
SIDE = "<aside><p>Buy Quillon phones today, at the very best prices in town, while stocks last.</p></aside>"


def post(number, text, subject=""):
    return (
        f'<div class="post" id="p{number}"><h3>{subject}</h3>'
        f'<a class="username" href="/member?u={number}">u{number}</a>'
        f'<span class="date">2026-03-01 10:{number % 60:02}</span><div class="content">{text}</div></div>'
    )


def thread(title, *posts, more=""):
    return f"<title>{title} - Harbour</title><h1>{title}</h1><main>{''.join(posts)}</main>{more}{SIDE}"


def chat(*numbers):
    return [post(number, f"{PROSE} ({number})") for number in numbers]


def blog(title, text, *comments):
    rows = "".join(
        f'<li class="comment" id="comment-{n}"><b class="comment-author">{who}</b><time>2026-03-0{n} 10:00</time>'
        f'<div class="comment-content"><p>{words}</p></div></li>'
        for n, (who, words) in enumerate(comments, 1)
    )
    article = f"<article><h1>{title}</h1><div class='entry-content'><p>{text}</p></div></article>"
    return f"<title>{title} - Blog</title>{article}<ol class='comments'>{rows}</ol>{SIDE}"


class Watch:
    def __init__(self, site, crawl):
        self.site, self.routes, self.output = site, site.routes, None
        self._crawl = crawl

    async def __call__(self, *, again=True, **settings):
        """Run a pass. Returns the author, or else the path, and the change of each line that it adds."""
        self.routes.setdefault("/", links(*self.routes))
        before = len(self.output.items("matches")) if self.output else 0
        crawl = partial(next_pass, self.output.folder) if self.output and again else self._crawl
        keywords = {"use": "keywords", "terms": ["Quillon"], "warning_words": ["fraud"], **settings}
        self.output = await crawl(self.site.url("/"), processors=["posts", keywords])
        assert not self.output.controller.statistics.processor_errors
        self.lines = self.output.items("matches")[before:]
        root = self.site.url("")
        return sorted((one["author"] or one["url"].removeprefix(root), one["change"]) for one in self.lines)


@pytest.fixture
def watch(serve, crawl):
    return Watch(serve({"/robots.txt": reply("User-agent: *\nDisallow: /member", "text/plain")}), crawl)


async def test_all_that_a_person_wrote_is_searched_once(watch):
    title, comments = "Avoid Quillon", [("ann", "Thanks for writing this up."), ("bo", "Quillon did that to me too.")]
    watch.routes |= {
        "/thread-7-2.html": thread(title, *chat(1703, 1704)),
        "/thread-7-1.html": thread(title, post(1701, "A fraud, as I said."), post(1702, PROSE, f"Re: {title}")),
        "/thread-8-1.html": thread(
            "Phones",
            post(1801, PROSE),
            post(1802, PROSE, "Not from Quillon"),
            post(1803, 'I got mine from <a href="https://shop.quillon.example/a">this shop</a>.'),
            post(1804, '<blockquote><a href="https://quillon.example/">this shop</a></blockquote>Was it cheap?'),
            post(1805, "My Quillon<sup>TM</sup> is fine."),
            post(1806, "私の<ruby>青<rt>あお</rt></ruby><ruby>峰<rt>みね</rt></ruby>は壊れました。"),
        ),
        "/blog/left/": blog("Moving", "We have left Quillon.", *comments),
        "/blog/left/comment-page-2/": blog("Moving", "We have left Quillon.", ("cy", PROSE), ("di", "Quite so.")),
        "/blog/left/?replytocom=2": blog("Moving", "We have left Quillon.", *comments),
        "/review": f"<title>Review</title><h1>Review</h1><p>{PROSE} Then my Quillon broke.</p>{SIDE}",
        "/review/print": f"<title>Review</title><h1>Review</h1><p>{PROSE} Then my Quillon broke.</p>",
        "/about": f"<title>About</title><h1>About</h1><p>{PROSE}</p>{SIDE}",
    }
    found = await watch(terms=["Quillon", "青峰"])
    assert [who.removesuffix("/print") for who, _ in found] == [
        *("/blog/left/", "/review", "bo", "u1701", "u1802", "u1803", "u1805", "u1806")
    ]
    opening = next(one for one in watch.lines if one["author"] == "u1701")
    assert (opening["thread_title"], opening["attention"]) == (title, ["fraud"])
    assert opening["thread_url"] == watch.site.url("/thread-7-1.html")
    assert [opening["snippet"][a:b] for a, b in opening["highlights"]] == ["Quillon"]
    assert await watch(terms=["Quillon", "青峰"]) == []


async def test_an_advert_in_another_sites_frame_does_not_match(watch):
    advert = watch.site.url("/advert", host="adverts.test")
    watch.routes |= {"/": f'<p>{PROSE}</p><iframe src="{advert}"></iframe>', "/advert": "<p>Buy Quillon phones.</p>"}
    assert await watch() == []
    assert watch.output.status(advert) == 200


async def test_what_is_deleted_or_drops_the_name_is_marked_and_keeps_its_words(watch):
    angry = [post(number, f"Quillon is a fraud ({number}).") for number in range(1001, 1005)]
    first = thread("One", *chat(1000), *angry[:2], *chat(1010))
    watch.routes |= {
        "/thread-1-1.html": first,
        "/thread-2-1.html": thread("Two", angry[2], *chat(1020)),
        "/thread-3-1.html": thread("Three", angry[3], *chat(1030)),
    }
    assert len(await watch()) == 4
    watch.routes |= {
        "/thread-1-1.html": thread("One", *chat(1000), post(1002, "Never mind."), *chat(1010)),
        "/thread-2-1.html": reply(status=404),
        "/thread-3-1.html": "<title>提示信息</title><p>抱歉，指定的主题不存在或已被删除或正在被审核</p>",
    }
    assert await watch() == [("u1001", "gone"), ("u1002", "withdrawn"), ("u1003", "gone"), ("u1004", "gone")]
    assert all(one["text"].startswith("Quillon is a fraud") and not one["attention"] for one in watch.lines)
    assert await watch() == []
    watch.routes["/thread-1-1.html"] = first
    assert await watch() == [("u1001", "restored"), ("u1002", "restored")]
    assert all(one["attention"] == ["fraud"] for one in watch.lines)


async def test_a_post_that_moves_or_is_hidden_for_a_while_is_not_gone(watch):
    mention = post(1003, "Quillon is slow.")
    pages = {
        "/thread-1-1.html": thread("One", *chat(1001, 1002)),
        "/thread-1-2.html": thread("One", mention, *chat(1004, 1005)),
        "/thread-2-1.html": thread("Two", post(2001, "Quillon is fast."), *chat(2002)),
        "/news": blog("News", "Quillon has a new phone."),
    }
    watch.routes |= pages
    assert len(await watch()) == 3
    watch.routes |= {
        "/thread-1-1.html": reply(status=403),
        "/thread-1-2.html": thread("One", *chat(1004, 1005)),
        "/thread-2-1.html": "<title>Two</title><p>You must log in to the Quillon forum.</p>",
        "/news": "<title>Server busy</title><h1>Server busy</h1><p>Quillon's site is busy. Try again later.</p>",
    }
    assert await watch() == []
    watch.routes |= pages | {
        "/thread-1-1.html": thread("One", *chat(1002), mention),
        "/thread-1-2.html": thread("One", *chat(1004, 1005)),
    }
    assert await watch() == []


async def test_a_thread_that_stays_refused_is_gone_unless_the_whole_site_refuses(watch):
    threads = {
        f"/thread-{n}-1.html": thread(f"No. {n}", post(n * 1000, f"Quillon {n}."), *chat(n * 1000 + 1))
        for n in range(1, 7)
    }
    watch.routes |= threads
    assert len(await watch()) == 6
    watch.routes |= dict.fromkeys(threads, reply(status=403))
    assert [await watch(), await watch()] == [[], []]
    watch.routes |= threads | {
        "/thread-1-1.html": reply(status=403),
        "/thread-2-1.html": reply(status=302, headers={"Location": "/"}),
        "/thread-3-1.html": reply(status=301, headers={"Location": "/renamed"}),
        "/renamed": threads["/thread-3-1.html"],
    }
    assert [await watch(), await watch(), await watch()] == [[], [("u1000", "gone"), ("u2000", "gone")], []]
    watch.routes |= threads
    assert await watch() == [("u1000", "restored"), ("u2000", "restored")]


async def test_old_posts_are_a_baseline_when_posts_is_added_to_a_job(watch, crawl):
    old = [post(1001, f"Quillon is slow. {PROSE}"), *chat(1002)]
    watch.routes |= {"/": links("/t"), "/t": thread("One", *old)}
    watch.output = await crawl(watch.site.url("/"), processors=[{"use": "keywords", "terms": ["Quillon"]}])
    watch.routes["/t"] = thread("One", *old, post(1003, "Quillon is fast."))
    await watch()
    assert [(one["author"], one["baseline"]) for one in watch.lines] == [("u1001", True), ("u1003", False)]


async def test_a_short_complaint_of_an_outage_is_no_notice(watch):
    complaint = "<title>The service is down</title><h1>The service is down</h1><p>That is the third time this week.{}"
    watch.routes["/note"] = complaint.format("")
    assert await watch() == []
    watch.routes["/note"] = complaint.format(" Thank you, Quillon.")
    assert await watch() == [("/note", "new")]


async def test_a_title_is_found_where_the_tab_does_not_begin_with_it(watch):
    heads = [
        "<title>数码论坛</title><h2>Quillon 手机爆炸</h2>",
        "<title>Harbour forum</title><h1>Harbour forum</h1><div class=topic-title>Quillon exploded</div>",
        "<title>Pier :: View topic - Quillon broke</title><a class=maintitle href=/thread-3-1.html>Quillon broke</a>",
        "<title>Quillon forum</title><h2>Which phone?</h2>",
    ]
    for number, head in enumerate(heads, 1):
        watch.routes[f"/thread-{number}-1.html"] = head + "".join(chat(number * 1000, number * 1000 + 1))
    assert await watch() == [("u1000", "new"), ("u2000", "new"), ("u3000", "new")]


async def test_later_terms_are_applied_to_what_is_stored_without_fetching(watch, tmp_path):
    kept = [post(1001, "Quillon is a scam."), post(1002, "Zenith is good.")]
    watch.routes |= {
        "/thread-1-1.html": thread("One", *kept, post(1003, "Zenith is bad."), *chat(1004)),
        "/gone": blog("News", "Zenith has a new phone."),
    }
    await watch()
    watch.routes |= {"/thread-1-1.html": thread("One", *kept, *chat(1004)), "/gone": reply(status=410)}
    assert await watch() == []
    asked = len(watch.site.requests)
    (tmp_path / "tone.py").write_text("def negativity(passages):\n    return [0.9 * ('scam' in p) for p in passages]\n")
    later = {"terms": ["Quillon", "Zenith"], "warning_words": ["scam"], "tone": {"classifier": f"{tmp_path}/tone.py"}}
    assert await watch(again=False, **later) == [
        *[("/gone", "gone"), ("/gone", "new"), ("u1001", "updated")],
        *[("u1002", "new"), ("u1003", "gone"), ("u1003", "new")],
    ]
    assert len(watch.site.requests) == asked
    assert all(one["baseline"] for one in watch.lines)
    assert [(one["attention"], one["negativity"]) for one in watch.lines[:2]] == [(["scam"], 0.9), ([], 0)]
    watch.routes["/thread-1-1.html"] = thread("One", *kept, *chat(1004), post(1005, "Zenith is a scam."))
    assert await watch(**later) == [("u1005", "new")]
    assert (watch.lines[0]["baseline"], watch.lines[0]["negativity"]) == (False, 0.9)
    watch.routes["/thread-1-1.html"] = thread("One", kept[0], post(1002, "Zenith is so-so."), *chat(1004, 1005))
    assert await watch(terms=["Quillon"], warning_words=["scam"]) == []


async def test_keywords_that_are_added_to_a_job_search_its_archive(watch, crawl):
    watch.routes |= {"/": links("/t"), "/t": thread("One", post(1001, "Quillon is slow."), *chat(1002))}
    watch.output = await crawl(watch.site.url("/"), processors=["posts"])
    watch.routes["/t"] = thread("One", *chat(1002), post(1003, "Quillon is fast."))
    assert await watch() == [("u1001", "gone"), ("u1001", "new"), ("u1003", "new")]
    assert [one["baseline"] for one in watch.lines] == [True, False, False]


async def test_a_classifier_that_fails_costs_no_match(watch, tmp_path):
    (tmp_path / "tone.py").write_text("def negativity(passages):\n    raise OSError('no GPU')\n")
    watch.routes["/news"] = blog("News", "Quillon has a new phone.")
    assert await watch(tone={"classifier": str(tmp_path / "tone.py")}) == [("/news", "new")]
    assert watch.lines[0]["negativity"] is None
    assert ["no GPU" in one.message for one in watch.output.controller.statistics.warnings.values()] == [True]


async def test_a_corrected_classifier_judges_stored_matches_anew(watch, tmp_path):
    path = tmp_path / "tone.py"
    path.write_text("def negativity(passages):\n    return [0.5 / ('slow' in p) for p in passages]\n")
    watch.routes["/t"] = thread("One", post(1001, "Quillon is slow."), post(1002, "Quillon is fast."))
    await watch(tone={"classifier": str(path)})
    assert [one["negativity"] for one in watch.lines] == [0.5, None]
    path.write_text("def negativity(passages):\n    return [0.7 for p in passages]\n")
    await watch(tone={"classifier": str(path)})
    assert [(one["change"], one["negativity"]) for one in watch.lines] == [("updated", 0.7)] * 2


async def test_a_deleted_thread_is_gone_from_changes_and_a_notice_is_warned_of(serve, tmp_path):
    trail = '<div class="nav"><a href="/">Harbour</a> › <a href="/forum-1.html">Phones</a></div>'
    threads = {f"/thread-{n}-1.html": trail + thread(f"No. {n}", *chat(n * 1000, n * 1000 + 1)) for n in range(1, 6)}
    site, hook = serve({"/": links(*threads), **threads}), serve({"*": "ok"})
    again = partial(
        next_pass, tmp_path, site.url(), processors=["posts"], alerts=[{"use": "webhook", "url": hook.url()}]
    )
    assert {one["board"] for one in (await again()).items("posts")} == {"Phones"}
    site.routes["/thread-1-1.html"] = trail + "<p>抱歉，指定的主题不存在或已被删除或正在被审核</p>"
    await again()
    changes = (await again()).items("changes")
    assert [(one["change"], one["kind"]) for one in changes] == [("gone", "page"), *[("gone", "posts")] * 2]
    assert [one["title"] for one in alerts_of(hook.requests)] == ["Baseline taken"]
    site.routes["/thread-2-1.html"] = "<p>论坛升级中，预计明早恢复。"
    warnings = (await again()).controller.statistics.warnings.values()
    assert [one.url for one in warnings if "busy or closed" in one.message] == [site.url("/thread-2-1.html")]


def test_extract_runs_keywords(tmp_path):
    (tmp_path / "t.html").write_text(thread("Avoid Quillon", *chat(1001, 1002)))
    job = write_job(
        tmp_path / "job.yaml", "https://example.org/", processors=["posts", {"use": "keywords", "terms": ["Quillon"]}]
    )
    result = toecrawl("extract", "--job", job, "--item", "matches", tmp_path / "t.html")
    assert [json.loads(line)["author"] for line in result.stdout.splitlines()] == ["u1001"]


def forum(*replies):
    posts = [post(1001, "Quillon is slow."), post(1002, "Zenith is good."), *chat(1003)]
    return {
        "/robots.txt": reply("User-agent: *\nDisallow: /member", "text/plain"),
        "/": links("/thread-1-1.html", "/thread-2-1.html", "/last"),
        "/thread-1-1.html": thread("One", *posts, *replies),
        "/thread-2-1.html": thread("Two", *chat(2001), *([] if replies else [post(2002, "Quillon!")]), *chat(2003)),
        "/last": "<p>The end.",
    }


def test_a_kill_and_a_reshard_repeat_and_lose_nothing(serve, tmp_path):
    sites = [serve(forum(), address=f"127.0.0.{number}") for number in (1, 2, 3)]
    hook, output, is_held = serve({"*": "ok"}), Output(tmp_path / "crawl"), threading.Event()
    job = write_job(
        tmp_path / "job.yaml",
        [site.url() for site in sites],
        processors=["posts", {"use": "keywords", "terms": ["Quillon"]}],
        alerts=[{"use": "webhook", "url": hook.url("/hook")}],
    )

    def run(*arguments):
        result = toecrawl(*arguments)
        assert result.returncode == 0, result.stderr

    def told(number):
        return sorted((one["author"], one["change"]) for one in output.items("matches") if one["pass"] == number)

    def hold(request):
        is_held.set()
        return reply("<p>The end.", delay=60)

    run("crawl", job, "--dir", output.folder)
    for site in sites:
        site.routes |= forum(post(1004, "Quillon is worse now."))
    sites[0].routes["/last"] = hold
    with subprocess.Popen([*COMMAND, "crawl", str(output.folder), "--again"], stderr=subprocess.DEVNULL) as crawl:
        deadline = time.monotonic() + 60
        while not (is_held.is_set() and told(2)) and time.monotonic() < deadline:
            time.sleep(0.1)
        crawl.kill()
    sites[0].routes["/last"] = "<p>The end."
    run("crawl", output.folder)
    assert told(2) == [("u1004", "new")] * 3 + [("u2002", "gone")] * 3

    run("reshard", output.folder, 2)
    stored = output.folder / "job.yaml"
    stored.write_text(stored.read_text().replace('"Quillon"', '"Quillon", "Zenith"'))
    run("crawl", output.folder, "--again")
    assert told(3) == [("u1002", "new")] * 3
    assert not [one for one in output.items("changes") if one["pass"] == 3]
    alerts = {one["id"]: one for one in alerts_of(hook.requests)}.values()
    assert [one["author"] for one in alerts if one["kind"] == "match"] == ["u1004"] * 3
    assert [one["title"] for one in alerts if one["kind"] != "match"] == ["Baseline taken", "Baseline extended"]


async def test_what_a_picture_is_said_to_show_is_searched(watch):
    pictures = [
        '<img src="a.jpg" alt="My burnt Quillon">',
        '<a href="a.jpg"><img src="b.jpg" alt="Quillon, from behind"></a>',
        '<img src="smilies/1.gif" alt="Quillon">',
        '<img src="1.gif" alt=":quillon:">',
        '<span class="avatar"><img src="2.png" alt="Quillon fan"></span>',
        '<blockquote><img src="a.jpg" alt="My burnt Quillon"></blockquote>',
    ]
    watch.routes["/thread-7-1.html"] = thread(
        "Phones", *(post(1700 + n, PROSE + one) for n, one in enumerate(pictures))
    )
    assert await watch() == [("u1700", "new"), ("u1701", "new")]
