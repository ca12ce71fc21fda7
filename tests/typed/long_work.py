"""A typed extension whose functions note that they began, and then wait for a file named `go`."""

import os
import time
from pathlib import Path

from controlplane.extensions import Context, Resource


class Chore(Resource, group="long.dev", version="v1", namespaced=False):
    pass


def work(what: str, chore: Chore) -> None:
    folder = Path(os.environ["TYPED_JOURNAL"])
    with (folder / f".{what}").open("a") as journal:
        journal.write(f"{chore.metadata.name}\n")
    if chore.metadata.name == "flaky" and not (folder / "go").exists():
        raise OSError("not yet")
    while not (folder / "go").exists():
        time.sleep(0.02)
    chore.status.set_condition(what, True, "Done")


@Chore.reconciler(concurrency=6)
def reconcile(chore: Chore, context: Context) -> None:
    work("reconcile", chore)


@Chore.schedule("0 0 1 1 *")
def yearly(chore: Chore, context: Context) -> None:
    work("schedule", chore)


@Chore.action
def act(chore: Chore, context: Context) -> None:
    work("action", chore)
