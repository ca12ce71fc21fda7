"""The certificate authority, which is kept, and the serving certificate, which each start issues anew.

Clients trust the authority alone, so a new certificate costs them nothing, and it always covers the present host.
"""

import ipaddress
from datetime import UTC, datetime, timedelta
from pathlib import Path

from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.x509.oid import ExtendedKeyUsageOID, NameOID
from django.core.exceptions import ImproperlyConfigured

from controlplane.config.folder import making_keys, write_private
from controlplane.server.tls import CERTIFICATE_SECONDS, KeyPair, TlsFiles

Key = ec.EllipticCurvePrivateKey

_AUTHORITY_LIFETIME = timedelta(days=3650)
_CLOCK_SKEW = timedelta(hours=1)


def issue(files: TlsFiles, names: list[str], seconds: float = CERTIFICATE_SECONDS) -> KeyPair:
    if not files.authority.exists():
        with making_keys(files.authority.parent):
            if not files.authority.exists():
                _create_authority(files)
    authority, authority_key = _load_authority(files)
    key = ec.generate_private_key(ec.SECP256R1())
    certificate = (
        _draft("controlplane", key, timedelta(seconds=seconds))
        .issuer_name(authority.subject)
        .add_extension(x509.BasicConstraints(ca=False, path_length=None), critical=True)
        .add_extension(x509.ExtendedKeyUsage([ExtendedKeyUsageOID.SERVER_AUTH]), critical=False)
        .add_extension(x509.SubjectAlternativeName(map(_general_name, names)), critical=False)
        .add_extension(x509.AuthorityKeyIdentifier.from_issuer_public_key(authority_key.public_key()), critical=False)
        .sign(authority_key, hashes.SHA256())
    )
    return _save(key, files.key, certificate, files.certificate)


def _create_authority(files: TlsFiles) -> None:
    key = ec.generate_private_key(ec.SECP256R1())
    usage = x509.KeyUsage(
        digital_signature=True,
        key_cert_sign=True,
        crl_sign=True,
        content_commitment=False,
        key_encipherment=False,
        data_encipherment=False,
        key_agreement=False,
        encipher_only=False,
        decipher_only=False,
    )
    certificate = (
        _draft("controlplane-ca", key, _AUTHORITY_LIFETIME)
        .issuer_name(_name("controlplane-ca"))
        .add_extension(x509.BasicConstraints(ca=True, path_length=0), critical=True)
        .add_extension(usage, critical=True)
        .sign(key, hashes.SHA256())
    )
    _save(key, files.authority_key, certificate, files.authority)


def _load_authority(files: TlsFiles) -> tuple[x509.Certificate, Key]:
    def refuse(fault: str) -> ImproperlyConfigured:
        return ImproperlyConfigured(f"the certificate authority {files.authority} {fault}; delete it to get a new one")

    try:
        authority = x509.load_pem_x509_certificate(files.authority.read_bytes())
        key = serialization.load_pem_private_key(files.authority_key.read_bytes(), password=None)
    except (OSError, ValueError, TypeError):
        raise refuse("or its key cannot be read") from None
    if not isinstance(key, Key) or key.public_key() != authority.public_key():
        raise refuse("does not match its key")
    if authority.not_valid_after_utc < datetime.now(UTC):
        raise refuse("has expired")
    return authority, key


def _draft(common_name: str, key: Key, lifetime: timedelta) -> x509.CertificateBuilder:
    now = datetime.now(UTC)
    return x509.CertificateBuilder(
        subject_name=_name(common_name),
        public_key=key.public_key(),
        serial_number=x509.random_serial_number(),
        not_valid_before=now - _CLOCK_SKEW,
        not_valid_after=now + lifetime,
    ).add_extension(x509.SubjectKeyIdentifier.from_public_key(key.public_key()), critical=False)


def _name(common_name: str) -> x509.Name:
    return x509.Name([x509.NameAttribute(NameOID.COMMON_NAME, common_name)])


def _general_name(name: str) -> x509.GeneralName:
    try:
        return x509.IPAddress(ipaddress.ip_address(name))
    except ValueError:
        return x509.DNSName(name.encode("idna").decode())


def _save(key: Key, key_path: Path, certificate: x509.Certificate, certificate_path: Path) -> KeyPair:
    """The key goes first, so that a certificate on disk always has one."""
    pem = serialization.Encoding.PEM
    private = key.private_bytes(pem, serialization.PrivateFormat.PKCS8, serialization.NoEncryption())
    pair = KeyPair(certificate.public_bytes(pem), private)
    write_private(key_path, pair.key)
    write_private(certificate_path, pair.certificate)
    return pair
