"""Commands that can be pasted into a POSIX shell."""

import shlex

import orjson

from controlplane.lifecycle.targets import Target
from controlplane.lifecycle.why.inquiry import Subject
from resources.machinery import meta


def _naming(target: Target) -> list[str]:
    namespace, name = target.key
    return [f"{target.resource.name.group_resource}/{name}", *(("-n", namespace) if namespace else ())]


def own(command: str, target: Target) -> str:
    return shlex.join(["controlplane", command, *_naming(target)])


def kubectl(verb: str, target: Target, *arguments: str) -> str:
    return shlex.join(["kubectl", verb, *_naming(target), *arguments])


def remove_entry(target: Target, field: str, position: int, value: str, inside: str = "") -> str:
    """From a list in the metadata. The patch fails, rather than remove another entry, if the list has changed."""
    path = f"/metadata/{field}/{position}"
    patch = [{"op": "test", "path": path + inside, "value": value}, {"op": "remove", "path": path}]
    return kubectl("patch", target, "--type=json", "-p", orjson.dumps(patch).decode())


def remove_finalizer(subject: Subject, finalizer: str) -> str:
    return remove_entry(subject.target, "finalizers", meta.finalizers(subject.object).index(finalizer), finalizer)


def finalize_namespace(target: Target, finalizer: str) -> str:
    """The subresource takes no patch."""
    edit = shlex.join(["jq", "--arg", "name", finalizer, ".spec.finalizers -= [$name]"])
    put = shlex.join(["kubectl", "replace", "--raw", f"/api/v1/namespaces/{target.key.name}/finalize", "-f", "-"])
    return f"{kubectl('get', target, '-o', 'json')} | {edit} | {put}"
