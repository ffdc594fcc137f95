import ssl

import pytest
import trustme

from support.logging_in import PASSWORD


@pytest.fixture(autouse=True)
def password_in_the_environment(monkeypatch):
    monkeypatch.setenv("PW", PASSWORD)


@pytest.fixture
def tls(tmp_path, monkeypatch):
    """A server's context for a.test, from an authority that the crawler trusts."""
    authority, context = trustme.CA(), ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    authority.cert_pem.write_to_path(tmp_path / "ca.pem")
    monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "ca.pem"))
    authority.issue_cert("a.test").configure_cert(context)
    return context
