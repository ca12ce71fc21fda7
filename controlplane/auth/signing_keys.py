"""The keys that sign and verify service accounts' tokens. Importing this is slow, so it is put off until needed.

The keys folder's pair is derived from its secret `service-account.key`. So every replica has the same pair, no start
has to generate one, and a folder that is read-only needs no new file.
"""

import base64
import hashlib
import re
from pathlib import Path
from typing import Any, NamedTuple

import jwt
from cryptography import x509
from cryptography.exceptions import UnsupportedAlgorithm
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec, rsa
from cryptography.hazmat.primitives.kdf.hkdf import HKDF
from django.core.exceptions import ImproperlyConfigured

from controlplane.config.options import Config
from resources.machinery.meta import Object

_SECRET_ALGORITHM = "HS256"  # with which release 0.1.0 signed
_CURVE_ALGORITHMS = {"secp256r1": "ES256", "secp384r1": "ES384", "secp521r1": "ES512"}
_P256_ORDER = 0xFFFFFFFF00000000FFFFFFFFFFFFFFFFBCE6FAADA7179E84F3B9CAC2FC632551
_FEWEST_RSA_BITS = 2048
_LARGEST_FILE = 1 << 20
_LEEWAY_SECONDS = 60
_PEM_BLOCK = re.compile(rb"-----BEGIN ([A-Z ]*(?:KEY|CERTIFICATE))-----.+?-----END \1-----", re.DOTALL)


class _Key(NamedTuple):
    id: str
    algorithm: str
    public: Any
    private: Any  # None for a key that can only verify


class SigningKeys:
    def __init__(self, config: Config, secret: str) -> None:
        """Raises ImproperlyConfigured."""
        own, file = _derived(secret), config.service_account_signing_key_file
        self._secret, self._signing = secret, _private_key_in(file) if file else own
        others = (key for each in config.service_account_key_files for key in _keys_in(Path(each).expanduser()))
        self._by_id = {key.id: key for key in (self._signing, own, *others)}

    def sign(self, claims: Object) -> str:
        key = self._signing
        return jwt.encode(claims, key.private, key.algorithm, {"kid": key.id, "typ": None})

    def verified_claims(self, token: str) -> Object | None:
        """Each key has one algorithm, so no public key is ever taken for a secret. No audience is checked."""
        try:
            key = self._by_id.get(jwt.get_unverified_header(token).get("kid", ""))
            verifier, algorithm = (key.public, key.algorithm) if key else (self._secret, _SECRET_ALGORITHM)
            return jwt.decode(token, verifier, [algorithm], {"verify_aud": False}, leeway=_LEEWAY_SECONDS)
        except jwt.InvalidTokenError:
            return None

    @property
    def algorithms(self) -> list[str]:
        return sorted({key.algorithm for key in self._by_id.values()})

    @property
    def key_set(self) -> Object:
        """The public keys, as a JSON Web Key Set."""
        return {"keys": list(map(_web_key, self._by_id.values()))}


def _web_key(key: _Key) -> Object:
    numbers = jwt.get_algorithm_by_name(key.algorithm).to_jwk(key.public, as_dict=True)
    numbers.pop("key_ops", None)  # RFC 7517 advises against it beside `use`.
    return {"use": "sig", "kid": key.id, "alg": key.algorithm, **numbers}


def _derived(secret: str) -> _Key:
    """Any change to this voids the tokens that have been issued. The surplus of bits makes the remainder uniform."""
    bits = HKDF(hashes.SHA256(), 48, None, b"controlplane service account ES256").derive(secret.encode())
    private = ec.derive_private_key(int.from_bytes(bits) % (_P256_ORDER - 1) + 1, ec.SECP256R1())
    return _key(private.public_key(), private)


def _key(public: Any, private: Any = None) -> _Key:
    """Its id is the one that Kubernetes gives to the same key. Raises UnsupportedAlgorithm."""
    if isinstance(public, rsa.RSAPublicKey) and public.key_size >= _FEWEST_RSA_BITS:
        algorithm = "RS256"
    elif isinstance(public, ec.EllipticCurvePublicKey) and public.curve.name in _CURVE_ALGORITHMS:
        algorithm = _CURVE_ALGORITHMS[public.curve.name]
    else:
        raise UnsupportedAlgorithm(type(public).__name__)
    encoded = public.public_bytes(serialization.Encoding.DER, serialization.PublicFormat.SubjectPublicKeyInfo)
    return _Key(
        base64.urlsafe_b64encode(hashlib.sha256(encoded).digest()).decode().rstrip("="), algorithm, public, private
    )


def _private_key_in(file: Path) -> _Key:
    if key := next((key for key in _keys_in(file) if key.private), None):
        return key
    raise _refusal(file, "it holds no private key to sign with")


def _keys_in(file: Path) -> list[_Key]:
    try:
        with file.open("rb") as opened:
            content = opened.read(_LARGEST_FILE + 1)
        if len(content) > _LARGEST_FILE:
            raise _refusal(file, "it is larger than 1 MiB")
        keys = [_parse(block[1], block[0]) for block in _PEM_BLOCK.finditer(content)]
    except OSError as error:
        raise _refusal(file, error.strerror) from None
    except (ValueError, TypeError):
        raise _refusal(file, "it is damaged, or has a password") from None
    except UnsupportedAlgorithm:
        wanted = f"RSA of at least {_FEWEST_RSA_BITS} bits, or ECDSA on P-256, P-384 or P-521"
        raise _refusal(file, f"each key must be {wanted}") from None
    if not keys:
        raise _refusal(file, "it holds no key or certificate in PEM form")
    return keys


def _parse(label: bytes, block: bytes) -> _Key:
    if label.endswith(b"CERTIFICATE"):
        return _key(x509.load_pem_x509_certificate(block).public_key())
    if label.endswith(b"PUBLIC KEY"):
        return _key(serialization.load_pem_public_key(block))
    private = serialization.load_pem_private_key(block, None)
    return _key(private.public_key(), private)


def _refusal(file: Path, reason: str | None) -> ImproperlyConfigured:
    return ImproperlyConfigured(f"cannot use the service account key file {file}: {reason}")
