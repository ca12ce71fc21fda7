"""Fills a store quickly, with copies of an object that came through the API."""

import os
import subprocess
import sys
import uuid
from collections.abc import Mapping

import django

from tests.support.server import ROOT, Server, environment

COMMITTED_TOGETHER = 5000


def add_copies(server: Server, env: Mapping[str, str], resource: str, path: str, count: int, shards: int = 0) -> None:
    """`path` is `namespace/name`, and each copy has a number after that name. The server need not be running.

    With `shards`, the label `shard` takes that many values in turn, from `s0` on.
    """
    env = environment({**env, "CONTROLPLANE_DATA_DIR": str(server.data_dir)})
    arguments = (resource, path, str(count), str(shards))
    subprocess.run([sys.executable, "-m", __name__, *arguments], cwd=ROOT, env=env, check=True)


def _store_copies(resource: str, path: str, count: int, shards: int) -> None:
    from controlplane import project
    from resources.machinery.names import ObjectKey
    from resources.registry import codec
    from resources.storage import reads
    from resources.storage.batches import Author, Write
    from resources.storage.rows import ChangeType, encode_body

    client, key = project.plane().system_client("copies"), ObjectKey.parse(path)
    original = reads.get(client.store, resource, key)
    obj, author = original.parse(), Author("copies", "copies", "copies")
    served = client.catalog.for_storage(resource)
    same = {
        "namespace": key.namespace,
        "terminating": False,
        "cached": False,
        "old_terms": frozenset(),
        "author": author,
    }

    def copy(number: int) -> Write:
        uid = str(uuid.uuid4())
        obj["metadata"] |= {"name": f"{key.name}{number}", "uid": uid}
        if shards:
            obj["metadata"]["labels"]["shard"] = f"s{number % shards}"
        row = original._replace(path=f"{path}{number}", revision=0, body=encode_body(obj))
        return Write(type=ChangeType.ADDED, row=row, uid=uid, terms=codec.terms_of(served, obj), **same)

    for start in range(0, count, COMMITTED_TOGETHER):
        client.store.commit([[copy(number) for number in range(start, min(start + COMMITTED_TOGETHER, count))]])


if __name__ == "__main__":
    os.environ["DJANGO_SETTINGS_MODULE"] = "controlplane.settings"
    django.setup()
    _store_copies(sys.argv[1], sys.argv[2], *map(int, sys.argv[3:]))
