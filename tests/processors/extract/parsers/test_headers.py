import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from toecrawl.engine.link import Hop
from toecrawl.processors.extract.parsers.headers import link_header_references, refresh_target


@pytest.mark.parametrize(
    ("value", "target"),
    [
        ("0; Url=\n'next'", "next"),
        (" 1.5 , URL = next ", "next"),
        (".5;next", "next"),
        ("3 next;a,b", "next;a,b"),
        ('0;url="a\'b"c', "a'b"),
        ("0;'unclosed", "unclosed"),
        ("0;url=a'b'", "a'b'"),
        ("0;urlnext", "urlnext"),
        ("0;url 'a'", "url 'a'"),
        ("0;;a", ";a"),
        ("30", None),
        ("30; ", None),
        ("0;url=''", None),
        ("", None),
        ("url=a", None),
        (";url=a", None),
        ("-1;url=a", None),
        ("1s;url=a", None),
        ("１;url=a", None),
    ],
)
def test_refresh(value, target):
    assert refresh_target(value) == target


@pytest.mark.parametrize(
    ("value", "references"),
    [
        ('</a.css>; rel=preload; as=style, </2>;REL="Next"', [("/a.css", Hop.EMBED), ("/2", Hop.LINK)]),
        ('</a,b;c> ; rel = "alternate stylesheet"', [("/a,b;c", Hop.EMBED)]),
        (r'</a>; title="x\", </no>; rel=icon"; rel="ne\xt"', [("/a", Hop.LINK)]),
        ("</a>; rel=next; rel=icon", [("/a", Hop.LINK)]),
        ('<>; rel=preload; imagesrcset="a 1x, b 2x"', [("a", Hop.EMBED), ("b", Hop.EMBED)]),
        ("junk; rel=next,, <open; rel=next, </a>; crossorigin; rel=prev", [("/a", Hop.LINK)]),
        ('<//c.test>; rel=preconnect, <//d.test>; rel=dns-prefetch, </x>; rel="pingback"', []),
        ('</wp-json/>; rel="https://api.w.org/", </bare>', []),
        ("", []),
    ],
)
def test_link_header(value, references):
    assert list(link_header_references(value)) == references


@pytest.mark.parametrize("piece", ["<", "<,", ",", ";", '"', "\\", " ", "; ", ';a="', "1"])
def test_long_runs_do_not_hang(piece):
    assert list(link_header_references("</a>;rel=next;" + piece * 200_000)) == [("/a", Hop.LINK)]
    assert refresh_target(piece * 200_000) is None


@settings(derandomize=True, deadline=None)
@given(st.lists(st.sampled_from([*"<>;,=\"'\\ \n0a\udce9", "url", "rel=icon"]), max_size=20).map("".join))
def test_junk_after_a_reference_cannot_spoil_it(junk):
    assert next(link_header_references("</a>; rel=next," + junk)) == ("/a", Hop.LINK)
    assert refresh_target("0; url='a'" + junk) == "a"
    assert (refresh_target("0" + junk) or "") in junk
