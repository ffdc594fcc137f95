import json
import threading
from datetime import UTC, datetime
from unittest.mock import ANY

import lxml.html
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from toecrawl.engine.web.dom import parse_page
from toecrawl.processors.extract.article import Article, document, find_article
from toecrawl.processors.extract.article.processor import ArticleFinder
from toecrawl.testing import run_processor

NOW = datetime(2024, 5, 20, 4, tzinfo=UTC)
LINES = [
    f"On day {day} the wardens walked the sea wall with the school, and counted the curlews that were feeding from"
    " the mud, which have come back this year in greater numbers than anyone had hoped."
    for day in range(6)
]
CHINESE = [f"第{day}天，巡护员沿着海堤清点在滩涂上觅食的杓鹬，今年回来的数量比大家预想的还要多。" for day in range(3)]
OTHER = "Something else entirely was said here, at some length, by a person who had plenty of time to say it. "
HEAD = "<title>Curlews return | Marsh News</title><ul><li><a href=/>Home</a><li><a href=/b>Birds</a></ul>"
HEADLINE = "<h1>Curlews return</h1>"


def paragraphs(lines):
    return "".join(f"<p>{line}</p>" for line in lines)


def story(inset="", under_headline=""):
    text = paragraphs(LINES[:3]) + inset + paragraphs(LINES[3:])
    return f"{HEAD}<div>{HEADLINE}{under_headline}<div>{text}</div></div>"


MARKDOWN = "\n\n".join(["# Curlews return", *LINES])


def article(page, url=""):
    return find_article(parse_page(page.encode(), url)[0], url, NOW)


def linked_data(value):
    return f'<script type="application/ld+json">{json.dumps(value)}</script>'


def test_an_english_article():
    page = story(under_headline="<div>By Ada Reed | 3 May 2024</div>") + f"<footer>{OTHER}</footer>"
    assert article(page) == Article("Curlews return", "\n".join(LINES), "Ada Reed", "2024-05-03", "en", MARKDOWN)


def test_a_chinese_article_in_a_table_that_claims_to_be_english():
    page = f"""<html lang=en><title>杓鹬回到了沼泽_湿地新闻网</title><table><tr><td><a href=/>首页</a>
        <tr><td>杓鹬回到了沼泽<tr><td>2024年5月3日 08:15 来源：湿地新闻网 作者：芦苇
        <tr><td>{"<br><br>".join(CHINESE)}<p>（责任编辑：沙洲）</p><tr><td>关于我们</table>"""
    markdown = "\n\n".join(["# 杓鹬回到了沼泽", *CHINESE])
    assert article(page) == Article("杓鹬回到了沼泽", "\n".join(CHINESE), "芦苇", "2024-05-03T08:15:00", "zh", markdown)


@pytest.mark.parametrize(
    "inset",
    [
        "<figure><img src=a><figcaption>A curlew on the mud.</figcaption></figure>",
        "<div><img src=a><p>A curlew on the mud.</p></div>",
        "<p><span class=photoCaption>A curlew on the mud.</span></p>",
        f"<div class=newsletter_box><p>{OTHER}</p></div>",
        f"<div style='display:none'>{OTHER}</div>",
        "<p>Read more: <a href=x>Egrets</a> nest early</p>",
        "<p>Advertisement</p>",
        "<ul><li><a href=1>Egrets nest early</a><li><a href=2>Tides</a></ul>",
        "<div><h3><a href=1>Egrets</a></h3><p>They nest early this year.</p></div>" * 3,
    ],
)
def test_what_interrupts_the_text_is_left_out(inset):
    assert article(story(inset)).text.split("\n") == LINES


@pytest.mark.parametrize(
    "inset",
    [
        "<h2>Kept</h2>",
        "<ul><li>Kept</ul>",
        "<table><tr><td>Kept</table>",
        "<div class=social-embed><blockquote><p>Kept</p></blockquote></div>",
        "<div class='relative text-navy has-sidebar print:hidden'>Kept</div>",
        "<div class='hidden md:block'>Kept</div>",
    ],
)
def test_what_belongs_to_the_text_is_kept(inset):
    assert article(story(inset)).text.split("\n") == [*LINES[:3], "Kept", *LINES[3:]]


def test_an_article_in_parts_is_joined():
    parts = [f"<div><div class=part>{paragraphs(lines)}</div></div>" for lines in (LINES[:1], LINES[1:])]
    assert article(f"{HEAD}<div>{HEADLINE}{'<div class=ad>Buy</div>'.join(parts)}</div>").text.split("\n") == LINES


def test_short_sections_are_joined():
    sections = [f"<div><h2>Part {n}</h2><div class=k{n}>{paragraphs(LINES[n : n + 2])}</div></div>" for n in (0, 2, 4)]
    assert set(LINES) < set(article(f"{HEAD}<div>{HEADLINE}{''.join(sections)}</div>").text.split("\n"))


@pytest.mark.parametrize(
    "rest",
    [
        f"<div id=comments>{f'<div class=comment><p>{OTHER * 2}</p></div>' * 8}</div>",
        f"<div>{f'<div><h3><a href=1>Egrets</a></h3><p>{OTHER}</p></div>' * 8}</div>",
    ],
)
def test_a_short_article_is_not_lost_to_its_comments_or_to_teasers(rest):
    assert article(f"{HEAD}<div>{HEADLINE}<div><p>{LINES[0]}</p></div></div>{rest}").text == LINES[0]


def test_a_list_of_other_pages_ends_the_text():
    page = f"{HEAD}{HEADLINE}<div>{paragraphs(LINES)}<h3>Related stories</h3><p>Egrets nest early.</p></div>"
    assert article(page).text.split("\n") == LINES


@pytest.mark.parametrize("page", ["", HEAD, HEAD + HEADLINE])
def test_a_page_without_prose_has_no_text(page):
    assert article(page).text == ""


@pytest.mark.parametrize(
    "top",
    [
        "<title>Marsh News</title><div><h2>Curlews return</h2></div>",
        "<title>Curlews return - News</title>",
        "<title>Curlews return - News</title><h1><a href=/>The Marsh</a></h1><div>Curlews return</div>",
        "<svg><title>An icon</title></svg><meta property=og:title content='Curlews return'>",
    ],
)
def test_the_title_is_without_the_sites_name(top):
    assert article(f"{top}<div>{paragraphs(LINES)}</div>").title == "Curlews return"


def test_declared_authors_and_dates_come_first():
    graph = [
        {"@type": ["NewsArticle"], "datePublished": "2024-05-03T08:15:00Z", "author": [{"@id": "#a"}, "Bo Sand"]},
        {"@type": "Person", "@id": "#a", "name": "Ada Reed"},
    ]
    found = article(linked_data({"@graph": graph}) + story(under_headline="<p>By Staff, 9 May 2024</p>"))
    assert (found.author, found.date) == ("Ada Reed; Bo Sand", "2024-05-03T08:15:00+00:00")


@pytest.mark.parametrize(
    ("markup", "url", "author", "date"),
    [
        ("<meta name=author content='Ada Reed'><meta name=pubdate content=2024-05-03>", "", "Ada Reed", "2024-05-03"),
        ("<p><a rel=author href=a>Ada Reed</a> <time datetime=2024-05-03>Friday</time>", "", "Ada Reed", "2024-05-03"),
        ("<p>记者 芦苇 昨天 10:30", "", "芦苇", "2024-05-19T10:30:00"),
        ("<p>Photo by Bo Sand<p>yesterday", "https://example.org/2024/05/03/curlews", None, "2024-05-03"),
        ("<meta property=article:author content=https://example.org/ada>", "", None, None),
        (linked_data({"@type": "Article", "author": [[1], {"name": {}}], "datePublished": 7}), "", None, None),
        ("<script type=application/ld+json>" + "[" * 5000 + "</script>", "", None, None),
        ('<script type=application/ld+json>{"@type":' + "[" * 800 + "]" * 800 + "}</script>", "", None, None),
        (linked_data({"@type": "x" * 900_000}), "", None, None),
        (linked_data({"mainEntity": {"@type": "schema:BlogPosting", "author": "Bo Sand"}}), "", "Bo Sand", None),
    ],
    ids=range(10),
)
def test_other_sources_of_author_and_date(markup, url, author, date):
    found = article(story(under_headline=markup), url)
    assert (found.author, found.date) == (author, date)


@pytest.mark.parametrize(
    ("stated", "text", "language"),
    [
        ("en", "Die Flut ist da, und das Watt ist nicht mehr zu sehen.", "de"),
        ("pl-PL", "Kuliki wróciły na bagna.", "pl"),
        ("zh", "ダイシャクシギが干潟に戻ってきました。", "ja"),
        ("", "마도요가 갯벌로 돌아왔다.", "ko"),
        ("", "Kuliki wróciły na bagna.", None),
    ],
)
def test_language(stated, text, language):
    assert article(f"<html lang='{stated}'><p>{text}").language == language


PIECES = [HEAD, HEADLINE, LINES[0], "<div>", "</div>", "<p>", "<a href=x>", "</a>", "<li>", "<div class=ad>", "<img>"]


@settings(max_examples=200)
@given(st.lists(st.sampled_from([*PIECES, "<h1>", "<pre>", "<br>", "By ", "—", "</html>"]), max_size=25))
def test_any_markup_gives_only_its_own_words_and_is_left_as_it_was(pieces):
    dom = parse_page(" ".join(pieces).encode(), "")[0]
    before = lxml.html.tostring(dom)
    assert set(find_article(dom, "", NOW).text.split()) <= set(" ".join(dom.itertext()).split())
    assert lxml.html.tostring(dom) == before


def test_the_processor_emits_the_article_and_hands_it_on():
    result = run_processor(ArticleFinder(), story())
    fields = {"title": "Curlews return", "text": "\n".join(LINES), "author": None, "date": None, "language": "en"}
    fields["markdown"] = MARKDOWN
    facts = {"canonical": "https://example.org/", "noindex": False, "fetched": ANY, "fingerprint": ANY}
    verdict = {"duplicate": None, "duplicate_of": None}
    assert result.items["articles"] == [{"url": "https://example.org/", **fields, **facts, **verdict, "pass": 1}]
    assert result.curi.results[Article] == Article(**fields)


@pytest.mark.parametrize("options", [{"status": 404}, {"headers": {"Content-Type": "application/json"}}])
def test_only_html_that_was_found_is_read(options):
    assert not run_processor(ArticleFinder(), story(), **options).items


def test_a_huge_page_is_read_off_the_event_loop(monkeypatch):
    threads = []
    monkeypatch.setattr(
        document, "find_article", lambda *a, **k: threads.append(threading.current_thread()) or find_article(*a, **k)
    )
    for page in (story(), story("<p>More." * 6000)):
        assert run_processor(ArticleFinder(), page).items["articles"]
    assert [thread.name.startswith("asyncio") for thread in threads] == [False, True]
