"""Tables that describe the built-in types of Kubernetes 1.34. They hold names and numbers, and no prose.

resources   group version -> its resources, as discovery lists them
schemas     name -> the OpenAPI v3 schema of a type
protobuf    message -> field number -> [JSON name, type, flags]. An empty JSON name means that the field is
            inlined. Flags: r repeated, m map with string keys, p pointer (a zero is kept), o omitempty, z omitzero.
feature-gates  the name of each of kube-apiserver's gates -> whether it is on by default
openapi-v2  the messages of an OpenAPI v2 document in protobuf, laid out as `protobuf` is, with protobuf's field names
"""

from functools import cache
from importlib.resources import files
from typing import Any

import orjson


@cache
def table(name: str) -> dict[str, Any]:
    """The table is shared: do not change it."""
    loaded: dict[str, Any] = orjson.loads(files(__name__).joinpath(f"{name}.json").read_bytes())
    return loaded
