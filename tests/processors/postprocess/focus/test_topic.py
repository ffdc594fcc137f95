import logging
import random
from collections import Counter
from pathlib import Path

import pytest

from support.crawling import toecrawl
from support.site import in_turn, redirect, reply
from toecrawl.engine.web.dom import parse_page
from toecrawl.processors.extract.text.blocks import segment
from toecrawl.processors.postprocess.focus.examples import learn_terms, read_example
from toecrawl.processors.postprocess.focus.relevance import link_signals, path_similarity
from toecrawl.processors.postprocess.focus.topic import Topic

FILLER = "The harbour was quiet that morning, and the boats lay still on the mud. " * 5


def page(title, *anchors, text=FILLER):
    entries = "".join(f'<li><a href="{target}">{words}</a>' for target, words in anchors)
    return f"<title>{title}</title><h1>{title}</h1><p>{text}</p><ul>{entries}</ul>"


@pytest.mark.parametrize(
    ("term", "mention", "other"),
    [
        ("battery life", "Batteries' LIFE", "a life of batteries"),
        ("write-ahead log", "WAL settings", "walls"),
        ("text search", "textsearch", "search"),
        ("电池", "手机电池怎么样", "水池电话"),
        ("5G手机", "最新５Ｇ手机", "4G手机"),
        ("cat", "Cats", "category"),
    ],
)
def test_what_counts_as_a_mention(term, mention, other):
    topic = Topic({term: 1})
    assert topic.of_a_label(mention) == pytest.approx(0.8) and topic.of_a_label(other) < 0.2


def test_weights_and_frequency():
    topic = Topic({"camera": 2, "lens": 1, "surveillance": -2})
    scores = [topic.of_a_label(text) for text in ("camera lens", "camera", "lens", "surveillance camera", "other")]
    assert scores == sorted(set(scores), reverse=True)
    assert topic.of_a_text(FILLER + "camera " * 9) > 2 * topic.of_a_text(FILLER * 4 + "camera") > 0


def test_a_weight_of_nothing_drops_a_term_even_the_last():
    assert Topic({"camera": 0}).of_a_label("camera") == Topic({"camera": -1}).of_a_label("camera") == 0


def test_urls():
    topic = Topic({"camera": 1, "电池": 1})
    assert all(
        topic.of_a_url(f"http://a.test/{path}") > 0.5 for path in ("bestCameras2", "digicamera", "%E7%94%B5%E6%B1%A0")
    )
    assert topic.of_a_url("http://camera.test/") == 0
    parent = "http://a.test/lenses/zoom/1.html"
    assert (
        path_similarity(parent, "http://a.test/lenses/zoom/2.html")
        > path_similarity(parent, "http://a.test/lenses/")
        > 0
    )
    assert (
        path_similarity(parent, "http://a.test/jobs/")
        == path_similarity(parent, "http://b.test/lenses/zoom/1.html")
        == 0
    )


def test_a_link_is_judged_by_its_block_and_by_what_it_stands_under():
    markup = f"""<h2>Cameras</h2><p><a href=under>one</a></p><h2>Other</h2>
    <ul><li>Cameras<ul><li><a href=nested>two</a></ul><li><a href=after>three</a></ul>
    <p>{FILLER} Of the camera there is <a href=prose>more</a>.</p><p><a href=image><img alt=camera></a></p>"""
    signals = dict(link_signals(Topic({"camera": 1}), segment(parse_page(markup.encode(), "")[0])))
    assert [name for name, each in signals.items() if each.section] == ["under", "nested"]
    assert signals["prose"].block > 0.5 and signals["image"].anchor > 0.5 and not signals["after"].block


async def test_the_best_goes_first_and_moves_up(serve, crawl):
    others = [(f"/{n}", "news") for n in range(8)]
    site = serve(
        {"/": page("Home", *others, ("/x", "cameras")), "/x": page("Cameras", ("/7", "a camera")), "*": page("-")}
    )
    output = await crawl(site.url(), topic={"terms": ["camera"]})
    assert site.pages[:3] == ["/", "/x", "/7"] and len(site.pages) == len(set(site.pages)) == 10
    items = {item["url"]: item for item in output.items("topic")}
    assert items[site.url("/x")]["score"] > 0.6 > items[site.url("/7")]["score"]
    assert items[site.url("/7")]["predicted"] > 0.8


async def test_a_queued_page_moves_up_when_a_good_link_redirects_to_it(serve, crawl):
    others = [(f"/{n}", "news") for n in range(4)]
    site = serve({"/": page("Home", *others, ("/old", "cameras")), "/old": redirect("/3"), "*": page("-")})
    output = await crawl(site.url(), topic={"terms": ["camera"]}, toe_threads=1)
    assert site.pages.index("/3") < site.pages.index("/1") and len(site.pages) == 6
    assert next(item for item in output.items("topic") if item["url"] == site.url("/3"))["predicted"] > 0.8


@pytest.mark.parametrize("frontier", [{"queue_policy": "elfhash", "seen": "bloom"}, {"queue_policy": "ip"}])
async def test_nothing_is_lost_or_doubled_with_retries_and_a_topic_added_on_resume(serve, crawl, frontier):
    chance, routes = random.Random(1), {}
    for n in range(40):
        anchors = [(f"/{chance.randrange(40)}", chance.choice(["camera", "lens", "news"])) for _ in range(6)]
        answer = reply(page(chance.choice(["Camera", "Other"]), (f"/{(n + 1) % 40}", "next"), *anchors))
        routes[f"/{n}"] = in_turn(reply(status=500), answer) if n % 10 == 9 else answer
    site = serve(routes)
    settings = {"frontier": frontier, "fetch": {"retry_delay": 0.01, "max_retries": 1}}
    topic = {"terms": {"camera": 2, "lens": 1}}
    await crawl(site.url("/0"), limits={"max_documents": 3}, **settings)
    await crawl(site.url("/0"), limits={"max_documents": 15}, topic=topic, **settings)
    output = await crawl(site.url("/0"), topic=topic, **settings)
    assert Counter(site.pages) == {f"/{n}": 2 if n % 10 == 9 else 1 for n in range(40)}
    assert len({item["url"] for item in output.items("topic")}) == len(output.items("topic")) == 37


async def test_it_roams_to_the_best_host_of_a_gbk_page(serve, crawl):
    dull, good = serve({"*": page("-")}, host="dull.test"), serve({"*": page("-")}, host="good.test")
    home = page("首页", (dull.url(), "招聘"), (good.url(), "电池续航测试")).encode("gbk")
    site = serve({"/": reply(home, "text/html; charset=gbk")})
    await crawl(
        site.url(), topic={"terms": ["电池"]}, scope={"prefixes": ["*"]}, limits={"max_documents": 2}, toe_threads=1
    )
    assert (good.pages, dull.pages) == (["/"], [])


@pytest.mark.parametrize(
    ("crossed", "fetched"), [(0, ["/"]), (2, ["/", "/1", "/2"]), (3, ["/", "/1", "/2", "/3", "/4", "/5"])]
)
async def test_it_crosses_only_so_many_off_topic_pages(serve, crawl, crossed, fetched):
    routes = {f"/{n or ''}": page("Camera" if n == 3 else "Other", (f"/{n + 1}", "next")) for n in range(5)}
    site = serve({**routes, "/5": page("End")})
    output = await crawl(site.url(), topic={"terms": ["camera"], "threshold": 0.5, "max_off_topic": crossed})
    assert site.pages == fetched
    if crossed < 3:
        assert (
            "turned away by topic. To get such URLs, loosen"
            in toecrawl("why", output.folder, site.url(f"/{crossed + 1}")).stdout
        )


async def test_a_frame_does_not_begin_the_count_of_off_topic_pages_anew(serve, crawl):
    routes = {f"/{n}": page("Other", text=f"<iframe src=/frame{n}></iframe>") for n in range(6)}
    site = serve({**routes, **{f"/frame{n}": page("Other", (f"/{n + 1}", "next")) for n in range(5)}})
    await crawl(site.url("/0"), topic={"terms": ["camera"], "threshold": 0.5})
    assert site.pages == ["/0", "/frame0", "/1", "/frame1"]


@pytest.mark.parametrize(
    ("example", "anchor", "charset"),
    [
        (
            page("Curlews", text="The curlew probes the mud with its long bill. A curlew calls at dusk."),
            "A curlew",
            "utf-16",
        ),
        ("手机电池的保养。电池怕冷，电池也怕热，所以不要把电池放在车里。", "换电池", "gbk"),
    ],
)
async def test_terms_are_learnt_from_examples(serve, crawl, tmp_path, caplog, example, anchor, charset):
    (tmp_path / "example").write_bytes(example.encode(charset))
    site = serve({"/": page("Home", ("/a", "the jobs"), ("/b", anchor)), "*": page("-")})
    with caplog.at_level(logging.INFO):
        output = await crawl(site.url(), topic={"examples": [str(tmp_path / "example")]})
    assert site.pages == ["/", "/b", "/a"] and "terms learnt from the examples" in caplog.text
    assert list((output.folder / "files").rglob("example"))


def learnt_from(path, title, text):
    path.write_text(f"<title>{title}</title><p>{text}", "utf-8")
    return learn_terms([read_example(path)])


def test_chinese_terms_are_whole_words_of_the_page_and_not_of_its_site(tmp_path):
    text = "电池怕冷，电池也怕热。屏幕越亮，续航越短。换了电池，续航更好。手机、测试。"
    terms = learnt_from(tmp_path / "a.html", "手机电池续航测试_数码网", text)
    assert list(terms)[:4] == ["电池", "续航", "手机", "测试"]
    assert not terms.keys() & {"机电", "池续", "航测", "冷电", "数码"}


def test_phrases_are_learnt_and_words_of_any_subject_are_not(tmp_path):
    text = "For example, a salt marsh floods. The salt marshes in this chapter drain. Note the salt marsh, for example."
    terms = learnt_from(tmp_path / "a.html", "Tides", text)
    assert terms["salt marsh"] == 1 and "tides" in terms and not terms.keys() & {"example", "chapter", "note"}


@pytest.mark.parametrize(
    ("topic", "message"),
    [
        ("{}", "needs `terms`"),
        ("{terms: camera}", "must be a list"),
        ("{terms: ['?']}", "is no term"),
        ("{terms: {camera: much}}", "must be a number"),
        ("{terms: {camera: -1}}", "positive weight"),
        ("{examples: [missing.html]}", "topic.examples[0]: must name a file that exists"),
        ("{examples: ['https://a.test/']}", "save the page"),
        ("{examples: [empty.html]}", "no text to learn from"),
    ],
)
def test_a_wrong_topic_is_refused_at_its_line(tmp_path, topic, message):
    Path(tmp_path, "empty.html").touch()
    Path(tmp_path, "job.yaml").write_text(f"seeds: [a.test]\ntopic: {topic}\n")
    result = toecrawl("check", "job.yaml", cwd=tmp_path)
    assert result.returncode == 2 and "job.yaml:2: topic" in result.stderr and message in result.stderr
