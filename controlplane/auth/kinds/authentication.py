"""TokenRequest, TokenReview and SelfSubjectReview. None of them is stored."""

from collections.abc import Iterator
from dataclasses import replace
from datetime import timedelta

from controlplane.auth import service_account_tokens
from controlplane.context import plane_of
from resources.concurrency.event_loop import off_loop
from resources.kinds.core import service_accounts
from resources.kinds.kind import Kind
from resources.machinery import field, meta
from resources.machinery.errors import BadRequest, Conflict, Unauthorized, raise_if_invalid
from resources.machinery.field import FieldError, Path, show
from resources.machinery.meta import Object
from resources.machinery.names import NODES, GroupVersionKind, GroupVersionResource, ObjectKey, split_api_version
from resources.machinery.validation import METADATA
from resources.registry.call import Call
from resources.registry.strategy import Options, Strategy

TOKEN_REVIEWS = GroupVersionResource("authentication.k8s.io", "v1", "tokenreviews")
SELF_SUBJECT_REVIEWS = TOKEN_REVIEWS._replace(resource="selfsubjectreviews")

_USUAL_SECONDS, _FEWEST_SECONDS, _MOST_SECONDS = 3600, 600, 2**32


class _TokenRequestStrategy(Strategy):
    def default(self, obj: Object) -> None:
        spec = obj.setdefault("spec", {})
        if spec.get("expirationSeconds") is None:
            spec["expirationSeconds"] = _USUAL_SECONDS


def request_token(call: Call, request: Object) -> Object:
    account = call.load().object
    _check_account(call, request["metadata"], account["metadata"])
    spec = request["spec"]
    spec["audiences"] = spec.get("audiences") or list(plane_of(call.context).account_issuer.default_audiences)
    seconds = spec["expirationSeconds"]
    raise_if_invalid(call.kind, "", _validate_lifetime(seconds))
    reference = spec.setdefault("boundObjectRef", None)
    bound = {} if reference is None else _bound_objects(call, reference)
    now = meta.now()
    expires = now + timedelta(seconds=seconds)
    request["metadata"] |= {
        "name": call.key.name,
        "uid": account["metadata"]["uid"],
        "creationTimestamp": meta.timestamp(now),
    }
    token = off_loop(service_account_tokens.issue, plane_of(call.context), account, bound, spec["audiences"], expires)
    return request | {"status": {"token": token, "expirationTimestamp": meta.timestamp(expires)}}


def _check_account(call: Call, wanted: Object, actual: Object) -> None:
    name, uid = actual["name"], actual["uid"]
    if wanted.get("name", name) != name:
        error = field.invalid(METADATA.child("name"), wanted["name"], f"must be the service account's, {show(name)}")
        raise_if_invalid(call.kind, name, [error])
    if wanted.get("uid", uid) != uid:
        raise Conflict.of(call.kind, name, f"the request has the uid {show(wanted['uid'])}, the service account {uid}")


def _validate_lifetime(seconds: int) -> Iterator[FieldError]:
    if not _FEWEST_SECONDS <= seconds <= _MOST_SECONDS:
        yield field.invalid(Path("spec.expirationSeconds"), seconds, "must be between 10 minutes and 2^32 seconds")


def _bound_objects(call: Call, reference: Object) -> dict[str, Object]:
    """The metadata of the object that the token is bound to and, for a pod, of its node, by kind."""
    kind = GroupVersionKind(*split_api_version(reference.get("apiVersion", "")), reference.get("kind", ""))
    resource, name = service_account_tokens.BINDABLE.get(kind.kind), reference.get("name")
    if resource is None or kind.group:
        found = f"{show(kind.kind)} of {show(kind.api_version)}"
        raise BadRequest(f"a token can be bound to a Pod, a Secret or a Node, not to {found}")
    if not name or "/" in name:
        raise BadRequest(f"spec.boundObjectRef.name must be the name of a {kind.kind}")
    obj = call.sibling(resource, ObjectKey("" if resource == NODES else call.key.namespace, name)).load().object
    bound, uid = {kind.kind: obj["metadata"]}, obj["metadata"]["uid"]
    if kind.kind == "Pod":
        if obj["spec"].get("serviceAccountName") != call.key.name:
            raise BadRequest(f"the pod {show(name)} does not run as the service account {show(call.key.name)}")
        if node_name := obj["spec"].get("nodeName"):
            node = call.sibling(NODES, ObjectKey("", node_name)).find()
            bound["Node"] = node.object["metadata"] if node else {"name": node_name}
    if reference.get("uid", uid) != uid:
        raise Conflict.of(kind, name, f"spec.boundObjectRef has the uid {show(reference['uid'])}, the object {uid}")
    return bound


def review_token(call: Call, review: Object) -> Object:
    spec = review.get("spec", {})
    if not spec.get("token"):
        raise BadRequest("spec.token must hold the token to review")
    authenticator = plane_of(call.context).authenticator
    try:
        identity = (authenticator.issuer_of(spec["token"]) or authenticator).identity_of(spec["token"])
    except Unauthorized as error:
        return review | {"status": {"user": {}, "error": f"invalid bearer token: {error.message}"}}
    if identity is None:
        return review | {"status": {"user": {}, "error": "invalid bearer token"}}
    issuer = plane_of(call.context).account_issuer
    meant_for = set(issuer.with_other_names(identity.audiences))
    audiences = [audience for audience in spec.get("audiences") or issuer.default_audiences if audience in meant_for]
    if not audiences:
        return review | {"status": {"user": {}, "error": "invalid bearer token: it is for other audiences"}}
    return review | {"status": {"authenticated": True, "user": identity.user.info, "audiences": audiences}}


def review_self(call: Call, review: Object) -> Object:
    status = {"userInfo": call.context.user.info}
    return review | {"metadata": {"creationTimestamp": meta.timestamp()}, "status": status}


class _ReviewStrategy(Strategy):
    options = Options(namespaced=False)


KINDS = [
    *(
        replace(
            kind,
            subresources={"token": _TokenRequestStrategy()},
            actions={"token": request_token},
            name_checked_by=("token",),
        )
        for kind in service_accounts.KINDS
    ),
    Kind(TOKEN_REVIEWS, _ReviewStrategy(), actions={"": review_token}),
    Kind(SELF_SUBJECT_REVIEWS, _ReviewStrategy(), actions={"": review_self}),
]
