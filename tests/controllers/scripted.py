"""A controller that does what a ConfigMap's `data.do` says, and notes each run in a file in the data folder."""

import json
import os
import time

from django.conf import settings

from controlplane.extensions import Controller
from resources.machinery.errors import Conflict
from resources.machinery.names import CONFIG_MAPS
from resources.storage.query import Query, label


def reconcile(client, key):
    data = client.get(CONFIG_MAPS, key)["data"]
    journal = settings.DATA_DIR / f"{key.name}.runs"
    with journal.open("a") as file:
        print(json.dumps({**data, "pid": os.getpid(), "cause": client.cause}), file=file)
    runs = len(journal.read_text().splitlines())
    released = settings.DATA_DIR / f"{key.name}.released"
    match data["do"]:
        case "block":
            while not released.exists():
                time.sleep(0.01)
        case "fail" if not released.exists():
            raise ValueError(f"cannot do {key.name}")
        case "conflict" if runs <= int(data["times"]):
            raise Conflict("someone else was first")
        case "requeue" if runs <= int(data["times"]):
            return 0.01
    return None


def keys_for(client, change):
    if change.object["data"]["do"] == "break-mapping":
        raise ValueError("cannot map this")
    return [change.key]


def sweep(client):
    """Only those labelled for it, so that a sweep adds no run to those that a test counts."""
    return [key for _, key in client.keys(Query(CONFIG_MAPS.group_resource, terms=(label("swept", "true"),)))]


CONTROLLERS = [Controller(name="scripted", reconcile=reconcile, watches={CONFIG_MAPS: keys_for}, sweep=sweep)]
