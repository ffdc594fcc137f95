"""The index lines of requests that are no GETs."""

import json
import subprocess

import pytest

from support.crawling import toecrawl
from support.passes import next_pass
from support.replay import replay_tool
from support.site import reply
from toecrawl import Processor
from toecrawl.jobs.output.archive.keys import index_key
from toecrawl.jobs.output.archive.request_queries import SentRequest, lookup_url, request_body_field

FORM, JSON, PARTS = "application/x-www-form-urlencoded", "application/json", "multipart/form-data; boundary=--xY"
MULTIPART = (
    '----xY\r\nContent-Disposition: form-data; name="a"\r\n\r\n茶 one\r\ntwo\r\n'
    '----xY\r\nContent-Disposition: form-data; name="empty"\r\n\r\n\r\n'
    '----xY\r\nContent-Disposition: form-data; name="f"; filename="f.txt"\r\nContent-Type: text/plain\r\n'
    "\r\n%&\r\n----xY--\r\n"
)
# Each with the `requestBody` that warcio.js 2.4 gives it.
BODIES = [
    (FORM, "b=2&a=x+y%26z&c=%E8%8C%B6", "b=2&a=x+y%26z&c=%E8%8C%B6"),
    (FORM + "; charset=UTF-8", "q=one%0D%0Atwo%23three&z=1", "q=one%0D%0Atwo%23three&z=1"),
    (FORM, "", ""),
    (
        JSON,
        '{"a":{"b":[1,2.0,2.5]},"t":true,"n":null,"e":"","b":"茶 ~*"}',
        "b=1&b.2_=2&b.3_=2.5&t=true&n=null&b.4_=%E8%8C%B6+%7E*",
    ),
    (JSON, '[1,{"a":"#"}]', "=1&a=%23"),
    (JSON, "{broken", ""),
    ("text/plain;charset=UTF-8", '{"a":false}', "a=false"),
    ("text/plain", "words", ""),
    (PARTS, MULTIPART, "a=%E8%8C%B6+one"),
    ("", "\0\1>>>???", "__wb_post_data=AAE+Pj4/Pz8="),
]
PYWB = """
import io, json, sys, surt
from pywb.warcserver.inputrequest import MethodQueryCanonicalizer as Query
for url, method, kind, body in json.load(sys.stdin):
    body = body.encode("latin-1")
    print(surt.surt(Query(method, kind, len(body), io.BytesIO(body)).append_query(url)))
"""


def test_keys_are_those_that_pywb_looks_up():
    bodies = [(kind, body.encode()) for kind, body, _ in BODIES]
    bodies += [(FORM, b"a=\xff"), (FORM, b"a=" + b"x" * 5000), ("image/png", b"\xfe" * 5000), (JSON, b"[" * 5000)]
    cases = [
        (url, SentRequest(method, *body))
        for url in ("http://a.org/Api/", "https://www.a.org/?z=1&A=2")
        for method in ("POST", "PUT", "DELETE", "OPTIONS")
        for body in bodies
    ]
    given = json.dumps([(url, method, kind, body.decode("latin-1")) for url, (method, kind, body) in cases])
    theirs = subprocess.run(
        [replay_tool("python"), "-c", PYWB], input=given, capture_output=True, text=True, check=True
    )
    assert [index_key(lookup_url(*case)) for case in cases] == theirs.stdout.split()


@pytest.mark.parametrize(("kind", "body", "field"), BODIES, ids=range(len(BODIES)))
def test_the_body_is_given_as_warcio_js_gives_it(kind, body, field):
    assert request_body_field(SentRequest("POST", kind, body.encode())) == field


class Poster(Processor):
    async def process(self, curi):
        if curi.is_seed:
            await self.fetch(curi, curi.url, method="POST", headers={"Content-Type": FORM}, body=b"a=1")


async def test_a_post_does_not_hide_the_page_at_its_url(serve, crawl):
    site = serve({"/": lambda request: reply(f"<p>{request.method}")})
    settings = {"processors": [f"{__name__}:Poster"]}
    folder = (await crawl(site.url(), **settings)).folder
    await next_pass(folder, site.url(), **settings)
    assert toecrawl("cat", folder, site.url()).stdout == "<p>GET"
    assert toecrawl("cat", folder, site.url("/?__wb_method=POST&a=1")).stdout == "<p>POST"
