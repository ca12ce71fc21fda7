"""Plugins that the tests add to a server."""

from pathlib import Path

from admission.plugin import MutatingPlugin, ValidatingPlugin
from resources.machinery import meta
from resources.machinery.errors import Forbidden
from resources.machinery.names import CONFIG_MAPS, GroupVersionResource
from resources.registry.context import Operation


class RequireTeam(ValidatingPlugin):
    operations = frozenset({Operation.CREATE, Operation.UPDATE})
    resources = frozenset({CONFIG_MAPS})

    def validate(self, attributes):
        if not meta.labels(attributes.object).get("team"):
            raise Forbidden.of(attributes.resource, attributes.name, "it needs a team")


class Labeller(MutatingPlugin):
    name = "DefaultTeam"
    operations = frozenset({Operation.CREATE})
    resources = frozenset({CONFIG_MAPS})
    defaults = {"team": "nobody"}

    def admit(self, attributes):
        attributes.object["metadata"].setdefault("labels", {}).setdefault("team", self.configuration["team"])


class Keep(ValidatingPlugin):
    """Refuses to delete an object labelled `keep`."""

    operations = frozenset({Operation.DELETE})

    def validate(self, attributes):
        if "keep" in meta.labels(attributes.old_object):
            raise Forbidden.of(attributes.resource, attributes.name, "it is kept")


class WarmingUp(ValidatingPlugin):
    operations = frozenset()
    defaults = {"coldWhile": ""}

    def ready(self):
        return not Path(self.configuration["coldWhile"]).is_file()


class ReadsGadgets(ValidatingPlugin):
    reads = frozenset({GroupVersionResource("example.com", "v1", "gadgets")})
