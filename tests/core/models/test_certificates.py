"""The system's certificates are read once, and again when they change."""

import os
import ssl
import subprocess
import sys

import certifi
import pytest
import truststore

from thoughtdag.core.models.network import certificates_for

URL = "https://model.invalid/v1"


@pytest.fixture
def bundle(tmp_path, monkeypatch):
    """It stands in for OpenSSL's own file of authorities."""
    path = tmp_path / "bundle.pem"
    for name in ("SSL_CERT_FILE", "SSL_CERT_DIR"):
        monkeypatch.delenv(name, raising=False)
    usual = ssl.get_default_verify_paths()
    monkeypatch.setattr(sys, "platform", "linux")
    monkeypatch.setattr(
        ssl, "get_default_verify_paths", lambda: usual._replace(cafile=str(path) if path.exists() else None)
    )
    monkeypatch.setattr(
        ssl.SSLContext, "set_default_verify_paths", lambda self: self.load_verify_locations(path)
    )
    return path


def add_authority(bundle, name, time):
    words = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 1 -keyout /dev/null"
    made = subprocess.run([*words.split(), "-subj", f"/CN={name}"], check=True, capture_output=True)
    with bundle.open("ab") as file:
        file.write(made.stdout)
    os.utime(bundle, (time, time))


def test_an_authority_that_the_system_gains_is_trusted_without_a_restart(bundle):
    usual = len(ssl.create_default_context(cafile=certifi.where()).get_ca_certs())
    add_authority(bundle, "First", 1)
    context = certificates_for(URL)
    assert (context.verify_mode, context.check_hostname) == (ssl.CERT_REQUIRED, True)
    assert len(context.get_ca_certs()) == usual + 1
    assert certificates_for(URL) is context
    add_authority(bundle, "Second", 2)
    assert len(certificates_for(URL).get_ca_certs()) == usual + 2


def test_a_system_without_that_file_is_asked_in_its_own_way(bundle):
    assert isinstance(certificates_for(URL), truststore.SSLContext)
