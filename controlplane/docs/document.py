"""The document that Swagger UI shows: one of the builder's, joined with the routes that drf-spectacular describes."""

import os
import subprocess
import sys
import threading
from functools import cache

import orjson

from controlplane.openapi.clients import for_clients
from resources.machinery.meta import Object, dig

SCHEME = "BearerToken"  # as the builder's documents name it
_DESCRIBE = ("-P", "-m", "django", "spectacular", "--format=openapi-json", "--skip-checks")
_PATIENCE_SECONDS = 50
_describing = threading.Lock()


@cache
def _routes() -> bytes:
    """drf-spectacular's settings and extensions hold for a whole process, and a project's own API may use them.

    So it runs in a process of its own, under our settings, and only once.
    """
    inherited = {name: text for name, text in os.environ.items() if not name.startswith("CONTROLPLANE_")}
    own = {"DJANGO_SETTINGS_MODULE": "controlplane.settings", "DATABASE_URL": "", "REDIS_URL": ""}
    env = inherited | own | {"PYTHONPATH": os.pathsep.join(sys.path)}
    return subprocess.check_output([sys.executable, *_DESCRIBE], env=env, timeout=_PATIENCE_SECONDS)


def joined_with_routes(encoded: bytes, title: str, prefix: str) -> Object:
    with _describing:
        joined: Object = orjson.loads(_routes())
    resources = orjson.loads(encoded)
    joined["paths"] = resources["paths"] | joined["paths"]
    for section, entries in resources.get("components", {}).items():
        joined["components"][section] = entries | joined["components"].get(section, {})
    joined["info"]["title"] = title
    document = for_clients(joined)
    for item in document["paths"].values():
        for body in (dig(item, "delete", "requestBody", "content") or {}).values():
            # Swagger UI would make up a value for every option, and some exclude each other.
            body["example"] = {"kind": "DeleteOptions", "apiVersion": "v1"}
    return document | {"security": [{SCHEME: []}]} | ({"servers": [{"url": prefix}]} if prefix else {})
