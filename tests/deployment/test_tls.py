"""A broker at `rediss://` must show a certificate that is trusted, and made out to its name.

Each case has a database number of its own, or Celery would give it the connection of an earlier one.
"""

import subprocess

import pytest

from cogfit_jobs.broker import Broker
from tests.support.deployment import free_port, program, until


@pytest.fixture(scope="module")
def redis(tmp_path_factory):
    """A real Redis on loopback, whose certificate is signed by itself and is for `localhost` alone."""
    folder, port = tmp_path_factory.mktemp("tls"), str(free_port())
    subject = ["-subj", "/CN=localhost", "-addext", "subjectAltName=DNS:localhost"]
    request = ["req", "-x509", "-newkey", "rsa:2048", "-nodes", "-keyout", "key.pem", "-out", "cert.pem", *subject]
    subprocess.run([program("openssl"), *request], cwd=folder, check=True, capture_output=True)
    tls = ["--tls-port", port, "--tls-cert-file", "cert.pem", "--tls-key-file", "key.pem", "--tls-auth-clients", "no"]
    command = [program("redis-server"), "--bind", "127.0.0.1", "--port", "0", "--save", "", *tls]
    with subprocess.Popen(command, cwd=folder, stdout=subprocess.DEVNULL) as server:
        try:
            until(lambda: Broker(f"rediss://127.0.0.1:{port}?ssl_cert_reqs=none").backlog() == 0, 20)
            yield port, folder / "cert.pem"
        finally:
            server.terminate()


def test_an_unknown_certificate_is_refused(redis):
    port, _ = redis
    for options in ("/1", "/2?ssl_check_hostname=true", "/3?ssl_cert_reqs=optional"):
        assert "certificate verify failed" in Broker(f"rediss://localhost:{port}{options}").fault()


def test_a_trusted_certificate_serves_only_for_its_own_name(redis):
    port, certificate = redis
    broker = Broker(f"rediss://localhost:{port}/4?ssl_ca_certs={certificate}")
    broker.wake(2)
    assert broker.backlog() == 2
    assert "mismatch" in Broker(f"rediss://127.0.0.1:{port}/5?ssl_ca_certs={certificate}").fault()
