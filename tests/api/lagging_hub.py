"""A program beside a running server: its hub falls behind a compaction, and then a watch joins.

It prints the revision up to which that watch reads the log, and the last revision that the hub skipped.
"""

import asyncio
import os
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import django

from tests.support.api import Api


async def main(api):
    from controlplane import project
    from controlplane.api.watch.events import Interest
    from controlplane.api.watch.hub import Hub, Watcher
    from controlplane.auth.authentication import Credentials
    from controlplane.auth.permissions import Permit
    from resources.machinery.names import GroupVersionResource
    from resources.machinery.selectors import Selector
    from resources.registry.access import Access
    from resources.registry.selection import Selection

    plane = await asyncio.to_thread(project.started)
    store = plane.store
    stalled, resume = threading.Event(), threading.Event()

    def stall(changes):
        stalled.set()
        resume.wait()

    def write():
        made = api.must("POST", "/api/v1/namespaces/default/configmaps", {"metadata": {"generateName": "m"}})
        return int(made["metadata"]["resourceVersion"])

    def fall_behind():
        store.follower.subscribe(stall)
        write()
        stalled.wait()
        write()
        store.compact(write())
        skipped = write()
        resume.set()
        return skipped

    secrets = await asyncio.to_thread(lambda: plane.catalog()[GroupVersionResource("", "v1", "secrets")])
    interest, hub = (
        Interest(Selection(secrets, "", Selector(), Selector()), None),
        Hub(store, ThreadPoolExecutor(1), None),
    )
    permit = Permit.of(plane, Credentials(api.token), Access("watch", resource="secrets"))
    await hub.join(first := Watcher(interest, 0, permit))
    skipped = await asyncio.to_thread(fall_behind)
    await first.stirred.wait()
    assert b'"code":410' in interest.encode(first.take())
    print(await hub.join(Watcher(interest, 0, permit)), skipped)


if __name__ == "__main__":
    os.environ["DJANGO_SETTINGS_MODULE"] = "controlplane.settings"
    django.setup()
    asyncio.run(main(Api(Path(sys.argv[1]))))
