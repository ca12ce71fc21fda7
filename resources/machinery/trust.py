"""How a server's certificate is verified, by the commands, the pytest fixture and webhook calls alike."""

import re
import ssl
from contextlib import suppress

_CERTIFICATE = re.compile(rb"-----BEGIN CERTIFICATE-----[A-Za-z0-9+/=\s]+-----END CERTIFICATE-----")
# Python's ciphers, less those that Go lacks. Level 1 takes RSA keys from 1,024 bits on, as Go does.
_CIPHERS = "@SECLEVEL=1:ECDH+AESGCM:ECDH+CHACHA20:ECDH+AES:!aNULL:!eNULL:!aDSS:!SHA1:!AESCCM"


def client_context(authorities: bytes) -> ssl.SSLContext:
    """Trusts the certificates in this PEM text, or the system's if it is empty, by the rules of Kubernetes' clients.

    Blocks that cannot be read are skipped. Raises ValueError if the text holds no certificate.
    """
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT) if authorities else ssl.create_default_context()
    for block in _CERTIFICATE.findall(authorities):
        with suppress(ssl.SSLError):
            context.load_verify_locations(cadata=block.decode())
    if authorities and not context.cert_store_stats()["x509"]:
        raise ValueError("it holds no certificate in PEM form")
    context.set_ciphers(_CIPHERS)
    # Python 3.13 and later demand extensions that many authorities lack, such as those which charts generate.
    context.verify_flags &= ~ssl.VERIFY_X509_STRICT
    context.verify_flags |= ssl.VERIFY_X509_PARTIAL_CHAIN  # Any certificate given is an anchor, not only a root.
    return context
