"""An extension that notes, in files in the data folder, how much the server holds at once.

Its controller notes each ConfigMap that reaches its watch function, which waits at the one named `gate`.
"""

import gc
import threading

from django.conf import settings

from controlplane import project
from controlplane.extensions import Controller
from resources.machinery.names import CONFIG_MAPS
from resources.storage.rows import Change
from tests.support.waiting import eventually

store = project.plane().store
fetch = store.fetch


def note(name, value):
    with (settings.DATA_DIR / name).open("a") as file:
        print(value, file=file)


def counting_fetch(sql, parameters=()):
    rows = fetch(sql, parameters)
    if len(rows) > 1:
        for_controllers = threading.current_thread().name.startswith(("controller", "dispatcher"))
        note("rows" if for_controllers else "other_rows", len(rows))
    return rows


def keys_for(client, change):
    note("mapped", change.key.name)
    if change.key.name == "gate":
        eventually((settings.DATA_DIR / "open").exists, 300)
        note("changes", sum(type(each) is Change for each in gc.get_objects()))
    return ()


store.fetch = counting_fetch
CONTROLLERS = [
    Controller(name="bounded", reconcile=lambda *_: None, watches={CONFIG_MAPS: keys_for}, sweep=lambda client: ())
]
