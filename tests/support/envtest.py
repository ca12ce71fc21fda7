"""Starts the `etcd` and `kube-apiserver` of a folder as controller-runtime's envtest does."""

import http.client
import json
import ssl
import subprocess
from contextlib import ExitStack, closing, suppress

from tests.support.api import Api
from tests.support.authority import Authority, present
from tests.support.server import environment
from tests.support.services import free_port
from tests.support.waiting import PATIENCE_SECONDS, eventually
from tests.support.workers import kill


class Envtest:
    """A flag replaces envtest's own of that name."""

    def __init__(self, assets, folder, env=None):
        self._assets, self.folder, self._env = assets, folder, environment(env)
        self._stack, self.port, self._etcd_port = ExitStack(), free_port(), free_port()
        self.kubeconfig, serving = folder / "kubeconfig", Authority(folder, "serving-ca")
        serving.serving("apiserver")
        self.clients, _ = Authority(folder, "client-cert-auth-ca"), Authority(folder, "sa-signer")
        cluster = {"server": f"https://127.0.0.1:{self.port}", "certificate-authority": str(serving.file)}
        self.kubeconfig.write_text(json.dumps({"clusters": [{"cluster": cluster}], "users": [{"user": {"token": ""}}]}))

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self._stack.close()

    def start(self, *flags):
        self.start_etcd()
        return self.start_server(*flags)

    def start_etcd(self):
        url = f"http://127.0.0.1:{self._etcd_port}"
        self.etcd = self._spawn(
            "etcd",
            f"--advertise-client-urls={url}",
            f"--data-dir={self.folder}/etcd",
            f"--listen-client-urls={url}",
            f"--listen-peer-urls=http://127.0.0.1:{free_port()}",
            "--unsafe-no-fsync=true",
        )
        eventually(lambda: _answers(http.client.HTTPConnection("127.0.0.1", self._etcd_port), "/health"))

    def start_server(self, *flags):
        """Returns the administrator's client."""
        server, unchecked = self.spawn_server(*flags), ssl._create_unverified_context()

        def is_ready():
            assert server.poll() is None, f"the server did not start:\n{self.output}"
            return _answers(http.client.HTTPSConnection("127.0.0.1", self.port, context=unchecked), "/healthz")

        eventually(is_ready, 60)
        return self.client("CN=admin,O=system:masters")

    def spawn_server(self, *flags):
        usual = [
            "--allow-privileged=true",
            "--authorization-mode=RBAC",
            "--bind-address=127.0.0.1",
            f"--cert-dir={self.folder}",
            f"--client-ca-file={self.clients.file}",
            "--disable-admission-plugins=ServiceAccount",
            f"--etcd-servers=http://127.0.0.1:{self._etcd_port}",
            f"--secure-port={self.port}",
            f"--service-account-issuer=https://127.0.0.1:{self.port}/",
            f"--service-account-key-file={self.folder}/sa-signer.crt",
            f"--service-account-signing-key-file={self.folder}/sa-signer.key",
            "--service-cluster-ip-range=10.0.0.0/24",
        ]
        replaced = {flag.partition("=")[0] for flag in flags}
        kept = [flag for flag in usual if flag.partition("=")[0] not in replaced]
        self.server = self._spawn("kube-apiserver", *kept, *flags)
        return self.server

    def stop_server(self):
        self.server.terminate()
        self.server.wait(PATIENCE_SECONDS)

    def client(self, subject="", token=""):
        api = self._stack.enter_context(Api(self.kubeconfig))
        api.tls.verify_flags &= ~ssl.VERIFY_X509_STRICT  # envtest's certificates have no key identifiers.
        api.token = token
        return present(api, self.clients.client(subject)) if subject else api

    @property
    def output(self):
        return (self.folder / "kube-apiserver.log").read_text()

    def _spawn(self, program, *flags):
        with (self.folder / f"{program}.log").open("wb") as log:
            process = subprocess.Popen(
                [self._assets / program, *flags],
                cwd=self.folder,
                env=self._env,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                process_group=0,
            )
        self._stack.callback(kill, process)
        return process


def _answers(connection, path):
    with suppress(OSError, http.client.HTTPException), closing(connection):
        connection.request("GET", path)
        return connection.getresponse().status == 200
    return False
