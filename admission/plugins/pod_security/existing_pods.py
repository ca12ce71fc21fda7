"""Tells whoever tightens a namespace's standard which of its pods break it. Those pods stay."""

import time
from collections import defaultdict
from collections.abc import Collection, Iterator

from admission.plugins.pod_security.policy import Standard
from admission.plugins.pod_security.standards import violations
from resources.concurrency.event_loop import require_thread
from resources.machinery.field import show
from resources.machinery.names import PODS, ObjectKey
from resources.registry.context import Attributes
from resources.storage.query import Query

MOST_PODS = 3000
MOST_SECONDS = 1.0


def warnings_about_pods(attributes: Attributes, standard: Standard, exempt_classes: Collection[str]) -> Iterator[str]:
    require_thread()
    transaction, namespace = attributes.transaction, attributes.name
    paths = transaction.paths(Query(PODS.group_resource, namespace), MOST_PODS + 1)
    deadline = time.monotonic() + MOST_SECONDS
    names_by_controls: dict[str, list[str]] = defaultdict(list)
    for checked, (resource, path) in enumerate(paths):
        attributes.context.check_deadline()
        if checked == MOST_PODS or time.monotonic() > deadline:
            yield f"only {checked} of the existing pods were checked against the new PodSecurity enforce level"
            break
        key = ObjectKey.parse(path)
        if row := transaction.get(resource, key):
            pod = row.parse()
            if pod["spec"].get("runtimeClassName") not in exempt_classes and (broken := violations(pod, standard)):
                names_by_controls[", ".join(broken)].append(key.name)
    if names_by_controls:
        yield f'existing pods in namespace {show(namespace)} violate the new PodSecurity enforce level "{standard}"'
        yield from sorted(f"{_summary(names)}: {controls}" for controls, names in names_by_controls.items())


def _summary(names: list[str]) -> str:
    others = len(names) - 1
    return min(names) + (f" (and {others} other pod{'s' if others > 1 else ''})" if others else "")
