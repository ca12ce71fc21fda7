"""The path and query parameters of the API."""

from typing import NamedTuple

from resources.machinery.meta import Object


class Parameter(NamedTuple):
    type: str
    description: str


_LIST = {
    "continue": Parameter("string", "The token from the previous page, to get the next page of the same snapshot."),
    "fieldSelector": Parameter("string", "Only objects whose fields match, as in `metadata.name=web`."),
    "labelSelector": Parameter("string", "Only objects whose labels match, as in `app=web,tier!=cache`."),
    "limit": Parameter("integer", "The most objects in one page. If more remain, the reply has `metadata.continue`."),
    "resourceVersion": Parameter("string", "The revision to list at, or to watch from."),
    "resourceVersionMatch": Parameter("string", "How `resourceVersion` applies: `Exact` or `NotOlderThan`."),
    "sendInitialEvents": Parameter("boolean", "Start a watch with an event for each object, and then a bookmark."),
    "timeoutSeconds": Parameter("integer", "End the call after this many seconds."),
}
_WATCH = {
    "allowWatchBookmarks": Parameter("boolean", "Let a watch report the revision that it has reached."),
    "watch": Parameter("boolean", "Stream changes instead of returning a list."),
}
_DRY_RUN = {"dryRun": Parameter("string", "With `All`, check the request fully and store nothing.")}
_WRITE = _DRY_RUN | {
    "fieldManager": Parameter("string", "Who makes the change, in at most 128 printable characters."),
    "fieldValidation": Parameter("string", "For unknown and repeated fields: `Ignore`, `Warn` (default) or `Strict`."),
}
_DELETE = _DRY_RUN | {
    "gracePeriodSeconds": Parameter("integer", "How long the object has to shut down. Zero deletes it at once."),
    "ignoreStoreReadErrorWithClusterBreakingPotential": Parameter("boolean", "Accepted, and has no effect here."),
    "orphanDependents": Parameter("boolean", "The deprecated way to choose the `Orphan` propagation policy."),
    "propagationPolicy": Parameter("string", "What happens to dependents: `Orphan`, `Background` or `Foreground`."),
}

LIST, WATCH, WRITE, DELETE = tuple(_LIST), tuple(_WATCH), tuple(_WRITE), tuple(_DELETE)
PARAMETERS = {
    "name": Parameter("string", "The name of the object."),
    "namespace": Parameter("string", "The namespace to act in."),
    "pretty": Parameter("string", "With `true`, indent the reply."),
    "force": Parameter("boolean", "In an apply, take over the fields that other managers own."),
    **_LIST,
    **_WATCH,
    **_WRITE,
    **_DELETE,
}


def located(name: str) -> Object:
    """A parameter without its type, which each version of OpenAPI writes in its own way."""
    place = {"in": "path", "required": True} if name in ("name", "namespace") else {"in": "query"}
    return {"name": name, **place, "description": PARAMETERS[name].description}
