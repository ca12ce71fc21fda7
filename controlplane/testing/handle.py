"""What the fixture gives a test."""

import math
import os
import threading
import time
import warnings
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from controlplane.remote import kubeconfig
from controlplane.remote.discovery import Discovery
from controlplane.remote.transport import ApiError, Transport
from controlplane.testing import definitions
from controlplane.testing.client import Client
from resources.machinery import documents, meta
from resources.machinery.meta import Object

_PATIENCE_SECONDS = 30
_LONGEST_QUESTION_SECONDS = 30  # within the server's limit for one request
_SET_BY_SERVER = ("resourceVersion", "uid", "managedFields")  # present in what `kubectl get` has saved

debugged = threading.Event()  # set once pytest's debugger has been entered in this test


class NotSettled(AssertionError):
    """The server's controllers keep failing, or are still at work. The message lists their keys and errors."""


class ControlPlane:
    def __init__(self, config: Path) -> None:
        self._transport = Transport(kubeconfig.load(config))
        self._discovery = Discovery(self._transport)
        self.kubeconfig: Path = config
        self.namespace: str = self._transport.target.namespace
        self.client: Client = Client(self._transport, self._discovery)

    def install(self, *files_or_folders: str | os.PathLike[str]) -> None:
        """Apply the CustomResourceDefinitions in these, and return once their kinds are served."""
        __tracebackhide__ = True
        found = [(path, each) for path in files_or_folders for each in definitions.read(Path(path))]
        for path, definition in found:
            try:
                self._install(definition)
            except (ApiError, ValueError) as error:
                error.add_note(f"while installing {path}")
                raise
        self._discovery.forget()

    def settle(self, timeout: float = _PATIENCE_SECONDS) -> None:
        """Return once the server's controllers have done all that the writes so far call for."""
        __tracebackhide__ = True
        deadline = time.monotonic() + timeout
        while (report := self._ask(1 if debugged.is_set() else deadline - time.monotonic()))["state"] != "Settled":
            if report["state"] == "Failing":
                raise NotSettled(_describe("the controllers keep failing", report))
            if time.monotonic() >= deadline and not debugged.is_set():
                raise NotSettled(_describe(f"the controllers have not settled after {timeout} s", report))

    def _ask(self, seconds: float) -> Object:
        milliseconds = math.ceil(1000 * min(max(seconds, 0.001), _LONGEST_QUESTION_SECONDS))
        return self._transport.request("POST", "/settle", query={"wait": f"{milliseconds}ms"})

    def _install(self, definition: Object) -> None:
        if isinstance(metadata := definition.get("metadata"), dict):
            definition["metadata"] = {name: value for name, value in metadata.items() if name not in _SET_BY_SERVER}
        stored = self.client.apply(definition, force=True)
        name, deadline, last_look = stored["metadata"]["name"], time.monotonic() + _PATIENCE_SECONDS, False
        while not _is_served(stored):
            if last_look:
                said = (each.get("message", "") for each in _conditions(stored) if each["status"] != "True")
                raise ValueError(f"the definition {name} is not served: {'; '.join(said) or 'it is being deleted'}")
            # A refusal on record may be of an earlier version, until the controllers have seen this one.
            last_look = self._ask(0.2)["state"] != "Working" or time.monotonic() > deadline
            stored = self.client.get(stored["apiVersion"], definitions.KIND, name)


def _conditions(definition: Object) -> list[Object]:
    return definition.get("status", {}).get("conditions") or []


def _is_served(definition: Object) -> bool:
    return (
        any(each["type"] == "Established" and each["status"] == "True" for each in _conditions(definition))
        and definition["status"]["acceptedNames"] == definition["spec"]["names"]
        and "deletionTimestamp" not in definition["metadata"]
    )


def _describe(problem: str, report: Object) -> str:
    lines = [f"  {key['controller']} {key['key']}: {key.get('error', 'queued or running')}" for key in report["keys"]]
    return "\n".join((f"{problem}:", *(lines or ["  they have not caught up with the latest write"])))


def run_finalizers(control_plane: ControlPlane, kinds: Iterable[tuple[str, str]], *, always_wait: bool = False) -> None:
    """Delete every object of these kinds, and wait, so that what their controllers made elsewhere is cleaned up."""
    client = control_plane.client
    with _warning_of_failure():
        left = [obj for each in kinds for obj in client.list(*each, all_namespaces=True)]
        for obj in left:
            namespace, name = meta.key_of(obj)
            with _warning_of_failure():
                client.delete(obj["apiVersion"], obj["kind"], name, namespace=namespace)
        if left or always_wait:
            control_plane.settle()


@contextmanager
def _warning_of_failure() -> Iterator[None]:
    try:
        yield
    except (ApiError, NotSettled) as error:
        if getattr(error, "code", 0) != 404:
            with warnings.catch_warnings():  # The tests have passed, so `-W error` must not fail them for this.
                warnings.simplefilter("always")
                warnings.warn(f"some finalizers may not have run: {error}", stacklevel=1)


@contextmanager
def in_fresh_namespace(admin_config: Path, folder: Path) -> Iterator[ControlPlane]:
    admin = ControlPlane(admin_config).client
    created = admin.create({"apiVersion": "v1", "kind": "Namespace", "metadata": {"generateName": "test-"}})
    namespace = created["metadata"]["name"]
    config, path = documents.read_yaml(admin_config.read_bytes()).value, folder / "kubeconfig"
    config["contexts"][0]["context"]["namespace"] = namespace
    path.touch(0o600)
    path.write_bytes(documents.write_yaml(config))
    yield ControlPlane(path)
    with suppress(ApiError):  # The test may have deleted it, or installed a policy that forbids this.
        admin.delete("v1", "Namespace", namespace)
