"""Node. Unlike other kinds, it keeps the status that it is created with."""

from collections.abc import Iterator

from resources.kinds.core import resource_lists
from resources.kinds.core.rules import repeats
from resources.kinds.kind import Kind
from resources.machinery import field, meta, network, syntax
from resources.machinery.field import Path
from resources.machinery.meta import Object, dig
from resources.machinery.names import NODES
from resources.machinery.validation import METADATA, Errors, validate_one_of, validate_syntax
from resources.registry.columns import AGE, NAME, Column
from resources.registry.strategy import Options, Strategy, reads

TAINT_EFFECTS = ("NoSchedule", "PreferNoSchedule", "NoExecute")
_SPEC, _STATUS, _POD_CIDRS = Path("spec"), Path("status"), Path("spec.podCIDRs")
_TAINTS = METADATA.child("taints")  # where Kubernetes reports them
_ROLE_PREFIX = "node-role.kubernetes.io/"


def _validate_taints(taints: list[Object]) -> Errors:
    for position, taint in enumerate(taints):
        path = _TAINTS.index(position)
        key, effect = taint.get("key", ""), taint.get("effect", "")
        yield from validate_syntax(syntax.qualified_name, key, path.child("key"))
        yield from validate_syntax(syntax.label_value, taint.get("value", ""), path.child("value"))
        if effect:
            yield from validate_one_of(effect, TAINT_EFFECTS, path.child("effect"))
        else:
            yield field.required(path.child("effect"))
    for position, _ in repeats((taint.get("key"), taint.get("effect")) for taint in taints):
        yield field.duplicate(_TAINTS.index(position), taints[position], "another taint has the same key and effect")


def _validate_pod_cidrs(cidrs: list[str]) -> Errors:
    for position, cidr in enumerate(cidrs):
        yield from network.validate_cidr(cidr, _POD_CIDRS.index(position))
    families = {block[0].version for block in map(network.parse_cidr, cidrs) if block}
    if len(cidrs) > max(len(families), 1):
        yield field.invalid(_POD_CIDRS, cidrs, "may hold at most one block of each IP family")


def _validate_resources(status: Object) -> Errors:
    for part in ("capacity", "allocatable"):
        for name, value in status.get(part, {}).items():
            yield from resource_lists.validate_resource_quantity(name, value, _STATUS.child(part, name))


def _validate_addresses(addresses: list[Object]) -> Errors:
    for position, _ in repeats((address.get("type"), address.get("address")) for address in addresses):
        yield field.duplicate(_STATUS.child("addresses").index(position), addresses[position])


class NodeStrategy(Strategy):
    options = Options(namespaced=False, reset_fields=("status",), reset_on_create=False, finalizers_need_domain=True)
    selectable_fields = {"spec.unschedulable": reads("spec.unschedulable", "false")}

    def default(self, obj: Object) -> None:
        spec, status = obj.setdefault("spec", {}), obj.setdefault("status", {})
        # Older clients know only the single block, so it wins when the two fields disagree.
        if "podCIDR" in spec and spec.get("podCIDRs", [None])[0] != spec["podCIDR"]:
            spec["podCIDRs"] = [spec["podCIDR"]]
        elif "podCIDRs" in spec:
            spec["podCIDR"] = spec["podCIDRs"][0]
        resource_lists.round_up(status.get("capacity"))
        resource_lists.round_up(status.get("allocatable"))
        if "capacity" in status:
            status.setdefault("allocatable", dict(status["capacity"]))

    def prepare_for_create(self, obj: Object) -> None:
        # The schema keeps the fields of dynamic kubelet configuration, but Kubernetes no longer stores them.
        obj["spec"].pop("configSource", None)
        obj["status"].pop("config", None)

    def prepare_for_update(self, obj: Object, old: Object) -> None:
        self.prepare_for_create(obj)

    def prepare_status(self, obj: Object, old: Object) -> None:
        self.prepare_for_create(obj)

    def validate(self, obj: Object) -> Errors:
        yield from _validate_taints(obj["spec"].get("taints", []))
        yield from _validate_resources(obj["status"])
        yield from _validate_pod_cidrs(obj["spec"].get("podCIDRs", []))
        if (swap := dig(obj, "status", "nodeInfo", "swap", "capacity")) is not None and swap <= 0:
            yield field.invalid(METADATA.child("nodeSwapStatus", "capacity"), swap, "must be greater than zero")

    def validate_update(self, obj: Object, old: Object) -> Errors:
        spec, old_spec = obj["spec"], old["spec"]
        yield from self.validate(obj)
        yield from _validate_addresses(obj["status"].get("addresses", []))
        for name in ("podCIDRs", "providerID"):
            if name in old_spec and spec.get(name) != old_spec[name]:
                yield field.forbidden(_SPEC.child(name), "cannot change once it is set")
        if spec.get("externalID") != old_spec.get("externalID"):
            yield field.forbidden(_SPEC.child("externalID"), "cannot change")

    def validate_status(self, obj: Object, old: Object) -> Errors:
        yield from _validate_resources(obj["status"])
        yield from _validate_addresses(obj["status"].get("addresses", []))

    def warnings_on_create(self, obj: Object) -> Iterator[str]:
        if "externalID" in obj["spec"]:
            yield "spec.externalID: deprecated, and nothing reads it"
        for position, cidr in enumerate(obj["spec"].get("podCIDRs", ())):
            yield from network.cidr_warnings(cidr, _POD_CIDRS.index(position))

    def warnings_on_update(self, obj: Object, old: Object) -> Iterator[str]:
        return self.warnings_on_create(obj)


def _readiness(node: Object) -> str:
    states = {each.get("type"): each.get("status") for each in node["status"].get("conditions", ())}
    readiness = "Unknown" if "Ready" not in states else "Ready" if states["Ready"] == "True" else "NotReady"
    return f"{readiness},SchedulingDisabled" if node["spec"].get("unschedulable") else readiness


def _roles(node: Object) -> str:
    labels = meta.labels(node)
    roles = {key.removeprefix(_ROLE_PREFIX) for key in labels if key.startswith(_ROLE_PREFIX)}
    return ",".join(sorted((roles | {labels.get("kubernetes.io/role", "")}) - {""})) or "<none>"


def _address_column(name: str, address_type: str) -> Column:
    def first(node: Object) -> str:
        addresses = node["status"].get("addresses", ())
        return next((each.get("address", "") for each in addresses if each.get("type") == address_type), "<none>")

    return Column(name, first, f"The first address of type {address_type}.", priority=1)


def _system_column(name: str, key: str, description: str) -> Column:
    return Column(name, lambda node: dig(node, "status", "nodeInfo", key) or "<unknown>", description, priority=1)


_COLUMNS = (
    NAME,
    Column("Status", _readiness, "Whether it is ready and takes new pods."),
    Column("Roles", _roles, "The roles that its labels give it."),
    AGE,
    Column("Version", reads("status.nodeInfo.kubeletVersion"), "The version of its kubelet."),
    _address_column("Internal-IP", "InternalIP"),
    _address_column("External-IP", "ExternalIP"),
    _system_column("OS-Image", "osImage", "Its operating system."),
    _system_column("Kernel-Version", "kernelVersion", "The version of its kernel."),
    _system_column("Container-Runtime", "containerRuntimeVersion", "What runs its containers."),
)

KINDS = [Kind(NODES, NodeStrategy(), _COLUMNS)]
