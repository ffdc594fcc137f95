"""A page without posts matches by its own text, and an index, an advert or a sidebar never does."""

import pytest

from toecrawl.processors.postprocess.keywords.processor import Keywords
from toecrawl.testing import run_processor

PROSE = "The harbour was quiet this morning, and the boats went out with the tide as they always do."
NAMES = ("Avoid Quillon at all costs", "Tides and their tables", "A walk along the shore")
MENU = "<ul>" + "".join(f'<li><a href="/{n}">Section number {n}</a></li>' for n in range(9)) + "</ul>"


def listed(row, names=NAMES):
    return "".join(row.format(url=f"/story/{n}", name=name, text=f"{name}. {PROSE}") for n, name in enumerate(names))


def matches(body, title="Harbour"):
    page = f"<title>{title}</title><h1>{title}</h1>{body}"
    return run_processor(Keywords(terms=["Quillon"]), page, url="https://example.org/a/b").items["matches"]


@pytest.mark.parametrize(
    "body",
    [
        listed('<article><h2><a href="{url}">{name}</a></h2><p>{text}</p></article>'),
        listed('<article><h2><a href="{url}">{name}</a></h2><p>{text}</p></article>', NAMES[:1]),
        listed('<h2><a href="{url}">{name}</a></h2><p>{text}</p>'),
        listed('<div><a href="{url}">{name}</a><div>{text}</div></div>'),
        "<ul>" + listed('<li><a href="{url}">{name}</a></li>') + "</ul>",
        "<ul>" + listed('<li><a href="{url}">{name}</a>: {text}</li>') + "</ul>",
        "<p>All about Quillon, and its phones.</p><table>"
        + listed('<tr><td><a href="{url}">{name}</a><td>3 replies<td>2026-03-01</tr>')
        + "</table>",
    ],
)
def test_an_index_does_not_match_even_by_its_title(body):
    assert matches(body, "Quillon") == []


@pytest.mark.parametrize(
    "beside",
    [
        f'<div class="sidebar"><p>Quillon. {PROSE * 3}</p></div>',
        f'<div class="ad-slot"><p>Quillon. {PROSE}</p></div>',
        f"<p>Sponsored: Quillon. {PROSE}</p>",
        listed('<article><h2><a href="{url}">{name}</a></h2><p>{text}</p></article>'),
    ],
)
def test_what_stands_beside_the_text_does_not_match(beside):
    assert matches(f"<p>{PROSE * 5}</p>{beside}") == []


@pytest.mark.parametrize(
    ("title", "body"),
    [
        ("Harbour", f"{MENU}<p>My Quillon broke today.</p>"),
        ("Harbour", f'<p>{PROSE} I blame <a href="https://quillon.example/">this firm</a>, of course.</p>'),
        ("Harbour", f"<p>Quillon. {PROSE * 5}</p>" + listed('<h3><a href="{url}">{name}</a></h3>', NAMES[1:])),
        ("Harbour", listed('<h2><a href="https://shop.example{url}">{name}</a></h2><p>{text}</p>')),
        ("My burnt Quillon", '<img src="phone.jpg">'),
    ],
)
def test_the_pages_own_words_match(title, body):
    assert len(matches(body, title)) == 1


def test_a_pdf_matches():
    pytest.importorskip("pypdf")
    stream = "BT /F 12 Tf 50 700 Td (The Quillon recall) Tj ET"
    objects = [
        "<</Type/Catalog/Pages 2 0 R>>",
        "<</Type/Pages/Kids[3 0 R]/Count 1>>",
        "<</Type/Page/Parent 2 0 R/Contents 4 0 R/Resources<</Font<</F<</Subtype/Type1/BaseFont/Helvetica>>>>>>>>",
        f"<</Length {len(stream)}>>stream\n{stream}\nendstream",
    ]
    body = "".join(f"{number} 0 obj\n{one}\nendobj\n" for number, one in enumerate(objects, 1))
    pdf = f"%PDF-1.4\n{body}trailer\n<</Root 1 0 R>>\nstartxref\n1\n%%EOF".encode()
    result = run_processor(Keywords(terms=["Quillon"]), pdf, headers={"Content-Type": "application/pdf"})
    assert [match["text"] for match in result.items["matches"]] == ["The Quillon recall"]
