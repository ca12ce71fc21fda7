"""Ingress and IngressClass."""

import re
from collections.abc import Iterator

from resources.kinds.cells import value_at
from resources.kinds.core.rules import all_of, dns_label, dns_subdomain, each, fields, formed, holds, path_segment
from resources.kinds.kind import Kind
from resources.kinds.ratcheting import RatchetingStrategy
from resources.machinery import field, meta, network, syntax
from resources.machinery.field import Path
from resources.machinery.meta import Object, dig
from resources.machinery.names import INGRESS_CLASSES, INGRESSES
from resources.machinery.validation import Errors, validate_changes, validate_immutable, validate_one_of
from resources.registry.columns import AGE, NAME, Column
from resources.registry.strategy import Options, StatusStrategy, Strategy

HOSTS_SHOWN = 3
CLASS_ANNOTATION = "kubernetes.io/ingress.class"

_SPEC, _POINTS = Path("spec"), Path("status.loadBalancer.ingress")
_LONGEST_CONTROLLER = 250
_AMBIGUOUS_IN_PATH = re.compile(r"//|/\.\.?(?:/|\Z)|%2[fF]")
_URL_PATH = re.compile(r"[-A-Za-z0-9/._~%!$&'()*+,;=:]+")

_not_an_address = holds(lambda host: network.parse_ip(host) is None, "must be a DNS name, not an IP address")
_host = formed(lambda host: syntax.dns_subdomain(re.sub(r"\A\*\.", "a.", host)))
_reference = fields("kind", "name", apiGroup=dns_subdomain, kind=path_segment, name=path_segment)
_service = fields("name", name=formed(syntax.dns_1035_label))
_port = fields(name=network.validate_port_name, number=network.validate_port)


def _backend(backend: Object, path: Path) -> Errors:
    if ("service" in backend) == ("resource" in backend):
        yield field.invalid(path, backend, "must have either a service or a resource")
    elif "resource" in backend:
        yield from _reference(backend["resource"], path.child("resource"))
    else:
        yield from _service(backend["service"], path.child("service"))
        if not (port := backend["service"].get("port")):
            yield field.required(path, "the service needs a port name or number")
        elif len(port) > 1:
            yield field.invalid(path, port, "the service's port cannot have both a name and a number")
        else:
            yield from _port(port, path.child("service", "port"))


def _http_path(entry: Object, path: Path) -> Errors:
    kind, text = entry.get("pathType"), entry.get("path", "")
    if kind is None:
        yield field.required(path.child("pathType"))
        return
    yield from validate_one_of(kind, ("Exact", "ImplementationSpecific", "Prefix"), path.child("pathType"))
    is_literal = kind in ("Exact", "Prefix")
    if (is_literal or (text and kind == "ImplementationSpecific")) and not text.startswith("/"):
        yield field.invalid(path.child("path"), text, "must be an absolute path")
    if is_literal and (found := _AMBIGUOUS_IN_PATH.search(text)):
        yield field.invalid(path.child("path"), text, f"must not contain '{found[0]}'")
    yield from _backend(entry.get("backend", {}), path.child("backend"))


_spec = fields(
    ingressClassName=dns_subdomain,
    defaultBackend=_backend,
    rules=each(fields(host=all_of(_not_an_address, _host), http=fields("paths", paths=each(_http_path)))),
    tls=each(fields(hosts=each(_host), secretName=dns_subdomain)),
)
_points = each(fields(ip=network.validate_ip, hostname=all_of(dns_subdomain, _not_an_address)))


def _validate_spec(ingress: Object) -> Errors:
    spec = ingress["spec"]
    if "rules" not in spec and "defaultBackend" not in spec:
        yield field.invalid(_SPEC, spec, "must have rules or a defaultBackend")
    yield from _spec(spec, _SPEC)


def _points_of(ingress: Object) -> list[Object]:
    return dig(ingress, "status", "loadBalancer", "ingress") or []


class IngressStrategy(Strategy):
    options = Options(
        namespaced=True, reset_fields=("status",), generation_fields=("spec",), finalizers_need_domain=True
    )

    def validate(self, obj: Object) -> Errors:
        yield from _validate_spec(obj)
        annotated, named = meta.annotations(obj).get(CLASS_ANNOTATION), obj["spec"].get("ingressClassName")
        if None not in (annotated, named) and annotated != named:
            path = Path("annotations").child(CLASS_ANNOTATION)
            yield field.invalid(path, annotated, "must equal spec.ingressClassName when both are set")

    def validate_update(self, obj: Object, old: Object) -> Errors:
        return validate_changes(_validate_spec, obj, old)

    def validate_status(self, obj: Object, old: Object) -> Errors:
        return validate_changes(lambda ingress: _points(_points_of(ingress), _POINTS), obj, old)

    def warnings_on_create(self, obj: Object) -> Iterator[str]:
        if CLASS_ANNOTATION in meta.annotations(obj) and "ingressClassName" not in obj["spec"]:
            yield f'annotation "{CLASS_ANNOTATION}" is deprecated; set spec.ingressClassName'


class IngressStatusStrategy(StatusStrategy):
    def warnings_on_update(self, obj: Object, old: Object) -> Iterator[str]:
        for position, point in enumerate(_points_of(obj)):
            yield from network.ip_warnings(point.get("ip", ""), _POINTS.index(position).child("ip"))


def _controller(name: str, path: Path) -> Errors:
    if len(name.encode()) > _LONGEST_CONTROLLER:
        yield field.too_long(path, _LONGEST_CONTROLLER)
    domain, _, rest = name.partition("/")
    if syntax.dns_subdomain(domain) or not _URL_PATH.fullmatch(rest):
        yield field.invalid(path, name, "must be a domain and a path, such as example.com/controller")


def _parameters(reference: Object, path: Path) -> Errors:
    yield from _reference(reference, path)
    scope, namespace = reference["scope"], reference.get("namespace")
    yield from validate_one_of(scope, ("Cluster", "Namespace"), path.child("scope"))
    if scope == "Cluster" and namespace is not None:
        yield field.forbidden(path.child("namespace"), "the scope Cluster takes no namespace")
    elif scope == "Namespace" and namespace is None:
        yield field.required(path.child("namespace"), "the scope Namespace needs one")
    elif scope == "Namespace":
        yield from dns_label(namespace, path.child("namespace"))


_class_spec = fields("controller", controller=_controller, parameters=_parameters)


class IngressClassStrategy(RatchetingStrategy):
    options = Options(namespaced=False, generation_fields=("spec",), finalizers_need_domain=True)

    def default(self, obj: Object) -> None:
        if (parameters := obj["spec"].get("parameters")) and parameters.get("scope") is None:
            parameters["scope"] = "Cluster"

    def validate(self, obj: Object) -> Errors:
        yield from _class_spec(obj["spec"], _SPEC)

    def validate_change(self, obj: Object, old: Object) -> Errors:
        controller, before = obj["spec"].get("controller"), old["spec"].get("controller")
        yield from validate_immutable(controller, before, _SPEC.child("controller"))


def _hosts(ingress: Object) -> str:
    rules = ingress["spec"].get("rules", [])
    named = [position for position, rule in enumerate(rules) if "host" in rule][:HOSTS_SHOWN]
    shown = ",".join(rules[position]["host"] for position in named) or "*"
    # Kubernetes counts the rules that are left out, whether or not they name a host.
    cut_short = len(named) == HOSTS_SHOWN and named[-1] < len(rules) - 1
    return f"{shown} + {len(rules) - HOSTS_SHOWN} more..." if cut_short else shown


def _addresses(ingress: Object) -> str:
    return ",".join(sorted({point.get("ip") or point.get("hostname", "") for point in _points_of(ingress)} - {""}))


def _show_parameters(ingress_class: Object) -> str:
    if (reference := ingress_class["spec"].get("parameters")) is None:
        return "<none>"
    group = reference.get("apiGroup")
    return f"{reference['kind']}{f'.{group}' if group else ''}/{reference['name']}"


INGRESS_COLUMNS = (
    NAME,
    Column("Class", value_at("spec.ingressClassName", "<none>"), "The class whose controller serves it."),
    Column("Hosts", _hosts, "The hosts that its rules match."),
    Column("Address", _addresses, "Where it can be reached."),
    Column("Ports", lambda obj: "80, 443" if "tls" in obj["spec"] else "80", "The ports that it opens."),
    AGE,
)
CLASS_COLUMNS = (
    NAME,
    Column("Controller", value_at("spec.controller"), "The controller that serves the class."),
    Column("Parameters", _show_parameters, "The object that configures that controller."),
    AGE,
)

KINDS = [
    Kind(INGRESSES, IngressStrategy(), INGRESS_COLUMNS, {"status": IngressStatusStrategy(IngressStrategy())}),
    Kind(INGRESS_CLASSES, IngressClassStrategy(), CLASS_COLUMNS),
]
