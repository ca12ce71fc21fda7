"""Other programs that tests need."""

import json
import os
import shutil
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Any

import pytest

_WHAT_TO_INSTALL = {
    "chromium": "Chromium (https://www.chromium.org/getting-involved/download-chromium/)",
    "helm": "helm 4 (https://helm.sh/docs/intro/install/)",
    "kube-controller-manager": "Kubernetes 1.34's server programs (https://kubernetes.io/releases/download/)",
    "kube-scheduler": "Kubernetes 1.34's server programs (https://kubernetes.io/releases/download/)",
    "kubectl": "kubectl 1.34 (https://kubernetes.io/docs/tasks/tools/)",
    "node": "Node.js 18 or later (https://nodejs.org/en/download)",
    "npm": "npm, which comes with Node.js (https://nodejs.org/en/download)",
    "postgres": "PostgreSQL 14 or later (https://www.postgresql.org/download/)",
    "redis-server": "Redis (https://redis.io/downloads/)",
    "ps": "procps",
}


def require(name: str) -> str:
    """The program's path. Without it the test is skipped, or under CI=true fails."""
    # Debian keeps PostgreSQL's server off the PATH.
    elsewhere = os.pathsep.join(sorted(map(str, Path("/usr/lib/postgresql").glob("*/bin")), reverse=True))
    if path := shutil.which(name) or shutil.which(name, path=elsewhere):
        return path
    message = f"{name} is not on the PATH: install {_WHAT_TO_INSTALL[name]}"
    if os.environ.get("CI") == "true":
        pytest.fail(message, pytrace=False)
    pytest.skip(message)


@dataclass(frozen=True)
class Kubectl:
    """The real kubectl. Calling it demands success and returns its output."""

    kubeconfig: Path
    namespace: str
    home: Path  # For its caches, and so that the user's own preferences play no part.

    def __call__(self, *arguments: object, stdin: Any = None) -> str:
        result = self.run(*arguments, stdin=stdin)
        assert result.returncode == 0, f"kubectl {arguments}\n{result.stdout}{result.stderr}"
        return result.stdout

    def run(self, *arguments: object, stdin: Any = None) -> subprocess.CompletedProcess[str]:
        """Text for `stdin` goes as it is, and anything else as JSON."""
        text = stdin if stdin is None or isinstance(stdin, str) else json.dumps(stdin)
        return subprocess.run(
            self._command(arguments), input=text or "", env=self._env, capture_output=True, text=True, timeout=60
        )

    def get(self, *arguments: object) -> Any:
        return json.loads(self("get", *arguments, "--output=json"))

    @contextmanager
    def following(self, *arguments: object, stderr: int | None = None) -> Iterator[IO[str]]:
        """The output of a command that runs until it is stopped."""
        command = [*self._command(arguments), "--request-timeout=60s"]
        with subprocess.Popen(command, env=self._env, stdout=subprocess.PIPE, stderr=stderr, text=True) as process:
            assert process.stdout is not None
            try:
                yield process.stdout
            finally:
                process.kill()

    def _command(self, arguments: tuple[object, ...]) -> list[str]:
        return [require("kubectl"), f"--namespace={self.namespace}", *map(str, arguments)]

    @property
    def _env(self) -> dict[str, str]:
        return {"PATH": os.environ["PATH"], "HOME": str(self.home), "KUBECONFIG": str(self.kubeconfig)}
