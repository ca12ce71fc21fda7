"""Between an object and the text that a person edits."""

from typing import Any

from controlplane.ui.editing.faults import Fault, Faulty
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


def editable(resource: Resource, obj: Object) -> Object:
    """Without what the server keeps up by itself, whose changes are no conflict."""
    kept = {name: value for name, value in obj.items() if name != "status" or "status" not in resource.subresources}
    return kept | {"metadata": {name: value for name, value in obj["metadata"].items() if name not in _SERVER_OWNED}}
