"""Makes every container pull its image, so that no pod can run a private one that a node holds for another."""

from admission.plugin import MutatingPlugin, ValidatingPlugin
from resources.kinds.core.pods.spec import containers
from resources.machinery.errors import Forbidden
from resources.machinery.field import show
from resources.machinery.meta import Object
from resources.machinery.names import PODS
from resources.registry.context import Attributes, Operation


class AlwaysPullImages(MutatingPlugin, ValidatingPlugin):
    operations = frozenset({Operation.CREATE, Operation.UPDATE})
    resources = frozenset({PODS})

    def admit(self, attributes: Attributes) -> bool:
        lax = _lax_containers(attributes)
        for container in lax:
            container["imagePullPolicy"] = "Always"
        return bool(lax)

    def validate(self, attributes: Attributes) -> None:
        if lax := _lax_containers(attributes):
            why = f"the container {show(lax[0]['name'])} must have the imagePullPolicy Always"
            raise Forbidden.of(PODS, attributes.name, why)


def _lax_containers(attributes: Attributes) -> list[Object]:
    """There are none in an update that brings no new image, so an older pod can still be labelled or finalized."""
    present = containers(attributes.object["spec"])
    known = {each.get("image") for each in containers(attributes.old_object.get("spec", {}))}
    if all(each.get("image") in known for each in present):
        return []
    return [each for each in present if each.get("imagePullPolicy") != "Always"]
