"""Markdown is judged by what a CommonMark parser with GitHub's tables makes of it."""

import html
from datetime import UTC, datetime

import lxml.html
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from toecrawl.engine.web.dom import parse_page
from toecrawl.processors.extract.article import find_article

PARSER = MarkdownIt("commonmark").enable(["table", "strikethrough"])
PROSE = "<p>The tide gauge is read twice a day, and what it shows is written into the log of the harbour.</p>"


def article(content):
    page = f"<meta name=generator content=DocBook><title>Gauges</title><main><h1>Gauges</h1>{PROSE}{content}{PROSE}"
    return find_article(parse_page(page.encode(), "")[0], "http://a.test/d/page", datetime.now(UTC))


def rendered(content):
    markup = PARSER.render(article(content).markdown).replace(">\n<", "><")
    return markup.strip().removeprefix("<h1>Gauges</h1>" + PROSE).removesuffix(PROSE)


@pytest.mark.parametrize(
    "markup",
    [
        "<h2>In C#</h2><p>Use <code>a`b</code>, <em>not</em> <strong>that</strong> or <s>this</s>.</p>",
        '<ol start="9"><li>Nine</li><li>Ten\n<ul><li>in it</li></ul></li></ol>',
        '<blockquote><p>Run:</p><pre><code class="language-sh">a\n\n  ```\n</code></pre></blockquote>',
        "<ul><li><p>First</p><pre><code>  x = 1\n</code></pre></li><li><p>Second</p></li></ul>",
        "<table><thead><tr><th>A</th><th>B</th></tr></thead><tbody><tr><td></td><td><code>a|b</code> c|d</td></tr>"
        "</tbody></table>",
        '<p>Look!<a href="http://b.test/x?a=1&amp;copy;#f">a [b] <code>c</code></a> and more words to it.</p>',
        "<p>1. Not a list<br />\n# nor a heading<br />\n===</p><p>&lt;script&gt; &amp;amp; ![a](b) __init__ a_b</p>",
    ],
)
def test_structure_survives_a_round_trip(markup):
    assert rendered(markup) == markup


@pytest.mark.parametrize(
    ("markup", "wanted"),
    [
        ('<h2>Use<span class="mw-editsection">[<a href="?e">edit</a>]</span><a href="#u">¶</a></h2>', "<h2>Use</h2>"),
        ('<p>See <a href="../a (b)">this</a>.</p>', '<p>See <a href="http://a.test/a%20%28b%29">this</a>.</p>'),
        ('<p>See <a href="javascript:go()">this</a> too.</p>', "<p>See this too.</p>"),
        ("<table><tr><td class=linenos><pre>1\n2</pre><td><pre>a\nb</pre></table>", "<pre><code>a\nb\n</code></pre>"),
        (
            '<div class="fragment">\n<div class="line">if a:</div>\n<div class="line">  b</div>\n</div>',
            "<pre><code>if a:\n  b\n</code></pre>",
        ),
    ],
)
def test_what_is_not_text_is_left_out(markup, wanted):
    assert rendered(markup) == wanted


def test_cells_stay_in_their_columns():
    table = "<table><tr><th colspan=2>A<th>B<tr><td rowspan=2>1<td>2<td><p>3<p>4<tr><td>5<td>6</table>"
    rows = [[cell.text_content() for cell in row] for row in lxml.html.fromstring(rendered(table)).iter("tr")]
    assert rows == [["A", "", "B"], ["1", "2", "34"], ["", "5", "6"]]


TEXTS = st.lists(st.sampled_from([*"\\`*_[]<>&#!|~-+=.():; a1é字“", "amp;", "http://x", "    "]), max_size=6).map(
    "".join
)
INLINE = st.sampled_from(
    ["{}", "<b>{}</b>", "<i>{}</i>", "<code>{}</code>", "<a href=/x>{}</a>", "<span>{}</span>", "{}<br>"]
)
AROUND = st.sampled_from(
    ["<p>{}", "<h2>{}</h2>", "<ul><li>{}</ul>", "<pre>{}</pre>", "<table><tr><th>a<th>b<tr><td>{}<td>c</table>"]
)


@settings(max_examples=300, deadline=None)
@given(AROUND, st.lists(st.tuples(INLINE, TEXTS), max_size=5))
def test_crawled_text_stays_text(around, runs):
    found = article(around.format("".join(tag.format(html.escape(text)) for tag, text in runs)))
    shown = lxml.html.fromstring(f"<div>{PARSER.render(found.markdown)}</div>")
    assert "".join(shown.text_content().split()) == "".join((found.title + found.text).split())
    assert {link.get("href") for link in shown.iter("a")} <= {"http://a.test/x"}
    assert shown.find(".//img") is None and shown.find(".//hr") is None
