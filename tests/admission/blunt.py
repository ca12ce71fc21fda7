"""A plugin that is as slow and as careless as an object's annotation `do` tells it to be."""

import time
from base64 import b64decode

from admission.plugin import ValidatingPlugin
from resources.concurrency.event_loop import off_loop
from resources.machinery import meta
from resources.machinery.errors import Forbidden


class Blunt(ValidatingPlugin):
    def validate(self, attributes):
        obj = attributes.object
        if not obj or not (order := meta.annotations(obj).get("do")):
            return
        quote = " and ".join(f"{value} means {b64decode(value).decode()}" for value in obj.get("data", {}).values())
        attributes.context.annotations["blunt/saw"] = quote
        attributes.context.warn(quote)
        if order == "dawdle":
            off_loop(time.sleep, 0.6)
        elif order == "refuse":
            raise Forbidden.of(attributes.resource, attributes.name, f"{quote}, which is weak", [{"message": quote}])
        else:
            raise KeyError(quote) if quote else ValueError(order)
