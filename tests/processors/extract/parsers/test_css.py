import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from toecrawl.processors.extract.parsers.css import css_references


@pytest.mark.parametrize(
    ("css", "references"),
    [
        (r"""@import "n.css"; a{top:URL( 'i(1).png' )} b{top:url(x\)y.png)}""", ["n.css", "i(1).png", "x)y.png"]),
        ("@IMPORT/**/'a';@import url(b) print;@import url('c');@import\"d\"", ["a", "b", "c", "d"]),
        ('@import "a" supports(background:url(no)) "no"; p{top:url(b)}', ["a", "b"]),
        ("@font-face{src:url(a.eot?#iefix) format('eot'),local('no'),url(b.woff)}", ["a.eot?#iefix", "b.woff"]),
        ("@media (min-width:1px){a{top:url(a)}}@media/*{*/url(no){b{top:url(b)}}", ["a", "b"]),
        ('a{top:image-set("a" 1x type("image/avif"), url(b) calc((1x)), "c" 3x);content:"no"}', ["a", "b", "c"]),
        ("a{top:-WebKit-Image-Set(url('a') 1x,'b' 2x) 'no'}", ["a", "b"]),
        ("a{top:image-set('a';content:'no'}", ["a"]),
        ("a{top:src('a');left:cross-fade(url(b),url(c));--x:url(d)}", ["a", "b", "c", "d"]),
        ("url(\r\n a\f)url(b/*c*/d)url(e;f{g})", ["a", "b/*c*/d", "e;f{g}"]),
        (r"u\72l(a) \75 rl(b) @\69mport 'c';", ["a", "b", "c"]),
        (r"url(\8336 .png) url(a\ b) url('c\'d')", ["茶.png", "a b", "c'd"]),
        (r"url(\0 \d800 \110000 )", ["\ufffd" * 3]),
        ("url('a\\\r\nb') url(c\0)", ["ab", "c\ufffd"]),
        (r".w-1\/2,.a\'b{top:url(a)}", ["a"]),
        ("url(a b) url(c'd) url(e(f) url(g h\\)url(no) url(yes)", ["yes"]),
        ("a{content:'unclosed\n;top:url(a)} b{top:url('bad\n)}", ["a"]),
        ("url(cut", ["cut"]),
        ("url('cut", ["cut"]),
        ("<!-- a{top:url(a)} -->", ["a"]),
        ("\ufeff@import 'a';", ["a"]),
    ],
)
def test_references(css, references):
    assert list(css_references(css)) == references


@pytest.mark.parametrize(
    "css",
    [
        "",
        "/* url(a) @import 'b'; */ /* url(c)",
        r"""a{content:"url(a) \" url(b)" '/*' 'url(c)'}""",
        "@namespace url(http://w.test/ns); @namespace svg 'http://w.test/svg'; @charset 'gbk';",
        "@supports (top:url(a)) and (top:image-set('b')){} @-moz-document url(http://w.test/){}",
        "url(#a) url( '#b' ) url() url('') url(  )",
        r"myurl(a) my-url(a) 茶url(a) 1url(a) #url(a) url (a) \.url(a) url/**/(a) @important 'a';",
    ],
)
def test_nothing_is_loaded(css):
    assert list(css_references(css)) == []


@pytest.mark.parametrize(
    "piece", ["url(", "url( ", "/*", "'", "\\", "a", "a\\", "(", "@media ", "image-set(", " ", "#"]
)
def test_long_runs_do_not_hang(piece):
    assert list(css_references("url(a)" + piece * 200_000 + "\n*/)\n;{}url(b)")) == ["a", "b"]


PIECES = ["url(", "image-set(", "@import", "@media", "/*", "*/", *"'\"\\(){};# \n\0a1", "\ud800"]


@settings(derandomize=True, deadline=None)
@given(st.lists(st.sampled_from(PIECES), max_size=30).map("".join))
def test_what_follows_a_reference_cannot_spoil_it(junk):
    first, *others = css_references("url(a)" + junk)
    assert first == "a"
    assert all(other and not other.startswith("#") for other in others)


@settings(derandomize=True, deadline=None)
@given(
    st.text(st.characters(min_codepoint=1, codec="utf-8"), max_size=10),
    st.sampled_from(["url({})", "url('{}')", '@import "{}";', "image-set('{}' 1x)"]),
)
def test_any_escaped_text_comes_back(text, form):
    escaped = "".join(f"\\{ord(character):x} " for character in text)
    assert list(css_references(form.format(f"a{escaped}z"))) == [f"a{text}z"]


@pytest.mark.parametrize(
    "form", ['a{{content:"{} url(no)"}}', "a{{content:'{} url(no)\n}}", "/*{} url(no)*/", 'a{{top:url(b"{} url(no)}}']
)
def test_a_token_that_takes_several_matches_is_still_one(form):
    assert list(css_references(form.format("\\**" * 120_000) + "a{top:url(1)}")) == ["1"]
