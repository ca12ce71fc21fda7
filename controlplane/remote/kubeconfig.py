"""Finds, in kubeconfig files, which server to call and as whom."""

import base64
import os
import ssl
import tempfile
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import urlsplit

from resources.machinery import documents, trust
from resources.machinery.errors import StatusError

# To ignore one of these would be to call as someone else, or by another way, than kubectl does.
_UNSUPPORTED = ("exec", "auth-provider", "username", "as", "proxy-url", "tls-server-name")


class KubeconfigError(Exception):
    """The message is one line, and holds no credential."""


@dataclass(frozen=True)
class ClientConfig:
    """A server, and how to call it: what a context of a kubeconfig amounts to."""

    url: str
    namespace: str
    tls: ssl.SSLContext
    token: str = field(repr=False)


class _Entry(NamedTuple):
    """A cluster, user or context."""

    fields: Mapping[str, Any]
    file: Path

    def text(self, name: str) -> str:
        value = self.fields.get(name) or ""
        if not isinstance(value, str):
            raise KubeconfigError(f"{self.file}: {name} must be a string")
        return value

    def content(self, name: str) -> bytes:
        """What is given in place, or else in a file whose path is relative to the kubeconfig."""
        if encoded := self.text(f"{name}-data"):
            return base64.b64decode(encoded)
        return (self.file.parent / self.text(name)).read_bytes() if self.text(name) else b""


def load(path: str | os.PathLike[str] | None = None, context: str | None = None) -> ClientConfig:
    """With no path, the files in KUBECONFIG, where the first to set a name wins, or else ~/.kube/config."""
    files = [_read(each) for each in ([Path(path)] if path else _default_paths())]
    context = context or next(filter(None, (file.text("current-context") for file in files)), None)
    if not context:
        raise KubeconfigError(f"no current-context is set in {_listed(files)}")
    chosen = _find(files, "context", context)
    cluster = _find(files, "cluster", chosen.text("cluster"))
    user = _find(files, "user", chosen.text("user")) if chosen.text("user") else _Entry({}, chosen.file)
    for name in _UNSUPPORTED:
        if cluster.fields.get(name) or user.fields.get(name):
            raise KubeconfigError(f"the context {context!r} uses {name}, which is not supported")
    try:
        return ClientConfig(_url(cluster), chosen.text("namespace") or "default", _tls(cluster, user), _token(user))
    except (OSError, ValueError) as error:
        raise KubeconfigError(f"cannot use the context {context!r}: {error}") from None


def _default_paths() -> list[Path]:
    named = os.environ.get("KUBECONFIG") or str(Path.home() / ".kube" / "config")
    if paths := [Path(each) for each in named.split(os.pathsep) if each and os.path.exists(each)]:
        return paths
    raise KubeconfigError(f"there is no kubeconfig at {named}; set KUBECONFIG to the path of one")


def _read(path: Path) -> _Entry:
    try:
        value = documents.read_yaml(path.read_bytes()).value or {}
    except OSError as error:
        raise KubeconfigError(f"cannot read {path}: {error.strerror}") from None
    except StatusError as error:
        raise KubeconfigError(f"cannot read {path}: {error.message}") from None
    if not isinstance(value, dict):
        raise KubeconfigError(f"{path} is not a kubeconfig")
    return _Entry(value, path)


def _listed(files: list[_Entry]) -> str:
    return ", ".join(str(each.file) for each in files)


def _find(files: list[_Entry], noun: str, name: str) -> _Entry:
    for config, path in files:
        entries = config.get(f"{noun}s")
        for entry in entries if isinstance(entries, list) else ():
            if isinstance(entry, dict) and entry.get("name") == name and isinstance(entry.get(noun) or {}, dict):
                return _Entry(entry.get(noun) or {}, path)
    raise KubeconfigError(f"there is no {noun} {name!r} in {_listed(files)}")


def _url(cluster: _Entry) -> str:
    parts = urlsplit(cluster.text("server"))
    if parts.scheme != "https" or not parts.hostname or parts.username or parts.port == 0:
        raise ValueError("its server must have the form https://HOST[:PORT][/PATH]")
    return parts.geturl().rstrip("/")


def _token(user: _Entry) -> str:
    file = user.text("tokenFile")
    token = ((user.file.parent / file).read_text() if file else user.text("token")).strip()
    if not (token.isascii() and token.isprintable()):
        raise ValueError("its token must be one line of ASCII")
    return token


def _tls(cluster: _Entry, user: _Entry) -> ssl.SSLContext:
    tls = trust.client_context(cluster.content("certificate-authority"))
    if cluster.fields.get("insecure-skip-tls-verify") is True:
        tls.check_hostname, tls.verify_mode = False, ssl.CERT_NONE
    if certificate := user.content("client-certificate"):
        with tempfile.NamedTemporaryFile(buffering=0) as pair:  # ssl takes a key only from a file
            pair.write(certificate + b"\n" + user.content("client-key"))
            tls.load_cert_chain(pair.name)
    return tls
