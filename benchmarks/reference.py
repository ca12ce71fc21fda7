"""The real control plane on loopback: etcd, kube-apiserver, and the controllers that this project has too."""

import json
import os
import secrets
import subprocess
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from http.client import HTTPException
from pathlib import Path

from tests.support.api import Api
from tests.support.services import free_port
from tests.support.waiting import eventually

TOOLS = Path(os.environ.get("KUBE_TOOLS", Path.home() / ".cache/kube-tools"))
PACKAGES = ("kubernetes-server=1.34.3", "etcd")
CONTROLLERS = (
    *("garbage-collector", "namespace", "persistentvolumeclaim-protection", "persistentvolume-protection"),
    *("disruption", "serviceaccount", "resourcequota", "clusterrole-aggregation"),
)


def install() -> None:
    if not (TOOLS / "bin/kube-apiserver").exists():
        subprocess.run(["micromamba", "create", "-y", "-q", "-p", TOOLS, "-c", "conda-forge", *PACKAGES], check=True)


class Reference:
    def __init__(self, folder: Path) -> None:
        self.folder, self.kubeconfig = folder, folder / "kubeconfig"
        self.pids: list[int] = []
        self._running = ExitStack()
        self._port = free_port()
        self._write_credentials()

    @contextmanager
    def started(self) -> Iterator["Reference"]:
        """Until the API is ready. The controllers come with `add_controllers`."""
        client, peer = (f"http://127.0.0.1:{free_port()}" for _ in range(2))
        with self._running:
            self._spawn(
                "etcd",
                {
                    "data-dir": "etcd",
                    **dict.fromkeys(("listen-client-urls", "advertise-client-urls"), client),
                    **dict.fromkeys(("listen-peer-urls", "initial-advertise-peer-urls"), peer),
                    "initial-cluster": f"default={peer}",
                },
            )
            eventually(lambda: "serving insecure client requests" in (self.folder / "etcd.log").read_text())
            self._spawn("kube-apiserver", self._apiserver_flags(client))
            self._await("/readyz")
            yield self

    def add_controllers(self) -> None:
        controllers = ",".join(f"{name}-controller" for name in CONTROLLERS)
        flags = {"kubeconfig": "kubeconfig", "secure-port": 0, "leader-elect": "false", "controllers": controllers}
        self._spawn("kube-controller-manager", flags | {"kube-api-qps": 1000, "kube-api-burst": 1000})
        self._await("/api/v1/namespaces/default/serviceaccounts/default")

    def _apiserver_flags(self, etcd: str) -> dict[str, object]:
        keys = ("tls-private-key-file", "service-account-key-file", "service-account-signing-key-file")
        return {
            **dict.fromkeys(keys, "tls.key"),
            **dict.fromkeys(("bind-address", "advertise-address"), "127.0.0.1"),
            "etcd-servers": etcd,
            "secure-port": self._port,
            "endpoint-reconciler-type": "none",
            "tls-cert-file": "tls.crt",
            "token-auth-file": "tokens.csv",
            "authorization-mode": "RBAC",
            "service-account-issuer": f"https://127.0.0.1:{self._port}",
            "service-cluster-ip-range": "10.96.0.0/16",
            "disable-admission-plugins": "ServiceAccount,Priority,DefaultTolerationSeconds,TaintNodesByCondition",
        }

    def _write_credentials(self) -> None:
        request = "openssl req -x509 -newkey rsa:2048 -nodes -days 1 -subj /CN=reference -keyout tls.key -out tls.crt"
        names = ("-addext", "subjectAltName=IP:127.0.0.1,DNS:localhost")
        subprocess.run([*request.split(), *names], cwd=self.folder, check=True, capture_output=True)
        token = secrets.token_hex(16)
        (self.folder / "tokens.csv").write_text(f"{token},admin,admin,system:masters\n")
        cluster = {"server": f"https://127.0.0.1:{self._port}", "certificate-authority": str(self.folder / "tls.crt")}
        config = {
            "apiVersion": "v1",
            "kind": "Config",
            "current-context": "reference",
            "clusters": [{"name": "reference", "cluster": cluster}],
            "users": [{"name": "admin", "user": {"token": token}}],
            "contexts": [{"name": "reference", "context": {"cluster": "reference", "user": "admin"}}],
        }
        self.kubeconfig.write_text(json.dumps(config))

    def _spawn(self, program: str, flags: dict[str, object]) -> None:
        command = [TOOLS / "bin" / program, *(f"--{name}={value}" for name, value in flags.items())]
        with (self.folder / f"{program}.log").open("wb") as log:
            process = subprocess.Popen(command, cwd=self.folder, stdin=subprocess.DEVNULL, stdout=log, stderr=log)
        self._running.callback(process.wait)
        self._running.callback(process.kill)
        self.pids.append(process.pid)

    def _await(self, path: str) -> None:
        def answers() -> bool:
            with suppress(OSError, HTTPException), Api(self.kubeconfig) as api:
                return api.get(path).code == 200
            return False

        eventually(answers, 120)
