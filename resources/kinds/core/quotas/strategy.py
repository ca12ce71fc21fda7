"""The rules for a ResourceQuota itself. Admission charges its status, and a controller recounts it."""

from resources.kinds.core import resource_lists
from resources.kinds.core.quotas.scopes import SCOPES
from resources.kinds.kind import Kind
from resources.machinery import field
from resources.machinery.field import Path, show
from resources.machinery.meta import Object, dig
from resources.machinery.names import RESOURCE_QUOTAS
from resources.machinery.validation import Errors
from resources.registry.columns import AGE, NAME, Column
from resources.registry.strategy import Options, Strategy

SPEC, STATUS = Path("spec"), Path("status")
_OPPOSITES = (("BestEffort", "NotBestEffort"), ("Terminating", "NotTerminating"))


class ResourceQuotaStrategy(Strategy):
    options = Options(
        namespaced=True, reset_fields=("status",), return_deleted_object=True, finalizers_need_domain=True
    )

    def default(self, obj: Object) -> None:
        for keys in (("spec", "hard"), ("status", "hard"), ("status", "used")):
            resource_lists.round_up(dig(obj, *keys))

    def validate(self, obj: Object) -> Errors:
        spec = obj["spec"]
        yield from _validate_amounts(spec, "hard", SPEC)
        limited = list(filter(_is_standard, spec.get("hard", ())))
        path = SPEC.child("scopes")
        yield from _validate_scopes(spec.get("scopes", []), limited, path, path)
        requirements = dig(spec, "scopeSelector", "matchExpressions") or []
        path = SPEC.child("scopeSelector", "matchExpressions")
        yield from _validate_scopes(
            [each["scopeName"] for each in requirements], limited, path, path.child("scopeName")
        )
        for requirement in requirements:
            yield from _validate_operator(requirement, path)

    def validate_update(self, obj: Object, old: Object) -> Errors:
        yield from self.validate(obj)
        scopes = obj["spec"].get("scopes", [])
        if set(scopes) != set(old["spec"].get("scopes", ())):
            yield field.invalid(SPEC.child("scopes"), scopes, "field is immutable")

    def validate_status(self, obj: Object, old: Object) -> Errors:
        for name in ("hard", "used"):
            yield from _validate_amounts(obj["status"], name, STATUS)


def _is_standard(name: str) -> bool:
    if name.startswith(("hugepages-", "requests.hugepages-")):
        return True
    return "/" not in name and name != "storage" and not any(resource_lists.validate_resource_name(name, SPEC))


def _validate_amounts(holder: Object, key: str, path: Path) -> Errors:
    for name, text in holder.get(key, {}).items():
        here = path.child(key).key(name)
        yield from resource_lists.validate_resource_name(name, here)
        if "/" not in name and not _is_standard(name):
            yield field.invalid(here, name, "a quota cannot limit this; to count objects, use count/RESOURCE.GROUP")
        yield from resource_lists.validate_resource_quantity(name, text, here)


def _validate_scopes(names: list[str], limited: list[str], path: Path, name_path: Path) -> Errors:
    for name in dict.fromkeys(names):
        if name not in SCOPES:
            yield field.invalid(name_path, name, f"must be one of {', '.join(SCOPES)}")
    scopes = [scope for name, scope in SCOPES.items() if name in names]
    if unfit := [name for name in limited if any(name not in scope.names for scope in scopes)]:
        yield field.invalid(path, names, f"a quota with these scopes cannot limit {show(unfit)}")
    if any(one in names and other in names for one, other in _OPPOSITES):
        yield field.invalid(path, names, "no pod can be in a scope and in its opposite")


def _validate_operator(requirement: Object, path: Path) -> Errors:
    scope, operator, values = SCOPES.get(requirement["scopeName"]), requirement["operator"], requirement.get("values")
    if scope and scope.test and operator != "Exists":
        yield field.invalid(path.child("operator"), operator, "must be Exists for a scope that takes no values")
    if operator in ("In", "NotIn"):
        if not values:
            yield field.required(path.child("values"), "In and NotIn need at least one value")
    elif operator not in ("Exists", "DoesNotExist"):
        yield field.invalid(path.child("operator"), operator, "must be In, NotIn, Exists or DoesNotExist")
    elif values:
        yield field.invalid(path.child("values"), values, "Exists and DoesNotExist take no values")


def _usage(quota: Object, *, limits: bool) -> str:
    hard, used = quota["status"].get("hard", {}), quota["status"].get("used", {})
    names = sorted(name for name in hard if name.startswith("limits.") == limits)
    return ", ".join(f"{name}: {used.get(name, '0')}/{hard[name]}" for name in names)


COLUMNS = (
    NAME,
    Column("Request", lambda obj: _usage(obj, limits=False), "What is requested or counted, against what is allowed."),
    Column("Limit", lambda obj: _usage(obj, limits=True), "The sum of the limits, against what is allowed."),
    AGE,
)

KINDS = [Kind(RESOURCE_QUOTAS, ResourceQuotaStrategy(), COLUMNS)]
