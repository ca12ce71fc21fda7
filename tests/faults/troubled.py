"""An extension whose controller meets the fault that a ConfigMap's `data.trouble` names."""

import time

from django.conf import settings
from django.db import connection
from django.db.utils import ConnectionHandler

from controlplane.extensions import Controller
from resources.machinery.names import CONFIG_MAPS


def meet(trouble):
    if trouble == "missing-table":
        with connection.cursor() as cursor:
            cursor.execute("SELECT * FROM nowhere")
    elif trouble == "own-database":
        own = {"ENGINE": "django.db.backends.sqlite3", "NAME": settings.DATA_DIR / "absent" / "own.sqlite3"}
        ConnectionHandler({"default": own})["default"].ensure_connection()
    elif trouble == "hang":
        while not (settings.DATA_DIR / "hang.released").exists():
            time.sleep(0.01)


def reconcile(client, key):
    meet(client.get(CONFIG_MAPS, key).get("data", {}).get("trouble"))


def keys_for(client, change):
    meet(change.object.get("data", {}).get("mapping-trouble"))
    return []


def sweep(client):
    meet("missing-table")


CONTROLLERS = [
    Controller(name="troubled", resource=CONFIG_MAPS, reconcile=reconcile),
    Controller(
        name="troubled-mapping", resource=CONFIG_MAPS, reconcile=lambda *_: None, watches={CONFIG_MAPS: keys_for}
    ),
    Controller(name="troubled-sweep", reconcile=reconcile, sweep=sweep),
]
