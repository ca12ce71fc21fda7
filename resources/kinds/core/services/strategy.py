"""The life of a Service. Most of it is for clients that send back less, or more, than the server filled in."""

from collections.abc import Callable, Iterable, Iterator
from typing import TYPE_CHECKING

from resources.kinds.core.services import allocation, needs, validation
from resources.kinds.protection import is_protected
from resources.machinery import meta, syntax
from resources.machinery.field import FieldError
from resources.machinery.meta import Object, dig
from resources.machinery.names import ENDPOINTS
from resources.machinery.validation import Errors
from resources.registry.options import DeleteOptions
from resources.registry.strategy import Options, Strategy, reads
from resources.storage.query import Term

if TYPE_CHECKING:
    from resources.registry.call import Call
    from resources.storage.transaction import Transaction

_AFFINITY_SECONDS = 3 * 3600
# Fields that mean something only while a condition holds.
_DEPENDENT_FIELDS: dict[Callable[[Object], bool], tuple[str, ...]] = {
    needs.cluster_ip: ("ipFamilies", "ipFamilyPolicy"),
    needs.health_check_port: ("healthCheckNodePort",),
    needs.load_balancer: ("allocateLoadBalancerNodePorts", "loadBalancerClass"),
    needs.external_traffic_policy: ("externalTrafficPolicy",),
}


def _keep_allocated(spec: Object, old: Object) -> None:
    """What the server chose stays, when a client sends its own manifest again."""
    kept = {needs.cluster_ip: ("clusterIP", "clusterIPs"), needs.health_check_port: ("healthCheckNodePort",)}
    for needed, names in kept.items():
        if needed(old) and needed(spec):
            spec.update({name: meta.clone(old[name]) for name in names if name in old and name not in spec})
    if needs.automatic_node_ports(old) and needs.automatic_node_ports(spec):
        by_name = {port.get("name"): port.get("nodePort") for port in old.get("ports", ())}
        spoken_for = allocation.node_ports_of(spec)
        for port in spec.get("ports", ()):
            if (number := by_name.get(port.get("name"))) and number not in spoken_for:
                port.setdefault("nodePort", number)


def _follow_cluster_ip(spec: Object, old: Object) -> None:
    """Older clients know `clusterIP` alone, so the list follows it unless it was changed too."""
    if spec.get("clusterIP") == old.get("clusterIP"):
        meta.put(spec, "clusterIPs", spec.get("clusterIPs") or meta.clone(old.get("clusterIPs")))
    elif spec.get("clusterIPs") == old.get("clusterIPs"):
        meta.put(spec, "clusterIPs", [spec["clusterIP"]] if "clusterIP" in spec else None)


def _drop_unneeded(spec: Object, old: Object) -> None:
    """A change of type clears what only the old type used, unless the same write sets it to something new."""
    for needed, names in _DEPENDENT_FIELDS.items():
        for name in names if needed(old) and not needed(spec) else ():
            if spec.get(name) == old.get(name):
                spec.pop(name, None)
    addresses = ("clusterIP", "clusterIPs")
    if not needs.cluster_ip(spec) and all(spec.get(name) == old.get(name) for name in addresses):
        for name in addresses:
            spec.pop(name, None)
    loses_node_ports = needs.node_ports(old) and not needs.node_ports(spec)
    if loses_node_ports and allocation.node_ports_of(spec) <= allocation.node_ports_of(old):
        for port in spec.get("ports", ()):
            port.pop("nodePort", None)


class ServiceStrategy(Strategy):
    options = Options(
        namespaced=True,
        reset_fields=("status",),
        allow_create_on_update=True,
        return_deleted_object=True,
        finalizers_need_domain=True,
    )
    selectable_fields = {name: reads(name) for name in ("spec.clusterIP", "spec.type")}

    def __init__(self, pools: allocation.Pools) -> None:
        self._pools = pools

    def default(self, obj: Object) -> None:
        spec = obj.setdefault("spec", {})
        spec.setdefault("type", "ClusterIP")
        if spec.setdefault("sessionAffinity", "None") == "None":
            spec.pop("sessionAffinityConfig", None)
        elif spec["sessionAffinity"] == "ClientIP":
            config = spec.setdefault("sessionAffinityConfig", {}).setdefault("clientIP", {})
            config.setdefault("timeoutSeconds", _AFFINITY_SECONDS)
        for port in spec.get("ports", ()):
            port.setdefault("protocol", "TCP")
            port["targetPort"] = port.get("targetPort") or port.get("port", 0)
        if needs.external_traffic_policy(spec):
            spec.setdefault("externalTrafficPolicy", "Cluster")
        if needs.cluster_ip(spec):
            spec.setdefault("internalTrafficPolicy", "Cluster")
        if needs.load_balancer(spec):
            spec.setdefault("allocateLoadBalancerNodePorts", True)
            for point in dig(obj, "status", "loadBalancer", "ingress") or ():
                if "ip" in point:
                    point.setdefault("ipMode", "VIP")

    def check_name(self, name: str) -> str | None:
        return syntax.dns_1035_label(name)

    def prepare_for_create(self, obj: Object) -> None:
        if "clusterIP" in obj["spec"]:
            obj["spec"].setdefault("clusterIPs", [obj["spec"]["clusterIP"]])

    def prepare_for_update(self, obj: Object, old: Object) -> None:
        for step in (_keep_allocated, _follow_cluster_ip, _drop_unneeded):
            step(obj["spec"], old["spec"])
        if not needs.load_balancer(obj["spec"]):
            obj["status"] = obj.get("status", {}) | {"loadBalancer": {}}

    def allocate(self, obj: Object, old: Object | None, transaction: "Transaction") -> Iterable[FieldError]:
        return allocation.allocate(self._pools, obj, old and old["spec"], transaction)

    def validate(self, obj: Object) -> Errors:
        return validation.validate_service(obj)

    def validate_update(self, obj: Object, old: Object) -> Errors:
        yield from validation.validate_change(obj["spec"], old["spec"])
        yield from self.validate(obj)

    def warnings_on_create(self, obj: Object) -> Iterator[str]:
        return validation.service_warnings(obj)

    def warnings_on_update(self, obj: Object, old: Object) -> Iterator[str]:
        return validation.service_warnings(obj)

    def canonicalize(self, obj: Object) -> None:
        if not needs.cluster_ip(obj["spec"]):
            obj["spec"].pop("internalTrafficPolicy", None)

    def after_removal(self, obj: Object, call: "Call") -> None:
        """Its Endpoints go with it, unless they are protected."""
        from resources.registry.delete import delete_object  # Strategies can be imported before Django is set up.

        endpoints = call.sibling(ENDPOINTS, meta.key_of(obj))
        if (stored := endpoints.find()) and not is_protected(stored.object):
            delete_object(endpoints, stored, DeleteOptions(), admitted=True)

    def references(self, obj: Object) -> Iterator[Term]:
        return allocation.holdings(obj["spec"])

    def prepare_status(self, obj: Object, old: Object) -> None:
        self.default(obj)  # the type that decides `ipMode` is the stored one

    def validate_status(self, obj: Object, old: Object) -> Errors:
        return validation.validate_ingress_points(obj)
