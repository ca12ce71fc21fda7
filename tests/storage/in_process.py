"""A program beside a running server, which writes to its store from an event loop and through the in-process client.

It runs each scenario in the namespace that it is given, and prints their results as JSON.
"""

import asyncio
import json
import os
import sys
import threading
from contextlib import closing, suppress
from functools import partial

import django

os.environ["DJANGO_SETTINGS_MODULE"] = "controlplane.settings"
django.setup()

from controlplane import project  # noqa: E402
from resources.concurrency import slots  # noqa: E402
from resources.concurrency.event_loop import note_crowd, off_loop, on_loop  # noqa: E402
from resources.concurrency.file_lock import FileLock  # noqa: E402
from resources.machinery.errors import AlreadyExists  # noqa: E402
from resources.machinery.names import CONFIG_MAPS, ObjectKey  # noqa: E402
from resources.storage.query import Query, none_of  # noqa: E402

NAMESPACE = sys.argv[1]
plane = project.started()
store, client, pool = plane.store, plane.system_client("test"), slots.Pool(4, "test")


def create(client, name):
    return client.create(CONFIG_MAPS, {"metadata": {"namespace": NAMESPACE, "name": name}})["metadata"]["name"]


def stored(prefix):
    names = (each["metadata"]["name"] for each in client.list(CONFIG_MAPS, NAMESPACE))
    return [name for name in names if name.startswith(prefix)]


async def start(work, *arguments):
    """The task has reached its first wait when this returns."""
    note_crowd()
    task = asyncio.create_task(on_loop(pool, work, *arguments))
    await asyncio.sleep(0)
    return task


async def outcomes(prefix, *tasks):
    ended = await asyncio.gather(*tasks, return_exceptions=True)
    later = await on_loop(pool, create, client, f"{prefix}-later")
    return [each if isinstance(each, str) else type(each).__name__ for each in (*ended, later)]


async def cancel_behind_the_lock(prefix, position):
    with closing(FileLock(plane.config.data_dir / "write.lock")) as lock:  # The ORM cannot take it on a loop.
        lock.acquire()
        tasks = [await start(create, client, f"{prefix}-{number}") for number in range(3)]
        for _ in range(2):
            tasks[position].cancel()
            await asyncio.sleep(0)
    return await outcomes(prefix, *tasks)


async def cancel_at_the_disk():
    with closing(FileLock(plane.config.data_dir / "write.lock")) as lock:  # The ORM cannot take it on a loop.
        lock.acquire()
        tasks = [await start(create, client, f"disk-{number}") for number in range(3)]
    while not tasks[0].done():  # The leader is cancelled at every wait that it has left.
        note_crowd()
        tasks[0].cancel()
        await asyncio.sleep(0)
    return await outcomes("disk", *tasks)


async def cancel_before_the_commit():
    released = threading.Event()

    def work():
        off_loop(released.wait)
        return create(client, "early-0")

    task = await start(work)
    task.cancel()
    released.set()
    return [*await outcomes("early", task), stored("early-0")]


async def cancel_behind_a_retry_lock():
    released = threading.Event()

    def work(name):
        with store.retry_locks.hold("object"):
            off_loop(released.wait)
            return create(client, name)

    tasks = [await start(work, f"retry-{number}") for number in range(3)]
    tasks[1].cancel()
    released.set()
    return await outcomes("retry", *tasks)


def create_then_fail(client, name):
    create(client, name)
    if name.endswith("bad"):
        client.transaction.guard_first(none_of(Query("configmaps", NAMESPACE, "absent")))  # as a delete may
        create(client, name)
    return name


def each_in_a_transaction_that_fails():
    create(client, "undone-kept")

    def work(client):
        client.each(["undone-new"], create)
        client.delete_each([(CONFIG_MAPS, ObjectKey(NAMESPACE, "undone-kept"))])
        raise LookupError

    with suppress(LookupError):
        client.atomically(work)
    return stored("undone")


def items_fail_alone():
    def work(client):
        create(client, "alone-first")
        results = client.each(["alone-a", "alone-bad", "alone-first", "alone-z"], create_then_fail)
        with suppress(AlreadyExists):
            client.atomically(partial(create_then_fail, name="alone-nested-bad"))
        return [each if isinstance(each, str) else each.reason for each in results]

    return [client.atomically(work), stored("alone")]


def count_beside_another_writer():
    """The other writer comes between the read and the write: first as the object is made, then as it is changed."""
    key = ObjectKey(NAMESPACE, "counted")

    def count(client, meanwhile=()):
        present = client.get_or_none(CONFIG_MAPS, key)
        for other in meanwhile:
            count(other)
        if present:
            return client.update(CONFIG_MAPS, present | {"data": {"count": present["data"]["count"] + "|"}})
        return client.create(CONFIG_MAPS, {"metadata": key._asdict(), "data": {"count": "|"}})

    return [client.atomically(partial(count, meanwhile=iter([client])))["data"]["count"] for _ in range(2)]


async def cancellations():
    await on_loop(pool, create, client, "connected")
    return {
        "leader": await cancel_behind_the_lock("leader", 0),
        "queued": await cancel_behind_the_lock("queued", 1),
        "disk": await cancel_at_the_disk(),
        "early": await cancel_before_the_commit(),
        "retry": await cancel_behind_a_retry_lock(),
    }


results = {"undone": each_in_a_transaction_that_fails(), "alone": items_fail_alone()}
results["counted"] = count_beside_another_writer()
print(json.dumps(results | asyncio.run(cancellations())))
