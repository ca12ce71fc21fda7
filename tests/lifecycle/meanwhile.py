"""DeletionProtection, which also commits other writes between its check of a delete and the delete's commit.

The deleted object's annotation `meanwhile` lists them as JSON. Each attempt at the delete adds a line to a file.
Its annotation `beforehand` holds a patch to stage in the delete's own transaction, ahead of the check.
"""

import json

from django.conf import settings

from admission.plugins.deletion_protection import DeletionProtection
from resources.machinery.errors import AlreadyExists
from resources.machinery.names import CONFIG_MAPS, ObjectKey
from resources.registry.context import Operation


class Meanwhile(DeletionProtection):
    def validate(self, attributes):
        if attributes.operation is not Operation.DELETE:
            super().validate(attributes)
            return
        metadata = attributes.old_object["metadata"]
        if patch := json.loads(metadata.get("annotations", {}).get("beforehand", "null")):
            key = ObjectKey(attributes.namespace, patch["metadata"]["name"])
            self.client.during(attributes).patch(CONFIG_MAPS, key, patch)
        super().validate(attributes)
        if not (writes := metadata.get("annotations", {}).get("meanwhile")):
            return
        with (settings.DATA_DIR / f"{metadata['uid']}.attempts").open("a") as file:
            print(file=file)
            attempt = file.tell()
        for body in json.loads(writes):
            key = ObjectKey(body["metadata"]["namespace"], body["metadata"]["name"])
            if owner := body.pop("owner", None):  # by name, since an earlier write may have made it
                uid = self.client.get(CONFIG_MAPS, key._replace(name=owner))["metadata"]["uid"]
                reference = {"apiVersion": "v1", "kind": "ConfigMap", "name": owner, "uid": uid}
                body["metadata"]["ownerReferences"] = [reference]
            try:
                self.client.create(CONFIG_MAPS, body)
            except AlreadyExists:
                self.client.patch(CONFIG_MAPS, key, body | {"data": {"attempt": f"{metadata['uid']} {attempt}"}})


PLUGINS = [Meanwhile]
