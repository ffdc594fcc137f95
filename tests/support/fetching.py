"""For tests of the HTTP client: certificates, a proxy, and a client without a crawl around it."""

import asyncio
import contextlib
import ssl
import warnings
from functools import cache
from urllib.parse import urlsplit

import pytest
import trustme

from support.site import Site
from toecrawl.engine.web.urls import split_url
from toecrawl.processors.fetch.transport.client import HttpClient

WEAK_DH = """\
-----BEGIN DH PARAMETERS-----
MIGHAoGBAMONiL/bQgZazR0v/jOBnSAHdSS0gVnbe9XmNdn67ssKZd5qlxWRRPKA
g/fzcDYT9s1lgvwPMaWx79sbqQG6/+BDDYn/i3qHw4FF9OmDtka2Hp/wctYIeNuH
VzdAoiRmgLXb4Pt5YQbvvJq+gH/Tnt476PwgqjSQCJrAsWm0Ffy3AgEC
-----END DH PARAMETERS-----
"""
authority = cache(trustme.CA)


def trust_the_authority(folder, monkeypatch):
    authority().cert_pem.write_to_path(folder / "ca.pem")
    monkeypatch.setenv("SSL_CERT_FILE", str(folder / "ca.pem"))


def server_tls(*names, issuer=None, **options):
    context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    (issuer or authority()).issue_cert(*names, **options).configure_cert(context)
    return context


def weak_dh_tls(name, folder):
    context = server_tls(name, key_type=trustme.KeyType.RSA)
    try:
        context.set_ciphers("DHE-RSA-AES128-GCM-SHA256:@SECLEVEL=0")
    except ssl.SSLError:
        pytest.skip("this OpenSSL has no DHE ciphers")
    context.maximum_version = ssl.TLSVersion.TLSv1_2
    (folder / "dh.pem").write_text(WEAK_DH)
    context.load_dh_params(folder / "dh.pem")
    return context


def old_cipher_tls(name, folder, cipher="CAMELLIA128-SHA"):
    context = server_tls(name, key_type=trustme.KeyType.RSA)
    context.set_ciphers(cipher)
    context.maximum_version = ssl.TLSVersion.TLSv1_2
    return context


def tls_1_0(name, folder):
    if not ssl.HAS_TLSv1:
        pytest.skip("this OpenSSL has no TLS 1.0")
    context = server_tls(name)
    context.set_ciphers("ALL:@SECLEVEL=0")
    with warnings.catch_warnings(action="ignore", category=DeprecationWarning):
        context.minimum_version = context.maximum_version = ssl.TLSVersion.TLSv1
    return context


@contextlib.asynccontextmanager
async def client_of(controller):
    """A client with the settings of a crawl that is opened and never run."""
    client = HttpClient(controller.crawl)
    try:
        yield client
    finally:
        await client.close()
        controller.close()


async def fetch(client, url, body=None):
    """A GET, or a POST of the body."""
    origin, target = split_url(url)
    head = f"{target} HTTP/1.1\r\nHost: {origin.partition('://')[2]}\r\n".encode()
    if body is None:
        return await client.fetch(origin, b"GET %s\r\n" % head)
    return await client.fetch(origin, b"POST %sContent-Length: %d\r\n\r\n%s" % (head, len(body), body))


class Proxy(Site):
    """An HTTP proxy that can reach only the sites it is given, which it tells apart by port.

    `routes` holds its own answers, by request target. With `authorization`, it answers 407 to any other.
    """

    def __init__(self, *sites, authorization=None, routes=None):
        self._sites, self._authorization = {site.port: site for site in sites}, authorization
        super().__init__(routes, address="127.0.0.9")

    async def _talk(self, reader, writer):
        self._connections += 1
        connection = self._connections
        with contextlib.closing(writer), contextlib.suppress(OSError, EOFError, asyncio.CancelledError):
            while await self._pass_on(await self._read(reader, connection), reader, writer):
                pass

    async def _pass_on(self, request, reader, writer):
        if self._authorization and request.headers.get("proxy-authorization") != self._authorization:
            writer.write(b"HTTP/1.1 407 %s\r\n\r\n%s" % (request.raw.replace(b"\r\n", b" "), request.raw))
            return False
        if request.target in self.routes:
            return await self._answer(request, writer)
        tunnel = request.method == "CONNECT"
        url = urlsplit("//" + request.target if tunnel else request.target)
        site = self._sites[url.port]
        from_site, to_site = await asyncio.open_connection(site._address, site.port)
        with contextlib.closing(to_site):
            if tunnel:
                writer.write(b"HTTP/1.1 200 Connection established\r\n\r\n")
                await asyncio.gather(_copy(reader, to_site), _copy(from_site, writer))
                return False
            lines = request.raw.replace(f"http://{url.netloc}".encode(), b"", 1).split(b"\r\n")
            to_site.write(b"\r\n".join(line for line in lines if not line.startswith(b"Proxy-")))
            to_site.write_eof()
            writer.write(await from_site.read())
            return True


async def _copy(reader, writer):
    with contextlib.closing(writer):
        while data := await reader.read(1 << 16):
            writer.write(data)
