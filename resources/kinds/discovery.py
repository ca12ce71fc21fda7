"""EndpointSlice. It gets its defaults and is stored, unvalidated."""

from resources.kinds.cells import show_first, value_at
from resources.kinds.kind import Kind
from resources.machinery.meta import Object
from resources.machinery.names import GroupVersionResource
from resources.registry.columns import AGE, NAME, Column
from resources.registry.strategy import Options, Strategy

SHOWN = 3


class EndpointSliceStrategy(Strategy):
    options = Options(
        namespaced=True,
        generation_fields=("addressType", "endpoints", "ports", "metadata.labels"),
        finalizers_need_domain=True,
    )

    def default(self, obj: Object) -> None:
        for port in obj.get("ports") or ():
            port.setdefault("name", "")
            port.setdefault("protocol", "TCP")


def _ports(obj: Object) -> str:
    return show_first([str(port.get("port", port["name"])) for port in obj.get("ports") or ()], SHOWN) or "<unset>"


def _endpoints(obj: Object) -> str:
    addresses = [address for endpoint in obj.get("endpoints") or () for address in endpoint.get("addresses") or ()]
    return show_first(addresses, SHOWN) or "<unset>"


COLUMNS = (
    NAME,
    Column("AddressType", value_at("addressType"), "The type of every address in the slice."),
    Column("Ports", _ports, "The ports of each endpoint."),
    Column("Endpoints", _endpoints, "The addresses in the slice."),
    AGE,
)

KINDS = [Kind(GroupVersionResource("discovery.k8s.io", "v1", "endpointslices"), EndpointSliceStrategy(), COLUMNS)]
