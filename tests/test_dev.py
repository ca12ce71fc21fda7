"""`dev` at a terminal, while its extension is edited."""

import os
import pty
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress

import pytest

from tests.support.api import Api
from tests.support.project import Project
from tests.support.server import MANAGE, ROOT, environment, live_processes
from tests.support.waiting import eventually

pytestmark = pytest.mark.slow

NOTES = "/apis/dev.example.com/v1/namespaces/default/notes"
SOURCE = """\
import logging
from pydantic import field_validator
from controlplane.extensions import Model, Resource

class NoteSpec(Model):
    text: str = ""
    size: int = 1

    @field_validator("text")
    @classmethod
    def _check(cls, value):
        if value == "halt" and not globals().setdefault("halted", []):
            halted.append(1)
            breakpoint()
        return value

class Note(Resource, group="dev.example.com", version="v1"):
    spec: NoteSpec

@Note.reconciler
def read(note, context):
    logging.getLogger(__name__).info("Reading %s", note.metadata.name)
    if note.spec.text == "pause":
        breakpoint()
    return None
"""


class Terminal:
    def __init__(self, descriptor):
        self.descriptor, self.unread = descriptor, ""
        os.set_blocking(descriptor, False)

    def expect(self, text):
        def has_come():
            with suppress(OSError):
                self.unread += os.read(self.descriptor, 65536).decode()
            return text in self.unread

        try:
            eventually(has_come, 60)
        except AssertionError:
            pytest.fail(f"no {text!r} in:\n{self.unread}")
        self.unread = self.unread.partition(text)[2]

    def answer(self, line):
        self.expect("(Pdb) ")
        os.write(self.descriptor, f"{line}\n".encode())


@contextmanager
def dev(command, folder, *flags):
    """It ends with the signal of Ctrl-C, which must leave no process."""
    ours, theirs = pty.openpty()
    process = subprocess.Popen(
        [*command, "dev", "--port", "0", "--data-dir", str(folder / "data"), *flags],
        cwd=folder,
        env=environment({"REDIS_URL": "not used", "PYTHONPATH": str(ROOT)}),
        stdin=theirs,
        stdout=theirs,
        stderr=theirs,
        start_new_session=True,
    )
    try:
        terminal = Terminal(ours)
        terminal.expect("export KUBECONFIG=")
        yield terminal
        parents = live_processes()
        family = {pid for pid, parent in parents.items() if process.pid in (parent, parents.get(parent))}
        os.killpg(process.pid, signal.SIGINT)
        assert process.wait(30) == 0
        eventually(lambda: family.isdisjoint(live_processes()))
    finally:
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(process.pid, signal.SIGKILL)
        process.wait()
        os.close(ours)
        os.close(theirs)


def create(folder, name, **spec):
    with Api(folder / "data/kubeconfig") as api:
        note = {"apiVersion": "dev.example.com/v1", "kind": "Note", "metadata": {"name": name}, "spec": spec}
        return api.must("POST", NOTES, note)


def test_it_follows_edits_and_survives_a_syntax_error(tmp_path):
    (source := tmp_path / "notes.py").write_text(SOURCE)
    with dev(MANAGE, tmp_path, "--extension", "notes") as terminal:
        kubeconfig = (tmp_path / "data/kubeconfig").read_text()
        create(tmp_path, "first")
        terminal.expect("notes.dev.example.com reconciled 'default/first' in")

        source.write_text("def (")
        terminal.expect("SyntaxError")
        terminal.expect("The server has stopped")
        source.write_text(SOURCE.replace("int = 1", "int = 2"))
        terminal.expect("Reloaded")
        assert create(tmp_path, "edited")["spec"]["size"] == 2

        source.write_text(SOURCE)
        terminal.expect("Reloaded")
        assert create(tmp_path, "undone")["spec"]["size"] == 1

        source.write_text(SOURCE.replace("size: int = 1", ""))
        terminal.expect('would lose data: prune "spec.size" from 3 objects')
        assert (tmp_path / "data/kubeconfig").read_text() == kubeconfig


def test_in_a_silent_project_it_logs_and_stops_at_breakpoints(tmp_path):
    silent = 'LOGGING = {"version": 1, "loggers": {"notes": {"level": "ERROR", "propagate": False}}}\n'
    project = Project(tmp_path, settings=f'{silent}CONTROLPLANE = {{"EXTENSIONS": ["notes"]}}\n')
    project.add("notes.py", SOURCE)
    project.migrate()
    with dev((sys.executable, "manage.py"), tmp_path) as terminal, ThreadPoolExecutor() as pool:
        created = pool.submit(create, tmp_path, "checked", text="halt")
        terminal.answer("p value.upper()")
        terminal.expect("'HALT'")
        terminal.answer("continue")
        assert created.result()["spec"]["text"] == "halt"
        terminal.expect("INFO notes: Reading checked")
        terminal.expect("reconciled 'default/checked'")

        create(tmp_path, "paused", text="pause")
        terminal.answer("p note.spec.text.upper()")
        terminal.expect("'PAUSE'")


def test_serve_logs_reconciles_at_the_level_debug(start_server):
    server = start_server("--log-level", "debug")

    eventually(lambda: "DEBUG controlplane.reconciles.built_in: " in server.output)
    assert "celery" not in server.output
