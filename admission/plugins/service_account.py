"""Gives a new pod its service account, with that account's token and pull secrets, and limits the secrets it uses."""

from collections.abc import Iterable, Iterator

from admission.plugin import MutatingPlugin, ValidatingPlugin
from resources.kinds.core.pods.annotations import MIRROR
from resources.kinds.core.pods.spec import LASTING_GROUPS, containers
from resources.machinery import meta
from resources.machinery.errors import Forbidden
from resources.machinery.field import show
from resources.machinery.meta import Object, dig
from resources.machinery.names import PODS, SERVICE_ACCOUNTS, GroupVersionResource, ObjectKey
from resources.registry.context import Attributes, Operation

ENFORCE_MOUNTABLE_SECRETS = "kubernetes.io/enforce-mountable-secrets"
TOKEN_VOLUME_PREFIX = "kube-api-access-"
TOKEN_FOLDER = "/var/run/secrets/kubernetes.io/serviceaccount"
TOKEN_SECONDS = 3607  # By this odd lifetime, Kubernetes knows a token that was mounted without being asked for.
_TRUE = ("1", "t", "T", "true", "True", "TRUE")
_ROUTES = {(Operation.CREATE, PODS, ""), (Operation.UPDATE, PODS, "ephemeralcontainers")}


class ServiceAccount(MutatingPlugin, ValidatingPlugin):
    reads = frozenset({SERVICE_ACCOUNTS})

    def handles(self, operation: Operation, resource: GroupVersionResource, subresource: str) -> bool:
        return (operation, resource, subresource) in _ROUTES

    def admit(self, attributes: Attributes) -> bool:
        """It refuses what `validate` would, so that a 403 comes before any complaint about the pod's fields."""
        if attributes.subresource:
            return False
        if MIRROR in meta.annotations(attributes.object):
            _check_mirror_pod(attributes)
            return False
        spec = attributes.object["spec"]
        spec["serviceAccountName"] = spec.get("serviceAccountName") or "default"
        account = self._account_of(attributes)
        if spec.get("automountServiceAccountToken", account.get("automountServiceAccountToken", True)):
            _mount_token(spec, attributes.context.catalog[PODS].strategy.generate_name(TOKEN_VOLUME_PREFIX))
        if not spec.get("imagePullSecrets"):
            meta.put(spec, "imagePullSecrets", account.get("imagePullSecrets"))
        _check_secrets(attributes, account)
        return True

    def validate(self, attributes: Attributes) -> None:
        if MIRROR in meta.annotations(attributes.object):
            _check_mirror_pod(attributes)
        else:
            _check_secrets(attributes, self._account_of(attributes))

    def _account_of(self, attributes: Attributes) -> Object:
        if not (name := attributes.object["spec"].get("serviceAccountName")):
            raise Forbidden.of(PODS, attributes.name, "the pod has no service account")
        key = ObjectKey(attributes.namespace, name)
        if account := self.client.during(attributes).get_or_none(SERVICE_ACCOUNTS, key):
            return account
        why = f"error looking up service account {key}: serviceaccount {show(name)} not found"
        raise Forbidden.of(PODS, attributes.name, why)


def _mount_token(spec: Object, fresh_name: str) -> None:
    """A pod that is admitted again, or was copied from another, already has the volume."""
    present = next((name for name in _names(spec.get("volumes", ())) if name.startswith(TOKEN_VOLUME_PREFIX)), None)
    lacking = [
        container
        for container in containers(spec, LASTING_GROUPS)
        if all(mount.get("mountPath") != TOKEN_FOLDER for mount in container.get("volumeMounts", ()))
    ]
    for container in lacking:
        mount = {"name": present or fresh_name, "readOnly": True, "mountPath": TOKEN_FOLDER}
        container.setdefault("volumeMounts", []).append(mount)
    if lacking and not present:
        namespace = {"path": "namespace", "fieldRef": {"apiVersion": "v1", "fieldPath": "metadata.namespace"}}
        sources = [
            {"serviceAccountToken": {"path": "token", "expirationSeconds": TOKEN_SECONDS}},
            {"configMap": {"name": "kube-root-ca.crt", "items": [{"key": "ca.crt", "path": "ca.crt"}]}},
            {"downwardAPI": {"items": [namespace]}},
        ]
        spec.setdefault("volumes", []).append({"name": fresh_name, "projected": {"sources": sources}})


def _check_mirror_pod(attributes: Attributes) -> None:
    """A kubelet writes its own mirror pods, and must not gain a credential by naming it in one."""
    spec = attributes.object["spec"]
    if spec.get("serviceAccountName"):
        raise Forbidden.of(PODS, attributes.name, "a mirror pod cannot have a service account")
    if any(_all_secrets(spec)):
        raise Forbidden.of(PODS, attributes.name, "a mirror pod cannot use a secret")
    if any("serviceAccountToken" in source for source in _projections(spec)):
        raise Forbidden.of(PODS, attributes.name, "a mirror pod cannot mount a service account's token")


def _check_secrets(attributes: Attributes, account: Object) -> None:
    if meta.annotations(account).get(ENFORCE_MOUNTABLE_SECRETS) not in _TRUE:
        return
    spec = attributes.object["spec"]
    if attributes.subresource:
        used = {"secrets": [*_environment_secrets(spec.get("ephemeralContainers", ()))]}
    else:
        mounted = (each["secret"].get("secretName", "") for each in spec.get("volumes", ()) if "secret" in each)
        used = {
            "secrets": [*mounted, *_environment_secrets(containers(spec, LASTING_GROUPS))],
            "imagePullSecrets": _names(spec.get("imagePullSecrets", ())),
        }
    for listing, names in used.items():
        if unlisted := set(names).difference(_names(account.get(listing, ()))):
            why = f"the service account {show(spec['serviceAccountName'])} allows only what its {listing} name"
            raise Forbidden.of(PODS, attributes.name, f"{why}, and {show(min(unlisted))} is not among them")


def _all_secrets(spec: Object) -> Iterator[str | None]:
    yield from _names(spec.get("imagePullSecrets", ()))
    yield from _environment_secrets(containers(spec))
    yield from (dig(source, "secret", "name") for source in _projections(spec))
    for volume in spec.get("volumes", ()):
        for source in volume.values():  # Each type of volume names its secret in one of three ways.
            yield dig(source, "secretName")
            yield dig(source, "secretRef", "name")
            yield dig(source, "nodePublishSecretRef", "name")


def _environment_secrets(group: Iterable[Object]) -> Iterator[str]:
    for container in group:
        references = [
            *(dig(variable, "valueFrom", "secretKeyRef") for variable in container.get("env", ())),
            *(source.get("secretRef") for source in container.get("envFrom", ())),
        ]
        yield from _names(each for each in references if each is not None)


def _projections(spec: Object) -> list[Object]:
    return [source for volume in spec.get("volumes", ()) for source in dig(volume, "projected", "sources") or ()]


def _names(entries: Iterable[Object]) -> list[str]:
    return [each.get("name", "") for each in entries]
