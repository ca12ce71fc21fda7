"""The reviews that ask what a user may do. They store nothing."""

from collections.abc import Callable
from typing import TYPE_CHECKING

from controlplane.context import plane_of
from resources.kinds.kind import Kind
from resources.kinds.rbac.rules import ALL
from resources.machinery import field, selectors, syntax
from resources.machinery.errors import BadRequest, raise_if_invalid
from resources.machinery.field import Path, show
from resources.machinery.meta import Object
from resources.machinery.names import ROLES, GroupVersionResource
from resources.machinery.validation import METADATA, Errors, validate_syntax
from resources.registry.access import Access, User
from resources.registry.call import Call
from resources.registry.resource import Action
from resources.registry.strategy import Options, Strategy

if TYPE_CHECKING:
    from controlplane.app import ControlPlane

_SPEC = Path("spec")
_RESOURCE, _URL = "resourceAttributes", "nonResourceAttributes"
_SELECTORS: dict[str, Callable[[str], object]] = {
    "fieldSelector": selectors.parse_fields,
    "labelSelector": selectors.parse_labels,
}


def review_subject(call: Call, review: Object) -> Object:
    spec = review["spec"]
    errors = list(_validate(review))
    if not (spec.get("user") or spec.get("groups")):
        errors.append(field.invalid(_SPEC.child("user"), "", "a user or a group must be given"))
    if call.key.namespace:
        errors += _validate_local(spec, call.key.namespace)
    raise_if_invalid(call.kind._replace(kind=""), "", errors)
    return review | {
        "status": _decide(plane_of(call.context), User(spec.get("user", ""), tuple(spec.get("groups", ()))), spec)
    }


def review_self(call: Call, review: Object) -> Object:
    raise_if_invalid(call.kind._replace(kind=""), "", _validate(review))
    return review | {"status": _decide(plane_of(call.context), call.context.user, review["spec"])}


def review_rules(call: Call, review: Object) -> Object:
    user, namespace = call.context.user, review["spec"].get("namespace")
    if not namespace:
        raise BadRequest("spec.namespace must name the namespace whose rules are wanted")
    rules = plane_of(call.context).authorizer.rules_for(user, namespace)
    status: Object = {
        "resourceRules": [rule for rule in rules if "resources" in rule],
        "nonResourceRules": [rule for rule in rules if "nonResourceURLs" in rule],
        "incomplete": False,
    }
    if missing := _missing_roles(plane_of(call.context), user, namespace):
        status["evaluationError"] = missing
    return review | {"metadata": {}, "spec": {}, "status": status}


def _decide(plane: "ControlPlane", user: User, spec: Object) -> Object:
    if _RESOURCE in spec:
        access = Access(*(spec[_RESOURCE].get(name, "") for name in Access._fields))
    else:  # With no path it would ask about a resource. Only a rule for every URL grants the empty one.
        access = Access(spec[_URL].get("verb", ""), path=spec[_URL].get("path", ALL))
    status: Object = {"allowed": plane.authorizer.is_unrestricted(user)}
    if not status["allowed"]:
        if grant := plane.authorizer.grant_that_allows(user, access):
            status = {"allowed": True, "reason": f"RBAC: allowed by {grant}"}
        elif missing := _missing_roles(plane, user, access.namespace):
            status["reason"] = f"RBAC: {missing}"
    if unread := [name for name in _SELECTORS if not _is_readable(name, spec.get(_RESOURCE, {}).get(name, {}))]:
        status["evaluationError"] = f"could not be read, and so played no part: {', '.join(unread)}"
    return status


def _missing_roles(plane: "ControlPlane", user: User, namespace: str) -> str:
    dangling = plane.authorizer.dangling_grants(user, namespace)
    return ", ".join(f"{grant.role_kind.lower()}.{ROLES.group} {show(grant.role_name)} not found" for grant in dangling)


def _is_readable(name: str, selector: Object) -> bool:
    try:
        _SELECTORS[name](selector.get("rawSelector", ""))
        if name == "labelSelector":
            selectors.from_label_selector({"matchExpressions": selector.get("requirements")})
            return True
    except BadRequest:
        return False
    requirements = selector.get("requirements", ())
    return all(each["operator"] in ("In", "NotIn") and len(each["values"]) == 1 for each in requirements)


def _validate(review: Object) -> Errors:
    spec, metadata = review["spec"], review["metadata"]
    if _RESOURCE in spec and _URL in spec:
        yield field.invalid(_SPEC.child(_URL), spec[_URL], f"cannot be given together with {_RESOURCE}")
    if _RESOURCE not in spec and _URL not in spec:
        yield field.invalid(_SPEC.child(_RESOURCE), None, f"either this or {_URL} must be given")
    for name in _SELECTORS:
        if (selector := spec.get(_RESOURCE, {}).get(name)) is not None:
            yield from _validate_selector(selector, _SPEC.child(_RESOURCE, name), of_labels=name == "labelSelector")
    if any(value for name, value in metadata.items() if name not in ("namespace", "managedFields")):
        yield field.invalid(METADATA, metadata, "a review is not stored, and takes no metadata")


def _validate_local(spec: Object, namespace: str) -> Errors:
    if _RESOURCE in spec and (asked := spec[_RESOURCE].get("namespace", "")) != namespace:
        yield field.invalid(_SPEC.child(_RESOURCE, "namespace"), asked, "must be the namespace of the review")
    if _URL in spec:
        yield field.invalid(_SPEC.child(_URL), spec[_URL], "a URL lies in no namespace")


def _validate_selector(selector: Object, path: Path, *, of_labels: bool) -> Errors:
    """An unknown operator passes, since the selector may come from a newer server."""
    raw, requirements = selector.get("rawSelector"), selector.get("requirements", ())
    if raw and requirements:
        yield field.invalid(path.child("rawSelector"), raw, "cannot be given together with requirements")
    if not (raw or requirements):
        yield field.required(path.child("requirements"), "either this or rawSelector must be given")
    for position, requirement in enumerate(requirements):
        here, values = path.child("requirements").index(position), requirement.get("values", ())
        if requirement["operator"] in ("In", "NotIn") and not values:
            yield field.required(here.child("values"), "this operator needs a value")
        if requirement["operator"] in ("Exists", "DoesNotExist") and values:
            yield field.forbidden(here.child("values"), "this operator takes no values")
        if of_labels:
            yield from validate_syntax(syntax.qualified_name, requirement["key"], here.child("key"))
            for index, value in enumerate(values):
                yield from validate_syntax(syntax.label_value, value, here.child("values").index(index))
        elif not requirement["key"]:
            yield field.required(here.child("key"))


def _kind(resource: str, action: Action, *, namespaced: bool = False) -> Kind:
    strategy = Strategy()
    strategy.options = Options(namespaced=namespaced)
    return Kind(GroupVersionResource("authorization.k8s.io", "v1", resource), strategy, actions={"": action})


KINDS = [
    _kind("subjectaccessreviews", review_subject),
    _kind("localsubjectaccessreviews", review_subject, namespaced=True),
    _kind("selfsubjectaccessreviews", review_self),
    _kind("selfsubjectrulesreviews", review_rules),
]
