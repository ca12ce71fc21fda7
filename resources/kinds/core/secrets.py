"""Secret. No error or warning made here holds one of its values."""

from base64 import b64decode, b64encode
from collections.abc import Iterator

import orjson

from resources.kinds.core import config_maps
from resources.kinds.core.config_maps import DATA
from resources.kinds.kind import Kind
from resources.machinery import field, meta
from resources.machinery.field import Path
from resources.machinery.meta import Object
from resources.machinery.names import SECRETS
from resources.machinery.validation import METADATA, Errors, validate_immutable
from resources.registry.columns import AGE, NAME, Column
from resources.registry.strategy import Options, Strategy, reads

ACCOUNT_ANNOTATION = "kubernetes.io/service-account.name"
_TLS = "kubernetes.io/tls"
_DOCKER_KEYS = {"kubernetes.io/dockercfg": ".dockercfg", "kubernetes.io/dockerconfigjson": ".dockerconfigjson"}


def _missing_keys(secret_type: str, data: dict[str, str]) -> list[str]:
    if secret_type == "kubernetes.io/basic-auth":
        return [] if "username" in data or "password" in data else ["username", "password"]
    if secret_type == "kubernetes.io/ssh-auth":
        return [] if data.get("ssh-privatekey") else ["ssh-privatekey"]
    if secret_type == _TLS:
        return [key for key in ("tls.crt", "tls.key") if key not in data]
    return [key] if (key := _DOCKER_KEYS.get(secret_type)) and key not in data else []


def _is_json_object(encoded: str) -> bool:
    try:
        return isinstance(orjson.loads(b64decode(encoded)), dict | None)
    except orjson.JSONDecodeError:
        return False


def _is_key_pair(certificate: bytes, key: bytes) -> bool:
    from cryptography import x509
    from cryptography.exceptions import UnsupportedAlgorithm
    from cryptography.hazmat.primitives.serialization import load_pem_private_key

    try:
        # Only the public half is read, and proving a large RSA key's primes would take seconds.
        private = load_pem_private_key(key, password=None, unsafe_skip_rsa_key_validation=True)
        return x509.load_pem_x509_certificate(certificate).public_key() == private.public_key()
    except (ValueError, TypeError, UnsupportedAlgorithm, x509.InvalidVersion):
        return False


class SecretStrategy(Strategy):
    options = Options(namespaced=True, finalizers_need_domain=True)
    selectable_fields = {"type": reads("type")}
    indexed_fields = ("type",)

    def default(self, obj: Object) -> None:
        obj.setdefault("type", "Opaque")
        for key, text in obj.pop("stringData", {}).items():
            obj.setdefault("data", {})[key] = b64encode(text.encode()).decode()

    def validate(self, obj: Object) -> Errors:
        secret_type, data = obj["type"], obj.get("data", {})
        yield from config_maps.validate_keys(data, DATA)
        if config_maps.decoded_size(filter(None, data.values())) > config_maps.MOST_BYTES:
            yield field.too_long(DATA, config_maps.MOST_BYTES)
        for missing in _missing_keys(secret_type, data):
            yield field.required(DATA.key(missing), f"a secret of type {secret_type} needs it")
        if (key := _DOCKER_KEYS.get(secret_type)) and key in data and not _is_json_object(data[key] or ""):
            yield field.invalid(DATA.key(key), field.OMITTED, "must be a JSON object")
        if secret_type == "kubernetes.io/service-account-token" and not meta.annotations(obj).get(ACCOUNT_ANNOTATION):
            yield field.required(METADATA.child("annotations").key(ACCOUNT_ANNOTATION))

    def validate_update(self, obj: Object, old: Object) -> Errors:
        yield from validate_immutable(obj["type"], old["type"], Path("type"))
        yield from config_maps.validate_frozen(obj, old, "data")
        yield from self.validate(obj)

    def warnings_on_create(self, obj: Object) -> Iterator[str]:
        if obj["type"] == _TLS and not _is_key_pair(
            *(b64decode(obj["data"][f"tls.{part}"] or "") for part in ("crt", "key"))
        ):
            yield "tls.crt and tls.key are not a PEM certificate and its private key"

    def warnings_on_update(self, obj: Object, old: Object) -> Iterator[str]:
        return self.warnings_on_create(obj)


_COLUMNS = (NAME, Column("Type", reads("type"), "What the secret is for."), config_maps.KEY_COUNT, AGE)

KINDS = [Kind(SECRETS, SecretStrategy(), _COLUMNS)]
