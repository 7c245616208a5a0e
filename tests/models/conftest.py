import shutil
import ssl
import subprocess

import pytest
from support.model_server import ModelServer

from typed_evals import Case, Dataset
from typed_evals.evaluators import EqualsExpected


@pytest.fixture(autouse=True)
def _short_backoff(monkeypatch):
    monkeypatch.setattr("typed_evals.models.endpoint._FIRST_BACKOFF", 0.002)


@pytest.fixture
def run():
    """Evaluates a task on so many cases, each of which passes if its input comes back."""

    def evaluate(task, count=1, evaluators=None, **options):
        cases = [Case(inputs=f"q{number}", expected_output=f"q{number}") for number in range(count)]
        dataset = Dataset(cases=cases, evaluators=evaluators or [EqualsExpected()])
        return dataset.evaluate_sync(task, **{"store": False, "progress": False, **options})

    return evaluate


@pytest.fixture
def certified(monkeypatch):
    """Gives a server that shows `cert.pem`, which signs itself or is signed by `authority.pem`."""
    if not shutil.which("openssl"):
        pytest.skip("needs openssl")
    for name in ("SSL_CERT_FILE", "SSL_CERT_DIR", "REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE", "NODE_EXTRA_CA_CERTS"):
        monkeypatch.delenv(name, raising=False)

    def request(name, options):
        key = f"-newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -nodes -keyout {name}.key"
        command = f"openssl req -x509 {key} -out {name}.pem -subj /CN={name} {options}"
        subprocess.run(command.split(), check=True, capture_output=True)

    def serve(host="IP:127.0.0.1", *, by_authority=False):
        if by_authority:
            request("authority", "")
        signer = "-CA authority.pem -CAkey authority.key -addext basicConstraints=CA:FALSE" if by_authority else ""
        request("cert", f"-addext subjectAltName={host} {signer}")
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        context.load_cert_chain("cert.pem", "cert.key")
        return ModelServer(tls=context)

    return serve


@pytest.fixture
def secure(certified):
    with certified() as started:
        yield started
