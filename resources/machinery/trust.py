"""How a server's certificate is verified, by the commands, the pytest fixture and webhook calls alike."""

import ssl


def client_context(authorities: bytes) -> ssl.SSLContext:
    """Trusts the certificates in this PEM text, or the system's if it is empty, by the rules of Kubernetes' clients.

    Raises ValueError or ssl.SSLError if the text holds no certificate.
    """
    text = authorities.decode("ascii", "replace").replace("\ufffd", "?")  # ssl refuses even a comment outside ASCII.
    context = ssl.create_default_context(cadata=text or None)
    # Python 3.13 and later demand extensions that many authorities lack, such as those which charts generate.
    context.verify_flags &= ~ssl.VERIFY_X509_STRICT
    context.verify_flags |= ssl.VERIFY_X509_PARTIAL_CHAIN  # Any certificate given is an anchor, not only a root.
    return context
