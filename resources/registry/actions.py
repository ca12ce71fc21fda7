"""Runs an extension's action. It has effects outside the store, so it is kept out of the verb that may run again."""

from typing import Any

from resources.machinery.errors import BadRequest, about, success
from resources.machinery.meta import Object
from resources.machinery.names import ObjectKey
from resources.registry.call import Call
from resources.registry.context import Context, Operation
from resources.registry.execution import execute
from resources.registry.resource import ActionHook, Resource


def admit(call: Call, arguments: Any) -> Object:
    """The arguments as admission leaves them. Admission sees a create of the subresource, with them as its `spec`."""
    if not isinstance(arguments, dict):
        raise BadRequest("the body of an action must be a JSON object, with a member for each argument")
    call.load()
    metadata = {name: value for name, value in call.key._asdict().items() if value}
    obj = {"apiVersion": call.kind.api_version, "kind": call.kind.kind, "metadata": metadata, "spec": dict(arguments)}
    attributes = call.attributes(Operation.CREATE, obj, {})
    call.admit(attributes)
    call.validate(attributes)
    admitted: Object = attributes.object.get("spec") or {}
    return admitted


def perform(
    context: Context, resource: Resource, key: ObjectKey, hook: ActionHook, arguments: Object, dry_run: bool
) -> Object:
    """Without a result of its own the reply is a Status, since the caller may have no right to read the object."""

    def work(_: object) -> Object | None:
        result = hook.perform(context, key, arguments, dry_run)
        context.finished("action")
        return result

    result = execute(context, work, dry_run=dry_run)
    return success(about(resource.name, key.name), 200) if result is None else result
