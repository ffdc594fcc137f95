"""What a login reads: a server's challenge, and cookies.txt."""

import io
import re

from fuzz.target import target
from toecrawl.engine.errors import JobError
from toecrawl.engine.order.credentials import CredentialOrder
from toecrawl.engine.util.textfile import as_text
from toecrawl.processors.fetch.cookies.jar import SiteCookies
from toecrawl.processors.fetch.login.challenges import best_challenge
from toecrawl.processors.fetch.login.cookies_file import read_cookies

_CREDENTIAL = CredentialOrder(site="https://www.a.example", cookies_file="cookies.txt")


@target(
    [
        'Negotiate, Basic realm="a, \\"b\\"", charset=UTF-8',
        'Digest realm="r", nonce="n", qop="auth, auth-int", algorithm=SHA-256-sess, opaque=o, userhash=true',
        "Digest nonce=n, stale=TRUE\nBearer abc==",
    ],
    'Basic ¦Digest ¦realm=¦nonce=¦qop=¦auth-int¦algorithm=¦MD5¦SHA-512-256¦-sess¦opaque=¦"¦\\¦=¦, ¦\n¦\r¦\udcdf¦\udcff',
)
def challenge(data):
    if found := best_challenge(data.decode("latin-1").split("\n")):
        answer = found.answer("茶", "secret", "GET", "/a?b", b"", "c")
        assert not re.search(rb"[\x00-\x1f\x7f]", answer.encode("latin-1"))
        if found.scheme == "digest" and len(answer) < 8000 and found.parameters["nonce"].isprintable():
            assert best_challenge([answer]).parameters["nonce"] == found.parameters["nonce"]


@target(
    [
        "# Netscape HTTP Cookie File\n#HttpOnly_.a.example\tTRUE\t/\tTRUE\t1900000000\tid\t茶\r\n",
        "www.a.example:443 FALSE /b FALSE 0 id x y\n::1\tFALSE\t/\tFALSE\t\tempty\t\n",
        "www.a.example\tfalse\t\tfalse\t13400000000000000.5\ta\tb".encode("utf-16"),
    ],
    "\t¦ ¦\n¦\r¦TRUE¦FALSE¦#HttpOnly_¦www.¦a.example¦example¦.¦:¦@¦/¦[¦{¦-1¦99999999999999999999¦;¦=¦\ufeff¦茶",
)
def cookies_file(data):
    try:
        cookies = read_cookies(as_text(io.BytesIO(data), "cookies.txt"), "cookies.txt", _CREDENTIAL)
    except JobError as error:
        assert str(error).startswith("cookies.txt:") and str(error).isprintable()
        return
    for cookie in cookies:
        assert cookie.domain == "a.example" or _CREDENTIAL.covers_host(cookie.domain)
        assert not re.search(rb"[\r\n\0;]", f"{cookie.name}={cookie.value}".encode("latin-1"))
    assert set(SiteCookies(cookies)) <= set(cookies)
