import ssl
import warnings
from datetime import UTC, datetime, timedelta

import pytest
import trustme

from tests.support.checking import verdict_on
from tests.support.web import static

NOW = datetime.now(UTC)


@pytest.fixture
def authority():
    return trustme.CA()


@pytest.fixture
def visit(web, authority, tmp_path):
    def visit(certificate, adjust=lambda context: None):
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        certificate.configure_cert(context)
        adjust(context)
        authority.cert_pem.write_to_path(tmp_path / "ca.pem")
        return verdict_on(web.url("/a.zip", static(), tls=context), ca_bundle=tmp_path / "ca.pem")

    return visit


HOST = "127.7.0.1"  # the first that a test starts


def test_a_good_certificate(visit, authority):
    verdict = visit(authority.issue_cert(HOST))
    assert (verdict.outcome, verdict.notes) == ("ok", ())


def test_a_certificate_that_expires_soon_is_a_note(visit, authority):
    verdict = visit(authority.issue_cert(HOST, not_after=NOW + timedelta(days=5)))
    assert tuple(map(str, verdict.notes)) == (f"Its certificate expires on {NOW + timedelta(days=5):%Y-%m-%d}.",)


def test_an_expired_certificate_fails(visit, authority):
    assert visit(authority.issue_cert(HOST, not_after=NOW - timedelta(days=1))).reason == "tls"


def test_a_certificate_for_another_name_fails(visit, authority):
    assert visit(authority.issue_cert("other.example")).reason == "tls"


def test_a_self_signed_certificate_fails(visit):
    stranger = trustme.CA()
    assert visit(trustme.LeafCert(stranger.private_key_pem.bytes(), stranger.cert_pem.bytes(), [])).reason == "tls"


def test_a_missing_intermediate_is_unverifiable(visit, authority):
    whole = authority.create_child_ca().issue_cert(HOST)
    leaf = trustme.LeafCert(whole.private_key_pem.bytes(), whole.cert_chain_pems[0].bytes(), [])
    assert visit(leaf).reason == "tls_chain"


def test_a_legacy_handshake_is_unverifiable(visit, authority):
    def outdated(context):
        with warnings.catch_warnings(action="ignore"):
            context.set_ciphers("ALL:@SECLEVEL=0")
            context.minimum_version = context.maximum_version = ssl.TLSVersion.TLSv1

    assert visit(authority.issue_cert(HOST), outdated).reason == "tls_chain"
