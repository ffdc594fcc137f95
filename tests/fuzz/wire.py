"""What a server sends before the document: the response, its headers, its codings, and robots.txt."""

import gzip
import re
import zlib

import brotli

from fuzz.target import as_text, chance, in_pieces, target
from toecrawl.engine.web.capture import sha1_label
from toecrawl.engine.web.codings import MAX_PIECE, decode_content, read_at_most, zstd
from toecrawl.engine.web.http1 import BadResponse, ResponseReader
from toecrawl.engine.web.urls import parse_url, split_url
from toecrawl.processors.extract.parsers.headers import link_header_references, refresh_target
from toecrawl.processors.extract.parsers.srcset import srcset_references
from toecrawl.processors.fetch.cookies.set_cookie import MAX_LIFETIME, parse_cookie_date, parse_set_cookie
from toecrawl.processors.prefetch.robots_rules import parse_robots, product_token

NOW = 1_800_000_000.0


def _received(packets, max_bytes):
    reader = ResponseReader(max_bytes)
    try:
        for packet in packets:
            reader.feed(packet)
        reader.end("disconnect", clean_close=True)
    except BadResponse:
        return None
    if (capture := reader.capture()) is None:
        return None
    framed, payload = b"".join(capture.framed), b"".join(capture.payload)
    assert capture.head + framed in b"".join(packets)
    assert len(payload) <= len(framed) <= max_bytes
    assert capture.payload_digest == sha1_label([payload])
    assert not (reader.reusable and capture.truncated)
    # How much is kept after a bad chunk size depends on what had arrived.
    kept = None if capture.truncated == "unspecified" else framed
    return capture.status, capture.head, list(capture.headers.items()), payload, kept, reader.reusable


@target(
    [
        "HTTP/1.1 200 OK\r\nContent-Length: 3\r\nA: b\r\n c\r\n\r\nabc",
        "HTTP/1.1 100 Go\r\n\r\nHTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n2;x\r\nab\r\n0\r\nA: b\r\n\r\n",
        "\r\nhttp/1.0 404\nConnection: keep-alive\n\ngone",
    ],
    "HTTP¦HTTP/1.1 ¦1.0¦100¦101¦204¦304¦\r\n¦\n¦\r\n\r\n¦Content-Length: ¦Transfer-Encoding: chunked"
    "¦Connection: close¦0\r\n¦ffffffffffffffff¦,¦;",
)
def response(data):
    choices = chance(data)
    max_bytes = choices.choice([choices.randint(1, 40), 1 << 19])
    assert _received([data], max_bytes) == _received(in_pieces(data, choices), max_bytes)


@target(
    ["a=b; Domain=.example.co.uk; Path=/x; Secure; Max-Age=5", "id=1; expires=Wed, 09-Jun-27 10:18:14 GMT"],
    "; ¦=¦domain=¦path=¦max-age=¦expires=¦secure¦example.co.uk¦co.uk¦uk¦www.¦.¦-¦feb¦29¦23:59:60¦9999¦1601¦00",
)
def cookie(data):
    parse_cookie_date(data.decode("latin-1"))
    if found := parse_set_cookie(data, "www.example.co.uk", "/a/b", NOW):
        assert found.domain in ("www.example.co.uk", "example.co.uk")
        assert found.path.startswith("/")
        assert found.expires is None or found.expires <= NOW + MAX_LIFETIME
        sent = f"{found.name}={found.value}".encode("latin-1")
        assert not re.search(rb"[\r\n\0;]", sent)
        again = parse_set_cookie(sent, "www.example.co.uk", "/", NOW)
        assert (again.name, again.value) == (found.name, found.value)


@target(
    [
        "/a/b.gif\nUser-agent: *\nDisallow: /a*.gif$\nAllow: /%61/c # why\nCrawl-delay: 1.5s\nSitemap: /s.xml\n",
        "Mozilla/5.0 (compatible; bot/1.0)\nuser-agent: bot\ndisallow /\n",
        "User-agent: *\nDisallow: /茶".encode("utf-16"),
    ],
    "\n¦\r¦user-agent:¦disallow:¦allow:¦crawl-delay:¦sitemap:¦bot¦*¦$¦%2F¦%¦#¦/¦\ufeff¦compatible;¦(¦茶",
)
def robots(data):
    first_line = as_text(data.partition(b"\n")[0][:2000])
    assert re.fullmatch(r"[\w-]+", product_token(first_line), re.ASCII)
    path = split_url(parse_url("http://a.example/" + first_line.removeprefix("/")))[1]
    rules = parse_robots(data, "bot")
    rule = rules.deciding_rule(path)
    assert rules.allows(path) == (rule is None or rule.startswith("Allow"))
    assert all(text.isascii() and text.isprintable() for text in [rule or "", *rules.sitemaps])
    assert rules.crawl_delay is None or 0 <= rules.crawl_delay <= 1e12
    if not data.startswith((b"\xff\xfe", b"\xfe\xff")):
        assert parse_robots(data.replace(b"\n", b" # a comment\r\n", 50), "BOT").deciding_rule(path) == rule


_PAGE = b"<p>Tea, and more tea, and more tea.</p>"
_ENCODERS = [
    ("gzip", lambda body: gzip.compress(body, mtime=0)),
    ("deflate", zlib.compress),
    ("br", lambda body: brotli.compress(body, quality=1)),
    ("zstd", zstd.compress),
]


def _decoded(chunks, coding):
    def checked():
        for piece in decode_content(chunks, coding):
            assert 0 < len(piece) <= MAX_PIECE
            yield piece

    return read_at_most(checked(), 2 * MAX_PIECE)[0]


@target(
    [*(encode(_PAGE) for _, encode in _ENCODERS), zlib.compress(_PAGE, wbits=-15), _ENCODERS[0][1](_PAGE) * 2],
    [b"\x1f\x8b\x08", b"\x78\x9c", b"\x28\xb5\x2f\xfd", b"\x50\x2a\x4d\x18", b"\0\0\0\xff\xff", b"\x03\0"],
)
def codings(data):
    choices = chance(data)
    for coding, _ in _ENCODERS:
        whole, split = _decoded([data], coding), _decoded(in_pieces(data, choices), coding)
        # Damage may cost a little more or less, but never changes what came before it.
        assert whole.startswith(split) or split.startswith(whole)
    coding, encode = choices.choice(_ENCODERS)
    encoded = encode(data)
    assert _decoded(in_pieces(encoded, choices), coding) == data


@target(
    ["5; URL = 'next.html'", '</a>; rel="preload"; imagesrcset="b 1x, c\\" 2x", <d>; rel=next', "a,b 1.5x, c (x,y) 9w"],
    "<¦>¦;¦,¦ ¦\"¦'¦\\¦=¦url=¦rel=¦next¦preload¦stylesheet¦imagesrcset=¦2x¦100w¦1e3x¦(¦)¦0",
)
def link_values(data):
    text = as_text(data)
    refresh = refresh_target(text)
    assert refresh is None or (refresh and refresh in text)
    candidates = list(srcset_references(text))
    assert all(url and url in text for url in candidates)
    assert list(srcset_references(" 1x, ".join(candidates))) == candidates
    links = list(link_header_references(text))
    assert all(reference for reference, _ in links)
    assert list(link_header_references("<first>; rel=next, " + text))[1:] == links
