"""The keys that sign service accounts' tokens, and their discovery by other services."""

import base64
import hmac
import json
import subprocess

import jwt
import pytest
from cryptography.hazmat.primitives.asymmetric import ec, ed25519, rsa
from cryptography.hazmat.primitives.serialization import (
    BestAvailableEncryption,
    Encoding,
    NoEncryption,
    PrivateFormat,
    PublicFormat,
)
from django.core.exceptions import ImproperlyConfigured

from controlplane.auth.account_issuer import AccountIssuer
from controlplane.auth.signing_keys import SigningKeys
from controlplane.config.keys import Keys
from controlplane.config.options import Config
from controlplane.server.tls import TlsFiles
from tests.auth.callers import account_token, bearer
from tests.support.server import MANAGE, environment

DEFAULT_ISSUER = "https://kubernetes.default.svc.cluster.local"
CONFIGURATION, KEY_SET = "/.well-known/openid-configuration", "/openid/v1/jwks"
SECRET = "a secret of a keys folder, which is long enough"


def claims_of(token):
    return jwt.decode(token, options={"verify_signature": False})


def checked_outside(api, token, audience):
    """As a service would that knows only OpenID discovery."""
    found = api.get(CONFIGURATION, bearer(token)).body
    key = jwt.PyJWKClient(found["jwks_uri"], headers=bearer(token), ssl_context=api.tls).get_signing_key_from_jwt(token)
    algorithms = found["id_token_signing_alg_values_supported"]
    return jwt.decode(token, key, algorithms, audience=audience, issuer=found["issuer"])


def private_pem(key, encryption=None):
    return key.private_bytes(Encoding.PEM, PrivateFormat.PKCS8, encryption or NoEncryption())


def public_pem(key):
    return key.public_bytes(Encoding.PEM, PublicFormat.SubjectPublicKeyInfo)


def with_hmac(header, claims, secret):
    """PyJWT would refuse a public key as the secret."""

    def encoded(part):
        return base64.urlsafe_b64encode(part).rstrip(b"=")

    signed = b".".join(encoded(json.dumps(part).encode()) for part in (header, claims))
    return (signed + b"." + encoded(hmac.digest(secret, signed, "sha256"))).decode()


def test_another_service_checks_a_token_through_discovery(api, namespace):
    token = account_token(api, namespace)

    assert checked_outside(api, token, DEFAULT_ISSUER)["sub"] == f"system:serviceaccount:{namespace}:robot"
    assert api.get(CONFIGURATION).body == {
        "issuer": DEFAULT_ISSUER,
        "jwks_uri": api.url + KEY_SET,
        "response_types_supported": ["id_token"],
        "subject_types_supported": ["public"],
        "id_token_signing_alg_values_supported": ["ES256"],
    }
    [key] = api.get(KEY_SET).body["keys"]
    assert key.keys() == {"use", "kty", "kid", "alg", "crv", "x", "y"}


@pytest.mark.parametrize(
    ("path", "media_type"), [(CONFIGURATION, "application/json"), (KEY_SET, "application/jwk-set+json")]
)
def test_discovery_is_served_as_kubernetes_serves_it(api, path, media_type):
    reply = api.get(f"{path}/", {"Accept": media_type})

    assert (reply.code, reply.headers["Content-Type"]) == (200, media_type)
    assert reply.headers["Cache-Control"] == "public, max-age=3600"
    assert path in api.must("GET", "/")["paths"]
    assert api.get(path, {"Authorization": None}).code == 403
    assert api.get(path, {"Impersonate-User": "ann"}).code == 403
    assert api.get(path, {"Accept": "text/html"}).code == 406
    assert api.post(path, {}).code == 405


def test_a_token_of_the_first_release_works_and_no_algorithm_passes_for_another(server, api, namespace):
    token, secret = account_token(api, namespace), (server.data_dir / "service-account.key").read_text()
    claims, header = claims_of(token), jwt.get_unverified_header(token)
    public = public_pem(jwt.PyJWK(api.get(KEY_SET).body["keys"][0]).key)
    stranger = ec.generate_private_key(ec.SECP256R1())
    refused = {
        "the public key as a secret": with_hmac(header | {"alg": "HS256"}, claims, public),
        "the same with no key id": with_hmac({"alg": "HS256"}, claims, public),
        "the secret under the pair's id": jwt.encode(claims, secret, "HS256", {"kid": header["kid"]}),
        "no signature": jwt.encode(claims, None, "none"),
        "another key": jwt.encode(claims, stranger, "ES256", header),
        "another key with no id": jwt.encode(claims, stranger, "ES256"),
        "an id that is no string": with_hmac({"alg": "HS256", "kid": []}, claims, secret.encode()),
        "an algorithm that is no string": with_hmac({"alg": []}, claims, secret.encode()),
        "another issuer": jwt.encode(claims | {"iss": "https://example.com"}, secret),
        "another audience": jwt.encode(claims | {"aud": ["vault"]}, secret),
        "no account": jwt.encode(claims | {"kubernetes.io": {}}, secret),
    }

    assert api.get("/api", bearer(jwt.encode(claims, secret, "HS256"))).code == 200
    assert {name: api.get("/api", bearer(each)).code for name, each in refused.items()} == dict.fromkeys(refused, 401)


def test_the_pair_of_a_keys_folder_never_changes():
    [key] = SigningKeys(Config.of({}), SECRET).key_set["keys"]

    assert key["kid"] == "0T0sHQxW94ffxSlhRLa7bxm1Cdzb7vm5DV7SIawnR58"


@pytest.mark.slow
def test_a_read_only_keys_folder_signs_and_the_start_does_not_load_the_keys(start_server, tmp_path):
    server = start_server(env={"CONTROLPLANE_KEYS_DIR": str(tmp_path), "PYTHONPROFILEIMPORTTIME": "1"})
    files = sorted(tmp_path.iterdir())
    tmp_path.chmod(0o500)
    server.restart()
    assert "controlplane.auth.signing_keys" not in server.output

    token = account_token(server.api, "default")

    assert "controlplane.auth.signing_keys" in server.output
    assert checked_outside(server.api, token, DEFAULT_ISSUER)["sub"] == "system:serviceaccount:default:robot"
    assert sorted(tmp_path.iterdir()) == files
    tmp_path.chmod(0o700)


@pytest.mark.slow
def test_keys_and_issuers_rotate_without_voiding_tokens(start_server, tmp_path):
    first, second = rsa.generate_private_key(65537, 2048), ec.generate_private_key(ec.SECP384R1())
    (tmp_path / "first.key").write_bytes(private_pem(first))
    (tmp_path / "first.pub").write_bytes(public_pem(first.public_key()))
    (tmp_path / "second.key").write_bytes(private_pem(second))
    server = start_server()
    own = account_token(server.api, "default")
    released = jwt.encode(claims_of(own), (server.data_dir / "service-account.key").read_text(), "HS256")
    old, new = "--service-account-issuer=https://old.example.com", "--service-account-issuer=https://new.example.com"
    signing = f"--service-account-signing-key-file={tmp_path}"

    server.restart(old, f"{signing}/first.key")
    by_first = account_token(server.api, "default", "first")
    assert jwt.get_unverified_header(by_first)["alg"] == "RS256"
    assert checked_outside(server.api, by_first, "https://old.example.com")["aud"] == ["https://old.example.com"]

    certificate = f"--service-account-key-file={TlsFiles(server.data_dir).certificate}"
    server.restart(new, old, f"{signing}/second.key", f"--service-account-key-file={tmp_path}/first.pub", certificate)
    api, by_second = server.api, account_token(server.api, "default", "second")
    audiences = ["https://new.example.com", "https://old.example.com"]
    assert checked_outside(api, by_second, audiences[0])["aud"] == audiences
    assert api.get(CONFIGURATION).body["id_token_signing_alg_values_supported"] == ["ES256", "ES384", "RS256"]
    for token in (released, own, by_first, by_second, api.token):
        assert api.get("/api", bearer(token)).code == 200
        review = api.must("POST", "/apis/authentication.k8s.io/v1/tokenreviews", {"spec": {"token": token}})
        assert review["status"]["audiences"] == audiences

    server.restart("--service-account-issuer=no-url", new, old, f"{signing}/second.key")
    assert [server.api.get("/api", bearer(token)).code for token in (by_first, by_second)] == [401, 200]
    assert server.api.get(CONFIGURATION).code == 404


@pytest.mark.parametrize(
    ("content", "reason"),
    [
        pytest.param(lambda key: b"text", "no key or certificate", id="no-pem"),
        pytest.param(lambda key: b" " * (1 << 20) + private_pem(key), "larger than", id="large"),
        pytest.param(lambda key: public_pem(key.public_key()), "no private key", id="public"),
        pytest.param(lambda key: private_pem(key, BestAvailableEncryption(b"word")), "password", id="password"),
        pytest.param(lambda key: private_pem(key).replace(b"M", b"A", 1), "damaged", id="damaged"),
        pytest.param(lambda key: private_pem(ed25519.Ed25519PrivateKey.generate()), "must be RSA", id="ed25519"),
        pytest.param(lambda key: private_pem(rsa.generate_private_key(65537, 1024)), "2048 bits", id="short"),
    ],
)
def test_a_bad_signing_key_is_named(tmp_path, content, reason):
    (file := tmp_path / "bad.key").write_bytes(content(ec.generate_private_key(ec.SECP256R1())))

    with pytest.raises(ImproperlyConfigured, match=f"bad.key: .*{reason}"):
        SigningKeys(Config.of({"SERVICE_ACCOUNT_SIGNING_KEY_FILE": file}), SECRET)


def test_an_outside_issuer_cannot_have_the_name_of_ours(tmp_path):
    issuer = AccountIssuer(Config.of({"SERVICE_ACCOUNT_ISSUERS": ["https://a"]}), Keys(tmp_path))

    with pytest.raises(ImproperlyConfigured, match="the issuer https://a,"):
        issuer.load(["https://a", "https://b"])


@pytest.mark.slow
def test_a_missing_key_file_stops_the_start_in_one_line(tmp_path):
    flags = ("--data-dir", str(tmp_path), "--port", "0", "--service-account-key-file", str(tmp_path / "a.pub"))

    result = subprocess.run([*MANAGE, "serve", *flags], env=environment(), capture_output=True, text=True, timeout=30)

    expected = f"error: cannot use the service account key file {tmp_path}/a.pub: No such file or directory\n"
    assert (result.returncode, result.stderr) == (1, expected)
