"""A program beside a running server, which compacts through each revision that it reads.

A second number on the line is a size to thin history to, and a third a time to thin it from. It answers each line with
the bytes of history by namespace: as the store has charged them, and as they are counted from the log.
"""

import json
import os
import pickle
import subprocess
import sys
from collections import Counter
from contextlib import contextmanager

import django

from tests.support.server import ROOT, environment

UNLIMITED = 1 << 60


@contextmanager
def compactor(server, database_env):
    """Gives a function that sends one line, and returns the bytes of history by namespace."""
    env = environment(database_env | {"CONTROLPLANE_DATA_DIR": str(server.data_dir)})
    command = [sys.executable, "-m", "tests.storage.compactor"]

    def compact(through, most_bytes=UNLIMITED, before=0):
        print(through, most_bytes, before, file=side.stdin, flush=True)
        charged, counted, total = json.loads(side.stdout.readline())
        assert charged == counted
        assert total == sum(counted.values()) <= most_bytes
        return Counter(counted)

    with subprocess.Popen(command, cwd=ROOT, env=env, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as side:
        yield compact


def recorded(execute, sql, parameters, many, context):
    """With STATEMENTS set, it appends each statement that searches to that file, as `recorder` does."""
    if (path := os.environ.get("STATEMENTS")) and not sql.startswith("INSERT"):
        with open(path, "ab") as statements:
            pickle.dump((sql.replace("%s", "?"), tuple(parameters or ())), statements)
    return execute(sql, parameters, many, context)


def sizes(store):
    from resources import models
    from resources.storage.retention import ROW_BYTES

    counter, counted = store.rows(models.Counter).get(), Counter()
    log = list(store.rows(models.LogEntry).filter(revision__lte=counter.compacted_revision))
    replaced = {row.previous for row in log}
    for row in log:
        if row.revision in replaced or row.type == "DELETED":
            namespace = row.path if row.resource == "namespaces" else row.path.rpartition("/")[0]
            counted[namespace] += ROW_BYTES + len(row.body or b"")
    charged = dict(store.rows(models.HistoryUsage).exclude(size=0).values_list("namespace", "size"))
    return charged, counted, counter.history_bytes


if __name__ == "__main__":
    os.environ["DJANGO_SETTINGS_MODULE"] = "controlplane.settings"
    django.setup()
    from controlplane import project

    for line in sys.stdin:
        through, most_bytes, before = line.split()
        store = project.plane().store
        with store.connection.execute_wrapper(recorded):
            store.compact(int(through))
            store.thin(float(before), int(most_bytes))
        with store.write_lock():
            print(json.dumps(sizes(store)), flush=True)
