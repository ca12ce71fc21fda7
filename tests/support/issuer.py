"""An OpenID Connect issuer on loopback, which publishes keys and signs whatever it is asked to."""

import base64
import json
import time
import uuid

import jwt
from cryptography.hazmat.primitives.asymmetric import ec, rsa

from tests.support.webhook_server import WebhookServer

AUDIENCE = "platform"
ABSENT = object()  # for a claim that is to be left out


class Issuer(WebhookServer):
    """Each path under `url` is an issuer of its own, with the same keys. `state` is "up", "down" or "hung"."""

    def __init__(self, folder):
        super().__init__(folder, None)
        self.RequestHandlerClass = type("Handler", (self.RequestHandlerClass,), {"do_GET": _publish})
        self.url, self.state, self.fetches = f"https://{self.address}", "up", 0
        self.keys = {"rsa": rsa.generate_private_key(65537, 2048), "ec": new_key()}

    def entry(self, name, **fields):
        """For the list `jwt` of an AuthenticationConfiguration."""
        authority = base64.b64decode(self.ca_bundle).decode()
        issuer = {"url": f"{self.url}/{name}", "audiences": [AUDIENCE], "certificateAuthority": authority}
        mappings = {"username": {"claim": "sub", "prefix": ""}, "groups": {"claim": "groups", "prefix": ""}}
        return {"claimMappings": mappings, **fields, "issuer": issuer | fields.get("issuer", {})}

    def claims(self, name, **changes):
        usual = {"iss": f"{self.url}/{name}", "aud": AUDIENCE, "sub": "ann", "exp": int(time.time()) + 600}
        return {claim: value for claim, value in (usual | changes).items() if value is not ABSENT}

    def token(self, name, *, kid="rsa", key=None, algorithm=None, **changes):
        key = key or self.keys[kid]
        algorithm = algorithm or ("RS256" if isinstance(key, rsa.RSAPrivateKey) else "ES256")
        headers = {"nonce": uuid.uuid4().hex} | ({"kid": kid} if kid else {})  # so that no cache knows the token
        return jwt.api_jws.encode(json.dumps(self.claims(name, **changes)).encode(), key, algorithm, headers)


def new_key():
    return ec.generate_private_key(ec.SECP256R1())


def configuration(*entries, **fields):
    return {
        "apiVersion": "apiserver.config.k8s.io/v1",
        "kind": "AuthenticationConfiguration",
        "jwt": list(entries),
        **fields,
    }


def _public(kid, key):
    family = jwt.algorithms.RSAAlgorithm if isinstance(key, rsa.RSAPrivateKey) else jwt.algorithms.ECAlgorithm
    return family.to_jwk(key.public_key(), as_dict=True) | {"kid": kid, "use": "sig"}


def _publish(handler):
    issuer = handler.server
    issuer.fetches += 1
    if issuer.state == "hung":
        issuer.closed.wait()
    if handler.path == "/keys":
        document = {"keys": [_public(kid, key) for kid, key in issuer.keys.items()]}
    elif handler.path == "/elsewhere":
        document = {"issuer": "https://issuer.invalid", "jwks_uri": f"{issuer.url}/keys"}
    else:
        document = {"issuer": f"{issuer.url}/{handler.path.split('/')[1]}", "jwks_uri": f"{issuer.url}/keys"}
    body = json.dumps(document).encode()
    handler.send_response(200 if issuer.state == "up" else 503)
    handler.send_header("Content-Type", "application/json")
    handler.send_header("Content-Length", str(len(body)))
    handler.end_headers()
    handler.wfile.write(body)
