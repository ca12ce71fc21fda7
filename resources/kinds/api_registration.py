"""APIService. No request is passed on to its service, and discovery does not list its group."""

from resources.kinds.client_config import default_client_config
from resources.kinds.core import rules
from resources.kinds.core.rules import between, each, fields, formed, one_of
from resources.kinds.kind import Kind, status_alone
from resources.machinery import field, syntax
from resources.machinery.conditions import find_condition, set_condition
from resources.machinery.field import Path
from resources.machinery.meta import Object
from resources.machinery.names import API_SERVICES
from resources.machinery.network import validate_port
from resources.machinery.validation import METADATA, Errors
from resources.registry.columns import AGE, NAME, Column
from resources.registry.strategy import Options, Strategy

SPEC = Path("spec")
_spec = fields(
    group=rules.dns_subdomain,
    groupPriorityMinimum=between(1, 20_000),
    versionPriority=between(1, 1000),
    service=fields("namespace", "name", port=validate_port),
)
_status = fields(conditions=each(fields(status=one_of("True", "False", "Unknown"))))


def set_availability(obj: Object) -> None:
    if "service" in obj["spec"]:
        set_condition(obj, "Available", False, "NotProxied", "this server passes no requests on to other API servers")
    else:
        set_condition(obj, "Available", True, "Local", "it names no service, so this server answers for it")


class APIServiceStrategy(Strategy):
    options = Options(namespaced=False, reset_fields=("status",), allow_unconditional_update=False)

    def default(self, obj: Object) -> None:
        default_client_config(obj["spec"])

    def check_name(self, name: str) -> str | None:
        return syntax.path_segment(name)

    def prepare_for_create(self, obj: Object) -> None:
        if "service" not in obj["spec"]:  # As in Kubernetes, the others get their condition from a controller.
            set_availability(obj)

    def validate(self, obj: Object) -> Errors:
        spec = obj["spec"]
        group, version = spec.get("group", ""), spec.get("version", "")
        if (name := obj["metadata"].get("name")) and name != f"{version}.{group}":
            detail = f"must be the version and the group, {field.show(f'{version}.{group}')}"
            yield field.invalid(METADATA.child("name"), name, detail)
        if not group and version != "v1":
            yield field.required(SPEC.child("group"), "only v1 may have no group")
        yield from formed(syntax.dns_1035_label)(version, SPEC.child("version"))
        yield from _spec(spec, SPEC)
        if "service" not in spec:
            for key in filter(spec.get, ("caBundle", "insecureSkipTLSVerify")):
                yield field.invalid(SPEC.child(key), field.OMITTED, "needs a service")
        elif spec.get("insecureSkipTLSVerify") and spec.get("caBundle"):
            yield field.invalid(SPEC.child("insecureSkipTLSVerify"), True, "does not go with a caBundle")

    def validate_status(self, obj: Object, old: Object) -> Errors:
        yield from _status(obj["status"], Path("status"))


def _service(obj: Object) -> str:
    service = obj["spec"].get("service")
    return f"{service['namespace']}/{service['name']}" if service else "Local"


def _available(obj: Object) -> str:
    condition = find_condition(obj, "Available") or {"status": "Unknown"}
    status: str = condition["status"]
    return f"{status} ({condition['reason']})" if status != "True" and "reason" in condition else status


COLUMNS = (
    NAME,
    Column("Service", _service, "The service that it names."),
    Column("Available", _available, "Whether its requests are answered."),
    AGE,
)

_STRATEGY = APIServiceStrategy()
KINDS = [Kind(API_SERVICES, _STRATEGY, COLUMNS, status_alone(_STRATEGY))]
