"""A new control plane for each test, inside pytest's process, behind one HTTPS listener that outlives them.

Each has a SQLite file of its own, under an alias that exists only for that test. The file is copied from one that was
prepared for the same options, which spares every test but the first the tables, the first objects and the built-in
controllers' work on those.
"""

import asyncio
import itertools
import shutil
import socket
import threading
from collections.abc import Coroutine, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TypeVar

import pytest
from django.apps import apps
from django.db import connections

from controlplane import project
from controlplane.app import ControlPlane
from controlplane.config import kubeconfig
from controlplane.config.options import Config, given_settings
from controlplane.database import encryption, preparation
from controlplane.database.migrating import OWN_APPS
from controlplane.models import Token
from controlplane.server import certificates
from controlplane.server.granian_server import GranianServer
from controlplane.server.handler import ApiHandler, Message, Receive, Send
from controlplane.server.tls import TlsFiles
from controlplane.testing import handle
from controlplane.testing.options import Options
from controlplane.workqueue import settling
from resources.machinery.names import NAMESPACES
from resources.storage.backends.sqlite import Sqlite

T = TypeVar("T")

_FILE, _TEMPLATE = "db.sqlite3", "template.sqlite3"
_PATIENCE_SECONDS = 30
_USING_THE_STORE = ("controllers", "dispatcher", "health")  # threads, which must end before the alias does
_GRACE_SECONDS = 5  # for a job that is still running when its test has ended


class ControlPlanes:
    def __init__(self, folder: Path) -> None:
        self._folder, self._numbers = folder, itertools.count()
        self._templates: dict[Options, Path] = {}
        self._listener = _Listener(folder)

    @contextmanager
    def fresh(self, options: Options) -> Iterator[handle.ControlPlane]:
        """Raises ImproperlyConfigured."""
        template, folder = self._template(options), self._new_folder()
        shutil.copy(template, folder / _FILE)
        with self._plane(folder, options) as plane, self._listener.serving(plane):
            if not plane.config.simulated_nodes:  # which need their timers
                plane.manager.unswept = _built_in_controllers(plane)
            _start_controllers(plane)
            created = plane.system_client("pytest").create(NAMESPACES, {"metadata": {"generateName": "test-"}})
            control_plane = handle.ControlPlane(self._listener.kubeconfig(plane, created["metadata"]["name"]))
            yield control_plane
            finalized = {each.resource for each in plane.controllers.values() if each.finalizer and each.resource}
            kinds = [each.kind for each in plane.catalog() if each.name in finalized]
            handle.run_finalizers(control_plane, [(each.api_version, each.kind) for each in kinds])
        shutil.rmtree(folder, ignore_errors=True)

    def close(self) -> None:
        self._listener.close()

    def _new_folder(self) -> Path:
        (folder := self._folder / str(next(self._numbers))).mkdir()
        return folder

    def _template(self, options: Options) -> Path:
        if options not in self._templates:
            with self._plane(folder := self._new_folder(), options, is_empty=True) as plane:
                # The extensions' controllers must not run outside a test, with none of its mocks.
                plane.controllers = {name: plane.controllers[name] for name in _built_in_controllers(plane)}
                _start_controllers(plane)
                settling.ask(plane.store, _PATIENCE_SECONDS)
                plane.manager.stop()
                plane.store.fetch("VACUUM INTO ?", [str(folder / _TEMPLATE)])
            self._templates[options] = folder / _TEMPLATE
        return self._templates[options]

    @contextmanager
    def _plane(self, folder: Path, options: Options, *, is_empty: bool = False) -> Iterator[ControlPlane]:
        """For that time it is the project's too, so that `system_client()` and Django's test client reach it."""
        alias = f"controlplane-{folder.name}"
        own = {"DATABASE": alias, "DATA_DIR": folder, "KEYS_DIR": self._folder, "AUDIT_LOG": None, "REDIS_URL": None}
        given = given_settings()
        config = Config.of(given | options.settings(given) | own | {"SHUTDOWN_GRACE_SECONDS": _GRACE_SECONDS})
        with _database(alias, folder / _FILE):
            earlier = set(threading.enumerate())
            plane = project.current().of_fixture = ControlPlane(config, Sqlite(alias, folder))
            try:
                if is_empty:
                    _create_tables(plane)
                plane.load()
                yield plane
            finally:
                plane.close()
                for thread in set(threading.enumerate()) - earlier:
                    if thread.name.startswith(_USING_THE_STORE):
                        thread.join(_GRACE_SECONDS)
                project.current().of_fixture = None


def _built_in_controllers(plane: ControlPlane) -> list[str]:
    return [name for name, controller in plane.controllers.items() if controller.manager != name]


def _start_controllers(plane: ControlPlane) -> None:
    plane.manager.start()
    if not plane.manager.has_led.wait(_PATIENCE_SECONDS):
        pytest.fail("the controllers did not start; the log has the cause", pytrace=False)


@contextmanager
def _database(alias: str, file: Path) -> Iterator[None]:
    entry = {"ENGINE": "controlplane.testing.sqlite", "NAME": file, "CONN_MAX_AGE": None}
    entry["OPTIONS"] = {"transaction_mode": "IMMEDIATE", "timeout": 30}
    before, handler = connections.settings, vars(connections)
    # A new mapping, since other threads may be reading the present one, which is also the project's DATABASES.
    handler["settings"] = before | {alias: connections.configure_settings({"default": entry})["default"]}
    try:
        yield
    finally:
        connections[alias].close()
        del connections[alias]
        handler["settings"] = before


def _create_tables(plane: ControlPlane) -> None:
    """Not by migrations, which would bring the project's tables with them, and ask its routers."""
    with plane.store.connection.schema_editor() as editor:
        for model in itertools.chain.from_iterable(apps.get_app_config(app).get_models() for app in OWN_APPS):
            if model is not Token:  # Tokens are kept beside the project's users.
                editor.create_model(model)
    preparation.restore_counter(plane)
    encryption.prepare(plane)


class _Listener:
    def __init__(self, folder: Path) -> None:
        files, listener = TlsFiles(folder), socket.create_server(("127.0.0.1", 0))
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        pair = certificates.issue(files, ["127.0.0.1", "localhost"])
        self._url, self._authority = f"https://127.0.0.1:{listener.getsockname()[1]}", files.authority.read_bytes()
        self._handler: ApiHandler | None = None
        self._loop = asyncio.new_event_loop()
        threading.Thread(target=self._loop.run_forever, name="controlplane-listener", daemon=True).start()

        async def start() -> GranianServer:
            return GranianServer(self._serve, listener, pair, self._loop)

        self._server = self._run(start())

    @contextmanager
    def serving(self, plane: ControlPlane) -> Iterator[None]:
        handler = self._handler = ApiHandler(plane)
        try:
            yield
        finally:
            self._handler = None
            try:
                self._run(asyncio.wait_for(handler.drain(), _GRACE_SECONDS))
            except TimeoutError:
                pytest.fail("a request to the control plane was still running after the test", pytrace=False)
            finally:
                handler.close()

    def kubeconfig(self, plane: ControlPlane, namespace: str) -> Path:
        (path := plane.config.data_dir / "kubeconfig").touch(0o600)
        path.write_text(kubeconfig.render(self._url, self._authority, plane.keys.admin_token, "admin", namespace))
        return path

    def close(self) -> None:
        self._server.close()

    def _run(self, work: Coroutine[Any, Any, T]) -> T:
        return asyncio.run_coroutine_threadsafe(work, self._loop).result()

    async def _serve(self, scope: Message, receive: Receive, send: Send) -> None:
        if self._handler:
            await self._handler(scope | {"prefix": ""}, receive, send)
        else:  # A client has outlived its test.
            await send({"type": "http.response.start", "status": 503, "headers": []})
            await send({"type": "http.response.body"})
