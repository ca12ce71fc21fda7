"""A stock Django project with a user model of its own, to which the documented lines have been added."""

import os
import signal
import ssl
import subprocess
import sys
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from functools import cached_property
from pathlib import Path
from tempfile import TemporaryDirectory
from textwrap import dedent
from urllib.parse import urlsplit

import httpx

from controlplane.config import kubeconfig
from controlplane.server import certificates
from controlplane.server.tls import TlsFiles
from tests.support.api import Api
from tests.support.server import ROOT, environment
from tests.support.services import free_port
from tests.support.tls_proxy import tls_proxy
from tests.support.waiting import eventually

UVICORN = ("-m", "uvicorn", "acme.asgi:application", "--no-access-log")
GRANIAN = ("-m", "granian", "acme.asgi:application", "--interface", "asgi")

# It is known by its address and has no `username`, as many real ones are and do.
_USER_MODEL = """
from django.contrib.auth.models import AbstractBaseUser, BaseUserManager, PermissionsMixin
from django.db import models


class Member(AbstractBaseUser, PermissionsMixin):
    email = models.EmailField(unique=True)
    is_active = models.BooleanField(default=True)
    is_staff = models.BooleanField(default=False)

    USERNAME_FIELD = "email"
    objects = BaseUserManager()
"""


class Project:
    def __init__(self, folder: Path, *, prefix: str = "platform/", settings: str = "") -> None:
        """`settings` is added at the end of its settings. Call `migrate` once its files are all in place."""
        self.folder, self.prefix = folder, prefix
        self.env = environment({"PYTHONPATH": str(ROOT)})
        folder.mkdir(exist_ok=True)
        subprocess.run([sys.executable, "-m", "django", "startproject", "acme", folder], env=self.env, check=True)
        self.add("members/__init__.py", "")
        self.add("members/models.py", _USER_MODEL)
        self.add("acme/settings.py", 'INSTALLED_APPS += ["members"]\nAUTH_USER_MODEL = "members.Member"')

        self.add("acme/settings.py", 'INSTALLED_APPS += ["resources", "controlplane"]\nLOGIN_URL = "admin:login"')
        self.add("acme/settings.py", settings)
        included = f'urlpatterns += [path({prefix!r}, include("controlplane.urls"))]'
        self.add("acme/urls.py", f"from django.urls import include\n{included}")
        self.add("acme/asgi.py", "from controlplane.asgi import mount\napplication = mount(get_asgi_application())")

    def add(self, path: str, text: str) -> None:
        """Append to one of its files, which may be new."""
        file = self.folder / path
        file.parent.mkdir(parents=True, exist_ok=True)
        with file.open("a") as opened:
            opened.write(f"\n{dedent(text)}\n")

    def run(self, *arguments: str, env: Mapping[str, str] | None = None) -> subprocess.CompletedProcess[str]:
        command = [sys.executable, "manage.py", *arguments]
        options = {"cwd": self.folder, "env": self.env | dict(env or {}), "stdin": subprocess.DEVNULL}
        return subprocess.run(command, capture_output=True, text=True, timeout=120, **options)

    def manage(self, *arguments: str) -> str:
        """The output of a command that must succeed."""
        done = self.run(*arguments)
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    def python(self, script: str) -> str:
        return self.manage("shell", "--no-imports", "-c", dedent(script))

    def migrate(self) -> "Project":
        self.python(
            """
            from django.conf import settings
            from django.core.management import call_command
            call_command("makemigrations", "members")
            for alias in settings.DATABASES:
                call_command("migrate", database=alias)
            """
        )
        return self

    def use_postgresql(self, url: str) -> None:
        parts = urlsplit(url)
        database = {"NAME": parts.path[1:], "USER": parts.username, "HOST": parts.hostname, "PORT": parts.port}
        self.add("acme/settings.py", f'DATABASES["default"] = {database | {"ENGINE": "django.db.backends.postgresql"}}')

    def under_uvicorn(self, *flags: str) -> "Served":
        return self._serve((*UVICORN, *flags), "--ssl-certfile", "--ssl-keyfile")

    def under_granian(self, *flags: str) -> "Served":
        return self._serve((*GRANIAN, *flags), "--ssl-certificate", "--ssl-keyfile")

    def under_serve(self, *flags: str) -> "Served":
        command = ("manage.py", "serve", "--tls-ca-file", str(self._tls.authority), *flags)
        return self._serve(command, "--tls-cert-file", "--tls-private-key-file")

    @contextmanager
    def behind_proxy(self, *command: str, root: str = "", unix: bool = False) -> Iterator["Served"]:
        """The server, UVICORN or GRANIAN with any flags, speaks plain HTTP. The proxy takes `root` out of each path."""
        with TemporaryDirectory() as short:  # The path of a Unix socket may have about a hundred bytes.
            upstream = f"{short}/socket" if unix else free_port()
            command = (*command, "--uds" if unix else "--port", str(upstream))
            with (
                tls_proxy(self._tls, upstream, root) as origin,
                Served(self, command, origin, self._tls.authority.read_bytes()) as served,
            ):
                yield served

    @cached_property
    def _tls(self) -> TlsFiles:
        files = TlsFiles(self.folder)
        certificates.issue(files, ["127.0.0.1", "localhost"])
        return files

    def _serve(self, command: tuple[str, ...], certificate_flag: str, key_flag: str) -> "Served":
        files, port = self._tls, free_port()
        command = (*command, "--port", str(port), certificate_flag, str(files.certificate), key_flag, str(files.key))
        return Served(self, command, f"https://127.0.0.1:{port}", files.authority.read_bytes())


class Served:
    """The project in a server's process. `api` and `kubeconfig` are those of the administrator's token."""

    def __init__(self, project: Project, command: tuple[str, ...], origin: str, authority: bytes) -> None:
        self.origin, self.url = origin, f"{origin}/{project.prefix}".removesuffix("/")
        self.kubeconfig, self._log = project.folder / "kubeconfig", project.folder / "server.log"
        with self._log.open("wb") as log:
            self.process = subprocess.Popen(
                [sys.executable, *command], cwd=project.folder, env=project.env, stdout=log, stderr=log, process_group=0
            )
        token = project.folder / ".controlplane" / "admin.token"
        try:
            self._until(token.exists)
            kubeconfig.write(self.kubeconfig, self.url, authority, token.read_text())
            self.api = Api(self.kubeconfig)
            self._until(self._is_ready)
        except BaseException:
            self.__exit__()
            raise

    def __enter__(self) -> "Served":
        return self

    def __exit__(self, *_: object) -> None:
        if hasattr(self, "api"):
            self.api.close()
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(self.process.pid, signal.SIGKILL)
        self.process.wait()

    def visitor(self) -> httpx.Client:
        """A client for the project's own pages, which keeps cookies as a browser does."""
        return httpx.Client(
            base_url=self.origin, verify=self.api.tls, headers={"Referer": self.origin}, timeout=60, trust_env=False
        )

    @property
    def output(self) -> str:
        return self._log.read_text()

    def _until(self, condition) -> None:
        eventually(lambda: self.process.poll() is not None or condition(), 90)
        assert self.process.poll() is None, self.output

    def _is_ready(self) -> bool:
        with suppress(ConnectionError, ssl.SSLError):
            return self.api.get("/readyz").code == 200
        return False
