"""The `networking.k8s.io` group. Its kinds get their defaults and are stored, unvalidated."""

from dataclasses import replace
from ipaddress import ip_address

from resources.kinds.cells import show_selector, value_at
from resources.kinds.kind import Kind
from resources.kinds.stored import StoredStrategy, status_alone
from resources.machinery.meta import Object, dig
from resources.machinery.names import GroupVersionResource
from resources.registry.columns import AGE, NAME, Column
from resources.registry.strategy import Options, Strategy

HOSTS_SHOWN = 3

_CLUSTER = Options(namespaced=False, finalizers_need_domain=True)
_NAMESPACED = Options(namespaced=True, generation_fields=("spec",), finalizers_need_domain=True)


class IngressClassStrategy(Strategy):
    options = replace(_CLUSTER, generation_fields=("spec",))

    def default(self, obj: Object) -> None:
        if (parameters := obj["spec"].get("parameters")) and parameters.get("scope") is None:
            parameters["scope"] = "Cluster"


class NetworkPolicyStrategy(Strategy):
    options = _NAMESPACED

    def default(self, obj: Object) -> None:
        spec = obj["spec"]
        spec.setdefault("policyTypes", ["Ingress", "Egress"] if "egress" in spec else ["Ingress"])
        for rule in (*spec.get("ingress", ()), *spec.get("egress", ())):
            for port in rule.get("ports", ()):
                port.setdefault("protocol", "TCP")


class IPAddressStrategy(Strategy):
    options = _CLUSTER

    def check_name(self, name: str) -> str | None:
        try:
            canonical = str(ip_address(name))
        except ValueError:
            return "must be an IP address"
        return None if name == canonical else f"must be in canonical form, {canonical}"


def _hosts(ingress: Object) -> str:
    rules = ingress["spec"].get("rules", [])
    named = [position for position, rule in enumerate(rules) if "host" in rule][:HOSTS_SHOWN]
    shown = ",".join(rules[position]["host"] for position in named) or "*"
    # Kubernetes counts the rules that are left out, whether or not they name a host.
    cut_short = len(named) == HOSTS_SHOWN and named[-1] < len(rules) - 1
    return f"{shown} + {len(rules) - HOSTS_SHOWN} more..." if cut_short else shown


def _addresses(ingress: Object) -> str:
    points = dig(ingress, "status", "loadBalancer", "ingress") or ()
    return ",".join(sorted({point.get("ip") or point.get("hostname", "") for point in points} - {""}))


def _qualified(noun: str, group: str | None) -> str:
    return f"{noun}.{group}" if group else noun


def _parameters(ingress_class: Object) -> str:
    if (reference := ingress_class["spec"].get("parameters")) is None:
        return "<none>"
    return f"{_qualified(reference['kind'], reference.get('apiGroup'))}/{reference['name']}"


def _parent(address: Object) -> str:
    if (parent := address["spec"].get("parentRef")) is None:
        return "<none>"
    resource = _qualified(parent.get("resource", ""), parent.get("group")).lower()
    return "/".join(filter(None, (resource, parent.get("namespace"), parent.get("name"))))


def _named(resource: str) -> GroupVersionResource:
    return GroupVersionResource("networking.k8s.io", "v1", resource)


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
    Column("Parameters", _parameters, "The object that configures that controller."),
    AGE,
)
POD_SELECTOR = Column("Pod-Selector", lambda obj: show_selector(obj["spec"].get("podSelector")), "The pods it covers.")
PARENT = Column("ParentRef", _parent, "The object that holds the address.")
CIDRS = Column("CIDRs", lambda obj: ",".join(obj["spec"].get("cidrs", ())), "The ranges of addresses.")

_SERVICE_CIDR = StoredStrategy(replace(_CLUSTER, reset_fields=("status",)))
KINDS = [
    Kind(_named("ingresses"), StoredStrategy(replace(_NAMESPACED, reset_fields=("status",))), INGRESS_COLUMNS),
    Kind(_named("ingressclasses"), IngressClassStrategy(), CLASS_COLUMNS),
    Kind(_named("networkpolicies"), NetworkPolicyStrategy(), (NAME, POD_SELECTOR, AGE)),
    Kind(_named("ipaddresses"), IPAddressStrategy(), (NAME, PARENT)),
    Kind(_named("servicecidrs"), _SERVICE_CIDR, (NAME, CIDRS, AGE), status_alone(_SERVICE_CIDR)),
]
