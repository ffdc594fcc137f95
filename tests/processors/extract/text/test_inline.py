from datetime import UTC, datetime

import pytest

from toecrawl.engine.web.dom import parse_page
from toecrawl.processors.extract.fields.text import labelled_values, text_of
from toecrawl.processors.extract.posts import find_posts
from toecrawl.processors.extract.text.blocks import segment

MATH = (
    "<math><semantics><mrow><mi>E</mi><mo>=</mo><mi>m</mi><msup><mi>c</mi><mn>2</mn></msup></mrow>"
    '<annotation encoding="application/x-tex">E=mc^2</annotation></semantics></math>'
)
CASES = [
    ("10<sup>6</sup> and 10<sup>-3</sup>", "10⁶ and 10⁻³"),
    ("<b>2</b><sup><i>n</i>+1</sup> and 2<sup>n</sup> and 2<sup>2<sup>5</sup></sup>", "2^(n+1) and 2^n and 2^2⁵"),
    ('10<span style="vertical-align: super">6</span>', "10⁶"),
    ('1987<sup><a href="#n3">3</a></sup>, 1988<a href="#n4"><sup>4</sup></a>.', "1987, 1988."),
    ('1987<sup class="reference">[3]</sup> 1988<a role="doc-noteref" href="#n">4</a>', "1987 1988"),
    ('1987<a href="#fn3">3</a> 1988<span class="footnote">4</span> note <a href="#note5">5</a>', "1987 1988 note 5"),
    ('10<span style="font-size: 70%; vertical-align: top">6</span>', "10⁶"),
    ('1<span class="frac"><span>1</span>⁄<span>2</span></span>', "1 1⁄2"),
    ('<span>漢<span class="rt">かん</span></span>字 <b class="rt">right</b>', "漢字 right"),
    ('<span class="old-price">40</span><span>55</span>', "55"),
    ("Quillon<sup>TM</sup> Quillon<sup>®</sup> Quillon<sup>beta</sup>", "Quillon™ Quillon® Quillon^beta"),
    ("1<sup>st</sup> 2<sup>ème</sup> XIX<sup>e</sup> M<sup>me</sup> n<sup>o</sup>", "1st 2ème XIXe Mme nº"),
    ("H<sub>2</sub>O Fe<sub>2</sub>O<sub>3</sub> 101<sub>2</sub> log<sub>2</sub>8", "H2O Fe2O3 101₂ log₂8"),
    ("x<sub>i</sub> 3<sup>1</sup>/<sub>2</sub>", "x_i 3¹/₂"),
    ("yes <sup>only in small print</sup>", "yes only in small print"),
    ("<sup>$</sup>24<sup>.95</sup>", "$24.95"),
    ("港の<ruby>防波<rp>(</rp><rt>ぼうは</rt><rp>)</rp>\n 堤<rt>てい</rt></ruby>は", "港の防波堤は"),
    ("<ruby><rb>漢<rt>かん<rb>字<rt>じ</ruby>を", "漢字を"),
    (MATH, "E=mc²"),
    ("<math><mfrac><mn>1</mn><mrow><mi>n</mi><mo>+</mo><mn>2</mn></mrow></mfrac></math>", "1/(n+2)"),
    (
        f'<span class="katex"><span class="katex-mathml">{MATH}</span><span class="katex-html">E=mc2</span></span>',
        "E=mc²",
    ),
    (f'<span class="mwe-math-element"><span style="display: none">{MATH}</span><img alt="E=mc^2"></span>', "E=mc²"),
    (
        f"<mjx-container><mjx-math>E=mc2</mjx-math><mjx-assistive-mml>{MATH}</mjx-assistive-mml></mjx-container>",
        "E=mc²",
    ),
    (
        f'<span class="MathJax_Preview">E=mc^2</span><span class="MathJax"><nobr>E=mc2</nobr>{MATH}</span>'
        '<script type="math/tex">E=mc^2</script>',
        "E=mc²",
    ),
    ('<span class="MathJax_Preview">x^2</span><script type="math/tex">x^2</script><script>no()</script>', "x^2"),
    ("<del>40</del><ins>55</ins> <ins>new</ins> <strike>old</strike> <s>$40</s><b>$55</b>", "55 new $55"),
    ("a <s>scam</s>firm, <del>really</del>.", "a scam firm, really."),
    ('<span class="sr-only">$24.95</span><span aria-hidden="true">$24<sup>95</sup></span>', "$24.95"),
    ('<span aria-hidden="true">5k</span><span class="visually-hidden">5,012</span>', "5k"),
    ('<a href="/x">terms<span class="screen-reader-text"> (new tab)</span></a>', "terms"),
    ('<span>Menu</span><span aria-hidden="true">Menu</span>', "Menu"),
    ('Quil<span hidden>x</span>l<i style="font-size:0">y</i>o&shy;n', "Quillon"),
    ('<span class="d-none d-md-inline">January</span><span class="d-md-none">Jan</span>', "January"),
    ('<i class="material-icons">home</i>Home<a class="headerlink" href="#h">¶</a>', "Home"),
]


def dom_of(markup):
    return parse_page(markup.encode(), "")[0]


@pytest.mark.parametrize(("markup", "wanted"), CASES)
def test_blocks_fields_and_posts_read_inline_markup_alike(markup, wanted):
    line, wanted = f"It says {markup} here, in so many words.", f"It says {wanted} here, in so many words."
    dom = dom_of(f"<p>{line}</p>")
    assert [block.text for block in segment(dom)] == [wanted]
    assert text_of(dom.find(".//p")) == wanted
    posts = "".join(
        f'<div class="post" id="post-10{n}"><a class="username" href="/u/{n}">user{n}</a> '
        f'<time datetime="2024-01-0{n}">2024-01-0{n}</time><div class="post-content">{line}</div></div>'
        for n in (1, 2, 3)
    )
    assert [post.text for post in find_posts(dom_of(posts), "http://a.test/t/1", datetime.now(UTC))] == [wanted] * 3


def test_the_former_reading_is_still_to_be_had():
    assert segment(dom_of("<p>10<sup>6</sup> <del>40</del><ins>55</ins>"), former=True)[0].text == "106 4055"


def test_a_field_may_point_at_what_is_struck_out_or_hidden():
    dom = dom_of("<p><del>40</del><ins>55</ins><span hidden>A1</span>")
    assert [text_of(dom.find(f".//{tag}")) for tag in ("del", "span")] == ["40", "A1"]


def test_a_labelled_value_keeps_its_exponent():
    [area] = labelled_values(dom_of("<p>Area: 80 m<sup>2</sup> in all</p>"), "Area")
    assert text_of(area.value) == "80 m² in all"


def test_a_cell_that_speaks_only_to_screen_readers_is_read():
    assert text_of(dom_of('<table><tr><td><i class="tick"></i><span class="sr-only">Yes</span>')) == "Yes"
