"""The administrator's kubeconfig."""

import base64
import json
from pathlib import Path

from controlplane.server.folder import write_private

_TEMPLATE = """\
apiVersion: v1
kind: Config
current-context: controlplane
clusters:
- name: controlplane
  cluster:
    server: {url}
    certificate-authority-data: {authority}
users:
- name: admin
  user:
    token: {token}
contexts:
- name: controlplane
  context:
    cluster: controlplane
    user: admin
    namespace: default
"""


def write(path: Path, url: str, authority: bytes, token: str) -> None:
    text = _TEMPLATE.format(url=url, authority=base64.b64encode(authority).decode(), token=json.dumps(token))
    write_private(path, text.encode())


def discard_if_stale(path: Path, url: str) -> None:
    """A script that waits for the file must not find one that points at the address of an earlier run."""
    if path.exists() and f"server: {url}\n".encode() not in path.read_bytes():
        path.unlink()
