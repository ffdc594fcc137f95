"""Servers that leave their intermediate certificates out."""

import asyncio
import ssl
from datetime import UTC, datetime, timedelta

import pytest
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.hazmat.primitives.serialization import Encoding, pkcs7

from support.fetching import client_of, fetch
from support.site import redirect, reply
from toecrawl.processors.fetch.failure import FetchFailed


class Certified:
    """A key and its certificate. Without an `issuer` it is a root."""

    def __init__(self, name, issuer=None, issuer_at="", issuer_name=None):
        self.name, self.key, now = name, ec.generate_private_key(ec.SECP256R1()), datetime.now(UTC)
        issuer = issuer or self
        names = [x509.Name.from_rfc4514_string(f"CN={each}") for each in (issuer_name or issuer.name, name)]
        dates = now - timedelta(1), now + timedelta(1)
        builder = x509.CertificateBuilder(*names, self.key.public_key(), x509.random_serial_number(), *dates)
        if name.endswith(".test"):
            builder = builder.add_extension(x509.SubjectAlternativeName([x509.DNSName(name)]), False)
        else:
            builder = builder.add_extension(x509.BasicConstraints(True, None), True)
        if issuer_at:
            where = x509.UniformResourceIdentifier(issuer_at)
            access = x509.AccessDescription(x509.AuthorityInformationAccessOID.CA_ISSUERS, where)
            builder = builder.add_extension(x509.AuthorityInformationAccess([access]), False)
        self.certificate = builder.sign(issuer.key, hashes.SHA256())
        self.der, self.pem = map(self.certificate.public_bytes, (Encoding.DER, Encoding.PEM))

    def tls(self, folder):
        key = self.key.private_bytes(Encoding.PEM, serialization.PrivateFormat.PKCS8, serialization.NoEncryption())
        (folder / "server.pem").write_bytes(self.pem + key)
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        context.load_cert_chain(folder / "server.pem")
        return context


@pytest.fixture
def root(tmp_path, monkeypatch):
    root = Certified("root")
    (tmp_path / "root.pem").write_bytes(root.pem)
    monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "root.pem"))
    return root


@pytest.fixture
def store(serve):
    return serve(host="ca.test")


@pytest.fixture
def site_under(serve, store, tmp_path):
    def start(issuer, host="a.test"):
        return serve({"*": "x"}, host=host, tls=Certified(host, issuer, store.url("/i")).tls(tmp_path))

    return start


@pytest.mark.parametrize("form", ["der", "pem", "pkcs7"])
async def test_two_missing_certificates_are_fetched_once_for_all_sites(root, store, site_under, opened, form):
    upper = Certified("upper", root)
    lower = Certified("lower", upper, store.url("/moved"))
    bundle = pkcs7.serialize_certificates([root.certificate, lower.certificate], Encoding.DER)
    store.routes |= {
        "/i": reply(getattr(lower, form, bundle)),
        "/moved": redirect("/upper"),
        "/upper": reply(upper.der),
    }
    urls = [site_under(lower, host).url() for host in ("a.test", "b.test")]
    async with client_of(opened(urls)) as client:
        answers = await asyncio.gather(*(fetch(client, url) for url in urls * 3))
    assert [answer.status for answer in answers] == [200] * 6
    assert store.pages == ["/i", "/moved", "/upper"]


@pytest.mark.parametrize("issuer_name", ["other", "OTHER", "root", "unknown"])
async def test_a_fetched_certificate_is_never_a_root(root, store, site_under, opened, issuer_name):
    stranger = Certified("other", issuer_name=issuer_name)
    store.routes["/i"] = reply(stranger.der)
    site = site_under(stranger)
    async with client_of(opened(site.url())) as client:
        for _ in range(2):
            with pytest.raises(FetchFailed, match="bad certificate"):
                await fetch(client, site.url())
    assert site.requests == []


async def test_the_address_guard_holds(root, store, site_under, opened):
    site = site_under(Certified("lower", root))
    async with client_of(opened(site.url(), fetch={"allow_private": []})) as client:
        with pytest.raises(FetchFailed, match=r"sought at .*fetch\.allow_private"):
            await fetch(client, site.url())
    assert store.requests == []


@pytest.mark.parametrize(
    ("answer", "cause", "retry"),
    [
        (reply(bytes(100_000)), "too large", False),
        (reply("junk"), "no intermediate", False),
        (reply(status=503), "HTTP 503", True),
        (redirect("/i"), "HTTP 302", False),
    ],
)
async def test_a_bad_answer_is_named(root, store, site_under, opened, answer, cause, retry):
    store.routes["/i"] = answer
    site = site_under(Certified("lower", root))
    async with client_of(opened(site.url())) as client:
        with pytest.raises(FetchFailed, match=f"bad certificate: .*{cause}") as failure:
            await fetch(client, site.url())
    assert failure.value.retry == retry
