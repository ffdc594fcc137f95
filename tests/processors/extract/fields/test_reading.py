import json
from datetime import UTC, datetime

import pytest

from toecrawl import JobError
from toecrawl.jobs.launch.open_crawl import check_job_file
from toecrawl.processors.extract.fields.page import TemplatePage
from toecrawl.processors.extract.fields.reading import read_records
from toecrawl.processors.extract.fields.template import Template

SITE = "https://shop.example"


def read(html, fields, **more):
    page = TemplatePage(html, f"{SITE}/a/b.html", "utf-8", datetime(2024, 5, 2, 3, tzinfo=UTC))
    return read_records(Template(name="x", fields=fields, **more), page)


def value(html, field):
    return next((record["v"] for record in read(html, {"v": field})), None)


def linked(data):
    return f'<script type="application/ld+json">{data if isinstance(data, str) else json.dumps(data)}</script>'


@pytest.mark.parametrize(
    ("html", "field", "expected"),
    [
        ("<h1> A\n<b>b</b>c<br>d<script>x</script>e<!-- f -->g</h1>", "h1", "A bc deg"),
        ("<h1></h1><h1>second</h1>", "h1", "second"),
        ("<p>a<p>b", "//p[2]", "b"),
        ("<p>a<p>b", {"xpath": "count(//p)", "type": "number"}, 2),
        ("<p title=t>", "//p/@title", "t"),
        ("<p data-id=7>", {"css": "p", "attr": "data-id", "type": "number"}, 7),
        ("<p>a<p><p>a<p>b", {"css": "p", "all": True}, ["a", "a", "b"]),
        ("<p>a", {"css": "i", "all": True}, None),
        ("<b>x</b>", ["i", {"meta": "og:title"}, "b"], "x"),
        ("<i>ask</i><b>7</b>", [{"css": "i", "type": "number"}, {"css": "b", "type": "number"}], 7),
        ("<p>No. 12, no. 34", {"css": "p", "regex": r"(?i)no\. (\d+)", "all": True}, ["12", "34"]),
        (r'<script>x = {"n": "\u624b\u673a\/A&amp;B"}</script>', {"regex": '"n": "(.*?)"'}, "手机/A&B"),
        ('<meta property="og:title" content="T">', {"meta": "og:title"}, "T"),
        ('<meta name="Description" content="D">', {"meta": "description"}, "D"),
        ('<p><a href="../c?q#f">x</a>', {"css": "p", "type": "url"}, f"{SITE}/c?q"),
        ('<base href="/z/"><a href="c">x</a>', {"css": "a", "type": "url"}, f"{SITE}/z/c"),
        ('<a href="javascript:x()">x</a>', {"css": "a", "type": "url"}, None),
        ('<time datetime="2020-01-02">then</time>', {"css": "time", "type": "date"}, "2020-01-02"),
        ("<p>昨天 10:30", {"css": "p", "type": "date"}, "2024-05-01T10:30:00"),
        ("<html lang=de><p>1.299 Stück", {"css": "p", "type": "number"}, 1299),
    ],
)
def test_sources(html, field, expected):
    assert value(html, field) == expected


@pytest.mark.parametrize(
    ("html", "amount"),
    [
        ("<del>$30</del> $19.99", 19.99),
        ("$19<sup>99</sup>", 19.99),
        ("$1,019.<sup>99</sup>", 1019.99),
        ("1.019<sup>99</sup> €", 1019.99),
        ("<i>¥</i><b>19</b><i>.99</i>", 19.99),
    ],
)
def test_prices_in_pieces(html, amount):
    assert value(f"<p>{html}</p>", {"css": "p", "type": "price"})["amount"] == amount


@pytest.mark.parametrize(
    "html",
    [
        "<p>Brand: Two Words</p><p>more</p>",
        "<p><b>Brand:</b> Two <i>Words</i><br>more</p>",
        "<p><b>Brand</b>: Two Words <b>Colour:</b> red</p>",
        "<p>型号：7 brand：Two Words 颜色：红</p>",
        "<p>Size: 7 | Brand: Two Words | Colour: red</p>",
        "<a>Brand</a><a>Sale</a><table><tr><th><b>Brand</b></th><td>Two Words</td><td>more</td></tr></table>",
        "<dl><dt>Brand<dd>Two Words<dt>Colour<dd>red</dl>",
        "<div><span>Brand</span><span>Two Words</span></div>",
        "<div><div><i></i>Brand</div><div>Two Words</div><div>more</div></div>",
        "<h2>Brand</h2><p>Two<p>Words<h2>More</h2>",
    ],
)
def test_a_label_is_found_however_it_is_marked_up(html):
    assert value(html, {"label": "Brand"}) == "Two Words"


@pytest.mark.parametrize(
    "html",
    [
        "<ul><li>Brand: </li><li>Colour: red</li></ul>",
        "<p><b>Brand:</b> <b>Colour:</b> red",
        "<p>Brand:<br>Colour: red",
        "<table><tr><td>Brand<td><tr><td>Colour<td>red</table>",
        "<dl><dt>Brand<dt>Colour<dd>red</dl>",
    ],
)
def test_a_label_without_a_value_does_not_take_the_next_one(html):
    assert value(html, {"label": "Brand"}) is None


@pytest.mark.parametrize(
    "html",
    [
        "<table class=t><thead><tr><td>K<td>V<tbody><tr><th colspan=2>Group<tr><th>A:<td>1<tr><td>B<td>2</table>",
        "<table class=t><tr><th>A<td>1<th>B<td>2</table>",
        "<table class=t><tr><th rowspan=2>Group<td>A<td>1<tr><td>B<td>2</table>",
        "<table class=t><tr><td>A<td>1</table><table class=t><tr><td>B<td>2<tr><td>A<td>1</table>",
        "<dl class=t><dt>A：<dd>1</dd><div><dt>B<dd>2</div></dl>",
        "<ul class=t><li>A：1<li><span>B</span><span>2</span><li>Neither</ul>",
        "<p class=t>A: 1<br>B: 2</p>",
    ],
)
def test_tables(html):
    assert value(html, {"css": ".t", "type": "table"}) == {"A": "1", "B": "2"}


def test_a_name_that_a_table_repeats_keeps_all_its_values():
    assert value("<dl><dt>A<dd>1<dd>2<dt>A<dd>3</dl>", {"css": "dl", "type": "table"}) == {"A": "1; 2; 3"}


@pytest.mark.parametrize(
    "html",
    [
        '<img src="/wait.gif" data-original="/p.jpg">',
        '<img src="data:image/gif;base64,R0lG"><noscript><img src="/p.jpg"></noscript>',
        '<img src="/s.jpg" srcset="/m.jpg 400w, /p.jpg 800w">',
        '<a href="/p.jpg"><img src="/s.jpg"></a>',
        '<a href="/page.html"><img src="/p.jpg"></a>',
        '<i style="background: url(/p.jpg)"></i>',
    ],
)
def test_images(html):
    assert value(f"<body>{html}", {"css": "body > *", "type": "image", "all": True}) == [f"{SITE}/p.jpg"]


def test_json_ld_graphs_arrays_and_references():
    related = {"@type": "Product", "name": "Other"}
    product = {"@type": ["Thing", "https://schema.org/Product"], "name": "A &amp; B", "isRelatedTo": related}
    product |= {"brand": {"@id": "#b"}, "image": ["/1.jpg", {"@type": "ImageObject", "url": "/2.jpg"}]}
    product |= {"offers": [{"price": "1.299", "priceCurrency": "EUR"}, {"price": 7}]}
    product |= {"additionalProperty": [{"name": "Weight", "value": 3}]}
    html = "<html lang=de>" + linked("{{{") + linked([{"@graph": [{"@id": "#b", "name": "Quillon"}, product]}])
    fields = {
        "names": {"jsonld": "Product.name", "all": True},
        "brand": {"jsonld": "Product.brand"},
        "images": {"jsonld": "Product.image", "type": "image", "all": True},
        "first": {"jsonld": "offers.price", "type": "price"},
        "second": {"jsonld": "Product.offers.1.price", "type": "number"},
        "specs": {"jsonld": "Product.additionalProperty", "type": "table"},
        "absent": {"jsonld": "Product.name.x.3"},
    }
    assert list(read(html, fields)[0].values()) == [
        *(["A & B"], "Quillon", [f"{SITE}/1.jpg", f"{SITE}/2.jpg"]),
        *({"amount": 1.299, "currency": "EUR"}, 7, {"Weight": "3"}, None),
    ]


@pytest.mark.parametrize(
    "text",
    [
        '{"@type": "Product", "name": "A\nB", "x": [1,],}',
        '//<![CDATA[\n{"@type": "Product", "name": "A B"};\n//]]>',
        "{'@type': 'Product', name: 'A B'}",
        '{"@type": "WebSite"} {"@type": "Product", "name": "A B"}',
        '{"@type": "Product", "description": "a 6" screen", "name": "A B", "offers": {"pri',
        "{&quot;@type&quot;: &quot;Product&quot;, &quot;name&quot;: &quot;A B&quot;}",
    ],
)
def test_broken_json_ld(text):
    assert value(linked("[" * 5000) + linked(text), {"jsonld": "Product.name"}) == "A B"


def test_repeated_records_read_within_each_and_can_reach_the_page():
    html = "<h1>Kettles</h1><a href=/1><b>A</b> #1</a><a href=/2><b>B</b></a>"
    fields = {"name": "b", "link": {"css": "a", "type": "url"}, "n": {"regex": r"#(\d)"}, "list": "//h1"}
    assert read(html, fields, each="a") == [
        {"name": "A", "link": f"{SITE}/1", "n": "1", "list": "Kettles"},
        {"name": "B", "link": f"{SITE}/2", "n": None, "list": "Kettles"},
    ]
    html = linked({"@type": "ItemList", "itemListElement": [{"item": {"name": "A"}}, {}, {"item": {"name": "B"}}]})
    found = read(html, {"name": {"jsonld": "item.name"}}, each={"jsonld": "ItemList.itemListElement"})
    assert found == [{"name": "A"}, {"name": "B"}]


@pytest.mark.parametrize(
    ("lines", "message"),
    [
        ("v: h1 >", "not a valid CSS selector"),
        ("v: a::attr(href)", "an attribute with `attr`"),
        ("v: //p[", "not valid XPath"),
        ("v: //p[ends-with(., 'x')]", "no function ends-with"),
        ("v: //p[$x]", "no variables"),
        ("v:\n  css: p\n  regex: (", "not a valid regular expression"),
        ("v:\n  - p\n  - {xpath: '//['}", "not valid XPath"),
        ("v: #id", "in quotes"),
        ("v: {css: p, xpath: //p}", "not both"),
        ("v: {css: p, type: prize}", "did you mean price"),
        ("v: {css: p, atr: x}", "did you mean attr"),
        ("v: {jsonld: '$.a[0]'}", "dotted path"),
        ("v: [p, {css: i, type: date}]", "the same `type`"),
        ("url: a", "choose another name"),
    ],
)
def test_a_mistake_is_a_job_error_at_its_line(tmp_path, lines, message):
    head = f"seeds: [{SITE}/]\nprocessors:\n- use: fields\n  templates:\n  - name: x\n    fields:\n      a: h1\n"
    job = head + "".join(f"      {line}\n" for line in lines.split("\n"))
    (tmp_path / "job.yaml").write_text(job)
    with pytest.raises(JobError, match=rf"job.yaml:{len(job.splitlines())}: .*{message}"):
        check_job_file(tmp_path / "job.yaml")
