"""Certificate authorities like envtest's: all have the same subject, and P-256 keys."""

import ssl
from datetime import UTC, datetime, timedelta
from ipaddress import ip_address

from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.x509.oid import ExtendedKeyUsageOID

_SUBJECT = "CN=envtest-environment,O=envtest"
_PEM = serialization.Encoding.PEM


class Authority:
    """Writes `NAME.crt` and `NAME.key` into the folder, for itself and for each certificate that it signs."""

    def __init__(self, folder, name):
        self._folder, self._key = folder, ec.generate_private_key(ec.SECP256R1())
        self.file = self._write(name, _SUBJECT, self._key, [x509.BasicConstraints(ca=True, path_length=None)])

    def serving(self, name):
        names = x509.SubjectAlternativeName([x509.DNSName("localhost"), x509.IPAddress(ip_address("127.0.0.1"))])
        return self._leaf(name, "CN=localhost", [names, x509.ExtendedKeyUsage([ExtendedKeyUsageOID.SERVER_AUTH])])

    def client(self, subject, seconds=3600):
        usage = x509.ExtendedKeyUsage([ExtendedKeyUsageOID.CLIENT_AUTH])
        return self._leaf(str(x509.random_serial_number()), subject, [usage], seconds)

    def _leaf(self, name, subject, extensions, seconds=3600):
        return self._write(name, subject, ec.generate_private_key(ec.SECP256R1()), extensions, seconds)

    def _write(self, name, subject, key, extensions, seconds=3600):
        now, parse = datetime.now(UTC), x509.Name.from_rfc4514_string
        validity = now - timedelta(days=1), now + timedelta(seconds=seconds)
        draft = x509.CertificateBuilder(
            parse(_SUBJECT), parse(subject), key.public_key(), x509.random_serial_number(), *validity
        )
        for extension in extensions:
            draft = draft.add_extension(extension, critical=False)
        file = self._folder / f"{name}.crt"
        file.write_bytes(draft.sign(self._key, hashes.SHA256()).public_bytes(_PEM))
        private = key.private_bytes(_PEM, serialization.PrivateFormat.PKCS8, serialization.NoEncryption())
        file.with_suffix(".key").write_bytes(private)
        return file


def present(api, certificate):
    """Have this client show the certificate, and no token."""
    api.tls.verify_flags &= ~ssl.VERIFY_X509_STRICT
    api.tls.load_cert_chain(certificate, certificate.with_suffix(".key"))
    api.token = ""
    return api
