"""The objects in a text of many documents, and where in that text each fault lies."""

from contextlib import suppress
from typing import NamedTuple

import yaml

from controlplane.ui.editing import faults
from controlplane.ui.editing.faults import Fault, Faulty
from resources.machinery import manifests
from resources.machinery.documents import read_yaml_documents
from resources.machinery.errors import StatusError
from resources.machinery.meta import Object


class Place(NamedTuple):
    document: int  # from 0, among those that are not empty
    item: str = ""  # the path of an object within a list


def read(text: str) -> list[tuple[Place, Object]]:
    """Raises Faulty."""
    try:
        documents = read_yaml_documents(text.encode())
    except StatusError as error:
        raise Faulty(Fault.of_syntax(error.message)) from None
    objects: list[tuple[Place, Object]] = []
    found = []
    for number, (value, duplicates) in enumerate(documents):
        if duplicates:
            found.append((Place(number), Fault("is given more than once. Is a --- missing?", duplicates[0])))
        try:
            objects += [(Place(number, item), obj) for item, obj in manifests.objects_in(value)]
        except manifests.UnusableFile as error:
            found.append((Place(number), Fault(str(error))))
    if found:
        raise Faulty(*located(found, text))
    if not objects:
        raise Faulty(Fault("There is nothing to apply. Paste some YAML or choose a file."))
    return objects


def located(found: list[tuple[Place, Fault]], text: str) -> list[Fault]:
    """Each names its document, and has the line of its field or else of its object. `read` has read the text."""
    roots: list[yaml.Node] = []
    with suppress(yaml.YAMLError):
        roots += (root for root in yaml.compose_all(text, yaml.CSafeLoader) if not root.tag.endswith(":null"))

    def line(place: Place, field: str) -> int:
        if place.document >= len(roots):
            return 0
        root = roots[place.document]
        return faults.line_of(root, f"{place.item}.{field}".strip(".")) or root.start_mark.line + 1

    return [
        Fault(f"Document {place.document + 1}: {_spelled(fault)}", line=line(place, fault.field))
        for place, fault in found
    ]


def _spelled(fault: Fault) -> str:
    return fault.message if fault.field in fault.message else f"{fault.field} {fault.message}"
