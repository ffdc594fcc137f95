from datetime import UTC, datetime
from pathlib import Path

import pytest

from toecrawl.engine.web.dom import parse_page
from toecrawl.processors.extract.article import find_article

POSTGRESQL = Path("/usr/share/doc/postgresql-doc-15/html")
INTRO = "A gauge tells how high the water stands, and this page says how it is set up and how it is read."
OTHER = "This is a long sentence about something else, which a reader of the manual would not take for its text."


def article(page, **options):
    return find_article(parse_page(page.encode(), "")[0], "http://a.test/", datetime.now(UTC), **options)


def section(name):
    return f'<div class="part" id="{name.lower()}"><h2>{name}</h2><div><p>Short:</p><pre>{name} 1;</pre></div></div>'


@pytest.mark.parametrize(
    "around",
    [
        f"<nav><p>{OTHER}</p></nav>",
        f'<div class="sphinxsidebar"><p>{OTHER}</p></div>',
        f'<div id="comments"><h3>2 comments</h3><p>{OTHER}</p><pre>mine</pre></div>',
        f"<div hidden>{OTHER}</div>",
        '<p>Next: <a rel="next" href="b">Reading the gauge</a>, Up: <a rel="up" href="c">Gauges</a></p>',
        "<div><h3>Topics</h3><ul><li><a href=#a>One</a><li><a href=#b>Two</a><li><a href=c>Bugs</a></ul></div>",
        "<p>Copyright 2024 The Harbour Board, and all those who have helped it over the years.</p>",
    ],
)
def test_every_section_is_kept_whatever_it_is_called_and_nothing_around_them(around):
    names = ["Comments", "Cookies", "Menu"]
    found = article(f"<title>Gauges</title><h1>Gauges</h1><p>{INTRO}</p>{''.join(map(section, names))}{around}")
    assert found.text.split("\n") == [INTRO, *(line for name in names for line in (name, "Short:", f"{name} 1;"))]


def test_code_in_a_tab_that_is_not_open_is_kept():
    assert article(f"<h1>Gauges</h1><p>{INTRO}</p><pre>a</pre><div hidden><pre>b</pre></div>").text.endswith("a\nb")


@pytest.mark.parametrize(
    ("line", "date"),
    [
        ("<pre>SELECT '1999-01-08';</pre>", None),
        ("<p>Try <code>1999-01-08</code></p>", None),
        ("<table><tr><td>1999-01-08<td>ISO</table>", None),
        ("<p>Release date: 2024-05-03</p>", "2024-05-03"),
    ],
)
def test_an_example_is_not_the_pages_date(line, date):
    assert article(f"<title>Gauges</title><h1>Gauges</h1>{line}<p>{INTRO}</p><pre>go</pre>{line}").date == date


def test_a_comment_forms_label_is_no_author():
    form = '<form><p class="comment-form-author"><label>Name *</label><input name=author></p></form>'
    assert article(f"<h1>Gauges</h1><div><p>{INTRO}</p></div>{form}").author is None


def test_a_comment_gives_neither_author_nor_date():
    comment = '<ol class="comment-list"><li><div class="comment-author">Eve says</div><div>2024-05-03</div></ol>'
    found = article(f"<h1>Gauges</h1><div>{f'<p>{INTRO}</p>' * 3}</div>{comment}")
    assert (found.author, found.date) == (None, None)


def test_the_title_is_not_the_projects_name_or_a_sections():
    page = (
        f'<title>Tide: Gauges</title><div>Tide</div><div class="title">Gauges</div><h1>Intro</h1><p>{INTRO}<pre>a</pre>'
    )
    assert (article(page).title, article(page).text) == ("Gauges", f"Intro\n{INTRO}\na")


@pytest.mark.skipif(not POSTGRESQL.exists(), reason="the PostgreSQL manual is not installed")
@pytest.mark.parametrize("name", ["sql-comment", "datatype-datetime", "sql-createview", "queries-with"])
def test_a_real_manual_keeps_its_code(name):
    page = (POSTGRESQL / f"{name}.html").read_text()
    found = article(page)
    listings = [pre.text_content().strip() for pre in parse_page(page.encode(), "")[0].iter("pre")]
    assert listings and all(listing in found.text for listing in listings)
    assert found.date is None and "Prev\n" not in found.text
