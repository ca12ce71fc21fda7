"""Between an object and the text that a person edits."""

from itertools import pairwise
from typing import Any

import yaml

from controlplane.ui.editing.faults import Fault, Faulty
from resources.machinery import yaml_scalars
from resources.machinery.documents import read_yaml_documents, write_yaml
from resources.machinery.errors import StatusError
from resources.machinery.meta import Object
from resources.registry.resource import Resource

_SERVER_OWNED = ("managedFields", "resourceVersion", "uid", "generation", "creationTimestamp", "selfLink")


class SeveralDocuments(Faulty):
    pass


def typed(posted: Any) -> str:
    """Browsers send every line break as CRLF."""
    return str(posted).replace("\r\n", "\n")


def write(value: Any) -> str:
    """Without an end-of-document mark, after which nothing could be typed."""
    text = write_yaml(value).decode()
    return text.removesuffix("...\n") if text.endswith("\n...\n") else text


def read_value(text: str) -> Any:
    try:
        documents = read_yaml_documents(text.encode())
    except StatusError as error:
        raise Faulty(Fault.of_syntax(error.message)) from None
    if len(documents) > 1:
        raise SeveralDocuments(Fault("This takes one document. To apply several, use Apply YAML."))
    if documents and documents[0].duplicates:
        raise Faulty(*(Fault("This field is given more than once.", path) for path in documents[0].duplicates))
    return documents[0].value if documents else None


def read(text: str) -> Object:
    obj = read_value(text)
    if not isinstance(obj, dict) or not isinstance(obj.get("metadata"), dict):
        raise Faulty(Fault("Write an object that has apiVersion, kind and metadata."))
    return obj


def renamed_keys(text: str) -> list[str]:
    """Warnings about bare keys that YAML takes for something else, such as `on` for `true`. The text has been read."""
    bare = (
        key.value
        for marker, key in pairwise(yaml.scan(text, yaml.CBaseLoader))
        if isinstance(marker, yaml.KeyToken) and isinstance(key, yaml.ScalarToken) and key.plain
    )
    read_as = {key: value for key in bare if isinstance(value := yaml_scalars.resolve(key), bool)}
    return [
        f"The key {key} is stored as {str(value).lower()}. Put it in quotes to keep it."
        for key, value in read_as.items()
        if key != str(value).lower()
    ]


def editable(resource: Resource, obj: Object) -> Object:
    """Without what the server keeps up by itself, whose changes are no conflict."""
    kept = {name: value for name, value in obj.items() if name != "status" or "status" not in resource.subresources}
    return kept | {"metadata": {name: value for name, value in obj["metadata"].items() if name not in _SERVER_OWNED}}
