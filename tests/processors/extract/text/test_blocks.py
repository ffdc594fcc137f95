import lxml.html
import pytest

from toecrawl.engine.uri import CrawlURI
from toecrawl.engine.web.dom import parse_page
from toecrawl.processors.extract.text.blocks import blocks_of, segment

PROSE = "The tide came in over the marsh, and the curlews moved up to the sea wall to wait for it to turn again. " * 2


def dom(page):
    return parse_page(page.encode(), "https://example.org/")[0]


@pytest.mark.parametrize(
    ("page", "texts"),
    [
        ("<div>one<p>two <b>bold</b>er</p>three</div>", ["one", "two bolder", "three"]),
        ("<p>a\n  b<br> <br>c", ["a b\nc"]),
        ("<p>a<!-- no -->b<script>no</script>c<span style='display: none'>no</span>d", ["abcd"]),
        ("<title>no</title><style>no</style><select><option>no</select>", []),
        ("<pre>\nif x:\n    <b>y</b>\n</pre>", ["if x:\n    y"]),
        ("", []),
    ],
)
def test_text_is_split_at_block_level_tags(page, texts):
    assert [block.text for block in segment(dom(page))] == texts


def test_each_link_is_in_the_block_of_its_text():
    page = "<div>see <a href=1>this</a><a href=2><h3>card</h3><p>more</p></a></div><p><a href=3><img></a><a name=x></a>"
    found = [(block.text, [a.get("href") for a in block.links], block.link_density) for block in segment(dom(page))]
    assert found == [("see this", ["1"], 0.5), ("card", ["2"], 1), ("more", [], 1), ("", ["3"], 1)]


@pytest.mark.parametrize("prose", [PROSE, "潮水漫过了沼泽，杓鹬都退到海堤上，等着潮水再次退去。" * 3])
def test_blocks_are_classed_and_weighed(prose):
    page = f"<ul><li><a href=/>Home</a></ul><h2>Tides</h2><p>{prose}</p><div class=site-footer><p>{prose}</div>"
    menu, heading, paragraph, footer = blocks = segment(dom(page))
    assert [block.kind for block in blocks] == ["navigation", "content", "content", "boilerplate"]
    assert 1 >= paragraph.weight > heading.weight > max(menu.weight, footer.weight) > 0


def test_a_page_deeper_than_the_stack_is_split_and_left_as_it_was():
    root = dom("<div>x" * 1500)
    before = lxml.html.tostring(root)
    assert len(segment(root)) == 1500
    assert lxml.html.tostring(root) == before


def test_a_page_is_split_once():
    curi = CrawlURI("https://example.org/")
    curi.respond(200, {"Content-Type": "text/html"}, b"<p>one")
    assert blocks_of(curi) is blocks_of(curi)
