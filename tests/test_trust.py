"""The commands, the pytest fixture and webhook calls accept the authorities that kubectl accepts, on every Python."""

import base64
import ssl
from datetime import UTC, datetime, timedelta
from ipaddress import ip_address

import pytest
import yaml
from cryptography import x509
from cryptography.hazmat.primitives import hashes
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.hazmat.primitives.serialization import Encoding, NoEncryption, PrivateFormat

from controlplane.remote import commands
from controlplane.testing import ControlPlane
from resources.machinery import webhooks
from tests.support.programs import Kubectl
from tests.support.server import Server


class Plain:
    """A certificate with no key usage and no key identifiers, as many charts and scripts make them."""

    def __init__(self, name, extension, issuer=None):
        self.key, self.name = ec.generate_private_key(ec.SECP256R1()), x509.Name.from_rfc4514_string(f"CN={name}")
        issuer, now, day = issuer or self, datetime.now(UTC), timedelta(days=1)
        draft = x509.CertificateBuilder(issuer.name, self.name, self.key.public_key(), 1, now - day, now + day)
        self.pem = draft.add_extension(extension, False).sign(issuer.key, hashes.SHA256()).public_bytes(Encoding.PEM)


_AUTHORITY = x509.BasicConstraints(ca=True, path_length=None)
ROOT, STRANGER = Plain("root", _AUTHORITY), Plain("stranger", _AUTHORITY)
INTERMEDIATE = Plain("intermediate", _AUTHORITY, ROOT)
LEAF = Plain("leaf", x509.SubjectAlternativeName([x509.IPAddress(ip_address("127.0.0.1"))]), INTERMEDIATE)


@pytest.fixture(scope="module")
def plain_server(tmp_path_factory):
    folder = tmp_path_factory.mktemp("plain")
    (folder / "crt").write_bytes(LEAF.pem + INTERMEDIATE.pem)
    (folder / "key").write_bytes(LEAF.key.private_bytes(Encoding.PEM, PrivateFormat.PKCS8, NoEncryption()))
    (folder / "ca").write_bytes(ROOT.pem)
    flags = (f"--tls-cert-file={folder}/crt", f"--tls-private-key-file={folder}/key", f"--tls-ca-file={folder}/ca")
    with Server(folder, *flags) as server:
        yield server


@pytest.fixture(autouse=True)
def strict_by_default(monkeypatch):
    """Give every Python the default of 3.13 and later."""
    create = ssl.create_default_context

    def strict(*arguments, **options):
        context = create(*arguments, **options)
        context.verify_flags |= ssl.VERIFY_X509_STRICT
        return context

    monkeypatch.setattr(ssl, "create_default_context", strict)


def trusting(authority, server, folder, host="127.0.0.1"):
    config = yaml.safe_load(server.kubeconfig.read_bytes())
    bundle = base64.b64encode(authority.pem).decode()
    config["clusters"][0]["cluster"] = {"server": f"https://{host}:{server.port}", "certificate-authority-data": bundle}
    (folder / "config").write_text(yaml.dump(config))
    return folder / "config"


@pytest.mark.parametrize(
    ("authority", "host", "accepted"),
    [
        pytest.param(ROOT, "127.0.0.1", True, id="plain-root"),
        pytest.param(INTERMEDIATE, "127.0.0.1", True, id="intermediate-alone"),
        pytest.param(STRANGER, "127.0.0.1", False, id="another-authority"),
        pytest.param(ROOT, "localhost", False, id="another-name"),
    ],
)
def test_a_command_trusts_what_kubectl_trusts(plain_server, tmp_path, capsys, authority, host, accepted):
    config = trusting(authority, plain_server, tmp_path, host)

    assert (commands.main("find", ["namespaces", f"--kubeconfig={config}"]) == 0) == accepted
    assert ("certificate verify failed" not in capsys.readouterr().err) == accepted
    assert (Kubectl(config, "default", tmp_path).run("get", "--raw=/version").returncode == 0) == accepted


def test_the_fixtures_client_trusts_a_plain_authority(plain_server, tmp_path):
    client = ControlPlane(trusting(ROOT, plain_server, tmp_path)).client

    assert client.get("v1", "Namespace", "default")["metadata"]["name"] == "default"


def test_a_webhook_call_trusts_a_plain_authority(plain_server):
    config = {"url": f"{plain_server.api.url}/api", "caBundle": base64.b64encode(INTERMEDIATE.pem).decode()}

    with pytest.raises(webhooks.WebhookError, match="HTTP status 403"):  # Only a finished handshake gets a status.
        webhooks.call({}, config, {}, 30)
